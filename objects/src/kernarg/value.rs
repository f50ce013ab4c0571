//! One argument's bytes.

/// An argument for a kernel. Numbers and arrays of numbers convert with `into`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    pub(super) bytes: Vec<u8>,
    pub(super) align: u64,
    pub(super) is_float: bool,
}

impl Value {
    /// An address on the device.
    pub fn pointer(address: u64) -> Self {
        address.into()
    }

    /// A structure, with its trailing padding. `align` places it only for a kernel whose arguments are not described.
    pub fn bytes(bytes: impl Into<Vec<u8>>, align: usize) -> Self {
        Self { bytes: bytes.into(), align: align.max(1) as u64, is_float: false }
    }
}

macro_rules! numbers {
    ($is_float:literal: $($number:ty)*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                Self { is_float: $is_float, ..Self::bytes(number.to_le_bytes(), size_of::<$number>()) }
            }
        }

        impl<const N: usize> From<[$number; N]> for Value {
            fn from(numbers: [$number; N]) -> Self {
                Self::bytes(numbers.map(<$number>::to_le_bytes).as_flattened(), size_of::<$number>())
            }
        }
    )*};
}

numbers!(false: u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
numbers!(true: f32 f64);

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        u8::from(value).into()
    }
}

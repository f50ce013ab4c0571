//! A host function's results, as text.

use gpu_opt_objects::float::F64;
use gpu_opt_runtime::call::{Argument, Dtype, HostArray, Returned};
use gpu_opt_runtime::{Device, Result};

/// A number becomes an array of rank 0.
#[allow(unsafe_code)]
pub fn on_host(result: &Returned, device: &Device) -> Result<HostArray> {
    let raw = |bytes: &[u8]| HostArray::new(Dtype::Raw(bytes.len()), Vec::new(), bytes.into());
    Ok(match result {
        Returned::Host(array) => array.clone(),
        // SAFETY: the result owns its memory.
        Returned::Device(array) => unsafe { HostArray::copy_of(&device.stream()?, array.array()) }?,
        Returned::Value(Argument::Typed(dtype, bytes)) => HostArray::new(*dtype, Vec::new(), bytes.clone()),
        Returned::Value(Argument::Integer(number)) => raw(&number.to_le_bytes()),
        Returned::Value(Argument::Bytes(bytes)) => raw(bytes),
        Returned::Value(_) => raw(&[0]),
    })
}

/// Its value, if it is one `i32` or `i64`.
pub fn status(array: &HostArray) -> Option<i128> {
    array.dtype.integer(&array.bytes).filter(|_| matches!(array.dtype, Dtype::Signed(32 | 64)))
}

/// One line, with each dimension in brackets.
pub fn text(array: &HostArray) -> String {
    nested(array.dtype, &array.shape, &array.bytes) + "\n"
}

fn nested(dtype: Dtype, shape: &[usize], bytes: &[u8]) -> String {
    let Some((&count, inner)) = shape.split_first() else { return number(dtype, bytes) };
    let size = bytes.len().checked_div(count).unwrap_or(0);
    let parts: Vec<_> = (0..count).map(|position| nested(dtype, inner, &bytes[position * size..][..size])).collect();
    format!("[{}]", parts.join(", "))
}

fn number(dtype: Dtype, bytes: &[u8]) -> String {
    match dtype {
        Dtype::Bool => (bytes[0] & 1 != 0).to_string(),
        Dtype::Float(F64) => F64.decode(bytes).to_string(),
        // A single holds every narrower float, and prints with the fewest digits that tell it apart.
        Dtype::Float(format) => (format.decode(bytes) as f32).to_string(),
        Dtype::Complex(part) => {
            let (real, imaginary) = bytes.split_at(part.size());
            format!("({}, {})", number(Dtype::Float(part), real), number(Dtype::Float(part), imaginary))
        }
        _ => match dtype.integer(bytes) {
            Some(integer) => integer.to_string(),
            None => bytes.iter().rev().fold("0x".to_owned(), |text, byte| format!("{text}{byte:02x}")),
        },
    }
}

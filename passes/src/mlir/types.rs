//! Checked views of types.

use melior::ir::TypeLike;
use melior::ir::attribute::AttributeLike;
use melior::ir::r#type::RankedTensorType;
use mlir_sys::*;

use super::ffi::{text, written};
use super::{Attribute, Context};

/// A type.
pub type Type<'a> = melior::ir::Type<'a>;

/// What stands for a size, an offset or a stride that is not static.
pub const DYNAMIC: i64 = i64::MIN;

/// What melior lacks for types, or offers only through unchecked conversions.
pub trait TypeExt<'a>: Copy {
    /// Its text, as MLIR prints it.
    fn to_text(self) -> String;
    /// The bits of an integer or a float.
    fn bit_width(self) -> Option<u32>;
    /// The bits after the point in `f16`, `bf16`, `f32` or `f64`.
    fn fraction_bits(self) -> Option<u32> {
        [("f16", 10), ("bf16", 7), ("f32", 23), ("f64", 52)]
            .into_iter()
            .find(|(name, _)| *name == self.to_text())
            .map(|(_, bits)| bits)
    }
    /// The element type of a vector, memref or tensor; any other type itself.
    fn element(self) -> Type<'a>;
    /// The sizes of a ranked vector, memref or tensor, with `None` for a dynamic one.
    fn shape(self) -> Option<Vec<Option<u64>>>;
    /// How many dimensions it has, which is none for a scalar.
    fn rank(self) -> usize {
        self.shape().map_or(0, |shape| shape.len())
    }
    /// The sizes of a vector; none for a scalar.
    fn vector_shape(self) -> Vec<u64> {
        self.shape().into_iter().flatten().flatten().collect()
    }
    /// The same scalar, vector or ranked tensor with another element type.
    fn with_element(self, element: Type<'a>) -> Type<'a>;
    /// A ranked memref's strides and then its offset, if its layout is strided. Each may be [`DYNAMIC`].
    fn strides_and_offset(self) -> Option<(Vec<i64>, i64)>;
    /// Whether it is a ranked memref with the default layout: dense, row by row, and with no offset.
    fn has_identity_layout(self) -> bool;
    /// The type of a complex number's parts.
    fn complex_part(self) -> Option<Type<'a>>;
    /// Whether it is an integer type such as `ui8`.
    fn is_unsigned(self) -> bool;
    /// A memref's memory space, unless it is the default.
    fn memory_space(self) -> Option<Attribute<'a>>;
    /// The same memref in another memory space.
    fn with_memory_space(self, space: Attribute<'a>) -> Option<Type<'a>>;
    /// Whether it is a ranked memref whose sizes, strides and offset are all static.
    fn is_static_memref(self) -> bool;
    /// The address space of an `!llvm.ptr`.
    fn address_space(self) -> Option<u32>;
    /// The parameters of a builtin or LLVM function type.
    fn parameters(self) -> Option<Vec<Type<'a>>>;
    /// A builtin function type's.
    fn results(self) -> Option<Vec<Type<'a>>>;
}

impl<'a> TypeExt<'a> for Type<'a> {
    fn to_text(self) -> String {
        // SAFETY: the type is live.
        text(&written(|write, state| unsafe { mlirTypePrint(self.to_raw(), write, state) }))
    }

    fn bit_width(self) -> Option<u32> {
        // SAFETY: each accessor follows the test for its kind of type.
        unsafe {
            let integer = self.is_integer().then(|| mlirIntegerTypeGetWidth(self.to_raw()));
            integer.or_else(|| self.is_float().then(|| mlirFloatTypeGetWidth(self.to_raw())))
        }
    }

    fn element(self) -> Type<'a> {
        // SAFETY: it is a shaped type.
        if self.is_shaped() { unsafe { Type::from_raw(mlirShapedTypeGetElementType(self.to_raw())) } } else { self }
    }

    fn shape(self) -> Option<Vec<Option<u64>>> {
        let raw = self.to_raw();
        // SAFETY: it is a ranked shaped type, and each index is in range. A dynamic size is negative.
        unsafe {
            let rank = (self.is_shaped() && mlirShapedTypeHasRank(raw)).then(|| mlirShapedTypeGetRank(raw))?;
            Some((0..rank as isize).map(|n| u64::try_from(mlirShapedTypeGetDimSize(raw, n)).ok()).collect())
        }
    }

    fn memory_space(self) -> Option<Attribute<'a>> {
        // SAFETY: each accessor follows the test for its kind of memref; the default space is null.
        unsafe {
            let ranked = self.is_mem_ref().then(|| mlirMemRefTypeGetMemorySpace(self.to_raw()));
            let unranked = || self.is_unranked_mem_ref().then(|| mlirUnrankedMemrefGetMemorySpace(self.to_raw()));
            Attribute::from_option_raw(ranked.or_else(unranked)?)
        }
    }

    fn with_memory_space(self, space: Attribute<'a>) -> Option<Type<'a>> {
        let raw = self.to_raw();
        let element = self.element().to_raw();
        // SAFETY: each accessor follows the test for its kind of memref, and the shape is copied.
        unsafe {
            if self.is_unranked_mem_ref() {
                return Some(Type::from_raw(mlirUnrankedMemRefTypeGet(element, space.to_raw())));
            }
            let rank = self.is_mem_ref().then(|| mlirShapedTypeGetRank(raw) as isize)?;
            let shape: Vec<_> = (0..rank).map(|n| mlirShapedTypeGetDimSize(raw, n)).collect();
            Some(Type::from_raw(mlirMemRefTypeGet(
                element,
                rank,
                shape.as_ptr(),
                mlirMemRefTypeGetLayout(raw),
                space.to_raw(),
            )))
        }
    }

    fn with_element(self, element: Type<'a>) -> Type<'a> {
        if self.is_vector() {
            vector(&self.vector_shape(), element)
        } else if let Some(sizes) = self.shape().filter(|_| self.is_tensor()) {
            let sizes = Vec::from_iter(sizes.into_iter().map(|size| size.unwrap_or(DYNAMIC as u64)));
            RankedTensorType::new(&sizes, element, None).into()
        } else {
            element
        }
    }

    fn strides_and_offset(self) -> Option<(Vec<i64>, i64)> {
        let mut strides = vec![0; self.rank()];
        let mut offset = 0;
        // SAFETY: it is a ranked memref, and `strides` has one slot for each dimension.
        let is_strided = self.is_mem_ref()
            && unsafe {
                mlirMemRefTypeGetStridesAndOffset(self.to_raw(), strides.as_mut_ptr(), &raw mut offset).value != 0
            };
        is_strided.then_some((strides, offset))
    }

    fn has_identity_layout(self) -> bool {
        // SAFETY: it is a ranked memref.
        self.is_mem_ref() && unsafe { mlirAffineMapIsIdentity(mlirMemRefTypeGetAffineMap(self.to_raw())) }
    }

    fn complex_part(self) -> Option<Type<'a>> {
        // SAFETY: it is tested to be complex.
        unsafe {
            mlirTypeIsAComplex(self.to_raw()).then(|| Type::from_raw(mlirComplexTypeGetElementType(self.to_raw())))
        }
    }

    fn is_unsigned(self) -> bool {
        // SAFETY: it is an integer.
        self.is_integer() && unsafe { mlirIntegerTypeIsUnsigned(self.to_raw()) }
    }

    fn is_static_memref(self) -> bool {
        let Some((strides, offset)) = self.strides_and_offset() else { return false };
        self.shape().is_some_and(|shape| !shape.contains(&None)) && !strides.contains(&DYNAMIC) && offset != DYNAMIC
    }

    fn address_space(self) -> Option<u32> {
        // SAFETY: it is an LLVM pointer.
        self.is_llvm_pointer_type().then(|| unsafe { mlirLLVMPointerTypeGetAddressSpace(self.to_raw()) })
    }

    fn results(self) -> Option<Vec<Type<'a>>> {
        let function = melior::ir::r#type::FunctionType::try_from(self).ok()?;
        (0..function.result_count()).map(|position| function.result(position).ok()).collect()
    }

    fn parameters(self) -> Option<Vec<Type<'a>>> {
        let raw = self.to_raw();
        // SAFETY: each accessor follows the test for its kind of function type, and each index is in range. The C
        // API has no test for LLVM's, so that one goes by the printed name.
        unsafe {
            if self.is_function() {
                Some(
                    (0..mlirFunctionTypeGetNumInputs(raw))
                        .map(|n| Type::from_raw(mlirFunctionTypeGetInput(raw, n)))
                        .collect(),
                )
            } else if self.to_text().starts_with("!llvm.func<") {
                Some(
                    (0..mlirLLVMFunctionTypeGetNumInputs(raw))
                        .map(|n| Type::from_raw(mlirLLVMFunctionTypeGetInput(raw, n)))
                        .collect(),
                )
            } else {
                None
            }
        }
    }
}

fn vector<'a>(shape: &[u64], element: Type<'a>) -> Type<'a> {
    let shape: Vec<_> = shape.iter().map(|&size| size as i64).collect();
    // SAFETY: the element type is live, and the shape is copied.
    unsafe { Type::from_raw(mlirVectorTypeGet(shape.len() as isize, shape.as_ptr(), element.to_raw())) }
}

/// Makes types in one context.
#[derive(Clone, Copy)]
pub struct Types<'a>(pub(super) &'a Context);

impl<'a> Types<'a> {
    /// A signless integer.
    pub fn integer(self, bits: u32) -> Type<'a> {
        melior::ir::r#type::IntegerType::new(self.0.melior(), bits).into()
    }

    /// `index`.
    pub fn index(self) -> Type<'a> {
        Type::index(self.0.melior())
    }

    /// `f16`.
    pub fn f16(self) -> Type<'a> {
        Type::float16(self.0.melior())
    }

    /// `f32`.
    pub fn f32(self) -> Type<'a> {
        Type::float32(self.0.melior())
    }

    /// `f64`.
    pub fn f64(self) -> Type<'a> {
        Type::float64(self.0.melior())
    }

    /// An `!llvm.ptr`.
    pub fn pointer(self, address_space: u32) -> Type<'a> {
        self.0.melior().get_or_load_dialect("llvm");
        melior::dialect::llvm::r#type::pointer(self.0.melior(), address_space)
    }

    /// An `!llvm.struct`.
    pub fn structure(self, fields: &[Type<'a>]) -> Type<'a> {
        self.0.melior().get_or_load_dialect("llvm");
        melior::dialect::llvm::r#type::r#struct(self.0.melior(), fields, false)
    }

    /// A vector of fixed sizes, which must be positive.
    pub fn vector(self, shape: &[u64], element: Type<'a>) -> Type<'a> {
        vector(shape, element)
    }

    /// A memref, with `None` for a dynamic size, and for the default layout and space.
    pub fn memref(
        self,
        shape: &[Option<u64>],
        element: Type<'a>,
        layout: Option<Attribute<'a>>,
        space: Option<Attribute<'a>>,
    ) -> Type<'a> {
        let shape: Vec<_> = shape.iter().map(|size| size.map_or(DYNAMIC, |size| size as i64)).collect();
        let [layout, space] = [layout, space].map(super::attribute::or_null);
        // SAFETY: the parts are live or null, and the shape is copied.
        unsafe {
            Type::from_raw(mlirMemRefTypeGet(element.to_raw(), shape.len() as isize, shape.as_ptr(), layout, space))
        }
    }
}

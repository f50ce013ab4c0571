//! Checked views of types.

use melior::ir::TypeLike;
use melior::ir::attribute::AttributeLike;
use mlir_sys::*;

use super::Attribute;
use super::ffi::{text, written};

/// A type.
pub type Type<'a> = melior::ir::Type<'a>;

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
        let (raw, element) = (self.to_raw(), self.element().to_raw());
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

    fn is_static_memref(self) -> bool {
        let Some(shape) = self.shape().filter(|shape| self.is_mem_ref() && !shape.contains(&None)) else {
            return false;
        };
        let (mut strides, mut offset) = (vec![0; shape.len()], 0);
        // SAFETY: it is a ranked memref, and `strides` has one slot for each dimension.
        unsafe {
            mlirMemRefTypeGetStridesAndOffset(self.to_raw(), strides.as_mut_ptr(), &raw mut offset).value != 0
                && strides.iter().chain([&offset]).all(|&value| mlirShapedTypeIsStaticStrideOrOffset(value))
        }
    }

    fn address_space(self) -> Option<u32> {
        // SAFETY: it is an LLVM pointer.
        self.is_llvm_pointer_type().then(|| unsafe { mlirLLVMPointerTypeGetAddressSpace(self.to_raw()) })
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

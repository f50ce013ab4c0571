//! Reads and makes attributes without melior's panics on empty or binary strings.

use std::borrow::Cow;
use std::fmt::Write;

use melior::ir::TypeLike;
use melior::ir::attribute::AttributeLike;
use mlir_sys::*;

use super::ffi::{self, bytes, slice, text, visited, written};
use super::{AffineExpr, Context, DYNAMIC, Type, TypeExt};
use crate::{Kind, Result};

/// An attribute.
pub type Attribute<'a> = melior::ir::Attribute<'a>;

/// `value` as an MLIR string literal, so that it can be put into text that MLIR will parse.
pub fn quote(value: impl AsRef<[u8]>) -> String {
    let mut literal = String::from('"');
    for &byte in value.as_ref() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => literal.push(byte.into()),
            _ => _ = write!(literal, "\\{byte:02X}"),
        }
    }
    literal + "\""
}

pub(super) fn or_null(attribute: Option<Attribute<'_>>) -> MlirAttribute {
    attribute.map_or(MlirAttribute { ptr: std::ptr::null() }, |attribute| attribute.to_raw())
}

/// Checked views of an attribute. Each is `None` for an attribute of another kind.
pub trait AttributeExt<'a>: Copy {
    /// Its text, as MLIR prints it.
    fn to_text(self) -> String;
    /// A string's bytes.
    fn as_bytes(self) -> Option<&'a [u8]>;
    /// A string.
    fn as_string(self) -> Option<String> {
        self.as_bytes().map(text)
    }
    /// An integer of at most 64 bits, or a Boolean as 0 or 1.
    fn as_integer(self) -> Option<i64>;
    /// An `array<i32: …>` or `array<i64: …>`.
    fn as_integers(self) -> Option<Vec<i64>>;
    /// An array's elements.
    fn as_array(self) -> Option<Vec<Attribute<'a>>>;
    /// A dictionary's entries.
    fn as_dictionary(self) -> Option<Vec<(String, Attribute<'a>)>>;
    /// An affine map's results.
    fn as_affine_map(self) -> Option<Vec<AffineExpr>>;
    /// A float of at most 64 bits.
    fn as_float(self) -> Option<f64>;
    /// The one value that all dense elements have.
    fn as_splat(self) -> Option<Attribute<'a>>;
    /// The bytes of dense elements or of a dense resource, with a byte for each `i1`. A splat may have only one element.
    fn as_elements(self) -> Option<Cow<'a, [u8]>>;
    /// A type attribute's type.
    fn as_type(self) -> Option<Type<'a>>;
    /// A symbol reference's names, outermost first.
    fn as_symbol_path(self) -> Option<Vec<String>>;
    /// The storage of dense elements.
    fn as_dense_bytes(self) -> Option<Vec<u8>>;
    /// A `#gpu.object`'s target, format and bytes. The format is a value of the dialect's `CompilationTarget`.
    fn as_object(self) -> Option<(Attribute<'a>, u32, &'a [u8])>;
    /// A `#gpu.object`'s kernel table.
    fn as_object_kernels(self) -> Option<Attribute<'a>>;
    /// The attributes and types that it directly holds, the types wrapped as attributes. This reads dialect
    /// attributes for which the C API has no accessors.
    fn parts(self) -> Vec<Attribute<'a>>;
    /// The keyword of an enum printed as `#dialect<name keyword>` or `#dialect.name<keyword>`.
    fn keyword(self) -> String {
        self.to_text().trim_end_matches('>').rsplit([' ', '<']).next().unwrap_or_default().to_owned()
    }
}

impl<'a> AttributeExt<'a> for Attribute<'a> {
    fn to_text(self) -> String {
        // SAFETY: the attribute is live.
        text(&written(|write, state| unsafe { mlirAttributePrint(self.to_raw(), write, state) }))
    }

    fn as_bytes(self) -> Option<&'a [u8]> {
        // SAFETY: it is a string, whose bytes its context owns.
        self.is_string().then(|| unsafe { slice(mlirStringAttrGetValue(self.to_raw())) })
    }

    fn as_integer(self) -> Option<i64> {
        // SAFETY: it is tested to be an integer that fits, and the accessor suits its signedness.
        unsafe {
            let ty = self.is_integer().then(|| Type::from_raw(mlirAttributeGetType(self.to_raw())))?;
            match ty.bit_width() {
                Some(65..) => None,
                Some(1) => Some(mlirIntegerAttrGetValueUInt(self.to_raw()) as i64),
                _ => Some(mlirIntegerAttrGetValueSInt(self.to_raw())),
            }
        }
    }

    fn as_integers(self) -> Option<Vec<i64>> {
        let raw = self.to_raw();
        // SAFETY: each accessor follows the test for its kind of array, and each index is in range.
        unsafe {
            if mlirAttributeIsADenseI32Array(raw) {
                Some(
                    (0..mlirDenseArrayGetNumElements(raw))
                        .map(|n| mlirDenseI32ArrayGetElement(raw, n).into())
                        .collect(),
                )
            } else if mlirAttributeIsADenseI64Array(raw) {
                Some((0..mlirDenseArrayGetNumElements(raw)).map(|n| mlirDenseI64ArrayGetElement(raw, n)).collect())
            } else {
                None
            }
        }
    }

    fn as_array(self) -> Option<Vec<Attribute<'a>>> {
        self.is_array().then(|| self.parts())
    }

    fn as_dictionary(self) -> Option<Vec<(String, Attribute<'a>)>> {
        let raw = self.to_raw();
        // SAFETY: it is a dictionary, and each index is in range.
        self.is_dictionary().then(|| unsafe {
            let entries = (0..mlirDictionaryAttrGetNumElements(raw)).map(|n| mlirDictionaryAttrGetElement(raw, n));
            entries.map(|it| (text(slice(mlirIdentifierStr(it.name))), Attribute::from_raw(it.attribute))).collect()
        })
    }

    fn as_affine_map(self) -> Option<Vec<AffineExpr>> {
        // SAFETY: it is tested to be a map, and each index is in range.
        unsafe {
            let map = self.is_affine_map().then(|| mlirAffineMapAttrGetValue(self.to_raw()))?;
            let result =
                |n| AffineExpr::from_raw(mlirAffineMapGetResult(map, n), mlirAffineMapGetNumDims(map) as usize);
            Some((0..mlirAffineMapGetNumResults(map)).map(result).collect())
        }
    }

    fn as_float(self) -> Option<f64> {
        // SAFETY: it is a float.
        self.is_float().then(|| unsafe { mlirFloatAttrGetValueDouble(self.to_raw()) })
    }

    fn as_splat(self) -> Option<Attribute<'a>> {
        let raw = self.to_raw();
        // SAFETY: it is tested to be dense, and to have one value.
        unsafe {
            let is_splat = mlirAttributeIsADenseElements(raw) && mlirDenseElementsAttrIsSplat(raw);
            is_splat.then(|| Attribute::from_raw(mlirDenseElementsAttrGetSplatValue(raw)))
        }
    }

    fn as_elements(self) -> Option<Cow<'a, [u8]>> {
        let raw = self.to_raw();
        // SAFETY: the context owns the storage, and each accessor follows the test for its kind of attribute.
        unsafe {
            if mlirAttributeIsADenseIntElements(raw)
                && Type::from_raw(mlirAttributeGetType(raw)).element().bit_width() == Some(1)
            {
                let flag = |n| u8::from(mlirDenseElementsAttrGetBoolValue(raw, n));
                return Some((0..mlirElementsAttrGetNumElements(raw) as isize).map(flag).collect());
            }
            let storage = ffi::gpuOptAttributeGetStorage(raw);
            (!storage.data.is_null()).then(|| slice(storage).into())
        }
    }

    fn as_type(self) -> Option<Type<'a>> {
        // SAFETY: it is a type attribute.
        self.is_type().then(|| unsafe { Type::from_raw(mlirTypeAttrGetValue(self.to_raw())) })
    }

    fn as_symbol_path(self) -> Option<Vec<String>> {
        let raw = self.to_raw();
        // SAFETY: it is a symbol reference, as are its nested references, and each index is in range.
        unsafe {
            let count = mlirAttributeIsASymbolRef(raw).then(|| mlirSymbolRefAttrGetNumNestedReferences(raw))?;
            let references = [raw].into_iter().chain((0..count).map(|n| mlirSymbolRefAttrGetNestedReference(raw, n)));
            Some(references.map(|reference| text(slice(mlirSymbolRefAttrGetRootReference(reference)))).collect())
        }
    }

    fn as_dense_bytes(self) -> Option<Vec<u8>> {
        let raw = self.to_raw();
        // SAFETY: it holds dense whole-byte integers, all of which are stored unless it is a splat.
        unsafe {
            let ty = mlirAttributeIsADenseIntElements(raw).then(|| Type::from_raw(mlirAttributeGetType(raw)))?;
            let width = ty.element().bit_width().filter(|bits| bits % 8 == 0)? as usize / 8;
            let count =
                if mlirDenseElementsAttrIsSplat(raw) { 1 } else { mlirElementsAttrGetNumElements(raw) as usize };
            Some(
                slice(ffi::Bytes { data: mlirDenseElementsAttrGetRawData(raw).cast(), length: width * count }).to_vec(),
            )
        }
    }

    fn as_object(self) -> Option<(Attribute<'a>, u32, &'a [u8])> {
        let raw = self.to_raw();
        // SAFETY: it is tested to be an object, whose parts its context owns.
        unsafe {
            let target =
                mlirAttributeIsAGPUObjectAttr(raw).then(|| Attribute::from_raw(mlirGPUObjectAttrGetTarget(raw)))?;
            Some((target, mlirGPUObjectAttrGetFormat(raw), slice(mlirGPUObjectAttrGetObject(raw))))
        }
    }

    fn as_object_kernels(self) -> Option<Attribute<'a>> {
        let raw = self.to_raw();
        // SAFETY: it is an object, and a missing table is null.
        unsafe {
            Attribute::from_option_raw(mlirAttributeIsAGPUObjectAttr(raw).then(|| mlirGPUObjectAttrGetKernels(raw))?)
        }
    }

    fn parts(self) -> Vec<Attribute<'a>> {
        // SAFETY: the attribute is live, and its context owns its parts.
        unsafe {
            let parts = visited(|visit, state| ffi::gpuOptAttributeVisitParts(self.to_raw(), visit, state));
            parts.into_iter().map(|raw| Attribute::from_raw(raw)).collect()
        }
    }
}

/// Makes attributes and types in one context.
#[derive(Clone, Copy)]
pub struct Attributes<'a>(pub &'a Context);

impl<'a> Attributes<'a> {
    /// Parses an attribute. Put users' text through [`quote`] first.
    pub fn parse(self, source: &str) -> Result<Attribute<'a>> {
        // The parser reads up to a terminating zero.
        let terminated = format!("{source}\0");
        // SAFETY: the context is live and the text outlives the call.
        let parse = || unsafe {
            Attribute::from_option_raw(mlirAttributeParseGet(self.0.raw(), bytes(&terminated[..source.len()])))
        };
        self.0.call("parsing an attribute", Kind::Input, parse).map_err(|error| {
            error.map(|mut diagnostic| {
                diagnostic.location = None;
                diagnostic
            })
        })
    }

    /// Parses a type.
    pub fn parse_type(self, source: &str) -> Result<Type<'a>> {
        let not_a_type = || crate::Diagnostic::error(Kind::Input, format!("`{source}` is not a type")).into();
        self.parse(source)?.as_type().ok_or_else(not_a_type)
    }

    /// The unit attribute.
    pub fn unit(self) -> Attribute<'a> {
        Attribute::unit(self.0.melior())
    }

    /// A string, which may hold any bytes.
    pub fn string(self, value: impl AsRef<[u8]>) -> Attribute<'a> {
        // SAFETY: the context is live and the bytes are copied.
        unsafe { Attribute::from_raw(mlirStringAttrGet(self.0.raw(), bytes(&value))) }
    }

    /// A reference to the symbol `name`.
    pub fn symbol(self, name: &str) -> Attribute<'a> {
        // SAFETY: the context is live and the name is copied.
        unsafe { Attribute::from_raw(mlirFlatSymbolRefAttrGet(self.0.raw(), bytes(name))) }
    }

    /// A type as an attribute.
    pub fn of_type(self, ty: Type<'a>) -> Attribute<'a> {
        // SAFETY: the type is live.
        unsafe { Attribute::from_raw(mlirTypeAttrGet(ty.to_raw())) }
    }

    /// An array.
    pub fn array(self, elements: &[Attribute<'a>]) -> Attribute<'a> {
        let raw: Vec<_> = elements.iter().map(AttributeLike::to_raw).collect();
        // SAFETY: the context and the elements are live, and the array is copied.
        unsafe { Attribute::from_raw(mlirArrayAttrGet(self.0.raw(), raw.len() as isize, raw.as_ptr())) }
    }

    /// An `array<i32: …>`.
    pub fn i32s(self, values: &[i32]) -> Attribute<'a> {
        // SAFETY: the context is live and the values are copied.
        unsafe { Attribute::from_raw(mlirDenseI32ArrayGet(self.0.raw(), values.len() as isize, values.as_ptr())) }
    }

    /// An `array<i64: …>`.
    pub fn i64s(self, values: &[i64]) -> Attribute<'a> {
        // SAFETY: the context is live and the values are copied.
        unsafe { Attribute::from_raw(mlirDenseI64ArrayGet(self.0.raw(), values.len() as isize, values.as_ptr())) }
    }

    /// An integer or an index. `ty` must have at most 64 bits, to which `value` is truncated.
    pub fn integer(self, ty: Type<'a>, value: i64) -> Attribute<'a> {
        // SAFETY: the type is live.
        unsafe { Attribute::from_raw(mlirIntegerAttrGet(ty.to_raw(), value)) }
    }

    /// An `i64`, which is also how most enums are kept.
    pub fn i64(self, value: i64) -> Attribute<'a> {
        self.integer(super::Types(self.0).integer(64), value)
    }

    /// The float of type `ty` that is nearest to `value`.
    pub fn float(self, ty: Type<'a>, value: f64) -> Attribute<'a> {
        // SAFETY: the context and the type are live.
        unsafe { Attribute::from_raw(mlirFloatAttrDoubleGet(self.0.raw(), ty.to_raw(), value)) }
    }

    /// `scalar` in each element of the vector `ty`, or itself if `ty` is a scalar.
    pub fn splat(self, ty: Type<'a>, scalar: Attribute<'a>) -> Attribute<'a> {
        if !ty.is_vector() {
            return scalar;
        }
        // SAFETY: both are live, and the type is shaped.
        unsafe { Attribute::from_raw(mlirDenseElementsAttrSplatGet(ty.to_raw(), scalar.to_raw())) }
    }

    /// A memref's layout with these strides and a dynamic offset.
    pub fn strided(self, strides: &[i64]) -> Attribute<'a> {
        // SAFETY: the context is live and the strides are copied.
        unsafe {
            Attribute::from_raw(mlirStridedLayoutAttrGet(
                self.0.raw(),
                DYNAMIC,
                strides.len() as isize,
                strides.as_ptr(),
            ))
        }
    }

    /// A `#gpu.object`. `format` is a value of the dialect's `CompilationTarget`. `properties` must be a dictionary
    /// and `kernels` a `#gpu.kernel_table`, which the verifier checks later.
    pub fn gpu_object(
        self,
        target: Attribute<'a>,
        format: u32,
        contents: &[u8],
        properties: Option<Attribute<'a>>,
        kernels: Option<Attribute<'a>>,
    ) -> Attribute<'a> {
        self.0.take_in(contents);
        // SAFETY: everything is live, the contents are copied, and the optional parts may be null.
        unsafe {
            let properties = or_null(properties);
            let kernels = or_null(kernels);
            Attribute::from_raw(mlirGPUObjectAttrGetWithKernels(
                self.0.raw(),
                target.to_raw(),
                format,
                bytes(contents),
                properties,
                kernels,
            ))
        }
    }
}

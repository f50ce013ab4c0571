//! What a host function takes and returns, in the form in which MLIR's execution engine calls it: a pointer to each
//! lowered argument, and then one to a C structure of the results.

use std::fmt;

use super::Signature;
use super::argument::Argument;
use super::array::{Array, Place};
use super::parameter::Parameter;
use super::types::{Element, Scalar, Type};
use crate::interface::{self, Declaration, Form, HostInterface};
use crate::{Error, Field};

/// No argument or result needs more.
pub const ALIGNMENT: usize = 16;
/// The size of a pointer and of an `index` on the host.
const WORD: usize = 8;

/// A host function's parameters and results.
#[derive(Clone, Debug)]
pub struct Prototype {
    signature: Signature,
    results: Vec<Parameter>,
    /// Where each lowered argument starts among the packed ones.
    offsets: Vec<usize>,
}

/// One result, as the function has left it.
#[derive(Clone, Debug)]
pub enum RawResult {
    /// A number.
    Value(Argument),
    /// Its place is not known yet. `allocated` is the address by which it would be freed.
    #[allow(missing_docs)]
    Array { array: Array, allocated: u64 },
    /// An unranked memref, whose `3 + 2 * rank` fields are at `address`, in memory from `malloc`.
    #[allow(missing_docs)]
    Unranked { rank: usize, address: u64 },
}

/// The size and the alignment of something that is passed as one value.
fn layout_of(text: &str) -> Option<(usize, usize)> {
    let size_of = |bits: usize| bits.div_ceil(8).next_power_of_two();
    match Type::of_value(text, Some(WORD)) {
        _ if text == "!llvm.ptr" => Some((WORD, WORD)),
        Type::Scalar(Scalar::Complex(part)) => Some((2 * part.size(), part.size())),
        Type::Scalar(scalar) => Some((size_of(scalar.bits() as usize), size_of(scalar.bits() as usize))),
        _ => None,
    }
}

/// The parameters for `declarations`, laid out as a C structure, and where each of its fields starts.
fn lay_out(name: &str, declarations: &[Declaration]) -> Result<(Vec<Parameter>, Vec<usize>), Error> {
    let mut entries: Vec<crate::Argument> = Vec::new();
    let mut end = 0_usize;
    for source in interface::expand(declarations) {
        let layout = if source.field.is_some() { Some((WORD, WORD)) } else { layout_of(&source.ty) };
        let Some((size, alignment)) = layout else {
            let why = format!("`{name}` cannot be called, since `{}` is no memref, number or pointer", source.ty);
            return Err(Error::Arguments(why));
        };
        let mut entry = crate::Argument::by_value(end.next_multiple_of(alignment) as u64, size as u64);
        end = entry.offset as usize + size;
        entry.ty = (source.ty == "!llvm.ptr").then(|| interface::POINTER.into());
        entry.source = Some(source);
        entries.push(entry);
    }
    let offsets = entries.iter().map(|entry| entry.offset as usize).collect();
    Ok((Parameter::all_of_source(&entries.iter().collect::<Vec<_>>(), Some(WORD)), offsets))
}

impl Prototype {
    /// That of the function `name`. It is an error if a parameter or a result has a type that no caller can give.
    pub fn new(name: &str, interface: &HostInterface) -> Result<Self, Error> {
        let (mut parameters, offsets) = lay_out(name, &interface.parameters)?;
        for &(position, line) in &interface.used_on_host {
            if let Some(parameter) = parameters.get_mut(position) {
                parameter.line_on_host = Some(line);
            }
        }
        let is_sized = |result: &Declaration| match &result.form {
            Form::Bare(memref) => memref.sizes.iter().chain(&memref.strides).all(Option::is_some),
            _ => true,
        };
        let (results, _) = lay_out(name, &interface.results)?;
        let has_dtype = |result: &Parameter| result.array_type().is_none_or(|ty| ty.element.usual_dtype().is_some());
        let is_known = |(declared, result): (&Declaration, &Parameter)| {
            is_sized(declared) && (has_dtype(result) || *result.ty() == Type::Pointer)
        };
        if !interface.results.iter().zip(&results).all(is_known) {
            return Err(Error::Arguments(format!("`{name}` cannot be called, since a result's size is not known")));
        }
        Ok(Self { signature: Signature::new(name, parameters), results, offsets })
    }

    /// What it takes.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// What it returns.
    pub fn results(&self) -> &[Parameter] {
        &self.results
    }

    /// Where each lowered argument starts in what [`Signature::pack`] gives.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The bytes that the results take.
    pub fn results_size(&self) -> usize {
        self.results.iter().map(Parameter::end).max().unwrap_or(0).next_multiple_of(ALIGNMENT)
    }

    /// The results in `bytes`, of which there are [`Prototype::results_size`].
    pub fn read_results(&self, bytes: &[u8]) -> Vec<RawResult> {
        self.results.iter().map(|result| read_result(result, bytes)).collect()
    }
}

fn read_result(result: &Parameter, all: &[u8]) -> RawResult {
    let bytes = &all[result.slots[0].offset..result.end()];
    let words: Vec<_> = bytes.as_chunks::<WORD>().0.iter().map(|word| i64::from_le_bytes(*word)).collect();
    match (result.ty(), result.slots[0].field) {
        (Type::Memref(_), Some(Field::Rank)) => {
            RawResult::Unranked { rank: words[0] as usize, address: words[1] as u64 }
        }
        (Type::Memref(ty), Some(Field::Aligned)) => {
            RawResult::Array { array: ty.static_array(Place::Host, words[0] as u64), allocated: words[0] as u64 }
        }
        (Type::Memref(ty), _) => {
            RawResult::Array { array: ty.array_of(Place::Host, &words), allocated: words[0] as u64 }
        }
        (Type::Scalar(scalar), _) => RawResult::Value(read_number(*scalar, &result.text, bytes)),
        _ => RawResult::Value(Argument::from(words[0] as u64)),
    }
}

fn read_number(scalar: Scalar, text: &str, bytes: &[u8]) -> Argument {
    let dtype = Element::parse(text, None, Some(WORD)).usual_dtype();
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    // The bits above a narrow integer are not defined.
    let unused = 128 - scalar.bits();
    let at_top = u128::from_le_bytes(padded) << unused;
    let is_signed = matches!(scalar, Scalar::Integer(2..) | Scalar::Index(_)) && !text.starts_with("ui");
    let number = if is_signed { at_top as i128 >> unused } else { (at_top >> unused) as i128 };
    match (scalar, dtype) {
        (Scalar::Integer(65..), _) => Argument::Integer(number),
        (_, Some(dtype)) => Argument::Typed(dtype, number.to_le_bytes()[..dtype.size()].into()),
        (_, None) => Argument::Bytes(bytes.into()),
    }
}

/// As in `main(memref<?xf32>) -> f32`.
impl fmt::Display for Prototype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let results: Vec<_> = self.results.iter().map(Parameter::to_string).collect();
        match &results[..] {
            [] => write!(f, "{}", self.signature),
            [only] => write!(f, "{} -> {only}", self.signature),
            _ => write!(f, "{} -> ({})", self.signature, results.join(", ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::signature::Dtype;

    fn returning(types: &[&str]) -> Prototype {
        let declare = |ty: &&str| Declaration { ty: ty.to_string(), form: Form::Value, read_only: false };
        let interface = HostInterface { results: types.iter().map(declare).collect(), ..HostInterface::default() };
        Prototype::new("f", &interface).unwrap()
    }

    /// The offsets are those of `struct { bool; int32_t; float; int16_t; }` in C.
    #[test]
    fn results_are_read_from_a_c_structure_without_their_spare_bits() {
        let prototype = returning(&["i1", "i24", "f32", "ui16"]);
        let bytes = [0xfe, 9, 9, 9, 0xff, 0xff, 0xff, 0x12, 0, 0, 0x80, 0x3f, 0xff, 0xff, 9, 9];
        let values = prototype.read_results(&bytes).into_iter().map(|result| match result {
            RawResult::Value(value) => value,
            other => panic!("{other:?}"),
        });
        let expected = [Argument::Typed(Dtype::Bool, vec![0]), (-1_i32).into(), 1.0_f32.into(), u16::MAX.into()];
        assert_eq!(values.collect::<Vec<_>>(), expected);
    }
}

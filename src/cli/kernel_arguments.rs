//! The arguments of `gpu-opt launch`, and what a kernel takes each as.

use std::path::PathBuf;

use gpu_opt_objects::ArgumentSource;
use gpu_opt_passes::mlir::{Attributes, Context, Type, TypeExt};
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};
use gpu_opt_runtime::{Buffer, Value};
use npyz::TypeChar;

use super::npy::Array;

#[derive(Clone)]
pub enum Argument {
    File(PathBuf),
    /// With the name of its type.
    Number(String, Value),
    /// As wide as the kernel takes it.
    Index(i64),
}

impl Argument {
    pub fn parse(word: &str) -> Result<Self, String> {
        const FORMS: &str =
            "an argument is FILE.npy, null, or TYPE:VALUE with a type such as i32, u8, index, f16, bf16 or f64";
        if word.ends_with(".npy") {
            return Ok(Self::File(word.into()));
        }
        let (name, digits) = if word == "null" { ("null", "") } else { word.split_once(':').ok_or(FORMS)? };
        let unfit = || format!("`{digits}` is no {name}");
        let float = || digits.parse::<f64>().map_err(|_| unfit());
        let value = match name {
            "null" => Value::pointer(0),
            "index" => return digits.parse().map(Self::Index).map_err(|_| unfit()),
            "f16" => Value::bytes(half::f16::from_f64(float()?).to_le_bytes(), 2),
            "bf16" => Value::bytes(half::bf16::from_f64(float()?).to_le_bytes(), 2),
            "f32" => digits.parse::<f32>().map_err(|_| unfit())?.into(),
            "f64" => float()?.into(),
            "i1" | "i8" | "i16" | "i32" | "i64" | "u8" | "u16" | "u32" | "u64" => {
                // MLIR's integers have no sign, so an `i8` may be anything from -128 to 255.
                let bits: usize = name[1..].parse().map_err(|_| FORMS)?;
                let least = if name.starts_with('u') || bits == 1 { 0 } else { -1 << (bits - 1) };
                let number =
                    digits.parse::<i128>().ok().filter(|it| (least..1 << bits).contains(it)).ok_or_else(unfit)?;
                Value::bytes(&number.to_le_bytes()[..bits.div_ceil(8)], bits.div_ceil(8))
            }
            _ => return Err(FORMS.into()),
        };
        Ok(Self::Number(name.into(), value))
    }
}

/// A parameter of a kernel in MLIR.
pub struct Declared {
    pub text: String,
    /// For a memref, its sizes where they are static.
    pub shape: Option<Vec<Option<u64>>>,
    /// Whether it is a memref that is passed as its fields.
    pub is_split: bool,
    /// For a memref, these are its elements'.
    bits: Option<u32>,
    is_float: bool,
    strides_and_offset: Option<(Vec<i64>, i64)>,
}

impl Declared {
    /// The source's arguments, if the kernel's table has them.
    pub fn all(kernel: &gpu_opt_objects::Kernel) -> Option<Vec<Self>> {
        let context = Context::new(true);
        let arguments = kernel.args.as_ref()?.iter().filter(|argument| !argument.is_hidden());
        let sources = arguments.map(|argument| argument.source.as_ref()).collect::<Option<Vec<_>>>()?;
        let declare = |parts: &[&ArgumentSource]| {
            let ty = Attributes(&context).parse_type(&parts[0].ty).ok()?;
            Some(Self { is_split: parts.len() > 1, ..Self::of(ty) })
        };
        sources.chunk_by(|a, b| a.argument == b.argument).map(declare).collect()
    }

    fn of(ty: Type<'_>) -> Self {
        let strides_and_offset = ty.strides_and_offset();
        let is_memref = strides_and_offset.is_some();
        let element = ty.element();
        let bits = element.bit_width().filter(|_| is_memref || ty.shape().is_none());
        let text = ty.to_text();
        let is_float = element.fraction_bits().is_some();
        Self { text, is_split: false, shape: ty.shape().filter(|_| is_memref), bits, is_float, strides_and_offset }
    }

    /// Whether a number of the type called `name` can be given for it.
    pub fn takes_number(&self, name: &str) -> bool {
        let is_float = name.starts_with(['f', 'b']);
        self.shape.is_none() && (self.bits.is_none() || is_float == self.is_float && (!is_float || name == self.text))
    }

    /// What follows the two pointers in a memref's descriptor: the offset, the sizes and the strides.
    pub fn fields(&self, array: &Array) -> Result<Vec<i64>, String> {
        let Some((shape, (strides, offset))) = self.shape.as_ref().zip(self.strides_and_offset.as_ref()) else {
            return if self.text.starts_with("!llvm.ptr") { Ok(Vec::new()) } else { Err("it is an array".into()) };
        };
        let fits = |(wanted, size): (&Option<u64>, &u64)| wanted.is_none_or(|wanted| wanted == *size);
        if shape.len() != array.shape.len() || !shape.iter().zip(&array.shape).all(fits) {
            return Err(format!("its shape is {:?}", array.shape));
        }
        // NumPy lacks the narrower floats, which therefore come as unsigned integers or as raw bytes.
        let is_kind = match array.kind {
            Some(TypeChar::Float) if array.element_size == 1 => self.text.contains("f8E"),
            Some(TypeChar::Float) => self.is_float && !self.text.contains("bf16"),
            Some(TypeChar::Int) => !self.is_float,
            _ => !self.is_float || array.element_size < 4,
        };
        if self.bits.is_some_and(|bits| bits.next_power_of_two().div_ceil(8) as usize != array.element_size || !is_kind)
        {
            return Err(format!("its elements are {}{}", array.kind.map_or("", TypeChar::to_str), array.element_size));
        }
        let sizes = Vec::from_iter(array.shape.iter().map(|&size| size as i64));
        let dense = Vec::from_iter(
            (1..=sizes.len()).map(|inner| sizes[inner..].iter().fold(1_i64, |all, it| all.saturating_mul(*it))),
        );
        let agrees = |(wanted, actual): (&i64, &i64)| wanted == actual || *wanted == i64::MIN;
        if !strides.iter().zip(&dense).chain([(offset, &0)]).all(agrees) {
            return Err("an array has no gaps and no offset".into());
        }
        Ok([vec![0], sizes, dense].concat())
    }
}

/// A kernel's values, in the making.
pub struct Values<'a> {
    /// The size of each of the kernel's parameters, if its object says.
    pub sizes: &'a [u64],
    pub list: Vec<Value>,
}

impl Values<'_> {
    pub fn add_index(&mut self, index: i64) -> Result<()> {
        let value = match (self.sizes.get(self.list.len()), i32::try_from(index)) {
            (Some(4), Ok(narrow)) => narrow.into(),
            (Some(4), Err(_)) => {
                bail!(Diagnostic::error(Kind::Input, format!("{index} does not fit an `index` of 32 bits")))
            }
            _ => index.into(),
        };
        self.list.push(value);
        Ok(())
    }

    /// One pointer, or a descriptor if there are `fields`.
    pub fn add_buffer(&mut self, buffer: &Buffer, fields: &[i64]) -> Result<()> {
        self.list.extend(vec![buffer.pointer(); if fields.is_empty() { 1 } else { 2 }]);
        fields.iter().try_for_each(|&field| self.add_index(field))
    }
}

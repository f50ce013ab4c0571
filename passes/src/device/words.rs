//! Values as 32-bit words, which is all that the instructions that cross lanes can carry.

use melior::ir::TypeLike;

use crate::build::Builder;
use crate::mlir::{Op, Type, TypeExt, Types, Value};
use crate::{Kind, Result};

/// How the values of one type are split into `i32`s and joined again.
pub(crate) struct Words<'a> {
    /// The casts from the type to `i32`, or to a vector of them.
    casts: Vec<Cast<'a>>,
    count: u64,
}

struct Cast<'a> {
    operation: &'static str,
    inverse: &'static str,
    from: Type<'a>,
    to: Type<'a>,
}

impl<'a> Words<'a> {
    /// The layout of `ty`, or an error at `op`.
    pub fn of(types: Types<'a>, op: Op<'_>, ty: Type<'a>) -> Result<Self> {
        let refusal = || {
            let error = op.error(Kind::Unsupported, format!("`{}` cannot carry {}", op.name(), ty.to_text()));
            error.help("use integers, floats, or vectors of them with a fixed size").into()
        };
        Self::try_of(types, ty).ok_or_else(refusal)
    }

    fn try_of(types: Types<'a>, ty: Type<'a>) -> Option<Self> {
        let lanes = match ty.shape().as_deref() {
            None => 1,
            Some(&[lanes]) if ty.is_vector() && !ty.is_scalable_vector() => lanes?,
            Some(_) => return None,
        };
        let element = ty.element();
        let width = element.bit_width().or((element.is_index() || element.is_llvm_pointer_type()).then_some(64))?;
        // LLVM's back ends pack other elements wrongly.
        let padded = if width == 1 { width } else { width.next_power_of_two().max(8) };
        let bits = u64::from(padded) * lanes;
        let count = Some(bits.div_ceil(32)).filter(|count| (1..=1024).contains(count))?;
        let (to_integers, from_integers) = if element.is_index() {
            ("arith.index_cast", "arith.index_cast")
        } else if element.is_llvm_pointer_type() {
            ("llvm.ptrtoint", "llvm.inttoptr")
        } else if element.is_float() {
            ("arith.bitcast", "arith.bitcast")
        } else {
            ("builtin.unrealized_conversion_cast", "builtin.unrealized_conversion_cast")
        };
        let word = types.integer(32);
        let steps = [
            (to_integers, from_integers, ty.with_element(types.integer(width))),
            ("arith.extui", "arith.trunci", ty.with_element(types.integer(padded))),
            ("llvm.bitcast", "llvm.bitcast", types.integer(bits as u32)),
            ("arith.extui", "arith.trunci", types.integer(count as u32 * 32)),
            ("llvm.bitcast", "llvm.bitcast", if count == 1 { word } else { types.vector(&[count], word) }),
        ];
        let mut from = ty;
        let mut casts = Vec::new();
        for (operation, inverse, to) in steps {
            casts.push(Cast { operation, inverse, from, to });
            from = to;
        }
        Some(Self { casts, count })
    }

    fn split(&self, build: Builder<'a>, value: Value<'a>) -> Vec<Value<'a>> {
        let words = self.casts.iter().fold(value, |value, cast| build.cast(cast.operation, value, cast.to));
        match self.count {
            1 => vec![words],
            count => (0..count as i64).map(|n| build.extract(words, &[n])).collect(),
        }
    }

    fn join(&self, build: Builder<'a>, words: &[Value<'a>]) -> Value<'a> {
        let words = if let [word] = words { *word } else { build.vector_of(words) };
        self.casts.iter().rev().fold(words, |value, cast| build.cast(cast.inverse, value, cast.from))
    }

    /// Applies `carry` to each word of `value`.
    pub fn map(&self, build: Builder<'a>, value: Value<'a>, carry: impl FnMut(Value<'a>) -> Value<'a>) -> Value<'a> {
        self.join(build, &self.split(build, value).into_iter().map(carry).collect::<Vec<_>>())
    }

    /// Applies `carry` to each pair of corresponding words of `first` and `second`.
    pub fn zip(
        &self,
        build: Builder<'a>,
        first: Value<'a>,
        second: Value<'a>,
        mut carry: impl FnMut(Value<'a>, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let pairs = self.split(build, first).into_iter().zip(self.split(build, second));
        self.join(build, &pairs.map(|(first, second)| carry(first, second)).collect::<Vec<_>>())
    }
}

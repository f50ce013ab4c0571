//! Values as 32-bit words, which is all that the instructions that cross lanes can carry.

use melior::ir::TypeLike;

use crate::mlir::{Code, Op, Type, TypeExt};
use crate::{Kind, Result};

/// How the values of one type are split into `i32`s and joined again.
pub(crate) struct Words {
    /// The type's text.
    pub ty: String,
    /// The casts from the type to `i32` or a vector of them, each as its operation, its inverse and its result.
    casts: Vec<(&'static str, &'static str, String)>,
    count: u64,
}

impl Words {
    /// The layout of `ty`, or an error at `op`.
    pub fn of(op: Op<'_>, ty: Type<'_>) -> Result<Self> {
        Self::try_of(ty)
            .ok_or_else(|| op.error(Kind::Unsupported, format!("`{}` cannot carry {}", op.name(), ty.to_text())).into())
    }

    fn try_of(ty: Type<'_>) -> Option<Self> {
        let lanes = match ty.shape().as_deref() {
            None => None,
            Some(&[lanes]) if ty.is_vector() && !ty.is_scalable_vector() => lanes,
            Some(_) => return None,
        };
        let element = ty.element();
        let width = element.bit_width().or((element.is_index() || element.is_llvm_pointer_type()).then_some(64))?;
        let integers = lanes.map_or(format!("i{width}"), |lanes| format!("vector<{lanes}xi{width}>"));
        let bits = u64::from(width) * lanes.unwrap_or(1);
        let count = bits.div_ceil(32);
        let to_integers = match () {
            () if element.is_index() => ("arith.index_cast", "arith.index_cast"),
            () if element.is_llvm_pointer_type() => ("llvm.ptrtoint", "llvm.inttoptr"),
            () if element.is_float() => ("arith.bitcast", "arith.bitcast"),
            () => ("builtin.unrealized_conversion_cast", "builtin.unrealized_conversion_cast"),
        };
        let steps = [
            (to_integers.0, to_integers.1, integers),
            ("llvm.bitcast", "llvm.bitcast", format!("i{bits}")),
            ("arith.extui", "arith.trunci", format!("i{}", count * 32)),
            ("llvm.bitcast", "llvm.bitcast", if count == 1 { "i32".into() } else { format!("vector<{count}xi32>") }),
        ];
        let mut current = ty.to_text();
        let casts =
            steps.into_iter().filter(|(_, _, next)| std::mem::replace(&mut current, next.clone()) != *next).collect();
        (1..=1024).contains(&count).then(|| Self { ty: ty.to_text(), casts, count })
    }

    pub fn split(&self, code: &mut Code<'_>, value: &str) -> Vec<String> {
        let (mut value, mut ty) = (value.to_owned(), &self.ty);
        for (cast, _, next) in &self.casts {
            (value, ty) = (code.value(format!("{cast} {value} : {ty} to {next}")), next);
        }
        match self.count {
            1 => vec![value],
            count => (0..count).map(|n| code.value(format!("vector.extract {value}[{n}] : i32 from {ty}"))).collect(),
        }
    }

    pub fn join(&self, code: &mut Code<'_>, words: &[String]) -> String {
        let mut value = match words {
            [word] => word.clone(),
            _ => code.value(format!("vector.from_elements {} : vector<{}xi32>", words.join(", "), words.len())),
        };
        for (step, (_, cast, ty)) in self.casts.iter().enumerate().rev() {
            let earlier = step.checked_sub(1).map_or(&self.ty, |step| &self.casts[step].2);
            value = code.value(format!("{cast} {value} : {ty} to {earlier}"));
        }
        value
    }

    /// Applies `carry` to each word of `value`.
    pub fn map<'a>(
        &self,
        code: &mut Code<'a>,
        value: &str,
        mut carry: impl FnMut(&mut Code<'a>, &str) -> String,
    ) -> String {
        let words: Vec<_> = self.split(code, value).iter().map(|word| carry(code, word)).collect();
        self.join(code, &words)
    }

    /// Applies `carry` to each pair of corresponding words of `first` and `second`.
    pub fn zip<'a>(
        &self,
        code: &mut Code<'a>,
        first: &str,
        second: &str,
        mut carry: impl FnMut(&mut Code<'a>, &str, &str) -> String,
    ) -> String {
        let mut seconds = self.split(code, second).into_iter();
        self.map(code, first, |code, word| carry(code, word, &seconds.next().unwrap_or_default()))
    }
}

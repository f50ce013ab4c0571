//! `vector.print` in device code, which upstream lowers to calls into the host's runtime.

use melior::ir::TypeLike;

use crate::Result;
use crate::mlir::{AttributeExt, Code, Ir, Op, TypeExt, ValueExt, quote};
use crate::pipeline::PassOptions;

/// `text` as a format string that prints it unchanged.
pub(crate) fn literal_format(text: &[u8]) -> Vec<u8> {
    text.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..])
}

/// Vectors must already have been taken apart by `convert-vector-to-scf`.
pub(crate) fn lower_prints(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    ir.root()
        .find("gpu.module")
        .into_iter()
        .flat_map(|module| module.find("vector.print"))
        .try_for_each(|op| lower(ir, op))
}

fn lower<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let mut code = Code::default();
    let (mut format, mut argument) = (Vec::new(), String::new());
    if let Some(value) = op.operands().pop() {
        let (ty, name) = (value.ty(), code.input(value));
        let (conversion, cast, wide) = match ty.bit_width() {
            _ if ty.is_index() => ("%llu", "index_castui", "i64"),
            Some(..=64) if ty.is_float() => ("%g", "extf", "f64"),
            Some(1) => ("%lld", "extui", "i64"),
            Some(..=64) => ("%lld", "extsi", "i64"),
            _ => return Ok(()),
        };
        let widened = if ty.to_text() == wide {
            name
        } else {
            code.value(format!("arith.{cast} {name} : {} to {wide}", ty.to_text()))
        };
        (format, argument) = (conversion.into(), format!(", {widened} : {wide}"));
    }
    let punctuation = op.attribute("punctuation").map(AttributeExt::keyword);
    format.extend(match (op.attribute("stringLiteral").and_then(AttributeExt::as_bytes), punctuation.as_deref()) {
        (Some(text), _) => literal_format(text),
        (_, Some("no_punctuation")) => Vec::new(),
        (_, Some("comma")) => b", ".into(),
        (_, Some("open")) => b"( ".into(),
        (_, Some("close")) => b" )".into(),
        _ => b"\n".into(),
    });
    code.line(format!("gpu.printf {}{argument}", quote(format)));
    code.replace(ir, op, &[])
}

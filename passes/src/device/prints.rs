//! Printing from device code: `vector.print`, which upstream lowers to calls into the host's runtime, and the arguments
//! of `gpu.printf`, which it passes at their own widths, whatever the format reads.

use melior::ir::TypeLike;

use super::services::format_of;
use crate::build::Builder;
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Diagnostic, Kind, Result};

/// `text` as a format string that prints it unchanged.
pub(crate) fn literal_format(text: &[u8]) -> Vec<u8> {
    text.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..])
}

pub(crate) fn printf<'a>(build: Builder<'a>, format: &[u8], arguments: &[Value<'a>]) -> Op<'a> {
    build.op("gpu.printf", arguments, &[], &[("format", build.attributes().string(format))])
}

/// Vectors must already have been taken apart by `convert-vector-to-scf`.
pub(crate) fn lower_prints(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().find("gpu.module").into_iter().flat_map(Op::walk) {
        match op.name() {
            "vector.print" => lower_vector_print(ir, op),
            "gpu.printf" => fit_arguments(ir, op),
            _ => {}
        }
    }
    Ok(())
}

/// Prints as the host's runtime does.
fn lower_vector_print<'a>(ir: &'a Ir<'_>, op: Op<'a>) {
    let operands = op.operands();
    let conversion = match operands.first().map(|value| value.ty()) {
        None => "",
        Some(ty) if ty.is_index() => "%llu",
        Some(ty) if ty.bit_width().is_none_or(|bits| bits > 64) => return,
        Some(ty) if ty.is_float() => "%g",
        Some(ty) if ty.is_unsigned() => "%llu",
        Some(_) => "%lld",
    };
    let punctuation = op.attribute("punctuation").map(AttributeExt::keyword);
    let text = match (op.attribute("stringLiteral").and_then(AttributeExt::as_bytes), punctuation.as_deref()) {
        (Some(text), _) => text,
        (_, Some("no_punctuation")) => b"",
        (_, Some("comma")) => b", ",
        (_, Some("open")) => b"( ",
        (_, Some("close")) => b" )",
        _ => b"\n",
    };
    fit_arguments(
        ir,
        printf(Builder::before(ir, op), &[conversion.as_bytes(), &literal_format(text)].concat(), &operands),
    );
    ir.erase(op);
}

/// What a conversion of C's `printf` takes.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Parameter {
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Float,
    /// The address of a string, as an integer of 64 bits.
    Text,
}

/// The positions of the arguments that `format` reads as strings.
pub(crate) fn string_positions(format: &[u8]) -> Vec<usize> {
    let numbered = parameters(format).into_iter().enumerate();
    numbered.filter(|(_, parameter)| *parameter == Parameter::Text).map(|(position, _)| position).collect()
}

fn parameters(format: &[u8]) -> Vec<Parameter> {
    let mut found = Vec::new();
    let mut bytes = format.iter();
    while bytes.any(|&byte| byte == b'%') {
        let mut bits = 32;
        for byte in bytes.by_ref() {
            match byte {
                b'0'..=b'9' | b'#' | b'-' | b'+' | b' ' | b'.' | b'h' => continue,
                b'l' | b'j' | b'z' | b't' => {
                    bits = 64;
                    continue;
                }
                b'*' => {
                    found.push(Parameter::Integer { bits: 32, is_signed: true });
                    continue;
                }
                b'd' | b'i' => found.push(Parameter::Integer { bits, is_signed: true }),
                b'u' | b'o' | b'x' | b'X' | b'c' => found.push(Parameter::Integer { bits, is_signed: false }),
                b's' => found.push(Parameter::Text),
                b'p' => found.push(Parameter::Integer { bits: 64, is_signed: false }),
                b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => found.push(Parameter::Float),
                _ => {}
            }
            break;
        }
    }
    found
}

/// Gives each argument the width that its conversion reads. NVIDIA packs the arguments, so one of another width would
/// shift all that follow.
fn fit_arguments<'a>(ir: &'a Ir<'_>, op: Op<'a>) {
    let build = Builder::before(ir, op);
    let mut arguments = op.operands();
    let parameters = parameters(format_of(op));
    let warn = |message: String| ir.context().report(Diagnostic::warning(Kind::Input, message).at(op.location()));
    if parameters.len() > arguments.len() {
        warn(format!("this format reads {} arguments, but is given {}", parameters.len(), arguments.len()));
    }
    for (position, (argument, parameter)) in arguments.iter_mut().zip(parameters).enumerate() {
        let ty = argument.ty();
        let address = Parameter::Integer { bits: 64, is_signed: false };
        *argument = match if parameter == Parameter::Text { address } else { parameter } {
            Parameter::Float if ty.is_float() && ty.bit_width() <= Some(64) => {
                build.cast("arith.extf", *argument, ir.types().f64())
            }
            Parameter::Integer { bits, is_signed } if !ty.is_float() => {
                let signless =
                    ty.bit_width().map_or(*argument, |own| build.relabel(*argument, ir.types().integer(own)));
                if is_signed && !ty.is_unsigned() && ty.bit_width() != Some(1) {
                    build.resize_signed(signless, ir.types().integer(bits))
                } else {
                    build.resize_unsigned(signless, ir.types().integer(bits))
                }
            }
            _ => {
                warn(format!("argument {position} is {}, which is not what the format reads there", ty.to_text()));
                continue;
            }
        };
    }
    op.set_operands(&arguments);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_takes_what_c_says() {
        let integer = |bits, is_signed| Parameter::Integer { bits, is_signed };
        assert_eq!(
            parameters(b"100%% %-5hd %%d %*.*lf %#llx %zu%c %"),
            [
                integer(32, true),
                integer(32, true),
                integer(32, true),
                Parameter::Float,
                integer(64, false),
                integer(64, false),
                integer(32, false)
            ]
        );
    }

    #[test]
    fn a_literal_format_takes_nothing() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: Vec<_> = (0..rng.usize(..12)).map(|_| *rng.choice(b"%%%dl*.f 1").unwrap()).collect();
            assert_eq!(parameters(&literal_format(&text)), [], "{text:?}");
        }
    }
}

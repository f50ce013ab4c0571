//! `gpu.printf` as calls of the device library, which sends it to HIP.

use crate::Result;
use crate::build::Builder;
use crate::device::services::{Services, format_of};
use crate::mlir::{Ir, TypeExt, ValueExt};
use crate::pipeline::PassOptions;

/// How many arguments one call appends.
const GROUP: usize = 7;

pub(crate) fn lower_prints(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    Services::of_each_module(ir).try_for_each(|mut services| lower_module(ir, &mut services))
}

fn lower_module<'a>(ir: &'a Ir<'a>, services: &mut Services<'a>) -> Result<()> {
    let (prints, word) = (services.plain_prints(), ir.types().integer(64));
    if prints.is_empty() {
        return Ok(());
    }
    let (Some(begin), Some(append_text), Some(append_words)) = (
        services.declare("__ockl_printf_begin", "i64 (i64)")?,
        services.declare("__ockl_printf_append_string_n", "i64 (i64, ptr, i64, i32)")?,
        services.declare("__ockl_printf_append_args", &format!("i64 (i64, i32, {}i32)", "i64, ".repeat(GROUP)))?,
    ) else {
        return Ok(());
    };
    for print in prints {
        let (build, format, arguments) = (Builder::before(ir, print), format_of(print), print.operands());
        let zero = build.integer(word, 0);
        let started = build.call(begin, &[zero], &[word])[0];
        let (text, length) = (services.string(build, format)?, build.integer(word, format.len() as i64 + 1));
        let mut message =
            build.call(append_text, &[started, text, length, build.i32(arguments.is_empty())], &[word])[0];
        for (number, group) in arguments.chunks(GROUP).enumerate() {
            let mut operands = vec![message, build.i32(group.len() as i64)];
            for &argument in group {
                let bits = ir.types().integer(argument.ty().bit_width().unwrap_or(64));
                operands.push(build.resize_unsigned(build.cast("arith.bitcast", argument, bits), word));
            }
            operands.resize(2 + GROUP, zero);
            let is_last = (number + 1) * GROUP >= arguments.len();
            operands.push(build.i32(is_last));
            message = build.call(append_words, &operands, &[word])[0];
        }
        ir.erase(print);
    }
    Ok(())
}

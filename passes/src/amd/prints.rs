//! `gpu.printf` as calls of the device library, which sends it to HIP.

use crate::Result;
use crate::build::{Builder, IntegerTest};
use crate::device::prints::string_positions;
use crate::device::services::{Services, format_of};
use crate::mlir::{Ir, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;

/// How many arguments one call appends.
const GROUP: usize = 7;

pub(crate) fn lower_prints(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    Services::of_each_module(ir).try_for_each(|mut services| lower_module(ir, &mut services))
}

fn lower_module<'a>(ir: &'a Ir<'a>, services: &mut Services<'a>) -> Result<()> {
    let prints = services.plain_prints();
    let word = ir.types().integer(64);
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
        let build = Builder::before(ir, print);
        let format = format_of(print);
        let arguments = print.operands();
        let zero = build.integer(word, 0);
        let started = build.call(begin, &[zero], &[word])[0];
        let text = services.string(build, format)?;
        let length = build.integer(word, format.len() as i64 + 1);
        let mut message =
            build.call(append_text, &[started, text, length, build.i32(arguments.is_empty())], &[word])[0];
        // The host cannot read the device's memory, so a string's own bytes are sent in its place.
        let strings = string_positions(format);
        let is_string = |position: usize| strings.contains(&position) && arguments[position].ty() == word;
        let mut start = 0;
        while start < arguments.len() {
            let numbers = (start..arguments.len()).take(GROUP).take_while(|&position| !is_string(position)).count();
            let end = start + numbers.max(1);
            let is_last = build.i32(end == arguments.len());
            message = if numbers == 0 {
                let text = build.cast("llvm.inttoptr", arguments[start], ir.types().pointer(0));
                build.call(
                    append_text,
                    &[message, text, size_of_string(build, arguments[start], text), is_last],
                    &[word],
                )[0]
            } else {
                let mut operands = vec![message, build.i32(numbers as i64)];
                operands.extend(arguments[start..end].iter().map(|&argument| as_word(build, argument)));
                operands.resize(2 + GROUP, zero);
                operands.push(is_last);
                build.call(append_words, &operands, &[word])[0]
            };
            start = end;
        }
        ir.erase(print);
    }
    Ok(())
}

fn as_word<'a>(build: Builder<'a>, number: Value<'a>) -> Value<'a> {
    let bits = build.types().integer(number.ty().bit_width().unwrap_or(64));
    build.resize_unsigned(build.cast("arith.bitcast", number, bits), build.types().integer(64))
}

/// The bytes of the string `text`, with the zero that ends it; none if its `address` is null.
fn size_of_string<'a>(build: Builder<'a>, address: Value<'a>, text: Value<'a>) -> Value<'a> {
    let zero = build.integer(address.ty(), 0);
    let byte = build.types().integer(8);
    build.guarded(Some(build.compare(IntegerTest::NotEqual, address, zero)), zero, |build| {
        build.repeat(zero, |build, count| {
            let character = build.value("llvm.load", &[build.advance(text, count, byte)], byte, &[]);
            (build.with_constant("arith.addi", count, 1), build.compare_with(IntegerTest::NotEqual, character, 0))
        })
    })
}

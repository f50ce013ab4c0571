//! `gpu.printf` and `cf.assert` as calls of the driver's `vprintf` and `__assertfail`.

use indexmap::IndexMap;

use crate::Result;
use crate::analysis::symbols::enclosing_function;
use crate::build::Builder;
use crate::device::services::{Services, format_of};
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;

pub(crate) fn lower_prints(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for mut services in Services::of_each_module(ir) {
        call_vprintf(ir, &mut services)?;
        call_assertfail(ir, &mut services)?;
    }
    Ok(())
}

fn call_vprintf<'a>(ir: &'a Ir<'a>, services: &mut Services<'a>) -> Result<()> {
    let mut by_function: IndexMap<Op<'a>, Vec<Op<'a>>> = IndexMap::new();
    for print in services.plain_prints() {
        by_function.entry(enclosing_function(print).unwrap_or(print)).or_default().push(print);
    }
    for (function, prints) in by_function {
        let (Some(vprintf), Some(&first)) =
            (services.declare("vprintf", "i32 (ptr, ptr)")?, function.children().first())
        else {
            continue;
        };
        // A function's prints take turns with one buffer, in which no argument needs more than a word.
        let words = prints.iter().map(|print| print.operands().len()).max().unwrap_or(0);
        let buffer = stack_words(Builder::before(ir, first), words);
        for print in prints {
            let build = Builder::before(ir, print);
            pack(build, buffer, &print.operands());
            build.call(vprintf, &[services.string(build, format_of(print))?, buffer], &[ir.types().integer(32)]);
            ir.erase(print);
        }
    }
    Ok(())
}

fn stack_words(build: Builder<'_>, count: usize) -> Value<'_> {
    if count == 0 {
        return build.null();
    }
    let word = [("elem_type", build.attributes().of_type(build.types().integer(64)))];
    build.value("llvm.alloca", &[build.llvm_i32(count as i64)], build.types().pointer(0), &word)
}

/// Each argument is aligned to its size.
fn pack<'a>(build: Builder<'a>, buffer: Value<'a>, arguments: &[Value<'a>]) {
    let mut end = 0_u32;
    for &argument in arguments {
        let size = argument.ty().bit_width().unwrap_or(64).div_ceil(8).next_power_of_two();
        let offset = end.next_multiple_of(size);
        let place = build.advance(buffer, build.llvm_i32(offset.into()), build.types().integer(8));
        build.op("llvm.store", &[argument, place], &[], &[]);
        end = offset + size;
    }
}

fn call_assertfail<'a>(ir: &'a Ir<'a>, services: &mut Services<'a>) -> Result<()> {
    let make = ir.attributes();
    for op in services.module().find("cf.assert") {
        let Some(fail) = services.declare("__assertfail", "void (ptr, ptr, i32, ptr, i64)")? else { break };
        fail.set("passthrough", make.array(&[make.string("noreturn")]));
        let build = Builder::before(ir, op);
        let failed = build.when(build.with_constant("arith.xori", op.operands()[0], 1));
        let (file, line) = op.location().map_or(("(unknown)".into(), 0), |at| (at.file, at.line));
        let function = op.location_name().unwrap_or("(unknown)".into());
        let arguments = [
            services.string(failed, op.attribute("msg").and_then(AttributeExt::as_bytes).unwrap_or_default())?,
            services.string(failed, file.as_bytes())?,
            failed.i32(line),
            services.string(failed, function.as_bytes())?,
            // The size of a character.
            failed.integer(ir.types().integer(64), 1),
        ];
        failed.call(fail, &arguments, &[]);
        ir.erase(op);
    }
    Ok(())
}

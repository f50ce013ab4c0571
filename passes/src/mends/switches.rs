//! `scf.index_switch`, whose key and cases upstream truncates to 32 bits.

use std::collections::HashSet;

use super::Setting;
use super::ranges::{Range, Ranges};
use crate::Result;
use crate::build::{Builder, IntegerTest};
use crate::mlir::{AttributeExt, Ir, Op, Value};

pub(super) fn narrow(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    for op in ir.root().find("scf.index_switch") {
        let key = op.operands()[0];
        let cases = op.attribute("cases").and_then(AttributeExt::as_integers).unwrap_or_default();
        let key_fits = Ranges { index_bits: 64 }.of(key).is_within(Range::of_width(32));
        if !key_fits || cases.iter().any(|&case| i32::try_from(case).is_err()) {
            renumber(Builder::before(ir, op), op, key, cases);
        }
    }
    Ok(())
}

/// Gives the cases that do not fit other numbers that do, and maps the key to match.
fn renumber<'a>(build: Builder<'a>, op: Op<'a>, key: Value<'a>, mut cases: Vec<i64>) {
    let taken: HashSet<_> = cases.iter().copied().collect();
    let mut unused = (0..).filter(|number| !taken.contains(number));
    let word = build.types().integer(32);
    let long = build.types().integer(64);
    let key = build.resize_signed(key, long);

    let no_case = build.integer(long, unused.next().unwrap_or_default());
    let fits = build.compare(IntegerTest::Equal, build.resize_signed(build.resize_signed(key, word), long), key);
    let mut narrowed = build.select(fits, key, no_case);
    for case in cases.iter_mut().filter(|case| i32::try_from(**case).is_err()) {
        let number = unused.next().unwrap_or_default();
        narrowed = build.select(build.compare_with(IntegerTest::Equal, key, number), no_case, narrowed);
        narrowed =
            build.select(build.compare_with(IntegerTest::Equal, key, *case), build.integer(long, number), narrowed);
        *case = number;
    }
    op.set("cases", build.attributes().i64s(&cases));
    op.set_operands(&[build.resize_signed(narrowed, build.types().index())]);
}

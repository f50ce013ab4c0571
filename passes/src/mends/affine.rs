//! `lower-affine` divides the negation of a negative dividend to round a quotient up. The least integer is its own
//! negation, so its quotient gets the wrong sign.

use super::{Pass, Setting};
use crate::Result;
use crate::analysis::newcomers::{mark_existing, take_new};
use crate::build::Builder;
use crate::mlir::{Ir, Op, Value, ValueExt};

/// Makes those divisions unsigned. The divisor is positive, and the dividend is right once it is read without a sign.
pub(super) fn divide_without_sign(ir: &mut Ir<'_>, setting: Setting, pass: Pass<'_>) -> Result<()> {
    if setting.index_bits.is_none() {
        return pass(ir);
    }
    mark_existing(ir, "arith.divsi");
    pass(ir)?;
    for division in take_new(ir, "arith.divsi") {
        let [dividend, divisor] = division.operands()[..] else { continue };
        if may_be_negation(dividend) {
            ir.replace(division, &[Builder::before(ir, division).binary("arith.divui", dividend, divisor)]);
        }
    }
    Ok(())
}

/// Whether it is `select(_, 0 - a, _)`.
fn may_be_negation(dividend: Value<'_>) -> bool {
    let is_negation = |op: Op<'_>| op.name() == "arith.subi" && op.operands()[0].constant() == Some(0);
    let choice = dividend.definition().filter(|op| op.name() == "arith.select");
    choice.and_then(|choice| choice.operands()[1].definition()).is_some_and(is_negation)
}

//! `lower-affine` divides the negation of a negative dividend to round a quotient up. The least integer is its own
//! negation, so its quotient gets the wrong sign.

use super::{Pass, Setting};
use crate::Result;
use crate::build::Builder;
use crate::mlir::{Ir, Op, Value, ValueExt};

/// On a division that was there before the pass.
const WRITTEN_BY_USER: &str = "gpu_opt.written_by_user";

/// Makes those divisions unsigned. The divisor is positive, and the dividend is right once it is read without a sign.
pub(super) fn divide_without_sign(ir: &mut Ir<'_>, setting: Setting, pass: Pass<'_>) -> Result<()> {
    if setting.index_bits.is_none() {
        return pass(ir);
    }
    for division in ir.root().find("arith.divsi") {
        division.set(WRITTEN_BY_USER, ir.attributes().unit());
    }
    pass(ir)?;
    for division in ir.root().find("arith.divsi") {
        let [dividend, divisor] = division.operands()[..] else { continue };
        if division.remove(WRITTEN_BY_USER).is_none() && may_be_negation(dividend) {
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

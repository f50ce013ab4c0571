//! The range that upstream claims for the first half of a lane's number.
//!
//! `mbcnt.lo` counts the lanes below this one among the first 32, so in the upper half of a wave it gives 32. Upstream
//! marks it as less than 32, from which LLVM may conclude that no lane is the last.

use crate::Result;
use crate::mlir::Ir;
use crate::pipeline::PassOptions;

pub(crate) fn drop_lane_ranges(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for count in ir.root().find("rocdl.mbcnt.lo") {
        count.remove("res_attrs");
    }
    Ok(())
}

//! `memref.copy` on the host, to or from memory that only the device can reach.

use indexmap::IndexSet;
use melior::ir::TypeLike;

use crate::analysis::symbols::Symbols;
use crate::analysis::uses::all_uses;
use crate::build::Builder;
use crate::mlir::{Ir, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// Makes a `gpu.memcpy` of each.
pub(crate) fn copy_by_device(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let symbols = Symbols::of(ir.root());
    let mut copies = IndexSet::new();
    for allocation in ir.root().find("gpu.alloc").into_iter().filter(|op| !op.has("hostShared")) {
        let users = all_uses(allocation.results()[0], &symbols, false).into_iter().map(|it| it.user);
        copies.extend(users.filter(|user| user.name() == "memref.copy"));
    }
    for copy in copies {
        let [source, target] = copy.operands()[..] else { continue };
        if source.ty().is_unranked_mem_ref() || target.ty().is_unranked_mem_ref() {
            let error = copy.error(Kind::Unsupported, "the host cannot copy an unranked memref that is on the device");
            bail!(error.help("give it a rank with `memref.cast`"));
        }
        Builder::before(ir, copy).op("gpu.memcpy", &[target, source], &[], &[]);
        ir.erase(copy);
    }
    Ok(())
}

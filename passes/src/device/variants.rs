//! Keeps one target's code in kernels that have a region for each of several, as a tensor program's products do.

use super::interface::DYNAMIC_SHARED_MEMORY;
use super::kernels::is_kernel;
use crate::mlir::{AttributeExt, Ir, Op};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// On an `scf.execute_region` in a kernel's body: the names of the targets that it is for.
pub const TARGETS: &str = "gpu_opt.targets";

fn targets_of(region: Op<'_>) -> Vec<String> {
    let names = region.attribute(TARGETS).and_then(AttributeExt::as_array).unwrap_or_default();
    names.into_iter().filter_map(AttributeExt::as_string).collect()
}

pub(crate) fn keep_variant(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let target = options.text("target").unwrap_or_default();
    for kernel in ir.root().find("gpu.func").into_iter().filter(|function| is_kernel(*function)) {
        let mut regions = kernel.children();
        regions.retain(|op| op.name() == "scf.execute_region" && op.has(TARGETS) && op.results().is_empty());
        if regions.is_empty() {
            continue;
        }
        let Some(own) = regions.iter().copied().find(|&region| targets_of(region).iter().any(|name| name == target))
        else {
            let served: Vec<_> = regions.into_iter().flat_map(targets_of).collect();
            let error = kernel
                .error(Kind::Target, format!("this kernel has code for {}, but not for {target}", served.join(", ")));
            bail!(error.help("make the plan again with this target among its targets, or with none"));
        };
        own.remove(TARGETS);
        if let Some(bytes) = own.remove(DYNAMIC_SHARED_MEMORY) {
            kernel.set(DYNAMIC_SHARED_MEMORY, bytes);
        }
        for other in regions.into_iter().filter(|&region| region != own) {
            ir.erase(other);
        }
    }
    Ok(())
}

//! Holds a launch against its kernel and its device. A driver would answer "invalid value", or not notice.

use gpu_opt_objects::Kernel;
use gpu_opt_objects::kernarg::{Scrutiny, broken_promise};

use crate::driver::Properties;
use crate::{Dispatch, Error, Result};

const MAX_BLOCK_THREADS: u64 = 1024;

pub(crate) fn check(device: &Properties, kernel: &Kernel, dispatch: &Dispatch) -> Result<()> {
    let refuse = |why: String| Err(Error::Invalid(format!("cannot launch `{}`: {why}", kernel.name)));
    let Dispatch { grid, block, .. } = dispatch;
    let target = &device.target;
    let threads = block.iter().fold(1_u64, |all, &size| all.saturating_mul(size.into()));
    let most = kernel.max_flat_workgroup_size.map_or(MAX_BLOCK_THREADS, |most| most.min(MAX_BLOCK_THREADS));
    let exceeds = |sizes: &[u32; 3], limits: [u32; 3]| sizes.iter().zip(limits).any(|(&size, limit)| size > limit);
    if let Some(required) = kernel.reqd_workgroup_size.filter(|required| required != block && *required != [0; 3]) {
        return refuse(format!("it requires blocks of {required:?}, not {block:?}"));
    }
    if let Some(bounds) = kernel.grid.filter(|bounds| !bounds.allows(*grid)) {
        return refuse(format!("it is compiled for a grid of {:?}, not {grid:?}", bounds.most));
    }
    if threads == 0 || threads > most {
        return refuse(format!("a block of {block:?} has {threads} threads, and it allows 1 to {most}"));
    }
    if exceeds(block, device.max_block) {
        return refuse(format!("a block of {block:?} is past the limit of {:?} on {target}", device.max_block));
    }
    if exceeds(grid, device.max_grid) {
        return refuse(format!("a grid of {grid:?} is past the limit of {:?} on {target}", device.max_grid));
    }
    if grid.iter().zip(block).any(|(&blocks, &size)| u64::from(blocks) * u64::from(size) > device.max_threads) {
        return refuse(format!("{target} allows {} threads in each dimension of a grid", device.max_threads));
    }
    if dispatch.is_irregular() {
        return refuse("partial blocks and global offsets need a launch through HSA or OpenCL".into());
    }
    match dispatch.cluster {
        Some(_) if device.max_cluster_size == 0 => return refuse(format!("{target} has no clusters")),
        Some(cluster) if grid.iter().zip(cluster).any(|(blocks, size)| blocks.checked_rem(size) != Some(0)) => {
            return refuse(format!("clusters of {cluster:?} do not divide a grid of {grid:?}"));
        }
        Some(cluster) if cluster.map(u128::from).iter().product::<u128>() > device.max_cluster_size.into() => {
            let most = device.max_cluster_size;
            return refuse(format!("a cluster of {cluster:?} has more than {most} blocks, the limit on {target}"));
        }
        _ => {}
    }
    device.max_shared_memory.map_or(Ok(()), |limit| check_shared_memory(kernel, dispatch, limit))
}

/// The CPU device calls this itself, since its limit is that of the chip that an object stands for.
pub(crate) fn check_shared_memory(kernel: &Kernel, dispatch: &Dispatch, limit: u64) -> Result<()> {
    let fixed = kernel.shared_memory().unwrap_or(0);
    let dynamic = dispatch.dynamic_shared_memory;
    if fixed.saturating_add(dynamic.into()) <= limit {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "cannot launch `{}`: {fixed} bytes of static and {dynamic} of dynamic shared memory are past the limit of {limit}",
        kernel.name
    )))
}

/// `segment` has the packed arguments.
pub(crate) fn check_promises(kernel: &Kernel, segment: &[u8]) -> Result<()> {
    match broken_promise(kernel, segment, Scrutiny::Quick) {
        Some(why) => Err(Error::Invalid(format!("cannot launch `{}`: {why}", kernel.name))),
        None => Ok(()),
    }
}

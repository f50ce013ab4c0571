//! Carries block sizes from launches to their kernels.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::launch::Launch;
use crate::analysis::symbols::Symbols;
use crate::device::kernels::{LAUNCH_SIZES, MAX_BLOCK_SIZE, grid_bounds, known_block_size, launch_sizes, thread_count};
use crate::mlir::Ir;
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// The sizes become an upper bound and not an exact size, since code elsewhere may launch the kernel too.
pub(crate) fn infer_launch_bounds(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let mut tables = HashMap::new();
    let mut sizes = IndexMap::new();
    let mut grids = HashMap::new();
    for launch in Launch::all(ir.root()) {
        let block = launch.block();
        let threads = block.as_deref().map(thread_count);
        if let Some(threads) = threads.filter(|threads| !(1..=MAX_BLOCK_SIZE).contains(threads)) {
            let message =
                format!("this launch has blocks of {threads} threads, but a block holds 1 to {MAX_BLOCK_SIZE}");
            bail!(launch.op.error(Kind::Resources, message).help("use smaller blocks, and more of them"));
        }
        let table = tables.entry(launch.container).or_insert_with(|| Symbols::of(launch.container));
        let Some(kernel) = table.get(&launch.kernel) else { continue };
        if let Some((block, known)) = block.zip(known_block_size(kernel)).filter(|(block, known)| block != known) {
            let message =
                format!("this launch has blocks of {block:?}, but `{}` is compiled for {known:?}", launch.kernel);
            bail!(
                launch.op.error(Kind::Resources, message).note_at("its `known_block_size` is here", kernel.location())
            );
        }
        let bounds = *grids.entry(kernel).or_insert_with(|| grid_bounds(kernel, table));
        if let Some((grid, bounds)) = launch.grid().zip(bounds).filter(|(grid, bounds)| !bounds.allows(*grid)) {
            let message = format!(
                "this launch has a grid of {grid:?}, but `{}` is compiled for {:?}",
                launch.kernel, bounds.most
            );
            bail!(
                launch.op.error(Kind::Resources, message).note_at("its `known_grid_size` is here", kernel.location())
            );
        }
        sizes
            .entry(kernel)
            .or_insert_with(|| BTreeSet::from_iter(launch_sizes(kernel)))
            .insert(threads.unwrap_or(0) as _);
    }
    for (kernel, sizes) in sizes {
        kernel.set(LAUNCH_SIZES, ir.attributes().i32s(&sizes.into_iter().map(|size| size as i32).collect::<Vec<_>>()));
    }
    Ok(())
}

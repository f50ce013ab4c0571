//! What makes a function a kernel, and what is known of the blocks that it runs in.

use gpu_opt_objects::GridBounds;
use melior::ir::TypeLike;

use crate::analysis::symbols::{Symbols, is_function};
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, ValueExt};
use crate::{Kind, Result, bail};

/// The most threads in a block, on every chip of both vendors.
pub const MAX_BLOCK_SIZE: i64 = 1024;

/// On a kernel: the distinct thread counts of its launches in this file, with 0 for one that is not constant.
pub(crate) const LAUNCH_SIZES: &str = "gpu_opt.launch_sizes";

/// Whether `op` is a function that any dialect marks as a kernel, by attribute or by calling convention.
pub fn is_kernel(op: Op<'_>) -> bool {
    let marks = |(name, _): &(String, _)| name.split_once('.').is_some_and(|(_, rest)| rest == "kernel");
    is_function(op) && (op.attributes().iter().any(marks) || has_kernel_convention(op))
}

fn has_kernel_convention(function: Op<'_>) -> bool {
    function.attribute("CConv").is_some_and(|convention| convention.keyword().ends_with("kernelcc"))
}

pub(crate) fn thread_count(block: &[i64]) -> i64 {
    block.iter().fold(1, |count: i64, size| count.saturating_mul(*size))
}

/// The one block size that the kernel is declared to run with.
pub(crate) fn known_block_size(kernel: Op<'_>) -> Option<Vec<i64>> {
    kernel.attribute("known_block_size").or(kernel.attribute("gpu.known_block_size"))?.as_integers()
}

/// The one grid that the function is declared to run with.
pub(crate) fn known_grid_size(function: Op<'_>) -> Option<Vec<i64>> {
    function.attribute("known_grid_size").or(function.attribute("gpu.known_grid_size"))?.as_integers()
}

/// The grids that a kernel's code is right for, if it or a function that it calls declares one. A block's number is
/// known to be below the grid's size, and the size itself becomes a constant.
pub(crate) fn grid_bounds<'a>(kernel: Op<'a>, symbols: &Symbols<'a>) -> Option<GridBounds> {
    let functions = symbols.reachable_from(kernel);
    let known = functions.iter().find_map(|function| known_grid_size(*function))?;
    let most = <[i64; 3]>::try_from(known).ok()?.map(|size| size as u32);
    let mut least = [1; 3];
    for op in functions.into_iter().flat_map(Op::walk).filter(|op| op.name() == "gpu.grid_dim") {
        let name = op.attribute("dimension").map(AttributeExt::keyword).unwrap_or_default();
        if let Some(axis) = ["x", "y", "z"].iter().position(|axis| *axis == name).filter(|_| is_used(op)) {
            least[axis] = most[axis];
        }
    }
    Some(GridBounds { least, most })
}

/// Outlining reads every size, whether or not the launch did.
fn is_used(op: Op<'_>) -> bool {
    op.results().into_iter().any(|result| !result.users().is_empty())
}

pub(crate) fn launch_sizes(kernel: Op<'_>) -> Vec<i64> {
    kernel.attribute(LAUNCH_SIZES).and_then(AttributeExt::as_integers).unwrap_or_default()
}

/// Fails at the first kernel in `root` that takes a memref which one pointer cannot describe.
pub fn check_bare_pointers(root: Op<'_>) -> Result<()> {
    for kernel in root.walk().into_iter().filter(|op| is_kernel(*op)) {
        for (position, ty) in kernel.arguments().into_iter().map(ValueExt::ty).enumerate() {
            if (ty.is_mem_ref() || ty.is_unranked_mem_ref()) && !ty.is_static_memref() {
                let message = format!(
                    "argument {position} is {}, but a bare pointer needs a static shape and layout",
                    ty.to_text()
                );
                bail!(
                    kernel
                        .error(Kind::Unsupported, message)
                        .help("give it static sizes, or do not ask for bare pointers")
                );
            }
        }
    }
    Ok(())
}

/// A lowered kernel whose vendor attributes are being set.
pub(crate) struct Kernel<'a> {
    pub op: Op<'a>,
    /// The most threads that a launch with constant sizes uses.
    pub largest_launch: Option<i64>,
    /// Whether some launch has sizes that are not constant.
    pub has_dynamic_launch: bool,
}

/// Marks each lowered kernel for `dialect` and returns it. Private helpers become internal, so that they can be
/// inlined and dropped.
pub(crate) fn mark<'a>(ir: &'a Ir<'_>, dialect: &str) -> Result<Vec<Kernel<'a>>> {
    let mut kernels = Vec::new();
    let holders = ir.root().walk().into_iter().filter(|op| op.name() == "gpu.module");
    for op in holders.flat_map(Op::children).filter(|op| op.name() == "llvm.func" && op.has_body()) {
        super::interface::pass_to_llvm(ir, op)?;
        let linkage = op.attribute("linkage").map(AttributeExt::keyword);
        if !is_kernel(op) {
            let is_private = op.attribute("sym_visibility").and_then(AttributeExt::as_bytes) == Some(b"private");
            if is_private && linkage.as_deref() == Some("external") {
                op.set("linkage", ir.attributes().parse("#llvm.linkage<internal>")?);
            }
            continue;
        }
        if matches!(linkage.as_deref(), Some("internal" | "private")) {
            // A runtime finds a kernel by its symbol, so it has to have one.
            op.set("linkage", ir.attributes().parse("#llvm.linkage<external>")?);
        }
        if has_kernel_convention(op) {
            op.set("CConv", ir.attributes().parse("#llvm.cconv<ccc>")?);
        }
        op.set(&format!("{dialect}.kernel"), ir.attributes().unit());
        let sizes = launch_sizes(op);
        op.remove(LAUNCH_SIZES);
        let largest_launch = sizes.iter().copied().max().filter(|&size| size > 0);
        kernels.push(Kernel { op, largest_launch, has_dynamic_launch: sizes.contains(&0) });
    }
    Ok(kernels)
}

impl Kernel<'_> {
    /// Removes the attributes that belong to `dialect`, which is another vendor's.
    pub fn forget(&self, dialect: &str) {
        for (name, _) in self.op.attributes() {
            if name.split_once('.').is_some_and(|(prefix, _)| prefix == dialect) {
                self.op.remove(&name);
            }
        }
    }

    /// Fails unless a block of `threads` threads can exist.
    pub fn check_bound(&self, threads: i64) -> Result<()> {
        if !(1..=MAX_BLOCK_SIZE).contains(&threads) {
            let name = self.op.symbol().unwrap_or_default();
            let message =
                format!("`{name}` declares a block of {threads} threads, but a block holds 1 to {MAX_BLOCK_SIZE}");
            bail!(self.op.error(Kind::Resources, message).help("use smaller blocks, and more of them"));
        }
        Ok(())
    }
}

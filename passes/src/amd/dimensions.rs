//! Block and grid sizes, read from what the runtime passes. Upstream calls ockl for them, which would make nearly
//! every kernel need ROCm's device libraries.

use crate::Result;
use crate::device::kernels::known_block_size;
use crate::mlir::{AttributeExt, Code, Ir, Op};
use crate::pipeline::PassOptions;
use crate::symbols::enclosing_function;

pub(crate) fn lower_dimensions(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    // From version 5 the sizes are hidden arguments. Before, only the dispatch packet has them.
    let hidden = options.get::<u32>("code-object-version")?.is_none_or(|version| version >= 5);
    for op in ir.root().walk() {
        if !matches!(op.name(), "gpu.block_dim" | "gpu.grid_dim" | "gpu.global_id") {
            continue;
        }
        let name = op.attribute("dimension").map(AttributeExt::keyword).unwrap_or_default();
        let axis = ["x", "y", "z"].iter().position(|axis| *axis == name).unwrap_or(0);
        let mut code = Code::default();
        let result = match op.name() {
            "gpu.block_dim" => block_size(&mut code, op, axis, hidden),
            "gpu.grid_dim" => grid_size(&mut code, op, axis, hidden),
            _ => {
                let (block, size) =
                    (code.value(format!("gpu.block_id {name}")), block_size(&mut code, op, axis, hidden));
                let (start, thread) = (
                    code.value(format!("arith.muli {block}, {size} : index")),
                    code.value(format!("gpu.thread_id {name}")),
                );
                code.value(format!("arith.addi {start}, {thread} : index"))
            }
        };
        code.replace(ir, op, &[&result])?;
    }
    Ok(())
}

fn load(code: &mut Code<'_>, hidden: bool, offset: usize, ty: &str) -> String {
    let base =
        code.intrinsic(if hidden { "amdgcn.implicitarg.ptr" } else { "amdgcn.dispatch.ptr" }, &[], "!llvm.ptr<4>");
    let field =
        code.value(format!("llvm.getelementptr inbounds {base}[{offset}] : (!llvm.ptr<4>) -> !llvm.ptr<4>, i8"));
    let value = code.value(format!("llvm.load {field} invariant : !llvm.ptr<4> -> {ty}"));
    code.value(format!("arith.index_castui {value} : {ty} to index"))
}

fn block_size(code: &mut Code<'_>, op: Op<'_>, axis: usize, hidden: bool) -> String {
    match enclosing_function(op).and_then(known_block_size).and_then(|block| block.get(axis).copied()) {
        Some(size) => code.value(format!("arith.constant {size} : index")),
        None => load(code, hidden, if hidden { 12 } else { 4 } + 2 * axis, "i16"),
    }
}

/// MLIR's kernels have only whole blocks, so the grid's threads divide evenly.
fn grid_size(code: &mut Code<'_>, op: Op<'_>, axis: usize, hidden: bool) -> String {
    let known =
        enclosing_function(op).and_then(|it| it.attribute("known_grid_size").or(it.attribute("gpu.known_grid_size")));
    match known.and_then(AttributeExt::as_integers).and_then(|grid| grid.get(axis).copied()) {
        Some(size) => code.value(format!("arith.constant {size} : index")),
        None if hidden => load(code, true, 4 * axis, "i32"),
        None => {
            let (threads, block) = (load(code, false, 12 + 4 * axis, "i32"), block_size(code, op, axis, false));
            code.value(format!("arith.divui {threads}, {block} : index"))
        }
    }
}

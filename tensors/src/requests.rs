//! The attributes by which a program asks for something of its products.

use gpu_opt_passes::mlir::{AttributeExt, Ir, Op};
use gpu_opt_passes::{Kind, Result, bail};

/// On a product, or on a function for all of its products: the rows and columns of a tile, and perhaps its depth and stages.
pub const TILE: &str = "gpu_opt.tile";
/// On a function: its `linalg` products on memrefs are to run on the device.
const DEVICE_PRODUCTS: &str = "gpu_opt.device_products";

/// What [`TILE`] says.
#[derive(Clone, Copy, Debug)]
pub struct TileRequest {
    pub rows: i64,
    pub columns: i64,
    pub depth: Option<i64>,
    pub stages: Option<i64>,
}

fn end_of_body(op: Op<'_>) -> Option<Op<'_>> {
    op.children().pop().filter(|end| end.name() == "linalg.yield")
}

/// Whether `op` is a `linalg` operation on memrefs, in host code, that adds a product to its result.
fn is_a_product_of_memrefs(op: Op<'_>) -> bool {
    let has = |names: [&str; 2]| op.children().iter().any(|inner| names.contains(&inner.name()));
    op.dialect() == "linalg"
        && op.results().is_empty()
        && has(["arith.mulf", "arith.muli"])
        && has(["arith.addf", "arith.addi"])
        && !op.ancestors().any(|outer| outer.name() == "gpu.launch")
}

pub fn asks_for_products(root: Op<'_>) -> bool {
    root.children().into_iter().any(|function| function.has(DEVICE_PRODUCTS))
}

/// Puts each request on the end of the body that it is for. Upstream drops a named operation's attributes when it makes a
/// `linalg.generic` of it, but keeps its body.
pub fn move_into_bodies(ir: &Ir<'_>) {
    for function in ir.root().children().into_iter().filter(|op| op.name() == "func.func") {
        let asks = function.remove(DEVICE_PRODUCTS).is_some();
        for op in function.walk() {
            let Some(end) = end_of_body(op) else { continue };
            if let Some(tile) = op.remove(TILE) {
                end.set(TILE, tile);
            }
            if asks && is_a_product_of_memrefs(op) {
                end.set(DEVICE_PRODUCTS, ir.attributes().unit());
            }
        }
    }
}

/// Whether `op` is on memrefs, and is to be compiled as if it were on tensors.
pub fn is_for_the_device(op: Op<'_>) -> bool {
    op.dialect() == "linalg" && end_of_body(op).is_some_and(|end| end.has(DEVICE_PRODUCTS))
}

/// The tile that the `linalg` operation `op` asks for, or else the innermost of `functions` that asks for one.
pub fn tile_of<'a>(op: Op<'a>, functions: &[Op<'a>]) -> Result<Option<TileRequest>> {
    let own = end_of_body(op).and_then(|end| Some((op, end.attribute(TILE)?)));
    let inherited = || functions.iter().rev().find_map(|&function| Some((function, function.attribute(TILE)?)));
    let Some((holder, attribute)) = own.or_else(inherited) else { return Ok(None) };
    let numbers = attribute.as_integers().unwrap_or_default();
    let is_a_side = |side: i64| [16, 32, 64, 128, 256].contains(&side);
    if let [rows, columns, ref rest @ ..] = numbers[..]
        && is_a_side(rows)
        && is_a_side(columns)
        && (1024..=32768).contains(&(rows * columns))
        && rest.len() <= 2
        && rest.first().is_none_or(|&depth| depth == 8 || is_a_side(depth))
        && rest.get(1).is_none_or(|stages| (2..=8).contains(stages))
    {
        return Ok(Some(TileRequest { rows, columns, depth: rest.first().copied(), stages: rest.get(1).copied() }));
    }
    let error = holder.error(Kind::Input, format!("`{TILE}` must be `array<i64: ROWS, COLUMNS[, DEPTH[, STAGES]]>`"));
    bail!(error.help(
        "rows and columns are powers of two from 16 to 256 whose product is from 1024 to 32768, the depth is one from 8 to \
         256, and there are 2 to 8 stages"
    ))
}

//! Atomic updates that have no instruction of their own, and so need a compare-and-swap loop.

use melior::ir::TypeLike;

use crate::Result;
use crate::mlir::{AttributeExt, Code, Ir, Op, TypeExt, ValueExt};
use crate::pipeline::PassOptions;

// Values of `arith::AtomicRMWKind`, which is stored as a plain integer.
const MULF: i64 = 12;
const MULI: i64 = 13;

/// Runs before conversion to LLVM, for products, and after it, for the loops that upstream gives float operands.
pub(crate) fn expand(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    ir.root().walk().into_iter().try_for_each(|op| match op.name() {
        "memref.atomic_rmw" => multiply(ir, op),
        "llvm.cmpxchg" => swap_bits(ir, op),
        _ => Ok(()),
    })
}

fn multiply<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let kind = match op.attribute("kind").and_then(AttributeExt::as_integer) {
        Some(MULF) => "mulf",
        Some(MULI) => "muli",
        _ => return Ok(()),
    };
    let (mut code, operands) = (Code::default(), op.operands());
    let names: Vec<_> = operands.iter().map(|operand| code.input(*operand)).collect();
    let (ty, memref) = (operands[0].ty().to_text(), operands[1].ty().to_text());
    let old = code.value(format!(
        "memref.generic_atomic_rmw {}[{}] : {memref} {{
         ^bb0(%old: {ty}):
           %new = arith.{kind} %old, {} : {ty}
           memref.atomic_yield %new : {ty}
         }}",
        names[1],
        names[2..].join(", "),
        names[0],
    ));
    code.replace(ir, op, &[&old])
}

fn swap_bits<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let [pointer, expected, new] = op.operands()[..] else { return Ok(()) };
    let Some(bits) = new.ty().bit_width().filter(|_| new.ty().is_float()) else { return Ok(()) };
    let (float, integer) = (new.ty().to_text(), format!("i{bits}"));
    let mut code = Code::default();
    let [expected, new] = [expected, new].map(|value| {
        let name = code.input(value);
        code.value(format!("llvm.bitcast {name} : {float} to {integer}"))
    });
    let (address, pair) = (code.input(pointer), format!("!llvm.struct<({integer}, i1)>"));
    let swap = code.value(format!(
        "llvm.cmpxchg {address}, {expected}, {new} acq_rel monotonic : {}, {integer}",
        pointer.ty().to_text()
    ));
    let [old, swapped] = [0, 1].map(|field| code.value(format!("llvm.extractvalue {swap}[{field}] : {pair}")));
    let (old, result) =
        (code.value(format!("llvm.bitcast {old} : {integer} to {float}")), format!("!llvm.struct<({float}, i1)>"));
    let empty = code.value(format!("llvm.mlir.poison : {result}"));
    let half = code.value(format!("llvm.insertvalue {old}, {empty}[0] : {result}"));
    let whole = code.value(format!("llvm.insertvalue {swapped}, {half}[1] : {result}"));
    code.replace(ir, op, &[&whole])
}

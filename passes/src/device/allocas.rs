//! `llvm.alloca` in any address space but the one where the back end keeps the stack.

use super::is_kernel;
use crate::mlir::{AttributeExt, Code, Ir, NewOp, Op, TypeExt, ValueExt, quote};
use crate::pipeline::PassOptions;
use crate::symbols::{Symbols, enclosing_function};
use crate::{Diagnostic, Kind, Result, bail};

// The numbers that both vendors give these spaces.
const GENERIC: u32 = 0;
const WORKGROUP: u32 = 3;
const PRIVATE: u32 = 5;
/// Enough for any scalar or 128-bit vector.
const DEFAULT_ALIGNMENT: i64 = 16;

pub(crate) fn place_allocas(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let stack: u32 = options.require("address-space")?;
    let mut dynamic = Vec::new();
    for op in ir.root().find("llvm.alloca") {
        match op.results()[0].ty().address_space().unwrap_or(stack) {
            space if space == stack => {}
            GENERIC | PRIVATE => move_to_stack(ir, op, stack)?,
            WORKGROUP if let Some(count @ 0..) = op.operands()[0].constant() => {
                let ty = format!("!llvm.array<{count} x {}>", element(op));
                let mut code = Code::default();
                let address = code
                    .value(format!("llvm.mlir.addressof @{} : !llvm.ptr<3>", add_global(ir, op, &ty, alignment(op))?));
                code.replace(ir, op, &[&address])?;
            }
            WORKGROUP => dynamic.push(op),
            space => {
                let error = op.error(Kind::Unsupported, format!("an alloca cannot be in address space {space}"));
                bail!(error.help("use the default address space for a thread's own memory, or 3 for a block's"));
            }
        }
    }
    let is_dynamic_memory = |op: &Op<'_>| {
        let is_empty = op.attribute("global_type").is_some_and(|ty| ty.to_text().starts_with("!llvm.array<0 x"));
        is_empty && op.attribute("addr_space").and_then(AttributeExt::as_integer) == Some(WORKGROUP.into())
    };
    if let Some(op) = dynamic.first().filter(|_| ir.root().walk().iter().any(is_dynamic_memory)) {
        bail!(op.error(
            Kind::Unsupported,
            "a workgroup alloca of dynamic size would overlap this module's other dynamic shared memory"
        ));
    }
    dynamic.chunk_by(|a, b| enclosing_function(*a) == enclosing_function(*b)).try_for_each(|ops| carve(ir, ops, stack))
}

fn element(alloca: Op<'_>) -> String {
    alloca.attribute("elem_type").map(AttributeExt::to_text).unwrap_or_default()
}

fn alignment(alloca: Op<'_>) -> i64 {
    alloca.attribute("alignment").and_then(AttributeExt::as_integer).unwrap_or(0).max(DEFAULT_ALIGNMENT)
}

fn move_to_stack<'a>(ir: &'a Ir<'_>, op: Op<'a>, stack: u32) -> Result<()> {
    let attributes = op.attributes();
    let attributes: Vec<_> = attributes.iter().map(|(name, value)| (name.as_str(), *value)).collect();
    let pointer = [ir.attributes().parse_type(&format!("!llvm.ptr<{stack}>"))?];
    let placed = ir.insert_before(
        op,
        NewOp { name: "llvm.alloca", operands: &op.operands(), results: &pointer, attributes: &attributes },
    );
    let cast = NewOp {
        name: "llvm.addrspacecast",
        operands: &placed.results(),
        results: &[op.results()[0].ty()],
        attributes: &[],
    };
    ir.replace(op, &ir.insert_before(op, cast).results());
    Ok(())
}

/// Adds a workgroup variable in front of `user`'s function, and returns its quoted name. One of no size stands for
/// the launch's dynamic memory, and has to be external.
fn add_global<'a>(ir: &'a Ir<'_>, user: Op<'a>, ty: &str, alignment: i64) -> Result<String> {
    let function = enclosing_function(user).unwrap_or(user);
    let name = quote(Symbols::of(function.parent().unwrap_or(function)).unused_name("__workgroup_alloca"));
    let linkage = if ty == "!llvm.array<0 x i8>" { "external" } else { "internal" };
    let mut code = Code::default();
    code.line(format!(
        "llvm.mlir.global {linkage} @{name}() {{addr_space = 3 : i32, alignment = {alignment} : i64}} : {ty}"
    ));
    code.insert_before(ir, function, &[]).map(|_| name)
}

/// Gives one kernel's allocas consecutive pieces of the launch's dynamic shared memory, in the order that they run.
fn carve<'a>(ir: &'a Ir<'_>, allocas: &[Op<'a>], stack: u32) -> Result<()> {
    let Some(kernel) = enclosing_function(allocas[0]).filter(|function| is_kernel(*function)) else {
        bail!(allocas[0].error(Kind::Unsupported, "a workgroup alloca of dynamic size must be in a kernel"));
    };
    let warning = Diagnostic::warning(Kind::Resources, "this alloca takes the launch's dynamic shared memory")
        .at(allocas[0].location());
    ir.context()
        .report(warning.help("launch with enough for every such alloca that runs, each rounded up to its alignment"));
    let memory =
        add_global(ir, allocas[0], "!llvm.array<0 x i8>", allocas.iter().map(|op| alignment(*op)).max().unwrap_or(1))?;
    let slot_type = format!("!llvm.ptr<{stack}>");
    let constant = |code: &mut Code<'_>, value: i64| code.value(format!("llvm.mlir.constant({value} : i32) : i32"));
    let mut code = Code::default();
    let (zero, one) = (constant(&mut code, 0), constant(&mut code, 1));
    let slot = code.value(format!("llvm.alloca {one} x i32 : (i32) -> {slot_type}"));
    code.line(format!("llvm.store {zero}, {slot} : i32, {slot_type}"));
    let used = code.insert_before(ir, kernel.children()[0], &[(&slot, &slot_type)])?[0];
    for &op in allocas {
        let mut code = Code::default();
        let (slot, count, count_type) =
            (code.input(used), code.input(op.operands()[0]), op.operands()[0].ty().to_text());
        let (spare, mask) = (constant(&mut code, alignment(op) - 1), constant(&mut code, -alignment(op)));
        let end = code.value(format!("llvm.load {slot} : {slot_type} -> i32"));
        let padded = code.value(format!("llvm.add {end}, {spare} : i32"));
        let start = code.value(format!("llvm.and {padded}, {mask} : i32"));
        let null = code.value("llvm.mlir.zero : !llvm.ptr");
        let past = code.value(format!(
            "llvm.getelementptr {null}[{count}] : (!llvm.ptr, {count_type}) -> !llvm.ptr, {}",
            element(op)
        ));
        let size = code.value(format!("llvm.ptrtoint {past} : !llvm.ptr to i32"));
        let end = code.value(format!("llvm.add {start}, {size} : i32"));
        code.line(format!("llvm.store {end}, {slot} : i32, {slot_type}"));
        let base = code.value(format!("llvm.mlir.addressof @{memory} : !llvm.ptr<3>"));
        let address =
            code.value(format!("llvm.getelementptr {base}[{start}] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i8"));
        code.replace(ir, op, &[&address])?;
    }
    Ok(())
}

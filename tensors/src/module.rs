//! Replaces a module's functions on tensors with host functions and one `gpu.module`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use gpu_opt_passes::analysis::symbols::Symbols;
use gpu_opt_passes::host::constants;
use gpu_opt_passes::mlir::{AttributeExt, Ir, Op, TypeExt};
use gpu_opt_passes::{Result, bail};

use crate::chip::Chip;
use crate::emit::{Kernels, Text, list};
use crate::expr::Scope;
use crate::fuse::fuse;
use crate::graph::Value;
use crate::host::{self, FIND_CONSTANTS, Heading, KEPT, RUNTIME};
use crate::import::{Constants, Importer, KeptOperation, Shared, has_tensors, host_type};
use crate::plan::Plan;

/// The `gpu.binary`s are loaded before this, at 123.
const CONSTRUCTOR_PRIORITY: u32 = 200;

pub fn functions_on_tensors(root: Op<'_>) -> Vec<Op<'_>> {
    root.children().into_iter().filter(|op| op.name() == "func.func" && has_tensors(*op)).collect()
}

fn visibility(function: Op<'_>) -> String {
    function.attribute("sym_visibility").and_then(AttributeExt::as_string).unwrap_or("public".into())
}

pub fn replace_functions(ir: &Ir<'_>, chips: &[Chip]) -> Result<Vec<Plan>> {
    let root = ir.root();
    let functions = functions_on_tensors(root);
    let mut shared = Shared { symbols: Symbols::of(root), constants: Constants::default(), kept: Vec::new() };
    let module = shared.symbols.unused_name("tensor_kernels");
    let calls = root.find("func.call").into_iter().filter(|call| has_tensors(*call));
    let inlined: HashSet<_> = calls.flat_map(Op::symbol_references).flatten().collect();

    let mut kernels = Kernels::new(chips);
    let mut text = Text::default();
    let mut plans = Vec::new();
    for &function in &functions {
        let name = function.symbol().unwrap_or_default();
        if visibility(function) != "public" && inlined.contains(&name) {
            continue;
        }
        let _scope = Scope::new();
        kernels.start_function();
        let mut imported = Importer::import(function, &mut shared)?;
        let mut given_shapes = HashMap::new();
        for argument in &imported.body.arguments {
            if let Value::Tensor(tensor) = argument.value {
                given_shapes.insert(tensor, imported.graph[tensor].shape.clone());
            }
        }
        fuse(&mut imported.graph, &mut imported.body, &imported.equal_sizes, chips);
        let heading =
            Heading { name, visibility: visibility(function), place: function.location().map(Rc::new), given_shapes };
        let (own, plan) = host::write_function(&heading, &imported.graph, &imported.body, &mut kernels, &module);
        if let Some(refusal) = kernels.refusal {
            bail!(refusal);
        }
        text.append(own);
        plans.push(plan);
    }

    let place = functions.first().and_then(|first| first.location()).map(Rc::new);
    if !kernels.is_empty() {
        text.push_opening(format!("gpu.module @{module} {{"));
        text.append(kernels.text);
        text.push("}", &place);
        root.set("gpu.container_module", ir.attributes().unit());
    }
    let declarations = RUNTIME.iter().filter(|(name, _)| shared.symbols.get(name).is_none());
    for line in declarations
        .map(|(name, ty)| format!("llvm.func @{name}{ty}"))
        .chain(around_constants(shared.constants.bytes.len()))
    {
        text.push(line, &place);
    }

    let written = Ir::parse(ir.context(), "", text.into_source().as_bytes())?;
    for op in written.root().children().into_iter().filter_map(|op| ir.copy_into(op, root)) {
        put_back(ir, op, &shared.kept);
    }
    constants::set(ir, &shared.constants.bytes);
    for function in functions {
        ir.erase(function);
    }
    give_declarations_memrefs(ir)?;
    Ok(plans)
}

/// The variable for `size` bytes of constants, and the functions that put them on the device as the program is loaded.
fn around_constants(size: usize) -> Vec<String> {
    if size == 0 {
        return Vec::new();
    }
    let variable = constants::SYMBOL;
    let upload = "gpu_opt.upload_constants";
    vec![
        format!("llvm.mlir.global internal constant @{variable}() : !llvm.array<{size} x i8>"),
        format!(
            "llvm.func internal @{FIND_CONSTANTS}() -> !llvm.ptr {{
               %bytes = llvm.mlir.addressof @{variable} : !llvm.ptr
               %size = llvm.mlir.constant({size} : i64) : i64
               %address = llvm.call @mgpuMemConstants(%bytes, %size) : (!llvm.ptr, i64) -> !llvm.ptr
               llvm.return %address : !llvm.ptr
             }}"
        ),
        format!(
            "llvm.func internal @{upload}() {{
               %address = llvm.call @{FIND_CONSTANTS}() : () -> !llvm.ptr
               llvm.return
             }}"
        ),
        format!(
            "llvm.mlir.global_ctors ctors = [@{upload}], priorities = [{CONSTRUCTOR_PRIORITY} : i32], data = [#llvm.zero]"
        ),
    ]
}

/// Puts the source's own operations in place of the casts that stand for them in `function`.
fn put_back<'a>(ir: &'a Ir<'_>, function: Op<'a>, kept: &[KeptOperation<'a>]) {
    for cast in function.walk() {
        let Some(number) = cast.attribute(KEPT).and_then(AttributeExt::as_integer) else { continue };
        let KeptOperation { op, captured } = &kept[number as usize];
        let given = cast.operands();
        let copy = ir.copy_before(*op, cast);
        for user in copy.walk() {
            let new = |old| captured.iter().position(|&value| value == old).map_or(old, |position| given[position]);
            user.set_operands(&Vec::from_iter(user.operands().into_iter().map(new)));
        }
        ir.replace(cast, &copy.results());
    }
}

/// A function that is only declared is now called with memrefs.
fn give_declarations_memrefs(ir: &Ir<'_>) -> Result<()> {
    for function in ir.root().children().into_iter().filter(|op| op.name() == "func.func" && !op.has_body()) {
        let Some(ty) = function.attribute("function_type").and_then(AttributeExt::as_type) else { continue };
        let [parameters, results] =
            [ty.parameters(), ty.results()].map(|types| list(types.into_iter().flatten().map(host_type)));
        function.set("function_type", ir.attributes().parse(&format!("({parameters}) -> ({results})"))?);
    }
    Ok(())
}

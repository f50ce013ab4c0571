//! Notes what each host function takes and returns, so that it can be called once it is lowered.

use gpu_opt_objects::interface::HostInterface;

use crate::analysis::symbols::Symbols;
use crate::analysis::uses::all_uses;
use crate::device::interface::declaration;
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, ValueExt};

/// A host function's [`HostInterface`], as JSON.
pub const INTERFACE: &str = "gpu_opt.interface";
/// Marks a function that was on tensors, and each of its arguments that was one. Only kernels use those, and only to read.
pub const TENSOR: &str = "gpu_opt.tensor";
/// The width of the host's `index`.
pub const INDEX_BITS: u32 = 64;

/// Gives each function that has none its [`INTERFACE`]. Its kernels must be outlined, and not yet be binaries.
pub fn describe_functions(ir: &Ir<'_>, has_bare_pointers: bool) {
    let symbols = Symbols::of(ir.root());
    for function in ir.root().children().into_iter().filter(|op| op.name() == "func.func" && op.has_body()) {
        if function.has(INTERFACE) {
            continue;
        }
        let mut interface = HostInterface::default();
        for (position, parameter) in function.arguments().into_iter().enumerate() {
            let mut declared = declaration(parameter.ty(), has_bare_pointers, INDEX_BITS);
            if is_tensor(function, position) {
                declared.read_only = true;
            } else if declared.form != gpu_opt_objects::interface::Form::Value {
                declared.read_only = !all_uses(parameter, &symbols, true).into_iter().any(|it| it.may_write());
                let on_host = all_uses(parameter, &symbols, false).into_iter().find(|it| it.needs_host_access());
                interface.used_on_host.extend(on_host.map(|it| (position, line_of(it.user))));
            } else if declared.ty == "!llvm.ptr" {
                interface.used_on_host.push((position, line_of(function)));
            }
            interface.parameters.push(declared);
        }
        let results = function.attribute("function_type").and_then(|ty| ty.as_type()?.results()).unwrap_or_default();
        interface.results = results.into_iter().map(|ty| declaration(ty, has_bare_pointers, INDEX_BITS)).collect();
        set_interface(ir, function, &interface);
    }
}

fn is_tensor(function: Op<'_>, position: usize) -> bool {
    let all = function.attribute("arg_attrs").and_then(AttributeExt::as_array).unwrap_or_default();
    all.get(position).and_then(|own| own.as_dictionary()).into_iter().flatten().any(|(name, _)| name == TENSOR)
}

/// Puts `interface` on `function`.
fn set_interface<'a>(ir: &'a Ir<'_>, function: Op<'a>, interface: &HostInterface) {
    function.set(INTERFACE, ir.attributes().string(serde_json::to_string(interface).unwrap_or_default()));
}

/// What an `llvm.func` takes and returns: what was noted before it was lowered, or else its own types.
pub fn interface_of(function: Op<'_>) -> HostInterface {
    let noted = function.attribute(INTERFACE).and_then(|json| serde_json::from_slice(json.as_bytes()?).ok());
    noted.unwrap_or_else(|| {
        let declare = |value: crate::mlir::Value<'_>| declaration(value.ty(), false, INDEX_BITS);
        let parameters: Vec<_> = function.arguments().into_iter().map(declare).collect();
        let pointers = (0..parameters.len()).filter(|&position| parameters[position].ty == "!llvm.ptr");
        let used_on_host = pointers.map(|position| (position, line_of(function))).collect();
        let returned = function.find("llvm.return").first().map_or(Vec::new(), |end| end.operands());
        HostInterface { parameters, results: returned.into_iter().map(declare).collect(), used_on_host }
    })
}

/// The names of the functions that have bodies, each with whether it is public.
pub fn function_names(root: Op<'_>) -> Vec<(String, bool)> {
    let is_public =
        |op: Op<'_>| op.attribute("sym_visibility").and_then(AttributeExt::as_string).is_none_or(|it| it == "public");
    let functions = root.children().into_iter().filter(|op| is_callable(*op));
    functions.filter_map(|op| Some((op.symbol()?, is_public(op)))).collect()
}

/// The execution engine cannot call a function whose linkage is private to the module.
pub fn is_callable(op: Op<'_>) -> bool {
    let linkage = op.attribute("linkage").or_else(|| op.attribute("llvm.linkage"));
    let is_private = linkage.is_some_and(|linkage| matches!(&*linkage.keyword(), "private" | "internal"));
    matches!(op.name(), "llvm.func" | "func.func") && op.has_body() && !is_private
}

fn line_of(op: Op<'_>) -> u32 {
    op.location().map_or(0, |at| at.line)
}

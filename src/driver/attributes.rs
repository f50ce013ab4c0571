//! Writes an [`Object`] as a `#gpu.object` attribute.

use gpu_opt_objects::Kernel;
use gpu_opt_passes::Result;
use gpu_opt_passes::mlir::{Attribute, Attributes, quote};

use crate::target::{Object, Property, Signature};

pub(super) fn object<'c>(make: Attributes<'c>, target: Attribute<'c>, object: &Object) -> Result<Attribute<'c>> {
    let list = |open: &str, entries: Vec<String>, close: &str| {
        (!entries.is_empty()).then(|| make.parse(&format!("{open}{}{close}", entries.join(", ")))).transpose()
    };
    let properties = list("{", object.properties.iter().map(|(key, value)| property(key, value)).collect(), "}")?;
    let kernels = object.kernels().iter().filter_map(|it| Some(kernel(it, object.signatures.get(&it.name)?)));
    let kernels = list("#gpu.kernel_table<[", kernels.collect(), "]>")?;
    Ok(make.gpu_object(target, object.payload.number(), &object.bytes, properties, kernels))
}

fn property(key: &str, value: &Property) -> String {
    let value = match value {
        Property::I32(number) => format!("{number} : i32"),
        Property::I64(number) => format!("{number} : i64"),
        Property::String(text) => quote(text),
    };
    format!("{} = {value}", quote(key))
}

fn kernel(kernel: &Kernel, signature: &Signature) -> String {
    let sizes =
        [("reqd_workgroup_size", kernel.reqd_workgroup_size), ("workgroup_size_hint", kernel.workgroup_size_hint)];
    let sizes =
        sizes.into_iter().filter_map(|(key, size)| size.map(|[x, y, z]| format!("{key} = array<i32: {x}, {y}, {z}>")));
    let stack = kernel.uses_dynamic_stack.map(|dynamic| format!("uses_dynamic_stack = {dynamic}"));
    let counts = kernel.counts().map(|(key, count)| format!("{key} = {count} : i64"));
    let promises = Vec::from_iter(kernel.promises.iter().map(|promise| quote(promise.name())));
    let promises = (!promises.is_empty()).then(|| format!("promises = [{}]", promises.join(", ")));
    let metadata: Vec<_> = counts.chain(sizes).chain(stack).chain(promises).chain(sources(kernel)).collect();
    let mut parts = vec![quote(&kernel.name), signature.function_type.clone()];
    parts.extend(signature.argument_attributes.iter().map(|attributes| format!("arg_attrs = {attributes}")));
    parts.extend((!metadata.is_empty()).then(|| format!("metadata = {{{}}}", metadata.join(", "))));
    format!("#gpu.kernel_metadata<{}>", parts.join(", "))
}

/// The source's argument types, each with the fields in which it is passed. It is left out where that says nothing
/// that the function's type does not.
fn sources(kernel: &Kernel) -> Option<String> {
    let sources = Vec::from_iter(kernel.args.iter().flatten().filter_map(|argument| argument.source.as_ref()));
    if sources.iter().all(|source| source.field.is_none()) {
        return None;
    }
    let mut entries = Vec::new();
    for parts in sources.chunk_by(|a, b| a.argument == b.argument) {
        let fields = Vec::from_iter(parts.iter().filter_map(|part| Some(quote(part.field?.to_string()))));
        entries.push(format!("{{type = {}, fields = [{}]}}", quote(&parts[0].ty), fields.join(", ")));
    }
    Some(format!("sources = [{}]", entries.join(", ")))
}

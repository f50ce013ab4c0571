//! Writes an [`Object`] as a `#gpu.object` attribute.

use gpu_opt_objects::Kernel;
use gpu_opt_passes::mlir::{Attribute, Attributes, quote};

use crate::Result;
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
    let metadata: Vec<_> =
        kernel.counts().map(|(key, count)| format!("{key} = {count} : i64")).chain(sizes).chain(stack).collect();
    let mut parts = vec![quote(&kernel.name), signature.function_type.clone()];
    parts.extend(signature.argument_attributes.iter().map(|attributes| format!("arg_attrs = {attributes}")));
    parts.extend((!metadata.is_empty()).then(|| format!("metadata = {{{}}}", metadata.join(", "))));
    format!("#gpu.kernel_metadata<{}>", parts.join(", "))
}

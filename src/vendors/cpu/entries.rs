//! Gives each kernel an entry that the runtime can call with a thread and a segment of packed arguments.

use gpu_opt_objects::{Argument, Kernel, cpu};

use crate::codegen::interface;
use crate::llvm::{Builder, Global, LlvmModule, References, WORKGROUP};

/// What starts the names that the object exports. The user's own are all given another prefix.
pub(super) const EXPORTED: &str = "gpu_opt_";

fn kernels(module: &LlvmModule) -> impl Iterator<Item = Global<'_>> {
    module.functions().into_iter().filter(|function| function.is_kernel())
}

/// The kernel table, in the module's order.
pub(super) fn describe(module: &LlvmModule, subgroup_size: u32) -> Vec<Kernel> {
    let references = References::of(module);
    let describe = |(number, function): (usize, Global<'_>)| {
        let mut kernel = Kernel::new(function.name());
        let mut end = 0_u64;
        let argument = |(ty, pointee): (crate::llvm::Type<'_>, Option<_>)| {
            let (size, align) = module.layout_of(pointee.unwrap_or(ty));
            let mut argument = Argument::default();
            argument.kind = if ty.is_pointer() && pointee.is_none() { "global_buffer" } else { "by_value" }.into();
            argument.offset = end.next_multiple_of(align);
            argument.size = size;
            argument.align = Some(align);
            end = argument.offset + size;
            argument
        };
        kernel.args = Some(function.parameters().into_iter().map(argument).collect());
        kernel.kernarg_segment_size = Some(end);
        kernel.wavefront_size = Some(subgroup_size.into());
        let shared = references.reachable_from(function).into_iter().filter(|it| it.address_space() == WORKGROUP);
        kernel.shared_memory_size = Some(shared.map(Global::size).sum());
        add_bounds(&mut kernel, function);
        interface::describe(function).add_to(&mut kernel);
        kernel.other.insert(cpu::ENTRY.into(), format!("{EXPORTED}kernel_{number}").into());
        kernel
    };
    kernels(module).enumerate().map(describe).collect()
}

/// The code may rely on its launch bounds, and a GPU would enforce them, so the CPU device does too.
fn add_bounds(kernel: &mut Kernel, function: Global<'_>) {
    let numbers =
        |key| function.attribute(key)?.split(',').map(|it| it.trim().parse().ok()).collect::<Option<Vec<u64>>>();
    let largest = numbers("amdgpu-flat-work-group-size").and_then(|range| range.last().copied());
    kernel.max_flat_workgroup_size =
        largest.or(numbers("nvvm.maxntid").map(|it| it.into_iter().fold(1, u64::saturating_mul)));
    let required = numbers("nvvm.reqntid").or_else(|| function.attached_integers("reqd_work_group_size"));
    kernel.reqd_workgroup_size = required.map(|sizes| [0, 1, 2].map(|n| sizes.get(n).map_or(1, |&size| size as u32)));
}

pub(super) fn add(module: &mut LlvmModule, table: &[Kernel]) {
    Builder::edit(module, |module, builder| {
        for (function, kernel) in kernels(module).zip(table) {
            let name = kernel.other.get(cpu::ENTRY).and_then(|name| name.as_str()).unwrap_or_default();
            builder.function(name, |builder, [thread, segment]| {
                builder.call("cpu.enter", &[thread], builder.void());
                let load = |((ty, pointee), argument): (_, &Argument)| match pointee {
                    None => builder.load(ty, segment, argument.offset),
                    // Each thread may change its own copy.
                    Some(pointee) => {
                        let copy = builder.stack_bytes(argument.size);
                        builder.store(builder.load(pointee, segment, argument.offset), copy, 0);
                        builder.cast(copy, ty)
                    }
                };
                let arguments: Vec<_> =
                    function.parameters().into_iter().zip(kernel.args.iter().flatten()).map(load).collect();
                builder.call(&function.name(), &arguments, builder.void());
            });
            function.make_plain_function();
        }
    });
}

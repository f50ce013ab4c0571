//! Stack memory whose size is known only at run time. This runs just before AMD's back end.

use crate::llvm::{Builder, LlvmModule, Opcode};

/// Where the stack is reached through a buffer, its pointer counts the bytes of all a wave's lanes. LLVM 22 gives that
/// as the address of a dynamic allocation, where one lane's bytes are due.
pub(crate) fn scale_addresses(module: &mut LlvmModule, wave_size: u32) {
    Builder::edit(module, |module, builder| {
        for function in module.functions() {
            let instructions = function.instructions();
            for &allocation in instructions.iter().filter(|it| it.opcode() == Opcode::LLVMAlloca) {
                let count = allocation.operands()[0];
                if count.as_integer().is_some() && allocation.is_in_block_of(instructions[0]) {
                    continue;
                }
                builder.replace(allocation, |builder| {
                    // No later pass must find that it is static after all.
                    let place = builder.copy(allocation, &[builder.pin(builder.resize(count, 32), "=v,0")]);
                    let bytes = builder.cast(place, builder.integer(32));
                    let shift = wave_size.ilog2().into();
                    builder.cast(builder.binary(Opcode::LLVMLShr, bytes, builder.constant(32, shift)), place.ty())
                });
            }
        }
    });
}

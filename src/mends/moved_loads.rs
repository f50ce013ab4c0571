//! Keeps NVIDIA's back end from moving a wide load. It runs just before that.

use crate::llvm::{Builder, LlvmModule, Opcode};

/// The back end turns a wide load that is only stored into a loop over bytes, and puts that where the store is, past any
/// barrier or other store between the two. It leaves alone a value that passes through another instruction.
pub(crate) fn keep_in_place(module: &mut LlvmModule) {
    /// The bytes from which it does so.
    const WIDE: u64 = 128;
    Builder::edit(module, |module, builder| {
        let instructions = module.functions().into_iter().flat_map(|function| function.instructions());
        for store in instructions.filter(|instruction| instruction.opcode() == Opcode::LLVMStore) {
            let value = store.operands()[0];
            let is_loaded = value.as_instruction().is_some_and(|source| source.opcode() == Opcode::LLVMLoad);
            if is_loaded && module.layout_of(value.ty()).0 >= WIDE {
                store.set_operand(0, builder.before(store, |build| build.freeze(value)));
            }
        }
    });
}

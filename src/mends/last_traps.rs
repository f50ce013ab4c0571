//! Keeps a trap from ending its block, just before AMD's back end runs.

use crate::llvm::{Builder, LlvmModule};

/// gfx11 simulates a trap with a loop at the end of the function. If the trap is the last thing in its block,
/// LLVM 22 carries on from that loop, and leaves the pseudo-instructions in between unexpanded. So something is
/// put after it.
pub(crate) fn pad(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for call in module.global("llvm.trap").into_iter().flat_map(|trap| trap.calls()) {
            builder.replace(call, |builder| {
                builder.call("llvm.trap", &[], call.value().ty());
                builder.call("llvm.amdgcn.s.nop", &[builder.constant(16, 0)], call.value().ty())
            });
        }
    });
}

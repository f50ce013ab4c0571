//! Generates PTX that NVIDIA's assembler makes good code of.

use gpu_opt_passes::Result;

use super::tables::LARGE_TABLE;
use crate::codegen::addresses::Addressing;
use crate::codegen::generate::{PlainGenerator, simplify_addresses};
use crate::llvm::{Builder, LlvmModule, Opcode};
use crate::mends::moved_loads;
use crate::mends::printed_variables::{has_padded_vectors, is_misprinted};
use crate::target::{CodeGenerator, Isa, Job, LlvmTarget, OwnPasses, Role};

pub(super) static PASSES: OwnPasses = OwnPasses {
    first: "nvvm-reflect,function(nvvm-intr-range),",
    after_inlining: "",
    on_stack: "",
    last: "",
    // At level 2, LLVM unrolls half as much here as for AMD, which leaves a tile's inner loop of 16 turns rolled.
    unroll_level: 3,
    omitted: &["mergeicmps", "expand-memcmp", "consthoist", "partially-inline-libcalls"],
    // Its printer remembers the functions of earlier modules, and crashes on them.
    is_reusable: false,
};

pub(super) struct NvvmGenerator;

impl Role for NvvmGenerator {
    fn fingerprint(&self) -> Option<Vec<u8>> {
        PlainGenerator.fingerprint()
    }
}

impl CodeGenerator for NvvmGenerator {
    fn optimize(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        let is_optimizing = target.profile.machine.level > 0;
        if is_optimizing {
            module.keep_loads_whole();
        }
        PlainGenerator.optimize(target, module, job)?;
        simplify_addresses(target, module, Addressing::ScaledIndex, job)?;
        if is_optimizing {
            module.take_whole_accesses(true);
        }
        Ok(())
    }

    fn mend(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        PlainGenerator.mend(target, module, job)?;
        if job.mends("moved-loads") {
            moved_loads::keep_in_place(module);
        }
        let mends_types = job.mends("misprinted-variables");
        let mends_padding = job.mends("padded-variables");
        module.turn_into_bytes(|variable| {
            let ty = variable.contents();
            // LLVM's printer would make a constant of each number in a large table.
            mends_types && is_misprinted(ty)
                || mends_padding && has_padded_vectors(ty)
                || variable.size() >= LARGE_TABLE
        });
        Ok(())
    }

    fn emit_isa(&self, target: &LlvmTarget, mut module: LlvmModule, job: &Job<'_>) -> Result<Isa> {
        if job.mends("packed-parameters") && module.widen_signatures() {
            // The casts to and from the plain integers may be of vectors that need it.
            PlainGenerator.mend(target, &mut module, job)?;
        }
        if job.mends("denormal-atomics") {
            module.keep_atomic_denormals();
        }
        keep_sums(&mut module);
        PlainGenerator.emit_isa(target, module, job)
    }
}

/// LLVM makes an `or` of a sum such as `block * 256 + thread`. The assembler has one instruction for a shift and an add,
/// and none for a shift and an `or`. The back end would make the `or` again if it still knew the thread's range.
fn keep_sums(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for function in module.functions() {
            if function.name().starts_with("llvm.nvvm.read.ptx.sreg.tid.") {
                for call in function.calls() {
                    call.clear_result_attribute("range");
                }
            }
            for sum in function.instructions().into_iter().filter(|it| it.is_disjoint_or()) {
                let [left, right] = sum.operands()[..] else { continue };
                if !right.is_constant() && sum.value().ty().lanes().is_none() {
                    builder.replace(sum, |builder| builder.binary(Opcode::LLVMAdd, left, right));
                }
            }
        }
    });
}

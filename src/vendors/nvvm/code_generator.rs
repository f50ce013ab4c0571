//! Generates PTX that NVIDIA's assembler makes good code of.

use gpu_opt_passes::Result;

use crate::codegen::addresses::Addressing;
use crate::codegen::generate::{PlainGenerator, simplify_addresses};
use crate::llvm::{Builder, LlvmModule, Opcode, Type};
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
        PlainGenerator.optimize(target, module, job)?;
        simplify_addresses(target, module, Addressing::ScaledIndex, job)
    }

    fn mend(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        PlainGenerator.mend(target, module, job)?;
        keep_loads_in_place(module);
        let pads_variables = job.mends("padded-variables");
        module.turn_into_bytes(|variable| {
            is_misprinted(variable.contents()) || pads_variables && has_padded_vectors(variable.contents())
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

/// Whether the back end gets a variable of this type wrong. It names types that PTX lacks, such as `.u33`, leaves out the
/// padding between such integers, and gives a lone 16-bit float the bits of a double.
fn is_misprinted(ty: Type<'_>) -> bool {
    ty.float_bits() == Some(16) || has_odd_integers(ty)
}

/// Whether it holds a vector whose length is no power of two. The back end leaves out the padding after that.
fn has_padded_vectors(ty: Type<'_>) -> bool {
    ty.lanes().is_some_and(|lanes| !lanes.is_power_of_two()) || ty.parts().into_iter().any(has_padded_vectors)
}

fn has_odd_integers(ty: Type<'_>) -> bool {
    match ty.integer_bits() {
        Some(bits) => bits < 8 || !bits.is_power_of_two(),
        None => ty.parts().into_iter().any(has_odd_integers),
    }
}

/// The back end turns a wide load that is only stored into a loop over bytes, and puts that where the store is, past any
/// barrier or other store between the two. It leaves alone a value that passes through another instruction.
fn keep_loads_in_place(module: &mut LlvmModule) {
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

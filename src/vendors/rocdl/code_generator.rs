//! Generates AMD's code, around the faults of LLVM's back end.

use gpu_opt_objects::amd::Chip;
use gpu_opt_passes::Result;

use super::chip;
use crate::codegen::addresses::Addressing;
use crate::codegen::generate::{PlainGenerator, run_passes, simplify_addresses};
use crate::codegen::pass_lists;
use crate::llvm::LlvmModule;
use crate::mends::{
    bfloat_extremes, division, dynamic_stack, integer_selection, kernel_names, last_traps, narrowing, sunk_products,
    three_input_logic,
};
use crate::options::Payload;
use crate::target::{CodeGenerator, Isa, Job, LlvmTarget, OwnPasses, Role};

const SMALLEST_KERNEL: &str =
    "define amdgpu_kernel void @k(ptr addrspace(1) %p) { store i32 1, ptr addrspace(1) %p ret void }";

/// What the back end would do to every function, at a tenth of its time, and is of use in few.
const REDUCE_STRENGTH: &str = "function(if-products(separate-const-offset-from-gep,slsr,early-cse,nary-reassociate))";

pub(super) static PASSES: OwnPasses = OwnPasses {
    first: "",
    after_inlining: "amdgpu-promote-kernel-arguments,infer-address-spaces,amdgpu-lower-kernel-attributes,",
    on_stack: "amdgpu-promote-alloca-to-vector,",
    last: "amdgpu-attributor,",
    unroll_level: 2,
    omitted: &[
        "slsr",
        "early-cse#1",
        "nary-reassociate",
        "early-cse#2",
        "licm",
        "machine-cse#1",
        "mergeicmps",
        "expand-memcmp",
        "consthoist",
        "partially-inline-libcalls",
    ],
    is_reusable: true,
};

pub(super) struct RocdlGenerator {
    pub chip: Chip,
    pub wave_size: u32,
}

impl Role for RocdlGenerator {
    fn fingerprint(&self) -> Option<Vec<u8>> {
        PlainGenerator.fingerprint()
    }

    /// The back end builds its register tables on its first function, which takes as long as a small kernel does.
    fn warm_up(&self, target: &LlvmTarget, job: &Job<'_>) {
        if job.payload() != Payload::Llvm {
            job.shared.machines.prime(target.machine(job), SMALLEST_KERNEL, pass_lists::back_end(target, job));
        }
    }
}

impl CodeGenerator for RocdlGenerator {
    fn optimize(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        PlainGenerator.optimize(target, module, job)?;
        simplify_addresses(target, module, Addressing::ByteOffset { reach: self.chip.offset_reach() }, job)?;
        if target.profile.machine.level > 0 {
            // Its chips take a vector whole at any address.
            module.take_whole_accesses(false);
        }
        Ok(())
    }

    fn mend(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        PlainGenerator.mend(target, module, job)?;
        division::mend(module, &job.options().code.mends);
        if job.mends("short-factors") {
            integer_selection::mend_products(module);
        }
        if job.mends("single-casts") {
            integer_selection::mend_single_casts(module);
        }
        if job.mends("stored-bits") {
            integer_selection::mend_bit_stores(module);
        }
        if job.mends("bfloat-extremes") {
            bfloat_extremes::compare_as_singles(module);
        }
        if job.mends("spoiled-neighbours") {
            narrowing::cut_narrow_integers(module);
        }
        if self.chip.has_half_registers() && job.mends("wide-byte-swaps") {
            integer_selection::mend_byte_swaps(module);
        }
        if self.chip.has_wmma() && job.mends("sunk-products") {
            sunk_products::pin(module);
        }
        let has_flat_stack =
            self.chip.has_flat_stack() || target.profile.machine.features.contains("+enable-flat-scratch");
        if !has_flat_stack && job.mends("dynamic-stack") {
            dynamic_stack::scale_addresses(module, target.profile.subgroup_size);
        }
        if self.chip.simulates_traps() && job.mends("last-traps") {
            last_traps::pad(module);
        }
        if target.profile.machine.level == 0 && job.mends("unexpanded-divisions") {
            run_passes(target, module, division::EXPANSION, job)?;
        }
        Ok(())
    }

    fn emit_isa(&self, target: &LlvmTarget, mut module: LlvmModule, job: &Job<'_>) -> Result<Isa> {
        if pass_lists::short_list_of(target, job).is_some() {
            run_passes(target, &mut module, REDUCE_STRENGTH, job)?;
        }
        if self.chip.has_three_input_logic() && job.mends("three-input-logic") {
            three_input_logic::allow_where_named(&mut module);
        }
        Ok(match PlainGenerator.emit_isa(target, module, job)? {
            Isa::Assembly(text) if job.mends("kernel-names") => Isa::Assembly(kernel_names::quote(&text)),
            other => other,
        })
    }

    fn advice_for(&self, intrinsic: &str) -> Option<String> {
        let (family, feature) = [("mfma", "mai-insts"), ("wmma", "gfx11-insts")]
            .into_iter()
            .find(|(family, _)| intrinsic.contains(family))?;
        let chips: Vec<_> = chip::known()
            .filter(|chip| !chip.is_generic() && chip::has_feature(*chip, feature))
            .map(|chip| chip.name())
            .collect();
        if chips.contains(&self.chip.name()) && self.chip.wave_sizes().len() > 1 {
            let lanes = self.wave_size;
            return Some(format!(
                "its operands' types differ with the chip and with the wave size, which is {lanes} here"
            ));
        }
        Some(format!("the chips with {family} are {}, and its shapes and types differ among them", chips.join(", ")))
    }
}

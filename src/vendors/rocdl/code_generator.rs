//! Generates AMD's code, around the faults of LLVM's back end.

use gpu_opt_objects::amd::Chip;
use gpu_opt_passes::Result;

use super::{chip, division, floats, integers, stack};
use crate::codegen::addresses::Addressing;
use crate::codegen::generate::{PlainGenerator, run_passes, simplify_addresses};
use crate::codegen::pass_lists;
use crate::llvm::{Builder, Instruction, LlvmModule, Value};
use crate::mends::{narrowing, three_input_logic};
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
        simplify_addresses(target, module, Addressing::ByteOffset { reach: self.chip.offset_reach() }, job)
    }

    fn mend(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        PlainGenerator.mend(target, module, job)?;
        division::mend(module);
        integers::mend_products(module);
        integers::mend_single_casts(module);
        integers::mend_bit_stores(module);
        floats::mend_bfloat_extremes(module);
        if job.mends("spoiled-neighbours") {
            narrowing::cut_narrow_integers(module);
        }
        if self.chip.version().0 >= 11 {
            integers::mend_byte_swaps(module);
            pin_matrix_products(module);
        }
        if !self.chip.has_flat_stack() && !target.profile.machine.features.contains("+enable-flat-scratch") {
            stack::mend_dynamic_allocations(module, target.profile.subgroup_size);
        }
        if self.chip.simulates_traps() {
            pad_traps(module);
        }
        match target.profile.back_end_passes {
            // Without optimization, the back end would leave these out.
            Some(passes) if target.profile.machine.level == 0 => run_passes(target, module, passes, job),
            _ => Ok(()),
        }
    }

    fn emit_isa(&self, target: &LlvmTarget, mut module: LlvmModule, job: &Job<'_>) -> Result<Isa> {
        if pass_lists::short_list_of(target, job).is_some() {
            run_passes(target, &mut module, REDUCE_STRENGTH, job)?;
        }
        if self.chip.has_three_input_logic() && job.mends("three-input-logic") {
            three_input_logic::allow_where_named(&mut module);
        }
        Ok(match PlainGenerator.emit_isa(target, module, job)? {
            Isa::Assembly(text) => Isa::Assembly(quote_kernel_names(&text)),
            object => object,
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

/// The back end quotes an odd name everywhere but in the directive that opens a kernel's descriptor.
fn quote_kernel_names(assembly: &[u8]) -> Vec<u8> {
    const DIRECTIVE: &str = "\t.amdhsa_kernel ";
    let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut quoted = Vec::new();
    for line in assembly.split_inclusive(|&byte| byte == b'\n') {
        let name = str::from_utf8(line).ok().and_then(|line| line.strip_prefix(DIRECTIVE)?.strip_suffix('\n'));
        match name.filter(|name| !is_plain(name)) {
            Some(name) => quoted.extend(format!("{DIRECTIVE}\"{name}\"\n").bytes()),
            None => quoted.extend(line),
        }
    }
    quoted
}

/// gfx11 simulates a trap with a loop at the end of the function. If the trap is the last thing in its block,
/// LLVM 22 carries on from that loop, and leaves the pseudo-instructions in between unexpanded. So something is
/// put after it. Remove this once `lit/targets/trap-on-gfx11.mlir` passes without it.
fn pad_traps(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for call in module.global("llvm.trap").into_iter().flat_map(|trap| trap.calls()) {
            builder.replace(call, |builder| {
                builder.call("llvm.trap", &[], call.value().ty());
                builder.call("llvm.amdgcn.s.nop", &[builder.constant(16, 0)], call.value().ty())
            });
        }
    });
}

/// The back end does not know that WMMA needs the whole wave, and sinks one, with the making of its factors, into a
/// branch that only some lanes take. An empty piece of convergent assembly holds the last of each chain in its block.
fn pin_matrix_products(module: &mut LlvmModule) {
    let is_product = |name: String| name.starts_with("llvm.amdgcn.wmma.") || name.starts_with("llvm.amdgcn.swmmac.");
    Builder::edit(module, |module, builder| {
        let intrinsics = module.functions().into_iter().filter(|function| is_product(function.name()));
        for product in intrinsics.flat_map(|intrinsic| intrinsic.calls()) {
            let holds_it = |user: Instruction<'_>| {
                let callee = user.callee().and_then(Value::as_global);
                user.is_in_block_of(product) && callee.is_some_and(|callee| is_product(callee.name()))
            };
            if !product.value().users().into_iter().filter_map(Value::as_instruction).any(holds_it) {
                builder.replace(product, |builder| builder.pin(builder.copy(product, &[]), "=v,0"));
            }
        }
    });
}

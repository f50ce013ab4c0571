//! What the products of tensor programs may use on NVIDIA's chips.
//!
//! Of the instructions on 8-bit floats only `tcgen05.mma` is taken. Ada's and Hopper's keep only 13 bits of a sum, so
//! such factors are otherwise widened to `f16`, which holds them exactly.

use gpu_opt_objects::nvidia::Chip;
use gpu_opt_tensors::{Family, Instruction};

const WORD: (&str, u8) = ("i32", 4);

/// The factors, the end of the name of `mma.sync`'s intrinsic, its operands, and the types that end `wgmma`'s mnemonic.
type Form = ([&'static str; 2], &'static str, (&'static str, u8), &'static str);

#[rustfmt::skip]
const FORMS: [Form; 7] = [
    (["f16", "f16"], "m16n8k16.row.col.f32.f32", ("vector<2xf16>", 4), "f32.f16.f16"),
    (["bf16", "bf16"], "m16n8k16.row.col.bf16", WORD, "f32.bf16.bf16"),
    (["si8", "si8"], "m16n8k32.row.col.s8", WORD, "s32.s8.s8"),
    (["ui8", "ui8"], "m16n8k32.row.col.u8", WORD, "s32.u8.u8"),
    (["ui8", "si8"], "m16n8k32.row.col.u8.s8", WORD, ""),
    (["si8", "ui8"], "m16n8k32.row.col.s8.u8", WORD, ""),
    (["f32", "f32"], "m16n8k8.row.col.tf32", WORD, "f32.tf32.tf32"),
];

/// Those that keep their sums in tensor memory.
fn tcgen05_instructions_of(chip: Chip, allows_tf32: bool) -> Vec<Instruction> {
    // Each kind with types that may be mixed as its two factors, and whether it may be used.
    let kinds: [(&str, &[&str], bool); 5] = [
        ("kind::f16", &["f16"], true),
        ("kind::f16", &["bf16"], true),
        ("kind::f8f6f4", &["f8E4M3FN", "f8E5M2"], true),
        ("kind::i8", &["si8", "ui8"], chip.has_integer_tcgen05()),
        ("kind::tf32", &["f32"], allows_tf32),
    ];
    let mut instructions = Vec::new();
    for (kind, types, _) in kinds.into_iter().filter(|(.., is_allowed)| *is_allowed && chip.has_tensor_memory()) {
        for factors in types.iter().flat_map(|&left| types.iter().map(move |&right| [left, right])) {
            instructions.push(Instruction { family: Family::Tcgen05, factors, name: kind.into(), operand: WORD });
        }
    }
    instructions
}

fn instructions_of(chip: Chip, allows_tf32: bool) -> Vec<Instruction> {
    let mut instructions = tcgen05_instructions_of(chip, allows_tf32);
    if !chip.has_pipelined_products() {
        return instructions;
    }
    for (factors, form, operand, types) in FORMS.into_iter().filter(|(factors, ..)| allows_tf32 || factors[0] != "f32")
    {
        // Factors of mixed signs would need a later version of PTX.
        if chip.has_wgmma() && !types.is_empty() {
            instructions.push(Instruction { family: Family::Wgmma, factors, name: types.into(), operand });
        }
        instructions.push(Instruction {
            family: Family::MmaSync,
            factors,
            name: format!("llvm.nvvm.mma.{form}"),
            operand,
        });
    }
    let name = "llvm.nvvm.mma.m8n8k4.row.col.f64".into();
    instructions.push(Instruction { family: Family::DoubleMmaSync, factors: ["f64"; 2], name, operand: ("f64", 8) });
    instructions
}

pub(super) fn facts_of(chip: Chip, allows_tf32: bool) -> gpu_opt_tensors::Chip {
    gpu_opt_tensors::Chip {
        name: Some(chip.to_string()),
        workgroup_memory: workgroup_memory_of(chip),
        static_workgroup_memory: Chip::MAX_STATIC_SHARED_MEMORY,
        copies_asynchronously: chip.has_pipelined_products(),
        quick_exp2: Some("llvm.nvvm.ex2.approx.ftz.f32"),
        instructions: instructions_of(chip, allows_tf32),
    }
}

/// The shared memory that a block can have on every device that runs code for `chip`.
fn workgroup_memory_of(chip: Chip) -> u64 {
    let least = chip.devices_served().filter_map(Chip::max_block_shared_memory).min();
    least.filter(|_| chip.has_pipelined_products()).unwrap_or(Chip::MAX_STATIC_SHARED_MEMORY)
}

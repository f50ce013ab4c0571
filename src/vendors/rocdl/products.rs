//! What the products of tensor programs may use on AMD's chips.

use gpu_opt_objects::amd::{Chip, MatrixCore};
use gpu_opt_tensors::{Family, Instruction};

use super::chip::Hardware;

/// The factors, the end of the intrinsic's name, and the type and the bytes of its operands.
type Form = ([&'static str; 2], String, (&'static str, u8));

fn form(factor: &'static str, name: &str, operand: (&'static str, u8)) -> Form {
    ([factor; 2], name.into(), operand)
}

/// A form for each pair of the chip's 8-bit floats.
fn eight_bit_floats(chip: Chip, name: &str, operand: (&'static str, u8)) -> Vec<Form> {
    let formats: &[_] = if chip.has_ocp_floats() {
        &[("f8E4M3FN", "fp8"), ("f8E5M2", "bf8")]
    } else if chip.has_fnuz_floats() {
        &[("f8E4M3FNUZ", "fp8"), ("f8E5M2FNUZ", "bf8")]
    } else {
        &[]
    };
    let pairs = formats.iter().flat_map(|first| formats.iter().map(move |second| (first, second)));
    pairs.map(|(first, second)| ([first.0, second.0], format!("{name}.{}.{}", first.1, second.1), operand)).collect()
}

fn mfma_forms(chip: Chip, allows_tf32: bool) -> Vec<Form> {
    let forms = [
        (chip.multiplies_sixteen_bytes_a_lane(), form("f16", "f32.16x16x32.f16", ("vector<8xf16>", 16))),
        (chip.multiplies_sixteen_bytes_a_lane(), form("bf16", "f32.16x16x32.bf16", ("vector<8xbf16>", 16))),
        (chip.multiplies_sixteen_bytes_a_lane(), form("si8", "i32.16x16x64.i8", ("vector<4xi32>", 16))),
        (true, form("f16", "f32.16x16x16f16", ("vector<4xf16>", 8))),
        (chip.multiplies_four_bf16_a_lane(), form("bf16", "f32.16x16x16bf16.1k", ("vector<4xi16>", 8))),
        (chip.multiplies_eight_bytes_a_lane(), form("si8", "i32.16x16x32.i8", ("i64", 8))),
        (!chip.multiplies_eight_bytes_a_lane(), form("si8", "i32.16x16x16i8", ("i32", 4))),
        (chip.multiplies_xf32() && allows_tf32, form("f32", "f32.16x16x8.xf32", ("vector<2xf32>", 8))),
        (true, form("f32", "f32.16x16x4f32", ("f32", 4))),
        (chip.multiplies_double_matrices(), form("f64", "f64.16x16x4f64", ("f64", 8))),
    ];
    let served = forms.into_iter().filter_map(|(is_served, form)| is_served.then_some(form));
    served.chain(eight_bit_floats(chip, "f32.16x16x32", ("i64", 8))).collect()
}

/// `halves` and `bytes` are the operands of those.
fn wmma_forms(chip: Chip, halves: [(&'static str, u8); 2], bytes: (&'static str, u8)) -> Vec<Form> {
    let mut forms = vec![form("f16", "f32.16x16x16.f16", halves[0]), form("bf16", "f32.16x16x16.bf16", halves[1])];
    for factors in [["si8", "si8"], ["ui8", "ui8"], ["ui8", "si8"], ["si8", "ui8"]] {
        forms.push((factors, "i32.16x16x16.iu8".into(), bytes));
    }
    forms.extend(eight_bit_floats(chip, "f32.16x16x16", bytes));
    forms
}

pub(super) fn facts_of(hardware: &Hardware, allows_tf32: bool) -> gpu_opt_tensors::Chip {
    let chip = hardware.id.chip;
    let (family, prefix, forms) = match (chip.matrix_core(), hardware.wave_size) {
        (Some(MatrixCore::Mfma), _) => (Family::Mfma, "mfma", mfma_forms(chip, allows_tf32)),
        (Some(MatrixCore::Wmma), 32) => (
            Family::Wmma,
            "wmma",
            wmma_forms(chip, [("vector<16xf16>", 32), ("vector<16xi16>", 32)], ("vector<4xi32>", 16)),
        ),
        (Some(MatrixCore::Wmma2), 32) => (
            Family::Wmma2,
            "wmma",
            wmma_forms(chip, [("vector<8xf16>", 16), ("vector<8xi16>", 16)], ("vector<2xi32>", 8)),
        ),
        _ => (Family::Mfma, "", Vec::new()),
    };
    let instruction = |(factors, name, operand): Form| Instruction {
        family,
        factors,
        name: format!("llvm.amdgcn.{prefix}.{name}"),
        operand,
    };
    gpu_opt_tensors::Chip {
        name: Some(name_of(hardware)),
        workgroup_memory: chip.workgroup_memory_limit(),
        static_workgroup_memory: chip.workgroup_memory_limit(),
        copies_asynchronously: false,
        quick_exp2: Some("llvm.amdgcn.exp2.f32"),
        instructions: forms.into_iter().map(instruction).collect(),
    }
}

/// Features such as `xnack` change nothing here, but the size of a wave does.
pub(super) fn name_of(hardware: &Hardware) -> String {
    let chip = hardware.id.chip;
    if hardware.wave_size == chip.wave_sizes()[0] {
        chip.to_string()
    } else {
        format!("{chip}-wave{}", hardware.wave_size)
    }
}

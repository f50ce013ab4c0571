//! How AMD's back end is told about tuning.

use std::fmt::Write;

use gpu_opt_objects::amd::Chip;
use gpu_opt_objects::interface::SECTION;

use crate::target::{Controls, LaneSyncs, Limit};

pub(super) fn of(chip: Chip) -> Controls {
    // Where the two kinds of vector register share a file, LLVM doubles the number that it is given.
    let unit = if chip.has_unified_registers() { 2 } else { 1 };
    Controls {
        workgroup_scope: "workgroup",
        device_scope: "agent",
        remote_workgroup_access: None,
        device_memory_marks: &[
            "amdgpu.no.fine.grained.memory",
            "amdgpu.no.remote.memory",
            "amdgpu.ignore.denormal.mode",
        ],
        registers: Limit { attribute: "amdgpu-num-vgpr", range: 16..=256 * unit, unit },
        waves: Some(Limit { attribute: "amdgpu-waves-per-eu", range: 1..=chip.max_waves() as u32, unit: 1 }),
        preloads_arguments: chip.preloads_arguments(),
        carry: Some(in_a_section),
        lane_syncs: Some(LaneSyncs {
            barriers: "llvm.amdgcn.s.barrier",
            block_limit: "amdgpu-flat-work-group-size",
            others: &["llvm.amdgcn.wave.barrier", "llvm.amdgcn.s.wait"],
            mark: "s_incperflevel 0",
        }),
    }
}

fn in_a_section(line: &str) -> String {
    let mut escaped = String::new();
    for byte in line.bytes() {
        match byte {
            b'"' | b'\\' => escaped.extend(['\\', byte.into()]),
            b' '..=b'~' => escaped.push(byte.into()),
            _ => _ = write!(escaped, "\\{byte:03o}"),
        }
    }
    format!(".pushsection {SECTION},\"\",@progbits\n.ascii \"{escaped}\\n\"\n.popsection\n")
}

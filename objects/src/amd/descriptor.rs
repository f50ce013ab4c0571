//! The 64-byte kernel descriptor, which is what the hardware and the loader go by.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Chip;
use crate::bytes::Span;
use crate::{Error, Kernel};

pub(crate) const SIZE: u64 = 64;

// The offsets of the descriptor's words.
const RSRC3: usize = 44;
const RSRC1: usize = 48;
const RSRC2: usize = 52;
/// The kernel code properties, and in the upper half the kernarg preload.
const PROPERTIES: usize = 56;

/// A field's name, word, lowest bit and width, and the versions that have it as `100 * major + minor`.
type Field = (&'static str, usize, u32, u32, std::ops::RangeInclusive<u32>);

const ALL: std::ops::RangeInclusive<u32> = 0..=u32::MAX;
const LAST: u32 = u32::MAX;

const FIELDS: &[Field] = &[
    ("group_segment_fixed_size", 0, 0, 32, ALL),
    ("private_segment_fixed_size", 4, 0, 32, ALL),
    ("kernarg_size", 8, 0, 32, ALL),
    ("compute_pgm_rsrc1", RSRC1, 0, 32, ALL),
    ("compute_pgm_rsrc2", RSRC2, 0, 32, ALL),
    ("compute_pgm_rsrc3", RSRC3, 0, 32, ALL),
    ("kernel_code_properties", PROPERTIES, 0, 16, ALL),
    ("float_round_mode_32", RSRC1, 12, 2, ALL),
    ("float_round_mode_16_64", RSRC1, 14, 2, ALL),
    ("float_denorm_mode_32", RSRC1, 16, 2, ALL),
    ("float_denorm_mode_16_64", RSRC1, 18, 2, ALL),
    ("dx10_clamp", RSRC1, 21, 1, 0..=1199),
    ("round_robin_scheduling", RSRC1, 21, 1, 1200..=LAST),
    ("ieee_mode", RSRC1, 23, 1, 0..=1199),
    ("fp16_overflow", RSRC1, 26, 1, 900..=LAST),
    ("workgroup_processor_mode", RSRC1, 29, 1, 1000..=1200),
    ("memory_ordered", RSRC1, 30, 1, 1000..=LAST),
    ("forward_progress", RSRC1, 31, 1, 1000..=LAST),
    ("enable_private_segment", RSRC2, 0, 1, ALL),
    ("user_sgpr_count", RSRC2, 1, 5, 0..=1200),
    ("user_sgpr_count", RSRC2, 1, 6, 1205..=LAST),
    ("system_sgpr_workgroup_id_x", RSRC2, 7, 1, ALL),
    ("system_sgpr_workgroup_id_y", RSRC2, 8, 1, ALL),
    ("system_sgpr_workgroup_id_z", RSRC2, 9, 1, ALL),
    ("system_sgpr_workgroup_info", RSRC2, 10, 1, ALL),
    ("system_vgpr_workitem_id", RSRC2, 11, 2, ALL),
    ("exception_mask", RSRC2, 24, 7, ALL),
    ("shared_vgpr_count", RSRC3, 0, 4, 1000..=1199),
    ("inst_pref_size", RSRC3, 4, 6, 1100..=1199),
    ("inst_pref_size", RSRC3, 4, 8, 1200..=LAST),
    ("named_barrier_count", RSRC3, 14, 3, 1205..=LAST),
    ("user_sgpr_private_segment_buffer", PROPERTIES, 0, 1, ALL),
    ("user_sgpr_dispatch_ptr", PROPERTIES, 1, 1, ALL),
    ("user_sgpr_queue_ptr", PROPERTIES, 2, 1, ALL),
    ("user_sgpr_kernarg_segment_ptr", PROPERTIES, 3, 1, ALL),
    ("user_sgpr_dispatch_id", PROPERTIES, 4, 1, ALL),
    ("user_sgpr_flat_scratch_init", PROPERTIES, 5, 1, ALL),
    ("user_sgpr_private_segment_size", PROPERTIES, 6, 1, ALL),
    ("wavefront_size32", PROPERTIES, 10, 1, 1000..=LAST),
    ("uses_dynamic_stack", PROPERTIES, 11, 1, ALL),
    ("user_sgpr_kernarg_preload_length", PROPERTIES, 16, 7, 900..=LAST),
    ("user_sgpr_kernarg_preload_offset", PROPERTIES, 23, 9, 900..=LAST),
];

/// The contents of a kernel's `NAME.kd` symbol: its raw words, and each field that its chip has.
///
/// Fields are named as the assembler's `.amdhsa_*` directives are. `next_free_vgpr` and `next_free_sgpr` are rounded
/// up to the units that the descriptor counts in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Descriptor(IndexMap<Cow<'static, str>, i64>);

impl Descriptor {
    /// The entry's offset is left out unless the object `is_linked`, since a relocation supplies it.
    pub(crate) fn read(bytes: Span<'_>, chip: Chip, is_linked: bool) -> Result<Self, Error> {
        let bits = |word, low: u32, width: u32| Ok(i64::from(bytes.u32(word)? >> low) & ((1 << width) - 1));
        let (major, minor, _) = chip.version();
        let mut fields = IndexMap::with_capacity(FIELDS.len());
        let mut add = |name: &'static str, value: i64| _ = fields.insert(name.into(), value);
        if is_linked {
            add("kernel_code_entry_byte_offset", bytes.u64(16)? as i64);
        }
        let wave_size = if chip.wave_sizes().contains(&32) && bits(PROPERTIES, 10, 1)? != 0 { 32 } else { 64 };
        add("next_free_vgpr", (bits(RSRC1, 0, 6)? + 1) * chip.vgpr_encoding_granule(wave_size) as i64);
        if chip.sgpr_steps().is_some() {
            add("next_free_sgpr", (bits(RSRC1, 6, 4)? + 1) * 8);
        }
        if chip.has_unified_registers() {
            add("accum_offset", (bits(RSRC3, 0, 6)? + 1) * 4);
            add("tg_split", bits(RSRC3, 16, 1)?);
        }
        for &(name, word, low, width, _) in FIELDS.iter().filter(|field| field.4.contains(&(100 * major + minor))) {
            add(name, bits(word, low, width)?);
        }
        Ok(Self(fields))
    }

    /// The field called `name`, if its chip has one.
    pub fn get(&self, name: &str) -> Option<i64> {
        self.0.get(name).copied()
    }

    /// Every field, with its name.
    pub fn fields(&self) -> impl Iterator<Item = (&str, i64)> {
        self.0.iter().map(|(name, value)| (&**name, *value))
    }

    pub(crate) fn count(&self, name: &str) -> Option<u64> {
        self.get(name)?.try_into().ok()
    }

    /// What the descriptor alone says about its kernel. The register counts are upper bounds.
    pub(crate) fn into_kernel(self, name: &str, code_object_version: u32) -> Kernel {
        let is_set = |name| self.get(name) == Some(1);
        Kernel {
            group_segment_fixed_size: self.count("group_segment_fixed_size"),
            private_segment_fixed_size: self.count("private_segment_fixed_size"),
            // The size is optional in assembly, so for a kernel that reads arguments, zero means that it is not given.
            kernarg_segment_size: self
                .count("kernarg_size")
                .filter(|&size| size > 0 || !is_set("user_sgpr_kernarg_segment_ptr")),
            wavefront_size: Some(if is_set("wavefront_size32") { 32 } else { 64 }),
            vgpr_count: self.count("next_free_vgpr"),
            sgpr_count: self.count("next_free_sgpr"),
            uses_dynamic_stack: (code_object_version >= 5).then(|| is_set("uses_dynamic_stack")),
            descriptor: Some(self),
            ..Kernel::new(name)
        }
    }
}

//! One kernel of an object. Its descriptor says how each wave is set up, as it does for the hardware.

use std::sync::Arc;

use gpu_opt_objects::amd::{Chip, Descriptor};

use super::hostcall::HostCalls;
use super::loaded::Loaded;
use super::program::Program;
use super::refusal::refusal;
use super::registers::{EXEC, Span, TRAP_TEMPORARIES, VCC, Value, VectorRegister};
use super::running::Running;
use super::wave::{FloatMode, Setup, Wave};
use crate::Result;
use crate::engine::{Code, Context, Geometry, Place, Site, Subgroup};
use crate::lanes::low_bits;
use crate::memory::{Extent, Origin, window};
use crate::unwritten::Word;

/// The dispatch packet lies before the arguments.
const PACKET_SIZE: usize = 64;
const ARGUMENTS: u64 = window::ARGUMENTS + PACKET_SIZE as u64;
/// Firmware that preloads arguments skips the code that would load them.
const PRELOAD_PROLOGUE: u64 = 256;
/// The last two words of the buffer descriptor for scratch: no bound, and each lane's number added to its index.
const SCRATCH_BOUNDS: u64 = 1 << 55 | u32::MAX as u64;

pub(super) struct Entry {
    setup: Setup,
    program: Arc<Program>,
    name: String,
    descriptor: Descriptor,
    /// The scalar registers that are the same for every wave, from `s0`.
    user_registers: Vec<u32>,
    /// The offset and the number of the words of arguments that follow those.
    preload: (u64, usize),
    /// The register that the block's coordinates start at, and the axes that it is given.
    block_ids: (usize, Vec<usize>),
    has_workgroup_info: bool,
    has_scratch: bool,
    thread_axes: usize,
}

impl Entry {
    pub fn new(object: Arc<Loaded>, program: Arc<Program>, name: &str, descriptor: Descriptor) -> Result<Self> {
        let field = |name: &str| descriptor.get(name).unwrap_or(0) as u64;
        let preload =
            (4 * field("user_sgpr_kernarg_preload_offset"), field("user_sgpr_kernarg_preload_length") as usize);
        let offset =
            field("kernel_code_entry_byte_offset").wrapping_add(if preload.1 > 0 { PRELOAD_PROLOGUE } else { 0 });
        let address = object.image.descriptors.get(name).map(|at| at.wrapping_add(offset));
        let start = address.and_then(|address| program.addresses.binary_search(&address).ok());
        let start = start.ok_or_else(|| refusal(format!("the descriptor of `{name}` leads to no instruction")))?;

        let fixed_stack = field("private_segment_fixed_size");
        let mut user_registers = Vec::new();
        for (name, values, count) in [
            ("user_sgpr_private_segment_buffer", [window::PRIVATE, SCRATCH_BOUNDS], 4),
            ("user_sgpr_dispatch_ptr", [window::ARGUMENTS, 0], 2),
            ("user_sgpr_queue_ptr", [0, 0], 2),
            ("user_sgpr_kernarg_segment_ptr", [ARGUMENTS, 0], 2),
            ("user_sgpr_dispatch_id", [0, 0], 2),
            ("user_sgpr_flat_scratch_init", [0, 0], 2),
            ("user_sgpr_private_segment_size", [fixed_stack, 0], 1),
        ] {
            let words = values.into_iter().flat_map(|value| [value as u32, (value >> 32) as u32]);
            user_registers.extend(words.take(count * field(name) as usize));
        }

        let mode = field("compute_pgm_rsrc1") >> 12 & 0xff
            | descriptor.get("dx10_clamp").map_or(1, |bit| bit as u64) << 8
            | field("ieee_mode") << 9;
        let all_vectors = field("next_free_vgpr") as usize;
        let vectors = descriptor.get("accum_offset").map_or(all_vectors, |first| all_vectors.min(first as usize));
        let has_scratch = field("enable_private_segment") != 0;
        let stack_size = if field("uses_dynamic_stack") != 0 { Chip::MAX_DYNAMIC_STACK } else { fixed_stack };
        let axes = (0..3).filter(|&axis| field(&format!("system_sgpr_workgroup_id_{}", ["x", "y", "z"][axis])) != 0);
        let setup = Setup {
            object,
            target: program.target,
            addresses: program.addresses.clone(),
            start: start as u32,
            mode: FloatMode(mode as u32),
            scalars: descriptor.get("next_free_sgpr").map_or(VCC, |count| VCC.min(count as usize)),
            vectors,
            accumulators: all_vectors - vectors,
            stack_size: if has_scratch { stack_size } else { 0 },
        };
        Ok(Self {
            setup,
            user_registers,
            preload,
            block_ids: (field("user_sgpr_count") as usize, axes.collect()),
            has_workgroup_info: field("system_sgpr_workgroup_info") != 0,
            has_scratch,
            thread_axes: field("system_vgpr_workitem_id").min(2) as usize + 1,
            name: name.into(),
            program,
            descriptor,
        })
    }

    fn workgroup_memory(&self, geometry: &Geometry) -> u64 {
        self.descriptor.get("group_segment_fixed_size").unwrap_or(0) as u64 + u64::from(geometry.dynamic_shared_memory)
    }

    fn set_scalars(&self, wave: &mut Wave<'_>, place: Place, context: &mut Context<'_>) -> Result<()> {
        let mut values = Vec::from_iter(self.user_registers.iter().copied().enumerate());
        for word in 0..self.preload.1 {
            let loaded = context.load_one(0, ARGUMENTS + self.preload.0 + 4 * word as u64, 4)?;
            values.push((values.len(), loaded.bits as u32));
        }
        let block = place.block();
        let (first, axes) = &self.block_ids;
        let mut system = Vec::from_iter(axes.iter().map(|&axis| block[axis]));
        if self.program.target.major >= 12 {
            system.clear();
            let coordinates = [block[2] << 16 | block[1] & 0xffff, place.subgroup << 25, block[0]];
            values.extend((TRAP_TEMPORARIES + 7..).zip(coordinates));
        }
        if self.has_workgroup_info {
            let waves = place.geometry.subgroups_in_block() as u32;
            system.push(u32::from(place.subgroup == 0) << 31 | place.subgroup << 20 | waves);
        }
        // Each wave's scratch is a space of its own, so its offset is 0.
        if self.has_scratch && self.descriptor.get("user_sgpr_private_segment_buffer") == Some(1) {
            system.push(0);
        }
        for (number, value) in values.into_iter().chain((*first..).zip(system)) {
            wave.set_scalar(context, Span::one(number), Word::written(value.into()))?;
        }
        Ok(())
    }

    fn set_thread_ids(&self, wave: &mut Wave<'_>, place: Place, context: &Context<'_>) -> Result<()> {
        let target = self.program.target;
        let mut values = [(); 3].map(|()| Value::default());
        let place_of = |axis: usize| if target.packs_thread_ids() { (0, 10 * axis) } else { (axis, 0) };
        for (lane, thread) in place.threads().enumerate() {
            for (axis, id) in thread.into_iter().enumerate().take(self.thread_axes) {
                let (register, shift) = place_of(axis);
                values[register].bits[lane] |= u64::from(id) << shift;
            }
        }
        for (register, value) in values.iter().enumerate().take(place_of(self.thread_axes - 1).0 + 1) {
            wave.set_vector(context, Span::one(register), value, target.all_lanes())?;
        }
        Ok(())
    }
}

impl Code for Entry {
    fn name(&self) -> &str {
        &self.name
    }

    fn subgroup_size(&self) -> u32 {
        self.program.target.lanes as u32
    }

    fn lanes_are_in_step(&self) -> bool {
        true
    }

    fn prints(&self) -> bool {
        self.setup.object.host_calls.is_some()
    }

    fn subgroup_footprint(&self) -> u64 {
        let stacks = 2 * u64::from(self.subgroup_size()) * self.setup.stack_size.min(16 << 10);
        (size_of::<Wave<'_>>() + (self.setup.vectors + self.setup.accumulators) * size_of::<VectorRegister>()) as u64
            + stacks
    }

    fn site(&self, number: u32) -> Site {
        let instruction = &self.program.code[number as usize];
        let address = self.program.addresses[number as usize];
        Site {
            position: self.setup.object.lines.position(address),
            quotation: format!("at `{}`, code offset {:#x}", instruction.text, address),
            class: instruction.class,
        }
    }

    fn hidden_arguments(&self) -> Vec<(&'static str, u64)> {
        self.setup.object.host_calls.as_ref().map_or(Vec::new(), HostCalls::hidden_arguments)
    }

    /// An HSA dispatch packet comes first. The end is padded, since LLVM widens loads of arguments.
    fn argument_memory(&self, geometry: &Geometry, arguments: &[u8]) -> Vec<u8> {
        const KERNEL_DISPATCH: u16 = 2;
        let mut bytes = [KERNEL_DISPATCH, 3].map(u16::to_le_bytes).concat();
        bytes.extend(geometry.block.into_iter().chain([0]).flat_map(|size| (size as u16).to_le_bytes()));
        let threads = [0, 1, 2].map(|axis| geometry.grid[axis].wrapping_mul(geometry.block[axis]));
        let segments = [self.setup.stack_size as u32, self.workgroup_memory(geometry) as u32];
        bytes.extend(threads.into_iter().chain(segments).flat_map(u32::to_le_bytes));
        let descriptor = self.setup.object.image.base + self.setup.object.image.descriptors[&self.name];
        bytes.extend([descriptor, ARGUMENTS].map(u64::to_le_bytes).concat());
        bytes.resize(PACKET_SIZE, 0);
        bytes.extend(arguments);
        bytes.resize(bytes.len().next_multiple_of(64), 0);
        bytes
    }

    fn workgroup_variables(&self, geometry: &Geometry) -> Vec<Extent> {
        let size = self.workgroup_memory(geometry);
        Vec::from_iter((size > 0).then(|| Extent {
            start: 0,
            size,
            origin: Origin::Workgroup("LDS".into()),
            number: 0,
        }))
    }

    fn start(&self, place: Place, context: &mut Context<'_>) -> Result<Box<dyn Subgroup + '_>> {
        context.instruction = self.setup.start;
        let mut wave = Wave::new(&self.setup, context);
        wave.set_scalar(context, Span { first: EXEC, count: 2 }, Word::written(low_bits(place.lane_count())))?;
        self.set_scalars(&mut wave, place, context)?;
        self.set_thread_ids(&mut wave, place, context)?;
        Ok(Box::new(Running { wave, program: &self.program }))
    }
}

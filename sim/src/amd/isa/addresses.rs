//! The ways in which an instruction names memory, each resolved to a generic address for each lane.

use crate::amd::decoder::Decoder;
use crate::amd::operands::Input;
use crate::amd::registers::{Lanes, Span};
use crate::amd::syntax::Term;
use crate::amd::types::{U32, U64};
use crate::amd::waits::{Queue, Receipt};
use crate::amd::wave::Wave;
use crate::engine::{Context, Direction, STACK_START};
use crate::lanes::{self, Mask, low_bits};
use crate::memory::window;
use crate::{Fault, Result};

/// The hardware ignores the rest.
pub(super) const ADDRESS_BITS: u64 = low_bits(48);
pub(super) const AS_AN_ADDRESS: &str = "used as an address";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Global,
    Flat,
    Scratch,
    Workgroup,
    Buffer { descriptor: Span, is_indexed: bool },
}

/// The sum of a register for each lane, a scalar and a constant, in some space.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub space: Space,
    pub vector: Option<Span>,
    pub scalar: Input,
    pub offset: i64,
}

/// Where the lanes of one instruction go.
pub(super) struct Targets {
    pub lanes: Mask,
    pub addresses: Lanes,
    /// For a buffer: how many bytes from each address are within its range.
    room: Option<Box<Lanes>>,
}

impl Targets {
    pub fn uniform(lanes: Mask, address: u64) -> Self {
        Self { lanes, addresses: [address; 64], room: None }
    }

    /// The lanes for which `end` bytes are in range. The others read 0, and write nothing.
    pub fn reaching(&self, end: usize) -> Mask {
        self.room.as_ref().map_or(self.lanes, |room| lanes::select(self.lanes, |lane| room[lane] >= end as u64))
    }

    pub fn count_traffic(&self, context: &mut Context<'_>, direction: Direction, size: usize) {
        context.count_traffic(
            direction,
            size as u64,
            lanes::each(self.reaching(1)).map(|lane| (lane, self.addresses[lane])),
        );
    }
}

/// The four registers that describe a buffer.
pub(super) struct Resource {
    pub base: u64,
    pub stride: u64,
    pub records: u64,
    is_swizzled: bool,
    /// RDNA's choice of range check.
    check: u64,
}

impl Resource {
    pub fn read(wave: &mut Wave<'_>, context: &Context<'_>, descriptor: Span) -> Result<Self> {
        let low = wave.known_scalar(context, descriptor.part(0, 2), AS_AN_ADDRESS)?;
        let high = wave.known_scalar(context, descriptor.part(2, 2), AS_AN_ADDRESS)?;
        let is_swizzled = low >> 63 != 0 || high >> 55 & 1 != 0 || wave.target.major >= 11 && low >> 62 != 0;
        let base = low & ADDRESS_BITS;
        let stride = low >> 48 & low_bits(14);
        Ok(Self { base, stride, records: high & low_bits(32), is_swizzled, check: high >> 60 & 3 })
    }

    /// The bytes from `offset` in the record `index` that are in range. The scalar offset has no part in this.
    fn room(&self, major: u32, index: Option<u64>, offset: u64) -> u64 {
        let all_if = |holds: bool| if holds { u64::MAX } else { 0 };
        let has_record = all_if(index.unwrap_or(0) < self.records);
        match (major, self.check) {
            (9, _) if index.is_some() && self.stride != 0 => has_record,
            (9, _) | (_, 3) => self.records.saturating_sub(offset),
            (_, 0) => has_record.min(self.stride.saturating_sub(offset)),
            (_, 1) => has_record,
            _ => all_if(self.records != 0),
        }
    }
}

fn optional_vector(decoder: &mut Decoder<'_>) -> Option<Option<Span>> {
    match decoder.term()? {
        Term::Vector(span) => Some(Some(span)),
        Term::Nothing => Some(None),
        _ => None,
    }
}

impl Address {
    /// Reads the operand that has a part for each lane. [`Self::complete`] reads the rest.
    pub fn start(decoder: &mut Decoder<'_>, space: Space) -> Option<Self> {
        let vector = optional_vector(decoder)?;
        let offset = decoder.number("offset").unwrap_or(0);
        Some(Self { space, vector, scalar: Input::new(Term::Nothing, U32), offset })
    }

    /// Reads the scalar operands that end an instruction.
    pub fn complete(mut self, decoder: &mut Decoder<'_>) -> Option<Self> {
        if let Space::Buffer { descriptor, is_indexed } = &mut self.space {
            *descriptor = decoder.scalar()?;
            *is_indexed = decoder.flag("idxen");
            decoder.flag("offen");
        }
        if let Some(term) = decoder.term() {
            self.scalar = Input::new(term, if self.space == Space::Global { U64 } else { U32 });
        }
        Some(self)
    }

    /// For an access of `size` bytes.
    pub fn resolve(&self, wave: &mut Wave<'_>, context: &mut Context<'_>, size: usize) -> Result<Targets> {
        let mut targets = Targets { lanes: wave.exec(), addresses: [0; 64], room: None };
        if targets.lanes == 0 {
            return Ok(targets);
        }
        if let Some(span) = self.vector {
            targets.addresses = wave.known_vector(context, span, targets.lanes, AS_AN_ADDRESS)?;
        }
        let scalar = self.scalar.known(wave, context, AS_AN_ADDRESS)?;
        let addresses = &mut targets.addresses[..wave.target.lanes];
        let start = scalar.wrapping_add_signed(self.offset);
        let mut place =
            |window: u64, mask: u64| addresses.iter_mut().for_each(|it| *it = window | it.wrapping_add(start) & mask);
        match self.space {
            Space::Global | Space::Flat => place(0, ADDRESS_BITS),
            Space::Scratch => place(window::PRIVATE, low_bits(32)),
            Space::Workgroup => place(window::WORKGROUP, low_bits(32)),
            Space::Buffer { descriptor, is_indexed } => {
                let resource = Resource::read(wave, context, descriptor)?;
                self.place_in_buffer(wave, context, (&resource, is_indexed, scalar), &mut targets)?;
            }
        }
        if !matches!(self.space, Space::Global | Space::Workgroup) {
            make_room_on_stacks(wave, context, &mut targets, size)?;
        }
        Ok(targets)
    }

    fn place_in_buffer(
        &self,
        wave: &Wave<'_>,
        context: &Context<'_>,
        (resource, is_indexed, scalar): (&Resource, bool, u64),
        targets: &mut Targets,
    ) -> Result<()> {
        let is_scratch = window::of(resource.base) == window::PRIVATE;
        if resource.is_swizzled && !is_scratch {
            return Err(wave.fault(context, Fault::Refused, "the simulator does not model swizzled buffers"));
        }
        let mut room = Box::new([u64::MAX; 64]);
        for lane in lanes::each(targets.lanes) {
            let registers = targets.addresses[lane];
            let (index, offset) =
                if is_indexed { (Some(registers & low_bits(32)), registers >> 32) } else { (None, registers) };
            let offset = offset.wrapping_add_signed(self.offset) & low_bits(32);
            targets.addresses[lane] = if is_scratch {
                // The lanes' words are interleaved, so the scalar parts count those of the whole wave.
                let frame = (resource.base + scalar) as u32 / wave.target.lanes as u32;
                window::PRIVATE | u64::from(frame.wrapping_add(offset as u32))
            } else {
                room[lane] = resource.room(wave.target.major, index, offset);
                (resource.base + scalar + index.unwrap_or(0) * resource.stride + offset) & ADDRESS_BITS
            };
        }
        targets.room = Some(room);
        Ok(())
    }

    /// Counts the access as outstanding. From RDNA on, one that returns nothing has a counter of its own.
    pub fn issue(&self, wave: &mut Wave<'_>, context: &Context<'_>, targets: &Targets, returns: bool) -> Receipt {
        let in_workgroup =
            matches!(self.space, Space::Workgroup | Space::Flat).then(|| wave.waits.issue(context, Queue::Workgroup));
        let is_counted = self.space != Space::Workgroup && (returns || wave.target.major == 9);
        let elsewhere = is_counted.then(|| wave.waits.issue(context, Queue::Vector));
        let is_local = |lane: usize| window::of(targets.addresses[lane]) == window::WORKGROUP;
        in_workgroup.filter(|_| lanes::each(targets.lanes).all(is_local)).or(elsewhere).unwrap_or_default()
    }
}

/// Moves addresses in scratch to where the engine keeps stacks, and grows those as far as the descriptor allows.
fn make_room_on_stacks(wave: &Wave<'_>, context: &mut Context<'_>, targets: &mut Targets, size: usize) -> Result<()> {
    for lane in lanes::each(targets.lanes) {
        let address = &mut targets.addresses[lane];
        if window::of(*address) == window::PRIVATE {
            let offset = *address & low_bits(32);
            let top = STACK_START + (offset + size as u64).next_multiple_of(64).min(wave.setup.stack_size);
            if top > context.stack_top(lane) {
                context.set_stack_top(lane, top)?;
            }
            *address = window::PRIVATE | (offset + STACK_START) & low_bits(32);
        }
    }
    Ok(())
}

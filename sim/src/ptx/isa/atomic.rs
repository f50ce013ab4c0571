//! Atomic operations, and the loads and stores that take part in synchronization.

use super::float::Finish;
use super::memory::Transfer;
use crate::Result;
use crate::engine::{Atomic, Context, Direction, Source, Wide};
use crate::float::{Format, NEAREST};
use crate::lanes::{Mask, low_bits};
use crate::memory::window;
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{Input, Output, Value, source_among};
use crate::ptx::types::Type;
use crate::ptx::warp::Warp;
use crate::races::Scope;
use crate::unwritten::{Word, spread};

#[derive(Clone, Copy)]
pub(super) struct Ordering {
    pub scope: Scope,
    pub acquires: bool,
    pub releases: bool,
}

impl Ordering {
    pub fn relaxed(scope: Scope) -> Self {
        Self { scope, acquires: false, releases: false }
    }

    /// What the modifiers say. `None` if they name no semantics.
    pub fn read(decoder: &mut Decoder<'_, '_, '_>) -> (Scope, Option<Self>) {
        let scope = match decoder.one_of(&["cta", "cluster", "gpu", "gl", "sys"]) {
            Some("cta") => Scope::Block,
            Some("cluster") => Scope::Cluster,
            _ => Scope::Device,
        };
        let semantics = decoder.one_of(&["relaxed", "volatile", "acquire", "release", "acq_rel", "sc"]);
        let ordering = semantics.map(|name| Self {
            scope,
            acquires: matches!(name, "acquire" | "acq_rel" | "sc"),
            releases: matches!(name, "release" | "acq_rel" | "sc"),
        });
        (scope, ordering)
    }

    /// `None` for a weak load or store.
    pub fn of_access(decoder: &mut Decoder<'_, '_, '_>) -> Option<Self> {
        decoder.ignore(&["weak", "mmio"]);
        Self::read(decoder).1
    }
}

/// How an atomic operation or a reduction combines what is in memory with its operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Combine {
    And,
    Or,
    Xor,
    Add,
    Increment,
    Decrement,
    Min,
    Max,
}

impl Combine {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "and" => Self::And,
            "or" => Self::Or,
            "xor" => Self::Xor,
            "add" => Self::Add,
            "inc" => Self::Increment,
            "dec" => Self::Decrement,
            "min" => Self::Min,
            "max" => Self::Max,
            _ => return None,
        })
    }

    /// A sum of singles in global memory flushes subnormals.
    pub fn apply(self, ty: Type, is_global: bool, old: u64, operand: u64) -> u64 {
        let combined = ty.each_element([old, operand], |[a, b]| match (self, ty.format()) {
            (Self::And, _) => a & b,
            (Self::Or, _) => a | b,
            (Self::Xor, _) => a ^ b,
            (Self::Add, Some(format @ Format::F32)) if is_global => Finish { flushes: true, ..Finish::PLAIN }
                .apply(format, format.add(format.flush(a), format.flush(b), NEAREST)),
            (Self::Add, Some(format)) => Finish::PLAIN.apply(format, format.add(a, b, NEAREST)),
            (Self::Add, None) => a.wrapping_add(b),
            (Self::Increment, _) => {
                if a >= b {
                    0
                } else {
                    a + 1
                }
            }
            (Self::Decrement, _) => {
                if a == 0 || a > b {
                    b
                } else {
                    a - 1
                }
            }
            (Self::Min | Self::Max, Some(format)) => format.extremum(a, b, self == Self::Max),
            (Self::Min, None) => ty.integer(a).min(ty.integer(b)) as u64,
            (Self::Max, None) => ty.integer(a).max(ty.integer(b)) as u64,
        });
        combined & low_bits(ty.width())
    }

    pub fn apply_to_words(self, ty: Type, is_global: bool, old: Word, operand: Word) -> Word {
        let operation = |values: &[u64]| self.apply(ty, is_global, values[0], values[1]);
        let unwritten = if old.unwritten | operand.unwritten == 0 { 0 } else { spread(&[old, operand], &operation) };
        Word { bits: operation(&[old.bits, operand.bits]), unwritten }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Update {
    Keep,
    Replace,
    CompareAndSwap,
    Combine(Combine),
}

/// An access that is atomic.
#[derive(Clone, Copy)]
pub(super) struct Strong {
    transfer: Transfer,
    atomic: Atomic,
    update: Update,
}

impl Strong {
    fn new(transfer: Transfer, ordering: Ordering, update: Update, may_be_widened: bool) -> Self {
        // Only a whole 128-bit value is more than one element's worth of atomic.
        let is_whole = transfer.element.bits == 64 && transfer.count == 2 && !matches!(update, Update::Combine(_));
        let size = if is_whole { 16 } else { transfer.element.size() };
        let writes = update != Update::Keep;
        let Ordering { scope, acquires, releases } = ordering;
        let is_update = writes && update != Update::Replace;
        Self { transfer, atomic: Atomic { size, scope, acquires, releases, writes, is_update, may_be_widened }, update }
    }

    pub fn load(transfer: Transfer, ordering: Ordering, may_be_widened: bool) -> Self {
        Self::new(transfer, ordering, Update::Keep, may_be_widened)
    }

    pub fn store(transfer: Transfer, ordering: Ordering) -> Self {
        Self::new(transfer, ordering, Update::Replace, false)
    }

    /// `inputs` has a value for each element. For a compare-and-swap, the new values follow those that it compares.
    pub fn add_to(self, decoder: &mut Decoder<'_, '_, '_>, outputs: Vec<Output>, inputs: Vec<Input>) {
        decoder.step(move |warp, context, lanes| {
            let olds = self.execute(warp, context, lanes, &warp.read_all(context, &inputs, lanes)?)?;
            warp.write_all(&outputs, &olds, lanes);
            Ok(())
        });
    }

    fn execute(
        &self,
        warp: &Warp<'_>,
        context: &mut Context<'_>,
        lanes: Mask,
        operands: &[Value],
    ) -> Result<Vec<Value>> {
        let Self { transfer, atomic, update } = *self;
        let starts =
            transfer.start(warp, context, lanes, if atomic.writes { Direction::Write } else { Direction::Read })?;
        let mut olds = vec![Value::default(); transfer.count];
        let source = Source::Memory(context.instruction);
        let halves = atomic.size.div_ceil(8);
        let width = low_bits(transfer.element.width());
        for first in (0..transfer.count).step_by(halves) {
            let addresses = starts.map(|start| start.wrapping_add(transfer.offset(first)));
            let operand = |from: usize, lane: usize| -> Wide {
                let word = |half: usize| operands.get(from + half).filter(|_| half < halves).map(|it| it.word(lane));
                [0, 1].map(|half| {
                    word(half)
                        .map_or(Word::default(), |it| Word { bits: it.bits & width, unwritten: it.unwritten & width })
                })
            };
            context.atomically(atomic, lanes, &addresses, source_among(operands), |lane, old| {
                for half in 0..halves {
                    olds[first + half].set(lane, transfer.widen(old[half]), source);
                }
                let given = operand(first, lane);
                match update {
                    Update::Replace => given,
                    Update::CompareAndSwap if old.map(|it| it.bits) == given.map(|it| it.bits) => {
                        operand(transfer.count + first, lane)
                    }
                    Update::Keep | Update::CompareAndSwap => old,
                    Update::Combine(combine) => [
                        combine.apply_to_words(transfer.element, window::is_global(addresses[lane]), old[0], given[0]),
                        old[1],
                    ],
                }
            })?;
        }
        Ok(olds)
    }
}

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    if decoder.has("async") {
        return super::mbarrier::decode_signalling_write(decoder);
    }
    let update = match decoder.one_of(&["cas", "exch"]) {
        Some("cas") => Update::CompareAndSwap,
        Some(_) => Update::Replace,
        None => Update::Combine(decoder.take(Combine::named).ok_or_else(|| decoder.not_modelled())?),
    };
    decoder.ignore(&["noftz"]);
    let (scope, ordering) = Ordering::read(decoder);
    let address = usize::from(decoder.opcode() == "atom");
    let transfer = Transfer::read(decoder, address)?;
    let outputs = if address == 1 { decoder.output_vector(0, transfer.count)? } else { Vec::new() };
    let mut inputs = decoder.input_vector(address + 1, transfer.element, transfer.count)?;
    if update == Update::CompareAndSwap {
        inputs.extend(decoder.input_vector(address + 2, transfer.element, transfer.count)?);
        decoder.builder.follows_compare_and_swap = true;
    }
    let is_bitwise =
        matches!(update, Update::CompareAndSwap | Update::Combine(Combine::And | Combine::Or | Combine::Xor));
    let may_be_widened = is_bitwise && transfer.element.bits <= 32;
    Strong::new(transfer, ordering.unwrap_or(Ordering::relaxed(scope)), update, may_be_widened)
        .add_to(decoder, outputs, inputs);
    Ok(())
}

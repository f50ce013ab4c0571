//! Loads and stores.

use super::atomic::{Ordering, Strong};
use crate::engine::{Access, Context, Direction, Source};
use crate::lanes::{self, Mask};
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{Address, Input, Lanes, Value};
use crate::ptx::syntax::{Instruction, Operand, Statement};
use crate::ptx::types::Type;
use crate::ptx::warp::Warp;
use crate::races::Scope;
use crate::unwritten::Word;
use crate::{Fault, Result};

/// How many statements may lie between a load and the compare-and-swap that it is for.
const LOOP_LENGTH: usize = 200;

/// The memory that a load or a store moves: `count` elements in a row for each lane.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub address: Address,
    /// At most 64 bits.
    pub element: Type,
    pub count: usize,
}

impl Transfer {
    pub fn read(decoder: &mut Decoder<'_, '_, '_>, operand: usize) -> Result<Self> {
        decoder.ignore_cache_hints();
        let space = decoder.space();
        let count = decoder.vector_length();
        let ty = decoder.ty()?;
        decoder.require(ty.width() >= 8)?;
        let address = decoder.address(operand, space)?;
        let halves = ty.size().div_ceil(8);
        Ok(Self { address, element: Type { bits: ty.bits.min(64), ..ty }, count: count * halves })
    }

    /// Each lane's first address, checked and counted.
    pub fn start(
        &self,
        warp: &Warp<'_>,
        context: &mut Context<'_>,
        lanes: Mask,
        direction: Direction,
    ) -> Result<Lanes> {
        let addresses = warp.addresses(context, self.address, lanes)?;
        let size = (self.count * self.element.size()) as u64;
        if self.count > 1 {
            for lane in lanes::each(lanes) {
                context.require_alignment(lane, addresses[lane], size)?;
            }
        }
        context.count_traffic(direction, size, lanes::each(lanes).map(|lane| (lane, addresses[lane])));
        Ok(addresses)
    }

    pub fn offset(&self, index: usize) -> u64 {
        (index * self.element.size()) as u64
    }

    /// A register that is wider than the element takes its sign.
    #[inline]
    pub fn widen(&self, word: Word) -> Word {
        match self.element.is_signed() {
            true => Word { bits: self.element.extend(word.bits), unwritten: self.element.extend(word.unwritten) },
            false => word,
        }
    }
}

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    match decoder.opcode() {
        "ld" | "ldu" => load(decoder),
        "st" if decoder.has("async") => super::mbarrier::decode_signalling_write(decoder),
        "st" if decoder.has("bulk") => clear(decoder),
        "st" => store(decoder),
        // The rest only advise the caches.
        _ => {
            decoder.ignore_the_rest();
            Ok(())
        }
    }
}

/// The next instructions that name an address as loads and atomic operations do, each with that address.
fn upcoming_reads<'d>(
    decoder: &'d Decoder<'_, '_, '_>,
) -> impl Iterator<Item = (&'d Instruction<'d>, &'d Operand<'d>)> {
    decoder.builder.upcoming.iter().take(LOOP_LENGTH).filter_map(|statement| match statement {
        Statement::Instruction(instruction) => {
            let address = instruction.operands.get(1).filter(|it| matches!(it, Operand::Address(_)));
            address.map(|address| (instruction, address))
        }
        _ => None,
    })
}

fn is_swap(instruction: &Instruction<'_>) -> bool {
    instruction.opcode == "atom" && instruction.modifiers.contains(&"cas")
}

/// Whether a compare-and-swap soon follows at the same address. LLVM opens such a loop with a plain load, whose value
/// is only a first guess.
fn opens_atomic_loop(decoder: &Decoder<'_, '_, '_>) -> bool {
    let own = decoder.syntax.operands.get(1);
    upcoming_reads(decoder).find(|(_, address)| Some(*address) == own).is_some_and(|(next, _)| is_swap(next))
}

/// Whether a load of `size` bytes may open such a loop though its address is spelled otherwise. A narrow
/// compare-and-swap is itself a loop on a whole word, so the load of that word may come between.
fn precedes_atomic_loop(decoder: &Decoder<'_, '_, '_>, size: usize) -> bool {
    upcoming_reads(decoder).take(if size < 4 { 2 } else { 1 }).any(|(next, _)| is_swap(next))
}

fn load(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let ordering = Ordering::of_access(decoder);
    let transfer = Transfer::read(decoder, 1)?;
    let mut outputs = decoder.output_vector(0, transfer.count)?;
    let is_guess = opens_atomic_loop(decoder);
    if ordering.is_some() || is_guess || precedes_atomic_loop(decoder, transfer.element.size()) {
        let ordering = ordering.unwrap_or(Ordering::relaxed(Scope::Block));
        Strong::load(transfer, ordering, is_guess).add_to(decoder, outputs, Vec::new());
        return Ok(());
    }
    // LLVM makes one aligned vector of three loads, with a fourth element that nothing uses and that may not exist.
    if let Operand::Vector(elements) = decoder.operand(0)? {
        for (output, element) in outputs.iter_mut().zip(elements) {
            if matches!(element, Operand::Name(name, _) if decoder.builder.mentions.get(name) == Some(&1)) {
                *output = None;
            }
        }
    }
    let access = Access::of(transfer.element.size());
    decoder.step(move |warp, context, lanes| {
        let addresses = transfer.start(warp, context, lanes, Direction::Read)?;
        let source = Source::Memory(context.instruction);
        for (index, &output) in outputs.iter().enumerate().filter(|(_, output)| output.is_some()) {
            let mut value = Value::default();
            let offset = transfer.offset(index);
            let places = || lanes::each(lanes).map(|lane| (lane, addresses[lane] + offset));
            match context.load(access, places(), |lane, word| value.set(lane, transfer.widen(word), source)) {
                // It does the same with three bytes or three halves, whose last word then runs past their end.
                Err(report) if report.fault == Fault::OutOfBounds && access.size == 4 => {
                    for (lane, address) in places() {
                        let Ok(word) = context.load_widened(lane, address, 4) else { return Err(report) };
                        value.set(lane, transfer.widen(word), source);
                    }
                }
                outcome => outcome?,
            }
            warp.write(output, &value, lanes);
        }
        Ok(())
    });
    Ok(())
}

fn store(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let ordering = Ordering::of_access(decoder);
    let transfer = Transfer::read(decoder, 0)?;
    let inputs: Vec<Input> = decoder.input_vector(1, transfer.element, transfer.count)?;
    if let Some(ordering) = ordering {
        Strong::store(transfer, ordering).add_to(decoder, Vec::new(), inputs);
        return Ok(());
    }
    decoder.step(move |warp, context, lanes| {
        let addresses = transfer.start(warp, context, lanes, Direction::Write)?;
        for (index, &input) in inputs.iter().enumerate() {
            let value = warp.read(context, input, lanes)?;
            let offset = transfer.offset(index);
            let access = Access::of(transfer.element.size()).storing_from(value.source().unwrap_or_default());
            context.store(access, lanes::each(lanes).map(|lane| (lane, addresses[lane] + offset, value.word(lane))))?;
        }
        Ok(())
    });
    Ok(())
}

/// `st.bulk`, which can store only zeros.
fn clear(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    decoder.require_chip(100)?;
    decoder.ignore(&["weak"]);
    let space = decoder.space();
    let address = decoder.address(0, space)?;
    let size = decoder.input(1, Type::U64)?;
    decoder.step(move |warp, context, lanes| {
        let starts = warp.addresses(context, address, lanes)?;
        let sizes = warp.control(context, size, lanes)?;
        for lane in lanes::each(lanes) {
            if sizes[lane] % 8 != 0 {
                let why = format!("a bulk store takes a multiple of 8 bytes, not {}", sizes[lane]);
                return Err(context.fault(Fault::Misuse, lane, why));
            }
            let zero = |offset: u64| (lane, starts[lane].wrapping_add(offset), Word::written(0));
            context.store(Access::of(8), (0..sizes[lane]).step_by(8).map(zero))?;
        }
        Ok(())
    });
    Ok(())
}

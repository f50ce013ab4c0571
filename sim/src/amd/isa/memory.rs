//! Loads and stores of the vector unit. They may be misaligned, as they may on the hardware.

use super::addresses::{AS_AN_ADDRESS, Address, Space, Targets};
use super::atomic;
use super::caches::CachePolicy;
use crate::amd::decoder::{Decoder, Step, step};
use crate::amd::operands::Input;
use crate::amd::registers::{Field, M0, Span, Value};
use crate::amd::syntax::Term;
use crate::amd::types::Type;
use crate::amd::waits::{Queue, Receipt};
use crate::amd::wave::Wave;
use crate::engine::{Access, Atomic, Context, Direction, Source};
use crate::lanes::{self, Mask};
use crate::memory::window;
use crate::races::{Channel, Scope};
use crate::stats::Class;
use crate::unwritten::Word;
use crate::{Fault, Result};

/// What a load or a store moves for each lane.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// What goes in each register.
    pub element: Type,
    pub count: usize,
    /// The part of the register that it has.
    field: Field,
}

impl Shape {
    /// From the words of a mnemonic after its verb.
    pub fn parse(words: &[&str]) -> Option<Self> {
        let mut sizes = words.iter().filter(|word| !matches!(**word, "d16" | "hi"));
        let (is_signed, bits) = match (*sizes.next()?, sizes.next()) {
            (_, Some(_)) => return None,
            ("byte" | "ubyte", _) => (false, 8),
            ("short" | "ushort", _) => (false, 16),
            ("sbyte", _) => (true, 8),
            ("sshort", _) => (true, 16),
            ("dword", _) => (false, 32),
            (word, _) => match word.strip_prefix("dwordx") {
                Some(count) => (false, 32 * u32::from(count.parse::<u8>().ok()?)),
                None => (word.starts_with('i'), word.strip_prefix(['b', 'u', 'i'])?.parse::<u16>().ok()?.into()),
            },
        };
        let element = if is_signed { Type::signed(bits.min(32)) } else { Type::unsigned(bits.min(32)) };
        let field = if words.contains(&"d16") { Field::half(words.contains(&"hi")) } else { Field::WHOLE };
        Some(Self { element, count: bits.div_ceil(32) as usize, field })
    }

    pub fn element_size(self) -> usize {
        self.element.bits as usize / 8
    }

    pub fn size(self) -> usize {
        self.count * self.element_size()
    }

    pub fn extend(self, word: Word) -> Word {
        Word { bits: self.element.integer(word.bits) as u64, unwritten: self.element.integer(word.unwritten) as u64 }
    }
}

/// How a load or a store takes part in ordering.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strength {
    Plain,
    /// A load whose value a compare-and-swap will check.
    Guess,
    Atomic,
    /// A store that is taken for atomic if a single lane makes it, as when it sets a flag.
    AtomicIfAlone,
}

impl Strength {
    pub fn of_plain_load(decoder: &Decoder<'_>, shape: Shape) -> Self {
        if decoder.around.precedes_swap && shape.size() <= 8 { Self::Guess } else { Self::Plain }
    }
}

/// One register's part of an access.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub shape: Shape,
    pub index: usize,
    pub strength: Strength,
}

impl Piece {
    fn offset(self) -> u64 {
        4 * self.index as u64
    }

    /// The lanes in range whose addresses are aligned, and those whose addresses are not.
    fn lanes(self, targets: &Targets) -> (Mask, Mask) {
        let size = self.shape.element_size();
        let lanes = targets.reaching(4 * self.index + size);
        let misaligned = lanes::select(lanes, |lane| targets.addresses[lane] & (size as u64 - 1) != 0);
        (lanes & !misaligned, misaligned)
    }

    fn places(self, targets: &Targets, lanes: Mask) -> impl Iterator<Item = (usize, u64)> {
        lanes::each(lanes).map(move |lane| (lane, targets.addresses[lane] + self.offset()))
    }

    fn atomically(
        self,
        context: &mut Context<'_>,
        targets: &Targets,
        lanes: Mask,
        stored: Option<(&Value, Source)>,
    ) -> Result<Value> {
        let writes = stored.is_some();
        let mut old = Value::default();
        let size = self.shape.element_size();
        let may_be_widened = self.strength == Strength::Guess;
        let access = Atomic {
            size,
            scope: Scope::Device,
            acquires: false,
            releases: writes,
            writes,
            is_update: false,
            may_be_widened,
        };
        let addresses = targets.addresses.map(|address| address.wrapping_add(self.offset()));
        context.atomically(access, lanes, &addresses, stored.map(|it| it.1), |lane, words| {
            old.set(lane, words[0]);
            stored.map_or(words, |(value, _)| [value.word(lane), Word::default()])
        })?;
        atomic::acquire_within_block(context);
        Ok(old)
    }

    /// `may_be_widened` says that LLVM may have asked for more than the program reads. Such bytes count as unwritten.
    pub fn load(self, context: &mut Context<'_>, targets: &Targets, may_be_widened: bool) -> Result<Value> {
        let (aligned, mut by_bytes) = self.lanes(targets);
        let size = self.shape.element_size();
        let mut value = Value::default();
        let outcome = match self.strength {
            Strength::Plain => {
                context.load(Access::of(size), self.places(targets, aligned), |lane, word| value.set(lane, word))
            }
            _ => self.atomically(context, targets, aligned, None).map(|old| value = old),
        };
        if let Err(report) = outcome {
            let is_inside =
                |context: &mut Context<'_>, lane: usize| context.load_one(lane, targets.addresses[lane], 1).is_ok();
            if !may_be_widened
                || report.fault != Fault::OutOfBounds
                || !lanes::each(aligned).all(|lane| is_inside(context, lane))
            {
                return Err(report);
            }
            by_bytes |= aligned;
        }
        for (lane, address) in self.places(targets, by_bytes) {
            let mut word = Word::default();
            for index in (0..size as u64).rev() {
                let byte = match context.load_one(lane, address + index, 1) {
                    Err(report) if report.fault == Fault::OutOfBounds && aligned >> lane & 1 != 0 => {
                        Word { bits: 0, unwritten: if context.checks.unwritten { 255 } else { 0 } }
                    }
                    outcome => outcome?,
                };
                word = Word { bits: word.bits << 8 | byte.bits, unwritten: word.unwritten << 8 | byte.unwritten };
            }
            value.set(lane, word);
        }
        Ok(value)
    }

    fn store(self, context: &mut Context<'_>, targets: &Targets, value: &Value, access: Access) -> Result<()> {
        let (aligned, misaligned) = self.lanes(targets);
        if self.strength == Strength::Atomic
            || self.strength == Strength::AtomicIfAlone && targets.lanes.count_ones() == 1
        {
            self.atomically(context, targets, aligned, Some((value, access.source)))?;
        } else {
            context.store(
                access,
                self.places(targets, aligned).map(|(lane, address)| (lane, address, value.word(lane))),
            )?;
        }
        let bytes = self.places(targets, misaligned).flat_map(|(lane, address)| {
            let Word { bits, unwritten } = value.word(lane);
            (0..access.size as u64)
                .map(move |n| (lane, address + n, Word { bits: bits >> (8 * n), unwritten: unwritten >> (8 * n) }))
        });
        context.store(Access { size: 1, ..access }, bytes)
    }
}

/// A load or a store.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub address: Address,
    pub shape: Shape,
    pub registers: Span,
    pub strength: Strength,
}

impl Transfer {
    fn pieces(self) -> impl Iterator<Item = Piece> {
        (0..self.shape.count).map(move |index| Piece { shape: self.shape, index, strength: self.strength })
    }

    pub fn start(self, wave: &mut Wave<'_>, context: &mut Context<'_>, direction: Direction) -> Result<Targets> {
        let targets = self.address.resolve(wave, context, self.shape.size())?;
        targets.count_traffic(context, direction, self.shape.size());
        let addresses = lanes::each(targets.reaching(1)).map(|lane| (lane, targets.addresses[lane]));
        context.check_promised_alignment(self.shape.size() as u64, addresses)?;
        Ok(targets)
    }

    pub fn fetch(self, context: &mut Context<'_>, targets: &Targets, piece: Piece) -> Result<Value> {
        // A load of three bytes or three halves is widened if its alignment allows.
        let size = self.shape.size() as u64;
        let may_be_widened =
            matches!(size, 4 | 8) && targets.addresses[lanes::first(targets.lanes) % 64].is_multiple_of(size);
        let mut value = piece.load(context, targets, may_be_widened)?;
        if self.shape.element.is_signed() {
            value.rearrange(64, |bits| self.shape.element.integer(bits) as u64);
        }
        Ok(value)
    }

    pub fn load(
        self,
        wave: &mut Wave<'_>,
        context: &mut Context<'_>,
        targets: &Targets,
        receipt: Receipt,
    ) -> Result<()> {
        for piece in self.pieces() {
            let value = self.fetch(context, targets, piece)?;
            wave.source = Source::Memory(context.instruction);
            wave.load_vector(
                context,
                (self.registers.part(piece.index, 1), self.shape.field),
                &value,
                targets.lanes,
                receipt,
            )?;
        }
        Ok(())
    }

    pub fn store(self, wave: &mut Wave<'_>, context: &mut Context<'_>, targets: &Targets) -> Result<()> {
        for piece in self.pieces() {
            let mut input = Input::new(Term::Vector(self.registers.part(piece.index, 1)), self.shape.element);
            input.field.shift = self.shape.field.shift;
            let value = input.read(wave, context, targets.lanes)?;
            piece.store(context, targets, &value, Access::of(self.shape.element_size()).storing_from(wave.source))?;
        }
        Ok(())
    }

    /// Loads straight into workgroup memory, where the lanes' values lie in a row from the address in M0.
    fn copy_to_workgroup(self, wave: &mut Wave<'_>, context: &mut Context<'_>) -> Result<()> {
        let targets = self.start(wave, context, Direction::Read)?;
        let pitch = (4 * self.shape.count as u64).next_power_of_two();
        let start = wave.known_scalar(context, Span::one(M0), AS_AN_ADDRESS)?.wrapping_add_signed(self.address.offset);
        let place = |lane: usize| window::WORKGROUP | u64::from(start.wrapping_add(lane as u64 * pitch) as u32);
        context.count_traffic(Direction::Write, pitch, lanes::each(targets.lanes).map(|lane| (lane, place(lane))));
        for piece in self.pieces() {
            let value = self.fetch(context, &targets, piece)?;
            let stores = lanes::each(targets.lanes).map(|lane| (lane, place(lane) + piece.offset(), value.word(lane)));
            context.store(Access::of(4).on(Channel::COPIES), stores)?;
        }
        wave.waits.issue_copy(context);
        Ok(())
    }
}

/// An invalidation is how code acquires. Each of these is counted, except an invalidation on RDNA before its fourth.
fn manage_caches(decoder: &mut Decoder<'_>) -> Option<Step> {
    let acquires = decoder.mnemonic.contains("inv");
    let is_counted = !decoder.mnemonic.contains("_gl");
    decoder.ignore_the_rest();
    step(move |wave, context| {
        if is_counted {
            wave.waits.issue(context, Queue::Vector);
        }
        context.fence(Mask::MAX, Scope::Device, acquires, false);
        Ok(())
    })
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> Option<(Class, Step)> {
    let mut words = Vec::from_iter(decoder.mnemonic.split('_'));
    let space = match words[0] {
        "global" => Space::Global,
        "flat" => Space::Flat,
        "scratch" => Space::Scratch,
        "buffer" => Space::Buffer { descriptor: Span::one(0), is_indexed: false },
        _ => return None,
    };
    let is_load = match *words.get(1)? {
        "atomic" => return Some((Class::Atomic, atomic::decode(decoder, space)?)),
        "inv" | "invl2" | "gl0" | "gl1" | "wb" | "wbl2" | "wbinv" | "wbinvl1" => {
            return Some((Class::Synchronization, manage_caches(decoder)?));
        }
        verb @ ("load" | "store") => verb == "load",
        _ => return None,
    };
    let is_copy = is_load && (decoder.flag("lds") || words.contains(&"lds"));
    words.retain(|word| !is_copy || *word != "lds");
    let shape = Shape::parse(&words[2..])?;
    let is_data_first = is_load || matches!(space, Space::Buffer { .. });
    let early = if is_data_first && !is_copy { Some(decoder.operand()?) } else { None };
    let address = Address::start(decoder, space)?;
    let data = if is_copy { Term::Vector(Span::one(0)).into() } else { early.or_else(|| decoder.operand())? };
    let Term::Vector(registers) = data.term else { return None };
    let shape = if data.is_high { Shape { field: Field::half(true), ..shape } } else { shape };
    let may_be_flag = decoder.target.hides_atomic_stores() && decoder.around.has_atomics && shape.size() <= 8;
    let strength = match CachePolicy::read(decoder).is_coherent {
        true => Strength::Atomic,
        false if is_load => Strength::of_plain_load(decoder, shape),
        false if may_be_flag => Strength::AtomicIfAlone,
        false => Strength::Plain,
    };
    let transfer = Transfer { address: address.complete(decoder)?, shape, registers, strength };
    let execute = step(move |wave, context| {
        if is_copy {
            return transfer.copy_to_workgroup(wave, context);
        }
        let targets = transfer.start(wave, context, if is_load { Direction::Read } else { Direction::Write })?;
        let receipt = transfer.address.issue(wave, context, &targets, is_load);
        if is_load { transfer.load(wave, context, &targets, receipt) } else { transfer.store(wave, context, &targets) }
    });
    Some((Class::Memory, execute?))
}

//! A warp's registers, and the operands that name them.

use super::special::Special;
use super::warp::Warp;
use crate::engine::{Context, Source, workgroup_address};
use crate::lanes::{self, Mask, low_bits};
use crate::memory::window;
use crate::unwritten::Word;
use crate::{Fault, Result};

pub(super) const LANES: usize = 32;
pub(super) const ALL: Mask = low_bits(LANES as u32);

/// A number for each lane.
pub(super) type Lanes = [u64; LANES];

/// A register of the current function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Name {
    pub slot: u32,
    pub bits: u32,
}

/// Where a result goes. `None` discards it.
pub(super) type Output = Option<Name>;

#[derive(Clone, Copy)]
pub(super) enum Input {
    Register(Name),
    Not(Name),
    Constant(u64),
    Special(Special),
    /// The address of the module's variable in workgroup memory with this number, plus an offset.
    Shared(u32, i64),
    /// An offset from the start of the frame's local variables, or of its parameters.
    Local(i64),
    Parameter(i64),
}

/// An operand that names memory.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: Input,
    pub offset: i64,
    /// For a space with 32-bit addresses, the generic address of its start.
    pub window: Option<u64>,
    pub must_be_global: bool,
    /// Whether it is in the workgroup memory of the thread's own block, whatever rank it has.
    pub ignores_rank: bool,
}

#[derive(Clone, Default)]
pub(super) struct Value {
    pub bits: Lanes,
    /// `None` if every bit is written.
    pub unwritten: Option<Box<Unwritten>>,
    /// How many groups of `wgmma` operations must have been waited for before it may be used.
    pub ready_after: u32,
    /// The warp's round of `wgmma` operations in which it was computed, from 1. It is 0 until it is in a register.
    pub round: u32,
}

#[derive(Clone, Default)]
pub(super) struct Unwritten {
    pub bits: Lanes,
    pub source: Source,
}

#[derive(Clone)]
pub(super) struct Register {
    pub value: Value,
    /// The lanes that have never written it.
    pub blank: Mask,
}

impl Value {
    pub fn from_fn(bits: impl FnMut(usize) -> u64) -> Self {
        Self { bits: std::array::from_fn(bits), ..Self::default() }
    }

    #[inline]
    pub fn word(&self, lane: usize) -> Word {
        Word { bits: self.bits[lane], unwritten: self.unwritten.as_ref().map_or(0, |it| it.bits[lane]) }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, word: Word, source: Source) {
        self.bits[lane] = word.bits;
        if word.unwritten != 0 || self.unwritten.is_some() {
            self.unwritten.get_or_insert_with(|| Box::new(Unwritten { source, ..Unwritten::default() })).bits[lane] =
                word.unwritten;
        }
    }

    pub fn source(&self) -> Option<Source> {
        self.unwritten.as_ref().map(|it| it.source)
    }

    /// The lanes in which it is not zero.
    pub fn truth(&self, lanes: Mask) -> Mask {
        lanes & self.bits.iter().enumerate().fold(0, |all, (lane, &bits)| all | Mask::from(bits != 0) << lane)
    }

    /// Its bits, which must be written in `lanes`. `how` says what they are used for.
    #[inline]
    pub fn known(&self, context: &Context<'_>, lanes: Mask, how: &str) -> Result<&Lanes> {
        if let Some(unwritten) = &self.unwritten
            && let Some(lane) = lanes::each(lanes).find(|&lane| unwritten.bits[lane] != 0)
        {
            return Err(context.unwritten(lane, how, unwritten.source));
        }
        Ok(&self.bits)
    }
}

/// The source of the first of `values` that has unwritten bits.
pub(super) fn source_among(values: &[Value]) -> Option<Source> {
    values.iter().find_map(Value::source)
}

impl Warp<'_> {
    /// An operand's value in `lanes`, even if it is not ready.
    #[inline]
    pub fn peek(&self, input: Input, lanes: Mask) -> Value {
        match input {
            Input::Register(name) => {
                let register = &self.registers[self.first_register + name.slot as usize];
                let mut value = register.value.clone();
                for lane in lanes::each(register.blank & lanes) {
                    value.set(lane, Word { bits: 0, unwritten: low_bits(name.bits) }, Source::Nowhere);
                }
                value
            }
            Input::Constant(bits) => Value { bits: [bits; LANES], ..Value::default() },
            _ => self.peek_rare(input, lanes),
        }
    }

    fn peek_rare(&self, input: Input, lanes: Mask) -> Value {
        match input {
            Input::Register(_) | Input::Constant(_) => self.peek(input, lanes),
            Input::Not(name) => {
                let value = self.peek(Input::Register(name), lanes);
                Value { bits: value.bits.map(|bit| bit ^ 1), ..value }
            }
            Input::Special(special) => Value::from_fn(|lane| special.read(self, lane)),
            Input::Shared(variable, offset) => {
                let address = self.entry.shared_address(variable).wrapping_add_signed(offset);
                Value::from_fn(|_| address.wrapping_add(workgroup_address(0, self.place.rank.into())))
            }
            Input::Local(offset) => Value::from_fn(|lane| self.frames[lane].locals.wrapping_add_signed(offset)),
            Input::Parameter(offset) => Value::from_fn(|lane| self.frames[lane].parameters.wrapping_add_signed(offset)),
        }
    }

    #[inline]
    pub fn require_ready(&self, context: &Context<'_>, value: &Value, lanes: Mask) -> Result<()> {
        if value.ready_after > self.pending.awaited_products && context.checks.waits {
            let why = "missing wait: this uses the result of a `wgmma.mma_async` before the `wgmma.wait_group` for it";
            let report = context.fault(Fault::MissingWait, lanes::first(lanes), why);
            return Err(
                report.note_at(Some(context.position_of(self.pending.last_product)), "the latest product started here")
            );
        }
        Ok(())
    }

    #[inline]
    pub fn read(&self, context: &Context<'_>, input: Input, lanes: Mask) -> Result<Value> {
        let value = self.peek(input, lanes);
        self.require_ready(context, &value, lanes)?;
        Ok(value)
    }

    pub fn read_all(&self, context: &Context<'_>, inputs: &[Input], lanes: Mask) -> Result<Vec<Value>> {
        inputs.iter().map(|&input| self.read(context, input, lanes)).collect()
    }

    /// An operand that decides what is done, and so must be written.
    pub fn control(&self, context: &Context<'_>, input: Input, lanes: Mask) -> Result<Lanes> {
        self.read(context, input, lanes)?.known(context, lanes, "used to control this instruction").copied()
    }

    /// Such an operand that all of the warp's lanes must agree on. `what` names it, in the plural.
    pub fn uniform(&self, context: &Context<'_>, input: Input, what: &str) -> Result<u64> {
        let values = self.control(context, input, ALL)?;
        match values.iter().position(|&other| other != values[0]) {
            Some(lane) => {
                Err(context.fault(Fault::Divergence, lane, format!("the threads of a warp give different {what}")))
            }
            None => Ok(values[0]),
        }
    }

    /// Each lane's generic address.
    #[inline]
    pub fn addresses(&self, context: &Context<'_>, address: Address, lanes: Mask) -> Result<Lanes> {
        let base = self.read(context, address.base, lanes)?;
        let sums =
            base.known(context, lanes, "used as an address")?.map(|base| base.wrapping_add_signed(address.offset));
        if address.must_be_global
            && let Some(lane) = lanes::each(lanes).find(|&lane| !window::is_global(sums[lane]))
        {
            return Err(context.fault(
                Fault::Misuse,
                lane,
                "this needs global memory, and has an address in another space",
            ));
        }
        if address.ignores_rank && self.place.rank != 0 {
            return Ok(
                sums.map(|sum| workgroup_address(window::WORKGROUP + u64::from(sum as u32), self.place.rank.into()))
            );
        }
        Ok(address.window.map_or(sums, |window| sums.map(|sum| window + u64::from(sum as u32))))
    }

    #[inline]
    pub fn write(&mut self, output: Output, value: &Value, lanes: Mask) {
        let Some(name) = output else { return };
        let register = &mut self.registers[self.first_register + name.slot as usize];
        let width = low_bits(name.bits);
        register.blank &= !lanes;
        register.value.ready_after = value.ready_after;
        register.value.round = if value.round == 0 { self.pending.product_waits + 1 } else { value.round };
        if value.unwritten.is_none() && register.value.unwritten.is_none() {
            if lanes == ALL {
                register.value.bits = value.bits.map(|bits| bits & width);
            } else {
                for lane in lanes::each(lanes) {
                    register.value.bits[lane] = value.bits[lane] & width;
                }
            }
            return;
        }
        let unwritten = register.value.unwritten.get_or_insert_default();
        for lane in lanes::each(lanes) {
            let word = value.word(lane);
            register.value.bits[lane] = word.bits & width;
            unwritten.bits[lane] = word.unwritten & width;
        }
        unwritten.source = value.source().unwrap_or(unwritten.source);
        if unwritten.bits == [0; LANES] {
            register.value.unwritten = None;
        }
    }

    pub fn write_all(&mut self, outputs: &[Output], values: &[Value], lanes: Mask) {
        for (&output, value) in outputs.iter().zip(values) {
            self.write(output, value, lanes);
        }
    }
}

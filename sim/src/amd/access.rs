//! Reads and writes a wave's registers, and checks that each is declared, has arrived and has been written.

use std::ops::Range;

use super::registers::{EXEC, FIRST_ACCUMULATOR, Field, Lanes, SCALARS, ScalarRegister, Span, VCC, Value};
use super::waits::Receipt;
use super::wave::Wave;
use crate::engine::Context;
use crate::lanes::{self, Mask};
use crate::unwritten::Word;
use crate::{Fault, Report, Result};

impl Wave<'_> {
    #[cold]
    fn undeclared(&self, context: &Context<'_>, letter: char, number: usize, declared: usize) -> Box<Report> {
        let why =
            format!("this uses {letter}{number}, and the kernel's descriptor declares only {declared} of that kind");
        self.fault(context, Fault::Misuse, why)
    }

    #[inline]
    fn scalar_slots(&self, context: &Context<'_>, span: Span) -> Result<Range<usize>> {
        let numbers = span.numbers();
        let declared = self.setup.scalars;
        if numbers.end > if span.first < VCC { declared } else { SCALARS } {
            return Err(self.undeclared(context, 's', numbers.end - 1, declared));
        }
        Ok(numbers)
    }

    #[inline]
    fn vector_slots(&self, context: &Context<'_>, span: Span) -> Result<Range<usize>> {
        let (letter, first, start, declared) = match span.first.checked_sub(FIRST_ACCUMULATOR) {
            None => ('v', span.first, 0, self.setup.vectors),
            Some(first) => ('a', first, self.setup.vectors, self.setup.accumulators),
        };
        if first + span.count > declared {
            return Err(self.undeclared(context, letter, first + span.count - 1, declared));
        }
        Ok(start + first..start + first + span.count)
    }

    #[inline]
    fn require_arrived(&self, context: &Context<'_>, load: Receipt) -> Result<()> {
        if self.waits.is_over(load) || !context.checks.waits {
            return Ok(());
        }
        let why = "missing wait: this uses a register before the `s_waitcnt` that covers its load";
        let report = self.fault(context, Fault::MissingWait, why);
        Err(report.note_at(Some(context.position_of(load.instruction)), "the load started here"))
    }

    /// One register or two.
    #[inline]
    pub fn scalar(&mut self, context: &Context<'_>, span: Span) -> Result<Word> {
        let mut word = Word::default();
        for slot in self.scalar_slots(context, span)?.rev() {
            let register = self.scalars[slot];
            self.require_arrived(context, register.loaded_by)?;
            word.bits = word.bits << 32 | u64::from(register.bits);
            word.unwritten = word.unwritten << 32 | u64::from(register.unwritten);
            if register.unwritten != 0 {
                self.source = register.source;
            }
        }
        Ok(word)
    }

    /// The same, if it is written. `how` says what it is used for.
    pub fn known_scalar(&mut self, context: &Context<'_>, span: Span, how: &str) -> Result<u64> {
        let word = self.scalar(context, span)?;
        if word.unwritten != 0 {
            return Err(context.unwritten(self.first_lane(), how, self.source));
        }
        Ok(word.bits)
    }

    #[inline]
    pub fn set_scalar(&mut self, context: &Context<'_>, span: Span, word: Word) -> Result<()> {
        self.load_scalar(context, span, word, Receipt::default())
    }

    /// Writes what a load gives, which must be waited for.
    #[inline]
    pub fn load_scalar(&mut self, context: &Context<'_>, span: Span, mut word: Word, loaded_by: Receipt) -> Result<()> {
        if span.first == EXEC && word.unwritten & self.target.all_lanes() != 0 {
            return Err(context.unwritten(lanes::first(word.unwritten), "branched on", self.source));
        }
        for slot in self.scalar_slots(context, span)? {
            let bits = word.bits as u32;
            let unwritten = word.unwritten as u32;
            self.scalars[slot] = ScalarRegister { bits, unwritten, source: self.source, loaded_by };
            word = Word { bits: word.bits >> 32, unwritten: word.unwritten >> 32 };
        }
        Ok(())
    }

    /// Reads one register or two. Only `lanes` of `value`, and of those only the bits of `used`, mean anything.
    #[inline]
    pub fn read_into(
        &mut self,
        context: &Context<'_>,
        span: Span,
        lanes: Mask,
        used: Field,
        value: &mut Value,
    ) -> Result<()> {
        let count = self.target.lanes;
        value.unwritten = None;
        for (index, slot) in self.vector_slots(context, span)?.enumerate().take(2) {
            let register = &self.vectors[slot];
            for (load, is_used) in register.loaded_by.into_iter().zip(used.halves(index)) {
                if is_used {
                    self.require_arrived(context, load)?;
                }
            }
            let pairs = value.bits[..count].iter_mut().zip(&register.bits);
            if index == 0 {
                for (wide, &bits) in pairs {
                    *wide = bits.into();
                }
            } else {
                for (wide, &bits) in pairs {
                    *wide |= u64::from(bits) << 32;
                }
            }
            if register.blank & lanes == 0 && register.unwritten.is_none() {
                continue;
            }
            for lane in lanes::each(lanes) {
                let unwritten = u64::from(register.unwritten(lane)) << (32 * index) & used.mask();
                if unwritten != 0 {
                    value.unwritten.get_or_insert_with(|| Box::new([0; 64]))[lane] |= unwritten;
                    self.source = register.source;
                }
            }
        }
        Ok(())
    }

    pub fn vector(&mut self, context: &Context<'_>, span: Span, lanes: Mask) -> Result<Value> {
        let mut value = Value::default();
        self.read_into(context, span, lanes, Field::WHOLE, &mut value)?;
        Ok(value)
    }

    /// The same, if it is written. `how` says what it is used for.
    pub fn known_vector(&mut self, context: &Context<'_>, span: Span, lanes: Mask, how: &str) -> Result<Lanes> {
        let value = self.vector(context, span, lanes)?;
        match value.unwritten.and_then(|unwritten| unwritten.iter().position(|&bits| bits != 0)) {
            Some(lane) => Err(context.unwritten(lane, how, self.source)),
            None => Ok(value.bits),
        }
    }

    pub fn set_vector(&mut self, context: &Context<'_>, span: Span, value: &Value, lanes: Mask) -> Result<()> {
        self.load_vector(context, (span, Field::WHOLE), value, lanes, Receipt::default())
    }

    /// Puts the low bits of `value` in a field of one register or two, and keeps the rest.
    #[inline]
    pub fn load_vector(
        &mut self,
        context: &Context<'_>,
        (span, field): (Span, Field),
        value: &Value,
        lanes: Mask,
        loaded_by: Receipt,
    ) -> Result<()> {
        for (index, slot) in self.vector_slots(context, span)?.enumerate().take(2) {
            let register = &mut self.vectors[slot];
            let mask = (field.mask() >> (32 * index)) as u32;
            let merge = |old: u32, new: u64| old & !mask | (new << field.shift >> (32 * index)) as u32 & mask;
            if lanes == self.target.all_lanes() {
                let pairs = register.bits[..self.target.lanes].iter_mut().zip(&value.bits);
                for (old, &new) in pairs {
                    *old = merge(*old, new);
                }
            } else {
                for lane in lanes::each(lanes) {
                    register.bits[lane] = merge(register.bits[lane], value.bits[lane]);
                }
            }
            for (load, is_written) in register.loaded_by.iter_mut().zip(field.halves(index)) {
                if is_written {
                    *load = loaded_by;
                }
            }
            let stays_partly_blank = mask != u32::MAX && register.blank & lanes != 0;
            if value.unwritten.is_some() || register.unwritten.is_some() || stays_partly_blank {
                let mut unwritten = register.unwritten.as_deref().copied().unwrap_or([0; 64]);
                for lane in lanes::each(lanes) {
                    unwritten[lane] = merge(register.unwritten(lane), value.word(lane).unwritten);
                }
                register.unwritten = (unwritten != [0; 64]).then(|| Box::new(unwritten));
                if value.unwritten.is_some() {
                    register.source = self.source;
                }
            }
            register.blank &= !lanes;
        }
        Ok(())
    }
}

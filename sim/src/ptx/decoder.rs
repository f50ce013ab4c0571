//! What each family of instructions decodes with: an instruction's modifiers and operands, and the steps so far.
//!
//! A family takes the modifiers that it knows. One that is left over makes the instruction one that is not modelled.

use gpu_opt_objects::nvidia::Chip;

use super::detours::Effect;
use super::function::{Builder, Meaning};
use super::instruction::{Action, Instruction, Step};
use super::registers::{Address, Input, Name, Output};
use super::special::Special;
use super::syntax::{self, Location, Operand};
use super::types::{Kind, Space, Type};
use super::variables::Symbol;
use super::warp::Warp;
use super::{isa, refusal};
use crate::engine::Context;
use crate::float::{Format, NEAREST};
use crate::lanes::Mask;
use crate::memory::window;
use crate::stats::Class;
use crate::{Report, Result};

pub(super) struct Decoder<'a, 'b, 'l> {
    pub builder: &'b mut Builder<'a, 'l>,
    pub syntax: &'a syntax::Instruction<'a>,
    /// Those that have not been taken.
    modifiers: Vec<&'a str>,
    pub class: Class,
    steps: Vec<Step>,
    /// The registers that it writes.
    outputs: Vec<Name>,
    pub is_aligned: bool,
    /// In place of the steps.
    pub action: Option<Action>,
}

/// The bits of a literal as an operand of type `ty`.
pub(super) fn literal_bits(literal: &Operand<'_>, ty: Type) -> Option<u64> {
    let (bits, format) = match *literal {
        Operand::Integer(value) if ty.kind == Kind::Predicate => return Some((value != 0).into()),
        Operand::Integer(value) => return Some(value),
        Operand::Single(bits) => (bits.into(), Format::F32),
        Operand::Double(bits) => (bits, Format::F64),
        _ => return None,
    };
    let wanted = ty.format().unwrap_or(if ty.bits == 64 { format } else { Format::F32 });
    Some(if wanted == format { bits } else { wanted.encode(format.decode(bits), NEAREST) })
}

impl<'a, 'b, 'l> Decoder<'a, 'b, 'l> {
    pub fn decode(
        builder: &'b mut Builder<'a, 'l>,
        syntax: &'a syntax::Instruction<'a>,
        location: Option<Location>,
    ) -> Result<Instruction> {
        let modifiers = syntax.modifiers.clone();
        let mut decoder = Self {
            builder,
            syntax,
            modifiers,
            class: Class::Move,
            steps: Vec::new(),
            outputs: Vec::new(),
            is_aligned: false,
            action: None,
        };
        let guard = syntax.guard.as_ref().map(|guard| decoder.input_of(guard, Type::PRED)).transpose()?;
        isa::decode(&mut decoder)?;
        if !decoder.modifiers.is_empty() {
            return Err(decoder.not_modelled());
        }
        let effect = Effect::of(syntax, decoder.class, decoder.outputs);
        let Self { steps, is_aligned, action, class, .. } = decoder;
        let action = action.unwrap_or_else(|| if is_aligned { Action::Aligned(steps) } else { Action::Alone(steps) });
        Ok(Instruction {
            guard,
            action,
            effect,
            rank: 0,
            class,
            line: syntax.line,
            span: syntax.span.clone(),
            location,
        })
    }

    pub fn opcode(&self) -> &'a str {
        self.syntax.opcode
    }

    /// The opcode with all its modifiers.
    pub fn spelling(&self) -> String {
        [&[self.opcode()], &self.syntax.modifiers[..]].concat().join(".")
    }

    pub fn not_modelled(&self) -> Box<Report> {
        refusal(self.syntax.line, format!("the simulator does not model the instruction `{}`", self.spelling()))
    }

    /// `why` goes on from the instruction's name.
    pub fn malformed(&self, why: &str) -> Box<Report> {
        refusal(self.syntax.line, format!("`{}` {why}", self.spelling()))
    }

    pub fn require(&self, is_modelled: bool) -> Result<()> {
        if is_modelled { Ok(()) } else { Err(self.not_modelled()) }
    }

    pub fn require_chip(&self, sm: u32) -> Result<()> {
        let target = self.builder.linkage.target.sm;
        if target >= sm {
            Ok(())
        } else {
            Err(self.malformed(&format!("needs sm_{sm}, and the PTX is for sm_{target}")))
        }
    }

    /// Refuses an instruction that only some `chips` have, unless the PTX's target passes `has_it`.
    pub fn require_ability(&self, has_it: fn(Chip) -> bool, chips: &str) -> Result<()> {
        let target = self.builder.linkage.target;
        if has_it(target) {
            Ok(())
        } else {
            Err(self.malformed(&format!("needs {chips}, and the PTX is for {target}")))
        }
    }

    pub fn step(&mut self, step: impl Fn(&mut Warp<'_>, &mut Context<'_>, Mask) -> Result<()> + Send + Sync + 'static) {
        self.steps.push(Box::new(step));
    }

    /// Takes the first modifier that `read` makes something of.
    pub fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, value) = self.modifiers.iter().enumerate().find_map(|(index, name)| Some((index, read(name)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    pub fn has(&mut self, modifier: &str) -> bool {
        self.one_of(&[modifier]).is_some()
    }

    pub fn one_of(&mut self, modifiers: &[&str]) -> Option<&'a str> {
        self.take(|name| modifiers.contains(&name).then_some(name))
    }

    /// Takes modifiers that change nothing that is modelled.
    pub fn ignore(&mut self, modifiers: &[&str]) {
        self.modifiers.retain(|name| !modifiers.contains(name));
    }

    pub fn ignore_cache_hints(&mut self) {
        self.modifiers.retain(|name| !name.starts_with("L1::") && !name.starts_with("L2::"));
        self.ignore(&["ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc"]);
    }

    pub fn ignore_the_rest(&mut self) {
        self.modifiers.clear();
    }

    /// Takes the next type.
    pub fn ty(&mut self) -> Result<Type> {
        self.take(Type::named).ok_or_else(|| self.not_modelled())
    }

    /// The first type, without taking it.
    pub fn first_type(&self) -> Option<Type> {
        self.modifiers.iter().find_map(|name| Type::named(name))
    }

    pub fn space(&mut self) -> Space {
        self.take(Space::named).unwrap_or(Space::Generic)
    }

    /// The length of a `.v2`, `.v4` or `.v8` operand, and otherwise 1.
    pub fn vector_length(&mut self) -> usize {
        self.take(|name| name.strip_prefix('v')?.parse().ok().filter(|length| matches!(length, 2 | 4 | 8))).unwrap_or(1)
    }

    pub fn operand_count(&self) -> usize {
        self.syntax.operands.len()
    }

    pub fn operand(&self, index: usize) -> Result<&'a Operand<'a>> {
        self.syntax.operands.get(index).ok_or_else(|| self.malformed("has too few operands"))
    }

    /// An operand that must be a literal integer.
    pub fn immediate(&self, index: usize) -> Result<u64> {
        let Operand::Integer(value) = self.operand(index)? else { return Err(self.malformed("needs a constant")) };
        Ok(*value)
    }

    fn meaning(&mut self, name: &'a str) -> Result<Meaning> {
        let meaning = self
            .builder
            .look_up(name)
            .ok_or_else(|| self.malformed(&format!("uses `{name}`, which is not declared")))?;
        if let Meaning::Symbol(Symbol { address: Input::Shared(variable, _), .. }) = meaning {
            self.builder.function.shared_variables.insert(variable);
        }
        Ok(meaning)
    }

    fn register(&mut self, name: &'a str) -> Result<Name> {
        let Meaning::Register(register) = self.meaning(name)? else { return Err(self.malformed("needs a register")) };
        Ok(register)
    }

    pub fn input(&mut self, index: usize, ty: Type) -> Result<Input> {
        self.input_of(self.operand(index)?, ty)
    }

    /// The `N` operands after the first, which are all of one type.
    pub fn inputs<const N: usize>(&mut self, ty: Type) -> Result<[Input; N]> {
        let mut inputs = [Input::Constant(0); N];
        for (index, input) in inputs.iter_mut().enumerate() {
            *input = self.input(index + 1, ty)?;
        }
        Ok(inputs)
    }

    pub fn input_of(&mut self, operand: &'a Operand<'a>, ty: Type) -> Result<Input> {
        let unknown = |decoder: &Self, name| decoder.malformed(&format!("uses `{name}`, which is not modelled"));
        match *operand {
            Operand::Name(name, offset) => match (self.meaning(name), Special::named(name)) {
                (Ok(Meaning::Register(register)), _) if offset == 0 => Ok(Input::Register(register)),
                (Ok(Meaning::Register(_)), _) => Err(self.malformed("adds to a register outside an address")),
                (Ok(Meaning::Symbol(symbol)), _) => {
                    self.builder.linkage.escaping.extend(symbol.function());
                    Ok(plus(symbol.address, offset))
                }
                (Err(_), Some(special)) => Ok(Input::Special(special)),
                (Err(undeclared), None) => Err(undeclared),
            },
            Operand::Component(name, axis) => {
                Special::component(name, axis).map(Input::Special).ok_or_else(|| unknown(self, name))
            }
            Operand::Not(name) => self.register(name).map(Input::Not),
            Operand::Vector(ref only) | Operand::List(ref only) if only.len() == 1 => self.input_of(&only[0], ty),
            _ => literal_bits(operand, ty).map(Input::Constant).ok_or_else(|| self.malformed("needs a value")),
        }
    }

    pub fn output(&mut self, index: usize) -> Result<Output> {
        self.output_of(self.operand(index)?)
    }

    fn output_of(&mut self, operand: &'a Operand<'a>) -> Result<Output> {
        match operand {
            Operand::Sink => Ok(None),
            Operand::Name(name, 0) => {
                let register = self.register(name)?;
                self.outputs.extend(halves(register));
                Ok(Some(register))
            }
            Operand::Vector(only) if only.len() == 1 => self.output_of(&only[0]),
            _ => Err(self.malformed("needs a register")),
        }
    }

    /// The first operand, which may be two with a bar between.
    pub fn output_pair(&mut self) -> Result<[Output; 2]> {
        match self.operand(0)? {
            Operand::Pair(pair) => Ok([self.output_of(&pair[0])?, self.output_of(&pair[1])?]),
            only => Ok([self.output_of(only)?, None]),
        }
    }

    pub fn elements(&self, index: usize) -> Result<&'a [Operand<'a>]> {
        Ok(match self.operand(index)? {
            Operand::Vector(elements) => elements,
            only => std::slice::from_ref(only),
        })
    }

    /// The `count` elements of a vector. A register of 128 bits counts as its two halves.
    pub fn input_vector(&mut self, index: usize, ty: Type, count: usize) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for element in self.elements(index)? {
            match self.input_of(element, ty)? {
                Input::Register(name) => inputs.extend(halves(name).map(Input::Register)),
                other => inputs.push(other),
            }
        }
        self.exactly(count, inputs)
    }

    pub fn output_vector(&mut self, index: usize, count: usize) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        for element in self.elements(index)? {
            match self.output_of(element)? {
                Some(name) => outputs.extend(halves(name).map(Some)),
                None => outputs.push(None),
            }
        }
        self.exactly(count, outputs)
    }

    fn exactly<T>(&self, count: usize, elements: Vec<T>) -> Result<Vec<T>> {
        if elements.len() != count {
            return Err(self.malformed(&format!("has {} registers where it takes {count}", elements.len())));
        }
        Ok(elements)
    }

    /// The generic address at which a space with 32-bit addresses starts.
    pub fn window(&self, space: Space) -> Option<u64> {
        match space {
            Space::Generic | Space::Global => None,
            Space::Const => Some(self.builder.linkage.variables.constants),
            Space::Shared => Some(window::WORKGROUP),
            Space::Param if self.builder.function.is_kernel => Some(window::ARGUMENTS),
            Space::Local | Space::Param => Some(window::PRIVATE),
        }
    }

    /// An operand in brackets, or the first thing in them.
    pub fn address(&mut self, index: usize, space: Space) -> Result<Address> {
        let Operand::Address(parts) = self.operand(index)? else { return Err(self.malformed("needs an address")) };
        let (base, offset, window) = match parts.first() {
            Some(&Operand::Name(name, offset)) => match self.meaning(name)? {
                Meaning::Register(register) => (Input::Register(register), offset, self.window(space)),
                Meaning::Symbol(Symbol { address: base @ Input::Parameter(_), .. }) => {
                    (base, offset, Some(window::PRIVATE))
                }
                Meaning::Symbol(symbol) => (symbol.address, offset, self.window(symbol.space)),
            },
            Some(&Operand::Integer(address)) => (Input::Constant(address), 0, self.window(space)),
            _ => return Err(self.malformed("needs an address")),
        };
        let may_be_remote = self.syntax.modifiers.iter().any(|it| matches!(*it, "shared::cluster" | "cta_group::2"));
        let ignores_rank = space == Space::Shared && !may_be_remote;
        Ok(Address { base, offset, window, must_be_global: space == Space::Global, ignores_rank })
    }
}

fn halves(name: Name) -> impl Iterator<Item = Name> {
    (0..name.bits.div_ceil(64)).map(move |half| Name { slot: name.slot + half, bits: name.bits.min(64) })
}

fn plus(address: Input, offset: i64) -> Input {
    match address {
        Input::Constant(address) => Input::Constant(address.wrapping_add_signed(offset)),
        Input::Shared(variable, base) => Input::Shared(variable, base.wrapping_add(offset)),
        Input::Local(base) => Input::Local(base.wrapping_add(offset)),
        Input::Parameter(base) => Input::Parameter(base.wrapping_add(offset)),
        other => other,
    }
}

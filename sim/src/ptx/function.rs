//! Decodes one function: its scopes, labels, registers and frame.

use std::collections::{BTreeSet, HashMap};

use super::decoder::Decoder;
use super::detours::Effect;
use super::instruction::{Action, Instruction, Slot};
use super::order;
use super::program::Linkage;
use super::registers::{Input, Name};
use super::syntax::{self, Location, Statement, Variable};
use super::types::Space;
use super::variables::Symbol;
use crate::Report;
use crate::stats::Class;

#[derive(Default)]
pub(super) struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub cluster: Option<[u32; 3]>,
    /// Its first instruction.
    pub start: u32,
    pub registers: u32,
    /// A frame holds the parameters, both its own and those of its calls, and then the local variables.
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
    pub parameters_size: u64,
    pub locals_size: u64,
    pub frame_alignment: u64,
    /// The functions that it names in calls, and the variables in workgroup memory that it uses.
    pub callees: BTreeSet<usize>,
    pub shared_variables: BTreeSet<u32>,
    pub calls_through_pointers: bool,
    pub prints: bool,
}

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Register(Name),
    Symbol(Symbol),
}

/// The names that are declared between two braces.
#[derive(Default)]
struct Scope<'a> {
    number: usize,
    names: HashMap<&'a str, Meaning>,
    /// Registers by their prefix, with their count and width. A register gets its slot when it is first used.
    families: HashMap<&'a str, (u32, u32)>,
    /// Where the next parameter goes.
    parameters_end: u64,
}

enum Label<'a> {
    At(u32),
    Targets(&'a [&'a str]),
}

/// A function that is being decoded.
pub(super) struct Builder<'a, 'l> {
    pub function: Function,
    pub linkage: &'l mut Linkage<'a>,
    scopes: Vec<Scope<'a>>,
    /// By the number of the scope.
    labels: HashMap<(usize, &'a str), Label<'a>>,
    /// The instructions after the current one.
    pub upcoming: &'a [Statement<'a>],
    /// Whether no comparison has come since the last `atom.cas`.
    pub follows_compare_and_swap: bool,
    /// How often the function's operands have each name.
    pub mentions: HashMap<&'a str, u32>,
    carry: Option<Name>,
}

/// Appends the function's instructions to `code`. An error comes with its place in the source.
pub(super) fn decode<'a>(
    syntax: &'a syntax::Function<'a>,
    linkage: &mut Linkage<'a>,
    code: &mut Vec<Instruction>,
) -> Result<Function, (Box<Report>, Option<Location>)> {
    let body = syntax.body.as_deref().unwrap_or_default();
    let start = code.len() as u32;
    let name = syntax.name.to_owned();
    let is_kernel = syntax.is_kernel;
    let cluster = syntax.cluster;
    let function = Function { name, is_kernel, cluster, start, frame_alignment: 16, ..Function::default() };
    let scopes = vec![Scope::default()];
    let labels = find_labels(body, start);
    let mut builder = Builder {
        function,
        linkage,
        scopes,
        labels,
        upcoming: body,
        follows_compare_and_swap: false,
        mentions: count_mentions(body),
        carry: None,
    };
    builder.declare_signature(syntax);

    let mut location = None;
    let mut scope_count = 0;
    for (number, statement) in body.iter().enumerate() {
        match statement {
            Statement::Open => {
                scope_count += 1;
                let parameters_end = builder.scope().parameters_end;
                builder.scopes.push(Scope { number: scope_count, parameters_end, ..Scope::default() });
            }
            Statement::Close => _ = builder.scopes.pop(),
            Statement::Label(_) | Statement::Targets(..) => {}
            Statement::Register { name, count: Some(count), ty } => {
                builder.scope().families.insert(name, (*count, ty.width()));
            }
            Statement::Register { name, count: None, ty } => {
                let register = Meaning::Register(builder.new_register(ty.width()));
                builder.scope().names.insert(name, register);
            }
            Statement::Variable(variable) => builder.declare(variable).map_err(|report| (report, location))?,
            // LLVM gives line 0 to what it has merged from several lines. The line before is the better guess.
            Statement::Location(new) if new.line == 0 => {}
            Statement::Location(new) => location = Some(*new),
            Statement::Instruction(instruction) => {
                builder.upcoming = &body[number + 1..];
                code.push(Decoder::decode(&mut builder, instruction, location).map_err(|report| (report, location))?);
            }
        }
    }
    let action = if is_kernel { Action::Exit } else { Action::Return };
    let line = syntax.line;
    let effect = Effect::Registers(Box::default());
    code.push(Instruction { guard: None, action, effect, rank: 0, class: Class::Control, line, span: 0..0, location });
    order::rank(&mut code[start as usize..], start);
    Ok(builder.function)
}

fn count_mentions<'a>(body: &[Statement<'a>]) -> HashMap<&'a str, u32> {
    let mut mentions = HashMap::new();
    for statement in body {
        if let Statement::Instruction(instruction) = statement {
            for operand in &instruction.operands {
                operand.for_each_name(&mut |name| *mentions.entry(name).or_default() += 1);
            }
        }
    }
    mentions
}

fn find_labels<'a>(body: &'a [Statement<'a>], start: u32) -> HashMap<(usize, &'a str), Label<'a>> {
    let mut labels = HashMap::new();
    let mut open = vec![0];
    let mut scope_count = 0;
    let mut next = start;
    for statement in body {
        let scope = open.last().copied().unwrap_or(0);
        match statement {
            Statement::Open => {
                scope_count += 1;
                open.push(scope_count);
            }
            Statement::Close => _ = open.pop(),
            Statement::Label(name) => _ = labels.insert((scope, *name), Label::At(next)),
            Statement::Targets(name, targets) => _ = labels.insert((scope, *name), Label::Targets(targets)),
            Statement::Instruction(_) => next += 1,
            _ => {}
        }
    }
    labels
}

/// Places a variable after `end`, and moves that past it.
fn append(end: &mut u64, variable: &Variable<'_>) -> Slot {
    let slot = Slot { offset: end.next_multiple_of(variable.alignment), size: variable.size.unwrap_or(0) };
    *end = (slot.offset + slot.size).min(1 << 41);
    slot
}

impl<'a> Builder<'a, '_> {
    fn scope(&mut self) -> &mut Scope<'a> {
        let innermost = self.scopes.len() - 1;
        &mut self.scopes[innermost]
    }

    fn declare_signature(&mut self, syntax: &'a syntax::Function<'a>) {
        if !syntax.is_kernel {
            self.function.results = syntax.results.iter().map(|result| self.declare_parameter(result)).collect();
            self.function.arguments = syntax.parameters.iter().map(|it| self.declare_parameter(it)).collect();
            return;
        }
        let mut end = 0;
        for parameter in &syntax.parameters {
            let Slot { offset, size } = append(&mut end, parameter);
            let symbol = Symbol { space: Space::Param, address: Input::Constant(offset), size };
            self.scope().names.insert(parameter.name, Meaning::Symbol(symbol));
        }
    }

    fn declare_parameter(&mut self, variable: &Variable<'a>) -> Slot {
        let slot = append(&mut self.scope().parameters_end, variable);
        self.function.parameters_size = self.function.parameters_size.max(slot.offset + slot.size);
        self.function.frame_alignment = self.function.frame_alignment.max(variable.alignment);
        let symbol = Symbol { space: Space::Param, address: Input::Parameter(slot.offset as i64), size: slot.size };
        self.scope().names.insert(variable.name, Meaning::Symbol(symbol));
        slot
    }

    fn declare(&mut self, variable: &Variable<'a>) -> crate::Result<()> {
        let symbol = match variable.space {
            Space::Param => {
                self.declare_parameter(variable);
                return Ok(());
            }
            Space::Local => {
                let Slot { offset, size } = append(&mut self.function.locals_size, variable);
                self.function.frame_alignment = self.function.frame_alignment.max(variable.alignment);
                Symbol { space: Space::Local, address: Input::Local(offset as i64), size }
            }
            _ => {
                let symbol = self.linkage.variables.place(variable)?;
                self.linkage.variables.initialize(variable, symbol, |name| self.linkage.symbols.get(name).copied())?;
                symbol
            }
        };
        self.scope().names.insert(variable.name, Meaning::Symbol(symbol));
        Ok(())
    }

    /// A register of 128 bits takes two slots.
    pub fn new_register(&mut self, bits: u32) -> Name {
        let slot = self.function.registers;
        self.function.registers += bits.div_ceil(64);
        Name { slot, bits }
    }

    /// The register that stands for the carry flag.
    pub fn carry(&mut self) -> Name {
        let carry = self.carry.unwrap_or_else(|| self.new_register(1));
        *self.carry.insert(carry)
    }

    pub fn look_up(&mut self, name: &'a str) -> Option<Meaning> {
        let digits = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        for depth in (0..self.scopes.len()).rev() {
            let scope = &self.scopes[depth];
            if let Some(meaning) = scope.names.get(name) {
                return Some(*meaning);
            }
            let member = |split: usize| {
                let (count, bits) = *scope.families.get(&name[..split])?;
                (name[split..].parse::<u32>().ok()? < count).then_some(bits)
            };
            if let Some(bits) = (digits..name.len()).take(10).find_map(member) {
                let register = Meaning::Register(self.new_register(bits));
                self.scopes[depth].names.insert(name, register);
                return Some(register);
            }
        }
        self.linkage.symbols.get(name).copied().map(Meaning::Symbol)
    }

    fn label(&self, name: &'a str) -> Option<&Label<'a>> {
        self.scopes.iter().rev().find_map(|scope| self.labels.get(&(scope.number, name)))
    }

    /// The instruction at a label.
    pub fn target(&self, name: &'a str) -> Option<u32> {
        if let Label::At(instruction) = self.label(name)? { Some(*instruction) } else { None }
    }

    /// The instructions in a `.branchtargets` list.
    pub fn targets(&self, name: &'a str) -> Option<Vec<u32>> {
        let Label::Targets(names) = self.label(name)? else { return None };
        names.iter().map(|name| self.target(name)).collect()
    }
}

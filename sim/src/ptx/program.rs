//! A whole module, decoded.

use std::collections::{BTreeSet, HashMap};
use std::ffi::CStr;
use std::sync::Arc;

use gpu_opt_objects::nvidia::{Chip, Variant};

use super::function::{self, Function};
use super::instruction::Instruction;
use super::registers::Input;
use super::types::Space;
use super::variables::{Symbol, Variables, function_address};
use super::{Entry, parser, refusal};
use crate::engine::{Code, Site, Unit, is_mlir_file};
use crate::limits::MAX_PTX_SIZE;
use crate::memory::{Memory, window};
use crate::{Fault, Position, Report, Result};

pub(crate) struct Program {
    text: String,
    files: HashMap<u32, String>,
    pub(super) code: Vec<Instruction>,
    pub(super) functions: Vec<Function>,
    pub(super) variables: Variables,
    /// The functions that a call through a pointer may reach.
    pub(super) escaping: BTreeSet<usize>,
    /// Whether its line tables lead to MLIR, whose rules for subgroup operations are stricter than PTX's.
    pub(super) is_from_mlir: bool,
    pub(super) max_shared_memory: u64,
}

/// What the decoding of each function reads and adds to.
pub(super) struct Linkage<'a> {
    /// The chip that the PTX is for, and the one that runs it.
    pub target: Chip,
    pub device: Chip,
    pub symbols: HashMap<&'a str, Symbol>,
    pub variables: Variables,
    pub escaping: BTreeSet<usize>,
}

impl Symbol {
    /// Its number, if it is a function.
    pub fn function(self) -> Option<usize> {
        match self.address {
            Input::Constant(address) if self.space == Space::Generic => Some((address - window::CODE) as usize),
            _ => None,
        }
    }
}

impl Program {
    pub fn load(bytes: &[u8], memory: &Arc<Memory>, device: Chip) -> Result<Self> {
        if bytes.len() > MAX_PTX_SIZE {
            return Err(Report::new(
                Fault::Refused,
                format!("the simulator takes at most {MAX_PTX_SIZE} bytes of PTX"),
            ));
        }
        // A driver takes PTX as a C string.
        let text =
            String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).into_owned();
        let module = parser::parse(&text)?;
        let definitions = Vec::from_iter(module.functions.iter().filter(|function| function.body.is_some()));
        let mut symbols = HashMap::new();
        let mut variables = Variables::new(memory)?;
        let mut escaping = BTreeSet::new();
        for (number, function) in definitions.iter().enumerate() {
            let symbol = Symbol { space: Space::Generic, address: Input::Constant(function_address(number)), size: 0 };
            if symbols.insert(function.name, symbol).is_some() {
                return Err(refusal(function.line, format!("`{}` is defined twice", function.name)));
            }
        }
        // A large module is joined from parts, each of which declares the dynamic memory.
        for variable in &module.variables {
            symbols.insert(variable.name, variables.place(variable)?);
        }
        for variable in &module.variables {
            variables.initialize(variable, symbols[variable.name], |name| {
                symbols.get(name).copied().inspect(|symbol| escaping.extend(symbol.function()))
            })?;
        }

        let target = module.target.unwrap_or(Chip::new(0, Variant::Portable));
        let mut linkage = Linkage { target, device, symbols, variables, escaping };
        let mut code = Vec::new();
        let locate = |mut report: Box<Report>, location| {
            if let Some(source) = source_position(&module.files, location) {
                let in_object = report.position.replace(source);
                report = report.note(in_object.map_or(String::new(), |it| format!("that is {it}")));
            }
            report
        };
        let decode = |it| function::decode(it, &mut linkage, &mut code).map_err(|(report, at)| locate(report, at));
        let functions = definitions.into_iter().map(decode).collect::<Result<_>>()?;
        let Linkage { variables, escaping, .. } = linkage;
        let files = module.files;
        let is_from_mlir = files.values().any(|file| is_mlir_file(file));
        let max_shared_memory = device.max_block_shared_memory().unwrap_or(Chip::MAX_STATIC_SHARED_MEMORY);
        Ok(Self { text, files, code, functions, variables, escaping, is_from_mlir, max_shared_memory })
    }

    pub(super) fn site(&self, number: u32) -> Site {
        let instruction = &self.code[number as usize];
        let mut text = self.text[instruction.span.clone()].split_whitespace().collect::<Vec<_>>().join(" ");
        if text.len() > 100 {
            text = format!("{}…", &text[..text.floor_char_boundary(100)]);
        }
        Site {
            position: source_position(&self.files, instruction.location)
                .unwrap_or(Position::in_object(instruction.line)),
            quotation: format!("at `{text}`, PTX line {}", instruction.line),
            class: instruction.class,
        }
    }
}

impl Unit for Program {
    fn kernel(self: Arc<Self>, name: &str) -> Result<Arc<dyn Code>> {
        Ok(Arc::new(Entry::link(self, name)?))
    }
}

fn source_position(files: &HashMap<u32, String>, location: Option<super::syntax::Location>) -> Option<Position> {
    let location = location?;
    Some(Position::in_source(files.get(&location.file)?.clone(), location.line, location.column))
}

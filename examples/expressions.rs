//! A tiny language: builds a kernel for an expression in `x` with melior, compiles it and runs it.
//!
//! `cargo run --example expressions 'sqrt(x) * (x + 1)'`

#![allow(unsafe_code)]

use gpu_opt::melior::dialect::{DialectRegistry, arith, func, memref};
use gpu_opt::melior::ir::attribute::{FloatAttribute, StringAttribute, TypeAttribute};
use gpu_opt::melior::ir::operation::OperationBuilder;
use gpu_opt::melior::ir::r#type::{FunctionType, MemRefType};
use gpu_opt::melior::ir::{
    Attribute, Block, BlockLike, Identifier, Location, Module, Operation, Region, RegionLike, Type, Value,
};
use gpu_opt::melior::{Context, utility};
use gpu_opt::runtime::{Device, Dispatch};
use gpu_opt::{Options, Session, Source};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const INPUTS: [f32; 4] = [1.0, 4.0, 9.0, 16.0];

/// Parses by recursive descent, adding operations to `block` as it goes.
struct Parser<'c, 'a> {
    context: &'c Context,
    block: &'a Block<'c>,
    x: Value<'c, 'a>,
    text: &'a str,
    at: usize,
}

impl<'c, 'a> Parser<'c, 'a> {
    /// The compiler's errors will point here.
    fn location(&self) -> Location<'c> {
        Location::new(self.context, "expression", 1, self.at + 1)
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool, limit: usize) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        let token = &rest[..rest.chars().take(limit).take_while(|&c| belongs(c)).count()];
        self.at = self.text.len() - rest.len() + token.len();
        token
    }

    fn emit(&self, name: &str, operands: &[Value<'c, 'a>]) -> Result<Value<'c, 'a>> {
        let builder = OperationBuilder::new(name, self.location()).add_operands(operands);
        Ok(self.block.append_operation(builder.add_results(&[Type::float32(self.context)]).build()?).result(0)?.into())
    }

    /// `levels` has the operators of each precedence, the loosest first.
    fn binary(&mut self, levels: &[&str]) -> Result<Value<'c, 'a>> {
        let Some((operators, tighter)) = levels.split_first() else { return self.atom() };
        let mut left = self.binary(tighter)?;
        loop {
            let name = match self.take(|c| operators.contains(c), 1) {
                "+" => "arith.addf",
                "-" => "arith.subf",
                "*" => "arith.mulf",
                "/" => "arith.divf",
                _ => return Ok(left),
            };
            let right = self.binary(tighter)?;
            left = self.emit(name, &[left, right])?;
        }
    }

    fn expression(&mut self, end: &str) -> Result<Value<'c, 'a>> {
        let value = self.binary(&["+-", "*/"])?;
        let is_ended = self.take(|c| c == ')', 1) == end && (end == ")" || self.at == self.text.len());
        if is_ended { Ok(value) } else { Err(format!("the expression should end at column {}", self.at + 1).into()) }
    }

    fn atom(&mut self) -> Result<Value<'c, 'a>> {
        let word = self.take(|c| c.is_ascii_alphanumeric() || c == '.', usize::MAX);
        match (word, self.take(|c| c == '(', 1)) {
            ("x", "") => Ok(self.x),
            (number, "") => {
                let value = FloatAttribute::new(self.context, Type::float32(self.context), number.parse()?);
                Ok(self
                    .block
                    .append_operation(arith::constant(self.context, value.into(), self.location()))
                    .result(0)?
                    .into())
            }
            ("", _) => self.expression(")"),
            (function, _) => {
                self.expression(")").and_then(|argument| self.emit(&format!("math.{function}"), &[argument]))
            }
        }
    }
}

fn region(block: Block<'_>) -> Region<'_> {
    let region = Region::new();
    region.append_block(block);
    region
}

/// `values[i] = expression(values[i])`, in a `gpu.module`.
fn kernel_module<'c>(context: &'c Context, text: &str) -> Result<Operation<'c>> {
    let here = Location::new(context, "expression", 1, 1);
    let name = |name| Identifier::new(context, name);
    let buffer: Type = MemRefType::new(Type::float32(context), &[INPUTS.len() as i64], None, None).into();
    let block = Block::new(&[(buffer, here)]);
    let along_x = Attribute::parse(context, "#gpu<dim x>").ok_or("no gpu dialect")?;
    let thread = OperationBuilder::new("gpu.thread_id", here).add_attributes(&[(name("dimension"), along_x)]);
    let i = [block.append_operation(thread.add_results(&[Type::index(context)]).build()?).result(0)?.into()];
    let values = block.argument(0)?.into();
    let x = block.append_operation(memref::load(values, &i, here)).result(0)?.into();
    let result = Parser { context, block: &block, x, text, at: 0 }.expression("")?;
    block.append_operation(memref::store(result, values, &i, here));
    block.append_operation(func::r#return(&[], here));

    let signature = TypeAttribute::new(FunctionType::new(context, &[buffer], &[]).into());
    let symbol = StringAttribute::new(context, "evaluate");
    let is_kernel = [(name("gpu.kernel"), Attribute::unit(context))];
    let body = Block::new(&[]);
    body.append_operation(func::func(context, symbol, signature, region(block), &is_kernel, here));
    let module = OperationBuilder::new("gpu.module", here).add_attributes(&[(name("sym_name"), symbol.into())]);
    Ok(module.add_regions([region(body)]).build()?)
}

fn main() -> Result<()> {
    let registry = DialectRegistry::new();
    let text = std::env::args().nth(1).unwrap_or_else(|| "sqrt(x) * (x + 1)".into());
    utility::register_all_dialects(&registry);
    let context = Context::new_with_registry(&registry, false);
    for dialect in &["arith", "func", "gpu", "math", "memref"] {
        context.get_or_load_dialect(dialect);
    }
    let module = Module::new(Location::unknown(&context));
    module.body().append_operation(kernel_module(&context, text.trim())?);

    let device = Device::first_gpu().unwrap_or_else(|_| Device::cpu());
    let session = Session::new(device.clone(), Options::new().bare_pointers(true));
    let kernel = session.add(&Source::from_module(&module)).map_err(|error| error.to_string())?.kernel("evaluate")?;
    let stream = device.stream()?;
    let values = stream.upload(&INPUTS)?;
    // SAFETY: each thread uses one element of `values`, which outlives the read.
    unsafe { kernel.launch(&stream, &Dispatch::new([1, 1, 1], [INPUTS.len() as u32, 1, 1]), &[values.pointer()])? };
    println!("{INPUTS:?} -> {:?}", stream.read::<f32>(&values)?);
    Ok(())
}

//! Notes what a kernel's arguments were and how it is to be tuned, and hands that on to LLVM as the function's
//! attributes.

use std::collections::HashMap;

use gpu_opt_objects::interface::{Declaration, Form, expand};
use gpu_opt_objects::{Field, Memref, Promise};
use melior::ir::TypeLike;

use super::extents::{size_in_memory, stays_within};
use super::kernels::{LAUNCH_SIZES, grid_bounds, is_kernel, known_block_size};
use crate::analysis::symbols::{Symbols, is_function};
use crate::analysis::uses::all_uses;
use crate::mlir::{Attribute, AttributeExt, DYNAMIC, Ir, Op, Type, TypeExt, quote};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// What starts the names of this project's attributes.
pub const PREFIX: &str = "gpu_opt.";
/// A function's promises, between commas.
pub const ASSUME: &str = "gpu_opt.assume";
/// `"off"` or `"fast"`.
pub const FP_CONTRACT: &str = "gpu_opt.fp_contract";
/// A switch.
pub const FAST_MATH: &str = "gpu_opt.fast_math";
/// A number.
pub const MAX_REGISTERS: &str = "gpu_opt.max_registers";
/// A number.
pub const WAVES_PER_EU: &str = "gpu_opt.waves_per_eu";
/// A switch.
pub const PRELOAD_ARGUMENTS: &str = "gpu_opt.preload_arguments";
/// A kernel's [`Declaration`]s, as JSON.
pub const SOURCES: &str = "gpu_opt.sources";
/// A kernel's only block size, as JSON.
pub const BLOCK: &str = "gpu_opt.block";
/// The grids that a kernel is right for, as JSON.
pub const GRID: &str = "gpu_opt.grid";
/// The bytes of dynamic shared memory that each launch of a kernel must have.
pub const DYNAMIC_SHARED_MEMORY: &str = "gpu_opt.dynamic_shared_memory";
/// The numbers of the source's arguments that are accessed only within [`SMALL_BUFFER_SIZE`] of their pointers, as JSON.
pub const SMALL_BUFFERS: &str = "gpu_opt.small_buffers";
/// Marks a kernel that was made from a tensor program.
pub const GENERATED: &str = "gpu_opt.generated";
/// In bytes.
pub const SMALL_BUFFER_SIZE: u64 = (1 << 31) - (1 << 24);

/// The attributes that are noted here for LLVM.
const NOTED: [&str; 6] = [SOURCES, BLOCK, GRID, DYNAMIC_SHARED_MEMORY, SMALL_BUFFERS, GENERATED];
/// The attributes that users write.
const TUNING: [&str; 6] = [ASSUME, FP_CONTRACT, FAST_MATH, MAX_REGISTERS, WAVES_PER_EU, PRELOAD_ARGUMENTS];
/// Marks the operation that brings a launch's attributes into its kernel.
pub(crate) const CARRIER: &str = "gpu_opt.of_launch";
/// The numbers of the lowered arguments that are to be `llvm.noalias`.
const UNALIASED: &str = "gpu_opt.unaliased";
const NOALIAS: &str = "llvm.noalias";

/// The attributes that a user has given `op` to tune it, misspelled ones included.
pub(crate) fn tuning_of(op: Op<'_>) -> Vec<(String, Attribute<'_>)> {
    let mut attributes = op.attributes();
    attributes.retain(|(name, _)| {
        name.starts_with(PREFIX) && ![LAUNCH_SIZES, CARRIER, UNALIASED].iter().chain(&NOTED).any(|own| own == name)
    });
    attributes
}

/// What has been promised about `function`.
pub(crate) fn promises_of(function: Op<'_>) -> Result<Vec<Promise>> {
    let Some(list) = function.attribute(ASSUME) else { return Ok(Vec::new()) };
    let promises = list.as_string().ok_or("it must be a string".into()).and_then(|list| Promise::parse_list(&list));
    Ok(promises.map_err(|why| function.error(Kind::Input, format!("invalid `{ASSUME}`: {why}")))?)
}

pub(crate) fn describe_kernels(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let assumed = Promise::parse_list(options.text("assume").unwrap_or_default());
    let assumed = assumed.map_err(|why| options.invalid("assume", why))?;
    let has_bare_pointers = options.switch("bare-pointers")?.unwrap_or(false);
    let index_bits = options.get("index-bitwidth")?.unwrap_or(64);
    let mut tables = HashMap::new();
    let holders = ir.root().find("gpu.module").into_iter();
    for function in holders.flat_map(Op::children).filter(|op| is_function(*op) && op.has_body()) {
        for carrier in function.children().into_iter().filter(|op| op.has(CARRIER)) {
            for (name, value) in tuning_of(carrier) {
                function.set(&name, value);
            }
            ir.erase(carrier);
        }
        if let Some((name, _)) = tuning_of(function).iter().find(|(name, _)| !TUNING.contains(&name.as_str())) {
            let error = function.error(Kind::Input, format!("unknown attribute `{name}`"));
            bail!(error.help(format!("there are {}", TUNING.join(", "))).suggest(name, TUNING));
        }
        if !assumed.is_empty() {
            let all = promises_of(function)?.into_iter().chain(assumed.iter().copied());
            function.set(ASSUME, ir.attributes().string(Promise::list(all)));
        }
        if is_kernel(function) && !function.has(SOURCES) {
            let symbols =
                tables.entry(function.parent()).or_insert_with(|| Symbols::of(function.parent().unwrap_or(function)));
            describe(ir, function, symbols, has_bare_pointers, index_bits)?;
        }
    }
    Ok(())
}

fn describe<'a>(
    ir: &'a Ir<'_>,
    kernel: Op<'a>,
    symbols: &Symbols<'a>,
    has_bare_pointers: bool,
    index_bits: u32,
) -> Result<()> {
    let types = kernel.attribute("function_type").and_then(|it| it.as_type()?.parameters()).unwrap_or_default();
    let mut sources = Vec::from_iter(types.into_iter().map(|ty| declaration(ty, has_bare_pointers, index_bits)));
    let attributes = kernel.attribute("arg_attrs").and_then(AttributeExt::as_array).unwrap_or_default();
    for (position, (source, argument)) in sources.iter_mut().zip(kernel.arguments()).enumerate() {
        let own = attributes.get(position).and_then(|own| own.as_dictionary()).unwrap_or_default();
        source.read_only = own.iter().any(|(name, _)| name == "llvm.readonly")
            || source.form != Form::Value && !all_uses(argument, symbols, false).into_iter().any(|it| it.may_write());
    }
    kernel.set(SOURCES, ir.attributes().string(serde_json::to_string(&sources).unwrap_or_default()));
    if let Some(block) = known_block_size(kernel).filter(|block| block.len() == 3) {
        kernel.set(BLOCK, ir.attributes().string(format!("{block:?}")));
    }
    if let Some(grid) = grid_bounds(kernel, symbols) {
        kernel.set(GRID, ir.attributes().string(serde_json::to_string(&grid).unwrap_or_default()));
    }
    let arguments = kernel.arguments().into_iter().take(sources.len()).enumerate();
    let small =
        Vec::from_iter(arguments.filter(|(_, it)| stays_within(*it, SMALL_BUFFER_SIZE)).map(|(number, _)| number));
    if !small.is_empty() {
        kernel.set(SMALL_BUFFERS, ir.attributes().string(format!("{small:?}")));
    }

    // Upstream drops `llvm.noalias` from a memref that is passed as its fields, since two of those are pointers.
    let mut unaliased = Vec::new();
    for (number, source) in (0..).zip(expand(&sources)) {
        let is_split = source.field == Some(Field::Aligned) && !has_bare_pointers;
        if is_split && ir.mends("dropped-noalias") && set_noalias(ir, kernel, source.argument as usize, false)? {
            unaliased.push(number);
        }
    }
    if !unaliased.is_empty() {
        kernel.set(UNALIASED, ir.attributes().i32s(&unaliased));
    }
    Ok(())
}

/// How an argument of type `ty` is passed.
pub fn declaration(ty: Type<'_>, has_bare_pointers: bool, index_bits: u32) -> Declaration {
    let form = match ty.strides_and_offset() {
        Some((strides, offset)) => {
            let known = |number: i64| (number != DYNAMIC).then_some(number);
            let mut memref = Memref::default();
            memref.element_type = ty.element().to_text();
            let is_index = ty.element().is_index();
            memref.element_size = if is_index { Some((index_bits / 8).into()) } else { size_in_memory(ty.element()) };
            memref.sizes = ty.shape().into_iter().flatten().map(|size| size.map(|size| size as i64)).collect();
            memref.strides = strides.into_iter().map(known).collect();
            memref.offset = known(offset);
            if has_bare_pointers { Form::Bare(memref) } else { Form::Fields(memref) }
        }
        None if ty.is_unranked_mem_ref() => Form::Unranked,
        None => Form::Value,
    };
    Declaration { ty: ty.to_text(), form, read_only: false }
}

/// Gives one of a function's arguments `llvm.noalias`, or takes it off. Returns whether that changed anything.
fn set_noalias<'a>(ir: &'a Ir<'_>, function: Op<'a>, argument: usize, on: bool) -> Result<bool> {
    let mut all = function.attribute("arg_attrs").and_then(AttributeExt::as_array).unwrap_or_default();
    let mut own = all.get(argument).and_then(|own| own.as_dictionary()).unwrap_or_default();
    if own.iter().any(|(name, _)| name == NOALIAS) == on {
        return Ok(false);
    }
    own.retain(|(name, _)| name != NOALIAS);
    own.extend(on.then(|| (NOALIAS.into(), ir.attributes().unit())));
    let entries = Vec::from_iter(own.into_iter().map(|(name, value)| format!("{} = {}", quote(name), value.to_text())));
    if all.is_empty() {
        all = vec![ir.attributes().parse("{}")?; function.arguments().len()];
    }
    if let Some(slot) = all.get_mut(argument) {
        *slot = ir.attributes().parse(&format!("{{{}}}", entries.join(", ")))?;
    }
    function.set("arg_attrs", ir.attributes().array(&all));
    Ok(true)
}

/// Has translation copy this project's attributes of a lowered function to LLVM's, as text.
pub(super) fn pass_to_llvm<'a>(ir: &'a Ir<'_>, function: Op<'a>) -> Result<()> {
    for argument in function.remove(UNALIASED).and_then(AttributeExt::as_integers).unwrap_or_default() {
        set_noalias(ir, function, argument as usize, true)?;
    }
    let make = ir.attributes();
    let mut passed = function.attribute("passthrough").and_then(AttributeExt::as_array).unwrap_or_default();
    for name in TUNING.into_iter().chain(NOTED) {
        let Some(value) = function.remove(name) else { continue };
        let text = match value.to_text() {
            text if text == "unit" => "true".into(),
            text if text == "true" || text == "false" => text,
            text => value.as_string().or(value.as_integer().map(|number| number.to_string())).unwrap_or(text),
        };
        passed.push(make.array(&[make.string(name), make.string(text)]));
    }
    if !passed.is_empty() {
        function.set("passthrough", make.array(&passed));
    }
    Ok(())
}

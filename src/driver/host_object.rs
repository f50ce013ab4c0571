//! Compiles the lowered host side, with its binaries embedded, for this machine's architecture.

use std::collections::HashSet;

use gpu_opt_objects::{Bundle, bundle, unpack};
use gpu_opt_passes::host::TRANSLATABLE;
use gpu_opt_passes::host::constants::Detached;
use gpu_opt_passes::host::functions::TENSOR;
use gpu_opt_passes::mlir::{AttributeExt, Ir, Op, TypeExt, ValueExt};
use gpu_opt_passes::runner::lowering::check_lowered;
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};
use melior::ir::TypeLike;
use object::NativeEndian;
use object::elf::{FileHeader64, SectionHeader64};
use object::read::elf::FileHeader;

use crate::llvm::{EmitPlan, Failure, FileKind, LlvmModule, MachineSpec};
use crate::options::{Options, Payload};
use crate::target::Shared;

/// A linker puts a section with this name after the ordinary ones, so that gigabytes in it leave those in reach.
const CONSTANTS_SECTION: &str = ".lrodata.gpu_opt";

/// MLIR embeds only one object of a binary. Unless the program has chosen which, that one is made to hold them all,
/// in containers one after another, of which a vendor's loader reads the first and our runtime picks the best.
pub(crate) fn embed_every_object(ir: &Ir<'_>) {
    for binary in ir.root().find("gpu.binary") {
        merge_objects(ir, binary);
    }
}

/// Puts `token` in place of the objects of `binary`, unless the program has chosen among them. True if it has not.
pub(crate) fn replace_objects(ir: &Ir<'_>, binary: Op<'_>, token: &[u8]) -> bool {
    let objects = binary.attribute("objects").and_then(AttributeExt::as_array).unwrap_or_default();
    let Some((target, ..)) = objects.first().and_then(|object| object.as_object()) else { return false };
    if has_chosen_object(binary) && objects.len() > 1 {
        return false;
    }
    let stand_in = ir.attributes().gpu_object(target, Payload::Bin.number(), token, None, None);
    binary.set("objects", ir.attributes().array(&[stand_in]));
    true
}

fn has_chosen_object(binary: Op<'_>) -> bool {
    binary.attribute("offloadingHandler").is_some_and(|handler| handler.to_text() != "#gpu.select_object")
}

/// Adds the routines that LLVM may call for the program, and that a system may lack.
pub(crate) fn add_missing_routines(ir: &Ir<'_>) -> Result<()> {
    let is_bfloat = |op: Op<'_>| op.results().into_iter().any(|result| result.ty().element().is_bf16());
    if !ir.root().walk().into_iter().any(is_bfloat) {
        return Ok(());
    }
    let taken = HashSet::<_>::from_iter(ir.root().children().into_iter().filter_map(Op::symbol));
    let routines = Ir::parse(ir.context(), "", include_bytes!("host_routines.mlir"))?;
    for routine in routines.root().children() {
        if routine.symbol().is_some_and(|name| !taken.contains(&name)) {
            ir.copy_into(routine, ir.root());
        }
    }
    Ok(())
}

fn merge_objects(ir: &Ir<'_>, binary: Op<'_>) {
    let attributes = binary.attribute("objects").and_then(AttributeExt::as_array).unwrap_or_default();
    let has_chosen = has_chosen_object(binary);
    let objects: Vec<_> = attributes.iter().filter_map(|object| object.as_object()).collect();
    let images = objects.iter().map(|(_, _, bytes)| unpack(bytes)).collect::<Result<Vec<_>, _>>().map(|it| it.concat());
    // Bitcode, AMD's assembly and two objects for one chip cannot be bundled, so there the first object stands.
    let (Ok(mut bundles), [(target, _, first), _, ..], false) =
        (images.and_then(|it| bundle(&it)), &objects[..], has_chosen)
    else {
        return;
    };
    let own = unpack(first).and_then(|images| bundle(&images)).unwrap_or_default();
    bundles.sort_by_key(|it| own.iter().all(|own| own.format != it.format));
    let padded = bundles.into_iter().flat_map(|Bundle { mut bytes, .. }| {
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        bytes
    });
    let whole = ir.attributes().gpu_object(*target, Payload::Fatbin.number(), &padded.collect::<Vec<_>>(), None, None);
    binary.set("objects", ir.attributes().array(&[whole]));
}

pub(super) fn emit(ir: &Ir<'_>, shared: &Shared, options: &Options) -> Result<Vec<u8>> {
    let root = ir.root();
    check_lowered(root, TRANSLATABLE, "the host")?;
    if let Some(nested) =
        root.find("builtin.module").into_iter().find(|module| *module != root && !module.children().is_empty())
    {
        let error = nested
            .error(Kind::Unsupported, "this nested module cannot be merged into one object with the code around it");
        bail!(error.help("compile it as a file of its own, or give its symbols names that differ from those outside"));
    }
    embed_every_object(ir);
    add_missing_routines(ir)?;
    hide_main(ir)?;
    let constants = Detached::from(ir)?;
    if let Some(constants) = &constants {
        constants.leave_a_section(ir, CONSTANTS_SECTION)?;
    }
    let failed = |failure: Failure| {
        Diagnostic::error(Kind::Unsupported, format!("cannot compile the host side: {}", failure.first_line()))
    };
    let spec = MachineSpec::host(options.code.opt_level.unwrap_or(2).min(3));
    let layout = shared.machines.data_layout(&spec).map_err(failed)?;
    root.set("llvm.data_layout", ir.attributes().string(layout));
    let mut module = LlvmModule::translate(ir.context(), root)?;
    let object = shared.machines.with(&spec, |machine| {
        module.set_machine(machine);
        module.verify().map_err(|(failure, _)| failure)?;
        module.run_passes(machine, &format!("default<O{}>", spec.level))?;
        module.cut_long_blocks();
        module.emit(machine, EmitPlan::whole(FileKind::Object), &options.code.mends)
    });
    let mut object = object.map_err(failed)?;
    if let Some(constants) = constants {
        let lost = || Diagnostic::error(Kind::Internal, "the object has no section for the constants");
        fill_section(&mut object, CONSTANTS_SECTION, constants.bytes()).ok_or_else(lost)?;
    }
    Ok(object)
}

/// Front ends name a model's function `main`, and so does the C program that calls it, through `_mlir_ciface_main`.
fn hide_main(ir: &Ir<'_>) -> Result<()> {
    for function in
        ir.root().children().into_iter().filter(|op| op.has(TENSOR) && op.symbol().as_deref() == Some("main"))
    {
        function.set("linkage", ir.attributes().parse("#llvm.linkage<internal>")?);
    }
    Ok(())
}

/// Makes `contents` the section `name` of the ELF file `object`, by putting them at its end.
fn fill_section(object: &mut Vec<u8>, name: &str, contents: &[u8]) -> Option<()> {
    let header = FileHeader64::<NativeEndian>::parse(&object[..]).ok()?;
    let (index, _) = header.sections(NativeEndian, &object[..]).ok()?.section_by_name(NativeEndian, name.as_bytes())?;
    let position = header.e_shoff.get(NativeEndian) as usize + index.0 * size_of::<SectionHeader64<NativeEndian>>();
    let end = object.len() as u64;
    let (section, _) = object::from_bytes_mut::<SectionHeader64<NativeEndian>>(object.get_mut(position..)?).ok()?;
    section.sh_offset.set(NativeEndian, end);
    section.sh_size.set(NativeEndian, contents.len() as u64);
    object.extend_from_slice(contents);
    Some(())
}

//! Reads an HSA code object by joining its symbols, descriptors and notes.

use std::collections::{BTreeMap, BTreeSet};

use object::LittleEndian as LE;
use object::elf::{ET_REL, STB_LOCAL, STT_FUNC, STT_OBJECT};
use object::read::elf::{FileHeader, Sym};

use super::descriptor::{self, Descriptor};
use super::{TargetId, note};
use crate::elf::{Elf, Symbol, Table, text, undefined};
use crate::limits::check_kernel_count;
use crate::{CodeObject, Error, Format, Kernel};

const ELFOSABI_AMDGPU_HSA: u8 = 64;

pub(crate) fn read(elf: &Elf<'_>) -> Result<CodeObject, Error> {
    let ident = elf.header.e_ident();
    if ident.os_abi != ELFOSABI_AMDGPU_HSA {
        return Err(Error::Foreign(format!("an AMD object for OS ABI {}, not HSA", ident.os_abi)));
    }
    let version = u32::from(ident.abi_version) + 2;
    if !(3..=6).contains(&version) {
        return Err(Error::malformed("ELF header", 0, format!("code object version {version} is not one of 3 to 6")));
    }
    let flags = elf.header.e_flags(LE);
    let id = TargetId::from_flags(flags, version)
        .ok_or_else(|| Error::malformed("ELF header", 0, format!("unknown processor {:#x}", flags & 0xff)))?;
    let mut object = CodeObject::new(id.to_string(), Format::Hsaco);
    object.code_object_version = Some(version);

    let mut described = BTreeMap::new();
    for note in note::read_all(elf)? {
        described.extend(note.kernels()?);
        check_kernel_count(described.len(), 0)?;
        note.add_metadata(&mut object.metadata);
    }
    let claimed = object.metadata.get("amdhsa.target").and_then(|it| it.as_str()?.split_once("--")?.1.parse().ok());
    if let Some(claimed) = claimed.filter(|claimed: &TargetId| claimed.chip != id.chip) {
        object.problems.push(format!("the note is for {claimed}, and the ELF header for {id}"));
    }
    let tables = [elf.symbols(Table::Static)?, elf.symbols(Table::Dynamic)?];
    object.undefined_symbols = tables.iter().flat_map(|table| undefined(table)).collect();

    let [in_static, in_dynamic] = tables.each_ref().map(|table| exported(table));
    let relocatable = elf.header.e_type(LE) == ET_REL;
    let descriptors = descriptors(&tables);
    check_kernel_count(descriptors.len(), 0)?;
    for (symbol_name, symbol) in descriptors {
        let name = text(symbol_name.strip_suffix(b".kd").unwrap_or(symbol_name));
        let from_descriptor =
            Descriptor::read(elf.pointee("kernel descriptor", symbol, descriptor::SIZE)?, id.chip, !relocatable)?
                .into_kernel(&name, version);
        if symbol.entry.st_type() != STT_OBJECT {
            object.problems.push(format!("`{name}.kd` is not an object symbol, so no runtime takes it for a kernel"));
        }
        if !in_static.contains(symbol_name) || !(relocatable || in_dynamic.contains(symbol_name)) {
            object
                .problems
                .push(format!("`{name}.kd` is not exported in both symbol tables, so a runtime may not find it"));
        }
        object.kernels.push(match described.remove(&text(symbol_name)) {
            Some(kernel) => {
                object.problems.extend(disagreements(&kernel, &from_descriptor));
                complete(kernel, from_descriptor)
            }
            None => from_descriptor,
        });
    }
    let missing =
        described.keys().map(|symbol| format!("the note describes `{symbol}`, which the object does not define"));
    object.problems.extend(missing);
    Ok(object)
}

fn exported<'data>(table: &[Symbol<'data>]) -> BTreeSet<&'data [u8]> {
    table.iter().filter(|symbol| symbol.entry.st_bind() != STB_LOCAL).map(|symbol| symbol.name).collect()
}

fn descriptors<'a, 'data>(tables: &'a [Vec<Symbol<'data>>]) -> BTreeMap<&'data [u8], &'a Symbol<'data>> {
    let is_descriptor = |symbol: &&Symbol<'_>| {
        symbol.name.ends_with(b".kd") && symbol.entry.st_type() != STT_FUNC && !symbol.entry.is_undefined(LE)
    };
    tables.iter().flatten().filter(is_descriptor).map(|symbol| (symbol.name, symbol)).collect()
}

/// Takes what the note leaves out from the descriptor.
fn complete(mut kernel: Kernel, from_descriptor: Kernel) -> Kernel {
    for (key, value) in from_descriptor.counts() {
        if let Some(count) = kernel.count_mut(key) {
            count.get_or_insert(value);
        }
    }
    Kernel { descriptor: from_descriptor.descriptor, ..kernel }
}

fn disagreements(note: &Kernel, descriptor: &Kernel) -> Vec<String> {
    let claimed: BTreeMap<_, _> = note.counts().collect();
    let differs = |key: &str, note: u64, actual: u64| match key {
        "vgpr_count" | "sgpr_count" => note > actual,
        // Older producers leave the descriptor's field zero, and the note's size may be rounded up to 4.
        "kernarg_segment_size" => actual != 0 && note.div_ceil(4) != actual.div_ceil(4),
        _ => note != actual,
    };
    let report = |(key, actual)| {
        let claim = *claimed.get(key).filter(|&&claim| differs(key, claim, actual))?;
        Some(format!("`{}` has {key} {claim} in the note and {actual} in its descriptor", note.name))
    };
    descriptor.counts().filter_map(report).collect()
}

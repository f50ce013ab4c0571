//! Objects for the CPU device: shared libraries with their kernel table in a section. This is what the compiler and
//! the runtime agree on, and is not a supported interface.

use serde::{Deserialize, Serialize};

use crate::elf::{self, Elf};
use crate::limits::{MAX_METADATA_VALUES, check_kernel_count};
use crate::{CodeObject, Error, Format};

/// What the CPU device calls itself, and what its targets start with.
pub const DEVICE: &str = "cpu";
/// The section that holds the table.
pub const SECTION: &str = ".gpu_opt.cpu";
/// The key, among a kernel's other entries, of the name of its entry function.
pub const ENTRY: &str = "symbol";
/// The key, in an object's metadata, of the source position of each numbered place where a thread may stop.
pub const SITES: &str = "sites";
/// The key, in an object's metadata, of the most shared memory that a block may have.
pub const SHARED_MEMORY_LIMIT: &str = "shared_memory_limit";
/// The version of the table, and of the calls between an object and the runtime.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Table<T> {
    version: u32,
    object: T,
}

/// The contents of the section that describes `object`.
pub fn table(object: &CodeObject) -> Vec<u8> {
    serde_json::json!(Table { version: VERSION, object }).to_string().into_bytes()
}

pub(crate) fn read(elf: &Elf<'_>) -> Result<CodeObject, Error> {
    let section = elf.section(SECTION).ok_or_else(|| Error::Foreign("it has no kernel table".into()))?;
    let text = elf.contents("kernel table", section)?;
    if text.len() > MAX_METADATA_VALUES {
        return Err(text.too_large(MAX_METADATA_VALUES, "bytes"));
    }
    let table: Table<CodeObject> = serde_json::from_slice(text.data).map_err(|error| text.malformed(error))?;
    if table.version != VERSION || table.object.format != Format::Cpu || !table.object.target.starts_with(DEVICE) {
        return Err(text.malformed(format!("it is not a table of version {VERSION} for the CPU device")));
    }
    check_kernel_count(table.object.kernels.len(), text.offset)?;
    Ok(CodeObject { undefined_symbols: elf::undefined(&elf.symbols(elf::Table::Dynamic)?).collect(), ..table.object })
}

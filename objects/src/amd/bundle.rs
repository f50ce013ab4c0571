//! Clang's offload bundles, plain and compressed.

use md5::{Digest, Md5};

use super::TargetId;
use crate::bytes::Span;
use crate::compression::Method;
use crate::elf::text;
use crate::unpack::Unpacker;
use crate::{CodeObject, Error, Format, Image};

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const HEADER_SIZE: u64 = 32;
const ENTRY_SIZE: u64 = 24;
/// Clang always writes an entry for the host, empty and first.
const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
/// As clang does, so that a loader can map an object in place.
const ALIGNMENT: usize = 4096;

/// Reads the plain bundle that starts `bytes`, and returns its size.
pub(crate) fn read<'data>(bytes: Span<'data>, found: &mut Unpacker<'data>) -> Result<u64, Error> {
    let header = bytes.part("bundle header", 0, HEADER_SIZE)?;
    if !header.data.starts_with(MAGIC) {
        return Err(header.malformed("it lacks the magic string"));
    }
    let mut at = HEADER_SIZE;
    let mut end = 0;
    for _ in 0..header.u64(24)? {
        let entry = bytes.part("bundle entry", at, ENTRY_SIZE)?;
        let id = bytes.part("bundle entry's ID", at + ENTRY_SIZE, entry.u64(16)?)?;
        at += ENTRY_SIZE + id.len();
        if entry.u64(8)? == 0 {
            continue;
        }
        let payload = bytes.part("bundle's payload", entry.u64(0)?, entry.u64(8)?)?;
        end = end.max(entry.u64(0)? + payload.len());
        if !id.data.starts_with(b"host-") {
            let bytes = found.borrow(payload)?;
            let contents = describe(&text(id.data), &bytes).map_err(|error| payload.around(error))?;
            found.add(entry, Image { bytes, contents })?;
        }
    }
    Ok(end.max(at))
}

/// An ID is `KIND-ARCH-VENDOR-OS-ENVIRONMENT-TARGET`. The environment is empty, and old producers leave it out.
fn describe(id: &str, payload: &[u8]) -> Result<CodeObject, Error> {
    let target = id.find("-gfx").map_or_else(|| id.rsplit('-').next().unwrap_or(id), |at| &id[at + 1..]);
    let claimed = target.parse::<TargetId>().ok();
    if payload.starts_with(BITCODE_MAGIC) {
        return Ok(CodeObject::new(target, Format::Bitcode));
    }
    match (CodeObject::parse(payload), claimed) {
        (Ok(mut object), Some(claimed))
            if object.target.parse().ok().is_none_or(|id: TargetId| id.chip != claimed.chip) =>
        {
            object.problems.push(format!("the bundle lists it as {claimed}"));
            Ok(object)
        }
        // SPIR-V, or a chip that is newer than this crate, must not keep the others from being used.
        (Err(error), None) => {
            let mut object = CodeObject::new(target, Format::Other);
            object.problems.push(format!("it cannot be read: {error}"));
            Ok(object)
        }
        (object, _) => object,
    }
}

/// Reads the compressed bundle that starts `bytes`, and returns its size.
pub(crate) fn read_compressed<'data>(bytes: Span<'data>, found: &mut Unpacker<'data>) -> Result<u64, Error> {
    let header = bytes.rest("compressed bundle's header", 0)?;
    let (header_size, total, size) = match header.u16(4)? {
        1 => (20, None, header.u32(8)?.into()),
        2 => (24, Some(header.u32(8)?.into()), header.u32(12)?.into()),
        3 => (32, Some(header.u64(8)?), header.u64(16)?),
        version => return Err(header.malformed(format!("version {version} is not one of 1 to 3"))),
    };
    let method = match header.u16(6)? {
        0 => Method::Zlib,
        1 => Method::Zstd,
        method => return Err(header.malformed(format!("method {method} is neither zlib nor zstd"))),
    };
    let hash = header.array::<8>(header_size - 8)?;
    let whole = bytes.part("compressed bundle", 0, total.unwrap_or(bytes.len()))?;
    let stream = whole.rest("compressed stream", header_size as u64)?;
    let (plain, taken) = found.decompress(method, stream, size)?;
    if Md5::digest(&plain)[..8] != hash {
        return Err(whole.malformed("its contents do not match its hash"));
    }
    found.with_copies(size, |found| {
        read(Span::new("bundle", &plain, 0), found).map(drop).map_err(|error| whole.around(error))
    })?;
    Ok(total.unwrap_or((header_size + taken) as u64))
}

/// Writes a plain bundle of hsacos and of objects for the CPU device, which have a kind of their own that HIP skips.
pub(crate) fn write(objects: &[(TargetId, &[u8])], for_cpu: &[(&str, &[u8])]) -> Vec<u8> {
    // A loader may take the first object that runs, so the most specific go first.
    let mut objects = objects.to_vec();
    objects.sort_by_key(|(id, _)| std::cmp::Reverse(id.specificity()));
    let devices = objects.into_iter().map(|(id, bytes)| (format!("hipv4-amdgcn-amd-amdhsa--{id}"), bytes));
    let for_cpu = for_cpu.iter().map(|(target, bytes)| (format!("gpuopt-unknown-unknown-linux--{target}"), *bytes));
    let entries: Vec<_> = [(HOST_ID.to_owned(), &[][..])].into_iter().chain(devices).chain(for_cpu).collect();

    let mut table = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut out = vec![0; table.len() + entries.iter().map(|(id, _)| ENTRY_SIZE as usize + id.len()).sum::<usize>()];
    for (id, bytes) in entries {
        out.resize(out.len().next_multiple_of(ALIGNMENT), 0);
        table.extend([out.len(), bytes.len(), id.len()].map(|word| (word as u64).to_le_bytes()).as_flattened());
        table.extend(id.bytes());
        out.extend(bytes);
    }
    out[..table.len()].copy_from_slice(&table);
    out
}

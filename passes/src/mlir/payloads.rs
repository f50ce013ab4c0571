//! Prints IR that holds GPU objects. MLIR escapes their bytes one call at a time, which would be the largest cost of
//! a compile that the cache answers, so it is given short stand-ins and the bytes are put in afterwards.

use std::sync::LazyLock;

use melior::ir::attribute::AttributeLike;
use mlir_sys::*;

use super::{Attribute, AttributeExt, Attributes, Op, PrintOptions};

const STAND_IN: &str = "gpu-opt payload ";

/// A `#gpu.object`'s bytes, and the same object with `stand_in` for them.
fn swap<'a>(make: Attributes<'a>, object: Attribute<'a>, stand_in: &str) -> Option<(&'a [u8], Attribute<'a>)> {
    let (target, format, payload) = object.as_object()?;
    let raw = object.to_raw();
    // SAFETY: it is an object, whose parts its context owns, and is tested to have this one.
    let properties = unsafe {
        mlirGPUObjectAttrHasProperties(raw).then(|| Attribute::from_raw(mlirGPUObjectAttrGetProperties(raw)))
    };
    Some((payload, make.gpu_object(target, format, stand_in.as_bytes(), properties, object.as_object_kernels())))
}

/// The same text as `root.print(options)`.
pub(super) fn print<'a>(root: Op<'a>, make: Attributes<'a>, options: PrintOptions) -> Vec<u8> {
    let mut payloads = Vec::new();
    let mut originals = Vec::new();
    for binary in root.find("gpu.binary") {
        let Some((original, objects)) = binary.attribute("objects").and_then(|it| Some((it, it.as_array()?))) else {
            continue;
        };
        let lighten = |object| {
            let Some((payload, light)) = swap(make, object, &format!("{STAND_IN}{}", payloads.len())) else {
                return object;
            };
            payloads.push(payload);
            light
        };
        binary.set("objects", make.array(&objects.into_iter().map(lighten).collect::<Vec<_>>()));
        originals.push((binary, original));
    }
    let text = root.print(options);
    for (binary, original) in originals {
        binary.set("objects", original);
    }
    if payloads.is_empty() { text } else { splice(&text, &payloads).unwrap_or_else(|| root.print(options)) }
}

/// Appends `payload` as MLIR writes it in a string. An object's bytes are too irregular to branch on, so they are looked up.
fn escape(payload: &[u8], text: &mut Vec<u8>) {
    static SPELLINGS: LazyLock<[([u8; 3], usize); 256]> = LazyLock::new(|| {
        let digit = |value: usize| b"0123456789ABCDEF"[value & 15];
        std::array::from_fn(|value| match value as u8 {
            b'\\' => (*b"\\\\ ", 2),
            byte @ b' '..=b'~' if byte != b'"' => ([byte; 3], 1),
            _ => ([b'\\', digit(value >> 4), digit(value)], 3),
        })
    });
    let spellings = &*SPELLINGS;
    let mut end = text.len();
    text.resize(end + 3 * payload.len(), 0);
    for &byte in payload {
        let (spelling, length) = &spellings[usize::from(byte)];
        text[end..end + 3].copy_from_slice(spelling);
        end += length;
    }
    text.truncate(end);
}

/// `None` if the program's own text looks like a stand-in.
fn splice(text: &[u8], payloads: &[&[u8]]) -> Option<Vec<u8>> {
    let mut pieces = std::str::from_utf8(text).ok()?.split(STAND_IN);
    let mut whole = Vec::with_capacity(text.len() + 3 * payloads.iter().map(|payload| payload.len()).sum::<usize>());
    whole.extend(pieces.next()?.as_bytes());
    for (number, payload) in payloads.iter().enumerate() {
        let rest = pieces.next()?.strip_prefix(&number.to_string()).filter(|rest| rest.starts_with('"'))?;
        escape(payload, &mut whole);
        whole.extend(rest.as_bytes());
    }
    pieces.next().is_none().then_some(whole)
}

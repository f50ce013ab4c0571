//! Lays out and packs a kernel's arguments, for either vendor.

mod dispatch;
mod promises;
mod value;

pub use dispatch::Dispatch;
#[doc(hidden)]
pub use promises::{Scrutiny, broken_promise};
pub use value::Value;

use crate::limits::MAX_ARGUMENTS_SIZE;
use crate::{Argument, CodeObject, Error};

/// Hidden arguments start at a multiple of this.
const HIDDEN_ALIGN: u64 = 8;
/// What both vendors' runtimes give a segment at least.
const SEGMENT_ALIGN: u64 = 16;

/// An argument that the caller supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its position in the segment.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// Its alignment. Where the object does not record one, the strictest that gives this offset and size.
    pub align: u64,
    /// Whether the object says that it is an address.
    pub is_pointer: bool,
}

/// Where a kernel's arguments go in its segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    kernel: String,
    parameters: Option<Vec<Parameter>>,
    /// The hidden arguments that the note lists.
    hidden: Vec<Argument>,
    size: Option<u64>,
    align: u64,
    /// `None` for a vendor without hidden arguments.
    code_object_version: Option<u32>,
}

impl Layout {
    /// The layout of the kernel called `name`. It is an error if its arguments overlap or leave its segment.
    pub fn of(object: &CodeObject, name: &str) -> Result<Self, Error> {
        let kernel = object.kernel(name).ok_or_else(|| Error::Arguments(format!("there is no kernel `{name}`")))?;
        let allocated = kernel.descriptor.as_ref().and_then(|it| it.count("kernarg_size")).filter(|&size| size > 0);
        let mut layout = Self {
            kernel: name.to_owned(),
            parameters: kernel.args.as_ref().map(|_| Vec::new()),
            hidden: Vec::new(),
            size: kernel.kernarg_segment_size.max(allocated),
            align: kernel.kernarg_segment_align.filter(|align| align.is_power_of_two()).unwrap_or(SEGMENT_ALIGN),
            code_object_version: object.code_object_version,
        };
        let mut end = 0;
        for (number, argument) in kernel.args.iter().flatten().enumerate() {
            let limit = layout.size.unwrap_or(u64::MAX).min(MAX_ARGUMENTS_SIZE);
            let next =
                argument.offset.checked_add(argument.size).filter(|&next| argument.offset >= end && next <= limit);
            let Some(next) = next else {
                let why = format!("overlaps another or ends past byte {limit}");
                return Err(layout.error(format!("has an argument {number} that {why}")));
            };
            match &mut layout.parameters {
                Some(parameters) if !argument.is_hidden() => parameters.push(Parameter {
                    offset: argument.offset,
                    size: argument.size,
                    align: argument.align.unwrap_or_else(|| derive_align(argument, end, layout.align)),
                    is_pointer: argument.is_pointer(),
                }),
                _ => layout.hidden.push(argument.clone()),
            }
            end = next;
        }
        layout.size = layout.size.or(kernel.args.as_ref().map(|_| end));
        layout.within_limit()
    }

    /// Takes in the segment size that a runtime reports, where that is more than the object states.
    pub fn with_reported_size(self, size: u64) -> Result<Self, Error> {
        Self { size: self.size.max(Some(size).filter(|&size| size > 0)), ..self }.within_limit()
    }

    fn within_limit(self) -> Result<Self, Error> {
        match self.size.filter(|&size| size > MAX_ARGUMENTS_SIZE) {
            Some(size) => {
                Err(self.error(format!("has {size} bytes of arguments, past the limit of {MAX_ARGUMENTS_SIZE}")))
            }
            None => Ok(self),
        }
    }

    /// The arguments that the caller supplies; `None` if the object does not describe them.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.parameters.as_deref()
    }

    /// The size of the segment, hidden arguments included; `None` if the object does not state it.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// The alignment that the segment needs.
    pub fn align(&self) -> u64 {
        self.parameters.iter().flatten().map(|it| it.align).fold(self.align.max(SEGMENT_ALIGN), u64::max)
    }

    /// Where the caller's last argument ends; `None` if the object does not describe them.
    pub fn explicit_size(&self) -> Option<u64> {
        Some(self.parameters.as_ref()?.last().map_or(0, |last| last.offset + last.size))
    }

    /// The whole segment for one launch. Padding is zero. If the object does not describe the arguments, they are
    /// laid out as in a C structure.
    pub fn pack(&self, values: &[Value], dispatch: &Dispatch) -> Result<Vec<u8>, Error> {
        if let Some(count) = self.parameters().map(<[_]>::len).filter(|&count| count != values.len()) {
            return Err(self.error(format!("takes {count} arguments, and was given {}", values.len())));
        }
        let mut blob = Vec::new();
        for (number, value) in values.iter().enumerate() {
            let size = value.bytes.len() as u64;
            let offset = match self.parameters().map(|parameters| parameters[number]) {
                Some(it) if it.size != size => {
                    return Err(
                        self.error(format!("takes {} bytes as argument {number}, and was given {size}", it.size))
                    );
                }
                Some(it) if it.is_pointer && value.is_float => {
                    return Err(self.error(format!("takes a pointer as argument {number}, and was given a float")));
                }
                Some(it) => it.offset,
                None => (blob.len() as u64).next_multiple_of(value.align.min(MAX_ARGUMENTS_SIZE)),
            };
            blob.resize(offset as usize, 0);
            blob.extend(&value.bytes);
        }
        self.pack_blob(&blob, dispatch)
    }

    /// The whole segment for one launch, from the caller's arguments already laid out as a C structure, as HIP's
    /// callers pass them. The structure's trailing padding may be there or not; no argument may be cut short.
    pub fn pack_blob(&self, blob: &[u8], dispatch: &Dispatch) -> Result<Vec<u8>, Error> {
        let explicit = self.explicit_end(blob.len() as u64)?;
        let mut segment = vec![0; self.size.unwrap_or(explicit) as usize];
        let copied = blob.len().min(explicit as usize);
        segment[..copied].copy_from_slice(&blob[..copied]);

        let base = explicit.next_multiple_of(HIDDEN_ALIGN);
        let standard = self.code_object_version.filter(|_| self.hidden.is_empty()).map(dispatch::hidden_block);
        let standard =
            standard.into_iter().flat_map(|(_, slots)| slots).map(|&(kind, at, size)| (kind, base + at, size));
        let listed = self.hidden.iter().map(|it| (it.kind.trim_start_matches("hidden_"), it.offset, it.size));
        for (kind, offset, size) in standard.chain(listed) {
            if let Some(slot) = segment.get_mut(offset as usize..(offset + size) as usize) {
                dispatch.fill(kind, slot)?;
            }
        }
        Ok(segment)
    }

    /// Where the caller's arguments end, if a blob of `length` bytes can be them.
    fn explicit_end(&self, length: u64) -> Result<u64, Error> {
        let refuse =
            |expected: String| self.error(format!("takes {expected} bytes of arguments, and was given {length}"));
        if let Some(end) = self.explicit_size() {
            let align = self.parameters.iter().flatten().map(|it| it.align).fold(HIDDEN_ALIGN, u64::max);
            let is_whole = (end..=end.checked_next_multiple_of(align).unwrap_or(end)).contains(&length);
            return if is_whole { Ok(end) } else { Err(refuse(end.to_string())) };
        }
        let Some(size) = self.size else {
            return if length <= MAX_ARGUMENTS_SIZE {
                Ok(length)
            } else {
                Err(refuse(format!("at most {MAX_ARGUMENTS_SIZE}")))
            };
        };
        // Only the size is known, which may or may not count a block of hidden arguments. The blob tells which.
        let block = self.code_object_version.map(|version| dispatch::hidden_block(version).0);
        let before_block = block.and_then(|block| size.checked_sub(block)).filter(|end| end % HIDDEN_ALIGN == 0);
        let reaches = |end: &u64| end.div_ceil(HIDDEN_ALIGN) == length.div_ceil(HIDDEN_ALIGN);
        before_block.into_iter().chain([size]).find(reaches).ok_or_else(|| match before_block {
            Some(end) => refuse(format!("{end} (or {size}, if it has no hidden ones)")),
            None => refuse(size.to_string()),
        })
    }

    fn error(&self, what: String) -> Error {
        Error::Arguments(format!("`{}` {what}", self.kernel))
    }
}

/// The largest power of two that divides the offset and the size, and at least enough to explain the padding before.
fn derive_align(argument: &Argument, previous_end: u64, segment_align: u64) -> u64 {
    let divisor = |number: u64| 1_u64 << number.trailing_zeros().min(segment_align.ilog2());
    let for_padding = (argument.offset - previous_end + 1).next_power_of_two();
    divisor(argument.offset | argument.size).max(if argument.offset.is_multiple_of(for_padding) {
        for_padding
    } else {
        1
    })
}

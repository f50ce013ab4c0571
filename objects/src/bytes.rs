//! Bounds-checked little-endian reads that remember where in the file they are.

use crate::Error;

/// A named slice of a file.
#[derive(Clone, Copy)]
pub(crate) struct Span<'data> {
    pub data: &'data [u8],
    /// The slice's position in the file, for messages.
    pub offset: u64,
    what: &'static str,
}

impl<'data> Span<'data> {
    pub fn new(what: &'static str, data: &'data [u8], offset: u64) -> Self {
        Self { data, offset, what }
    }

    pub fn len(self) -> u64 {
        self.data.len() as u64
    }

    /// The structure `what`, of `size` bytes, at `start`.
    pub fn part(self, what: &'static str, start: u64, size: u64) -> Result<Self, Error> {
        let offset = self.offset.saturating_add(start);
        let range = usize::try_from(start).ok().zip(start.checked_add(size).and_then(|end| usize::try_from(end).ok()));
        let data = range.and_then(|(start, end)| self.data.get(start..end)).ok_or(Error::Truncated { what, offset })?;
        Ok(Self { data, offset, what })
    }

    /// The structure `what`, from `start` to the end.
    pub fn rest(self, what: &'static str, start: u64) -> Result<Self, Error> {
        self.part(what, start, self.len().saturating_sub(start))
    }

    /// Says that an error, whose own offsets count from the start of this slice, arose in it.
    pub fn around(self, error: Error) -> Error {
        Error::Within { what: self.what, offset: self.offset, cause: Box::new(error) }
    }

    pub fn array<const N: usize>(self, at: usize) -> Result<[u8; N], Error> {
        let bytes = self.data.get(at..).and_then(|rest| rest.first_chunk());
        bytes.copied().ok_or(Error::Truncated { what: self.what, offset: self.offset })
    }

    pub fn u8(self, at: usize) -> Result<u8, Error> {
        self.array(at).map(u8::from_le_bytes)
    }

    pub fn u16(self, at: usize) -> Result<u16, Error> {
        self.array(at).map(u16::from_le_bytes)
    }

    pub fn u32(self, at: usize) -> Result<u32, Error> {
        self.array(at).map(u32::from_le_bytes)
    }

    pub fn u64(self, at: usize) -> Result<u64, Error> {
        self.array(at).map(u64::from_le_bytes)
    }

    pub fn too_large(self, limit: u64, unit: &'static str) -> Error {
        Error::TooLarge { what: self.what, offset: self.offset, limit, unit }
    }

    pub fn malformed(self, why: impl ToString) -> Error {
        Error::malformed(self.what, self.offset, why)
    }
}

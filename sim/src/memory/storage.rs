//! The bytes of an allocation. This is the only code here that touches memory through a pointer.

#![allow(unsafe_code)]

use std::ptr::with_exposed_provenance_mut as pointer;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// Bytes that any thread may read and write. An access outside them does nothing.
pub(crate) struct Storage {
    start: usize,
    size: usize,
    _owned: Box<[AtomicU64]>,
}

impl Storage {
    /// Zeros at a multiple of `alignment`, with at least `margin` unused bytes on each side.
    pub fn new(size: usize, alignment: usize, margin: usize) -> Option<Self> {
        let words = size.checked_add(alignment + 2 * margin)?.div_ceil(8);
        let owned = bytemuck::try_zeroed_slice_box::<AtomicU64>(words).ok()?;
        let start = (owned.as_ptr().expose_provenance() + margin).next_multiple_of(alignment);
        Some(Self { start, size, _owned: owned })
    }

    /// # Safety
    /// The host's `size` bytes at `address` must be valid whenever this is read or written.
    pub unsafe fn borrowed(address: usize, size: usize) -> Self {
        Self { start: address, size, _owned: Box::default() }
    }

    pub fn host_address(&self) -> u64 {
        self.start as u64
    }

    #[inline]
    fn locate(&self, offset: usize, size: usize) -> Option<usize> {
        (offset <= self.size && size <= self.size - offset).then(|| self.start + offset)
    }

    /// Up to eight bytes.
    #[inline]
    pub fn load(&self, offset: usize, size: usize) -> u64 {
        let Some(at) = self.locate(offset, size) else { return 0 };
        // SAFETY: the bytes are within the storage, each arm is aligned, and all accesses to them are atomic.
        unsafe {
            match size {
                4 if at % 4 == 0 => AtomicU32::from_ptr(pointer(at)).load(Relaxed).into(),
                8 if at % 8 == 0 => AtomicU64::from_ptr(pointer(at)).load(Relaxed),
                2 if at % 2 == 0 => AtomicU16::from_ptr(pointer(at)).load(Relaxed).into(),
                _ => (at..at + size)
                    .rev()
                    .fold(0, |value, at| value << 8 | u64::from(AtomicU8::from_ptr(pointer(at)).load(Relaxed))),
            }
        }
    }

    /// Up to eight bytes.
    #[inline]
    pub fn store(&self, offset: usize, size: usize, value: u64) {
        let Some(at) = self.locate(offset, size) else { return };
        // SAFETY: as for `load`.
        unsafe {
            match size {
                4 if at % 4 == 0 => AtomicU32::from_ptr(pointer(at)).store(value as u32, Relaxed),
                8 if at % 8 == 0 => AtomicU64::from_ptr(pointer(at)).store(value, Relaxed),
                2 if at % 2 == 0 => AtomicU16::from_ptr(pointer(at)).store(value as u16, Relaxed),
                _ => {
                    for (at, byte) in (at..at + size).zip(value.to_le_bytes()) {
                        AtomicU8::from_ptr(pointer(at)).store(byte, Relaxed);
                    }
                }
            }
        }
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        for (at, chunk) in (offset..).step_by(8).zip(bytes.chunks_mut(8)) {
            chunk.copy_from_slice(&self.load(at, chunk.len()).to_le_bytes()[..chunk.len()]);
        }
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        for (at, chunk) in (offset..).step_by(8).zip(bytes.chunks(8)) {
            self.store(at, chunk.len(), super::little_endian(chunk));
        }
    }
}

//! One allocation, with the shadow state that the checks keep for it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use super::storage::Storage;
use super::{little_endian, lock};
use crate::races::History;

/// The bytes whose shadow state is under one lock.
pub(crate) const PAGE_SIZE: usize = 2048;

/// The cells of four bytes in a column of tensor memory. Here they lie in a row, column after column.
pub(crate) const TENSOR_LANES: u64 = 128;

/// Where an allocation came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Device,
    HostShared,
    Registered,
    Heap,
    Variable(String),
    Constant(String),
    Workgroup(String),
    DynamicWorkgroup,
    Tensor,
    Arguments,
    /// The buffer through which AMD's kernels print.
    HostCalls,
    /// Memory that AMD's `malloc` divides.
    Slab,
}

impl Origin {
    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Arguments)
    }

    /// Whether a device library orders the accesses to it, in ways that the checks cannot follow.
    pub fn is_managed(&self) -> bool {
        matches!(self, Self::HostCalls | Self::Slab)
    }

    pub fn is_workgroup(&self) -> bool {
        matches!(self, Self::Workgroup(_) | Self::DynamicWorkgroup)
    }

    /// Memory that the host can store to counts as written.
    fn starts_unwritten(&self) -> bool {
        matches!(self, Self::Device | Self::Heap | Self::Tensor) || self.is_workgroup()
    }
}

/// An allocation's place and origin, which are remembered after it is freed.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub start: u64,
    pub size: u64,
    pub origin: Origin,
    /// Its number among the device's allocations, from 1.
    pub number: u64,
}

impl Extent {
    #[inline]
    pub fn holds(&self, address: u64, size: u64) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset < self.size && size <= self.size - offset
    }

    /// How far `address` is from its nearer end.
    pub fn distance(&self, address: u64) -> u64 {
        self.start.saturating_sub(address).max(address.saturating_sub(self.start + self.size))
    }

    /// The place that is `offset` bytes from its start, in words.
    pub fn describe_offset(&self, offset: i64) -> String {
        if self.origin == Origin::Tensor {
            let cell = offset.div_euclid(4);
            let lanes = TENSOR_LANES as i64;
            return format!(
                "lane {}, column {} of {}",
                cell.rem_euclid(lanes),
                cell.div_euclid(lanes),
                self.describe()
            );
        }
        format!("offset {offset} of {}", self.describe())
    }

    pub fn describe(&self) -> String {
        let Self { size, number, .. } = self;
        match &self.origin {
            Origin::Device => format!("allocation {number} ({size} bytes of device memory)"),
            Origin::HostShared => format!("allocation {number} ({size} bytes of host-shared memory)"),
            Origin::Registered => format!("allocation {number} ({size} bytes of registered host memory)"),
            Origin::Heap => format!("allocation {number} ({size} bytes from `malloc`)"),
            Origin::Variable(name) => format!("`{name}` ({size} bytes of global memory)"),
            Origin::Constant(name) => format!("`{name}` ({size} bytes of constant memory)"),
            Origin::Workgroup(name) => format!("`{name}` ({size} bytes of workgroup memory)"),
            Origin::DynamicWorkgroup => format!("the dynamic workgroup memory ({size} bytes)"),
            Origin::Tensor => format!("an allocation of {} columns of tensor memory", size / 4 / TENSOR_LANES),
            Origin::Slab => format!("the heap ({size} bytes of it)"),
            Origin::HostCalls => format!("the buffer for calls to the host ({size} bytes)"),
            Origin::Arguments => format!("the kernel's arguments ({size} bytes)"),
        }
    }
}

pub(crate) struct Allocation {
    pub extent: Extent,
    pub storage: Storage,
    pages: Vec<Mutex<Page>>,
    is_freed: AtomicBool,
}

/// The shadow state of [`PAGE_SIZE`] bytes. Its lock also makes atomic operations on them atomic.
pub(crate) struct Page {
    pub size: usize,
    /// The bits that nothing has written. If this is empty, every byte's are `uniform`.
    unwritten: Vec<u8>,
    uniform: u8,
    pub history: History,
}

impl Allocation {
    pub fn new(extent: Extent, storage: Storage) -> Option<Self> {
        let size = extent.size as usize;
        let mut pages = Vec::new();
        let uniform = if extent.origin.starts_unwritten() { u8::MAX } else { 0 };
        pages.try_reserve_exact(size.div_ceil(PAGE_SIZE)).ok()?;
        for start in (0..size).step_by(PAGE_SIZE) {
            let size = PAGE_SIZE.min(size - start);
            pages.push(Mutex::new(Page { size, unwritten: Vec::new(), uniform, history: History::default() }));
        }
        Some(Self { extent, storage, pages, is_freed: AtomicBool::new(false) })
    }

    /// One with storage of its own, at an address that is not the host's.
    pub fn at(extent: Extent) -> Option<Self> {
        let storage = Storage::new(usize::try_from(extent.size).ok()?, 8, 0)?;
        Self::new(extent, storage)
    }

    /// One with the same bytes and the same unwritten bits, to which no access has been made.
    pub fn copy(&self) -> Option<Self> {
        let copy = Self::at(self.extent.clone())?;
        let mut bytes = [0; PAGE_SIZE];
        for (at, size) in Self::pieces(0, self.extent.size as usize) {
            let original = self.page(at);
            self.storage.read(at, &mut bytes[..size]);
            copy.storage.write(at, &bytes[..size]);
            let mut page = copy.page(at);
            page.unwritten.clone_from(&original.unwritten);
            page.uniform = original.uniform;
        }
        Some(copy)
    }

    pub fn is_freed(&self) -> bool {
        self.is_freed.load(Ordering::Relaxed)
    }

    pub(super) fn mark_freed(&self) {
        self.is_freed.store(true, Ordering::Relaxed);
        for page in &self.pages {
            let mut page = lock(page);
            (page.unwritten, page.history) = Default::default();
        }
    }

    /// The page that holds the byte at `offset`, which must be within the allocation.
    #[inline]
    pub fn page(&self, offset: usize) -> MutexGuard<'_, Page> {
        lock(&self.pages[offset / PAGE_SIZE])
    }

    /// The parts of a range that lie in one page each, as their offsets and sizes.
    fn pieces(offset: usize, size: usize) -> impl Iterator<Item = (usize, usize)> {
        let mut at = offset;
        let end = offset + size;
        std::iter::from_fn(move || {
            let piece = (at < end).then(|| (at, (end - at).min(PAGE_SIZE - at % PAGE_SIZE)))?;
            at += piece.1;
            Some(piece)
        })
    }

    /// Stores the host's bytes, which count as written.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        self.storage.write(offset, bytes);
        for (at, size) in Self::pieces(offset, bytes.len()) {
            let mut page = self.page(at);
            if size == page.size {
                page.unwritten = Vec::new();
                page.uniform = 0;
            } else {
                page.spell_out()[at % PAGE_SIZE..][..size].fill(0);
            }
        }
    }

    /// The unwritten bits of each byte of a range.
    pub fn unwritten_bytes(&self, offset: usize, size: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(size);
        for (at, size) in Self::pieces(offset, size) {
            let page = self.page(at);
            match page.unwritten.get(at % PAGE_SIZE..at % PAGE_SIZE + size) {
                Some(piece) => bytes.extend_from_slice(piece),
                None => bytes.resize(bytes.len() + size, page.uniform),
            }
        }
        bytes
    }

    /// Marks bits of a range that counts as written as unwritten.
    pub fn mark_unwritten(&self, offset: usize, bytes: &[u8]) {
        for (at, size) in Self::pieces(offset, bytes.len()) {
            let piece = &bytes[at - offset..][..size];
            if piece.iter().any(|&bits| bits != 0) {
                self.page(at).spell_out()[at % PAGE_SIZE..][..size].copy_from_slice(piece);
            }
        }
    }
}

impl Page {
    fn spell_out(&mut self) -> &mut [u8] {
        if self.unwritten.is_empty() {
            self.unwritten = vec![self.uniform; self.size];
        }
        &mut self.unwritten
    }

    fn is_all_written(&self) -> bool {
        self.unwritten.is_empty() && self.uniform == 0
    }

    /// The unwritten bits of up to eight bytes, at an offset in the allocation.
    #[inline]
    pub fn unwritten(&self, offset: usize, size: usize) -> u64 {
        match self.unwritten.get(offset % PAGE_SIZE..offset % PAGE_SIZE + size) {
            Some(bytes) => little_endian(bytes),
            None => u64::from_le_bytes([self.uniform; 8]) >> (64 - 8 * size),
        }
    }

    #[inline]
    pub fn set_unwritten(&mut self, offset: usize, size: usize, bits: u64) {
        if bits != 0 || !self.is_all_written() {
            for (byte, new) in self.spell_out()[offset % PAGE_SIZE..][..size].iter_mut().zip(bits.to_le_bytes()) {
                *byte = new;
            }
        }
    }
}

//! The device's address space: a map of allocations with gaps between them.
//!
//! Memory that the host can use has its host address. Everything else lies above 2^47, where no host pointer does, so
//! a host that uses device memory faults as it would with a GPU. Those addresses are never used twice.

mod allocation;
mod storage;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use allocation::{Allocation, Extent, Origin, PAGE_SIZE, Page, TENSOR_LANES};
pub(crate) use storage::Storage;

use crate::limits::HEAP_SIZE;
use crate::{Fault, Report, Result};

/// The 4 GiB windows through which a generic address reaches what is not global memory.
pub(crate) mod window {
    pub const WORKGROUP: u64 = 0x8000_0000_0000;
    pub const PRIVATE: u64 = 0x8001_0000_0000;
    pub const ARGUMENTS: u64 = 0x8002_0000_0000;
    /// No instruction takes a generic address there, but the engine finds all memory by one.
    pub const TENSOR: u64 = 0x8003_0000_0000;
    pub const CODE: u64 = 0x8004_0000_0000;

    /// The start of the window that `address` would be in.
    pub fn of(address: u64) -> u64 {
        address & !0xffff_ffff
    }

    pub fn is_global(address: u64) -> bool {
        !(WORKGROUP..=CODE).contains(&of(address))
    }
}

const DEVICE_MEMORY: std::ops::Range<u64> = 0x8100_0000_0000..0xffff_0000_0000;
/// As on a GPU.
const ALIGNMENT: usize = 256;
/// The least gap between two allocations of device memory, and their alignment, which AMD's `malloc` relies on.
const GAP: u64 = 2 << 20;
/// How many freed allocations are remembered.
const MAX_FREED: usize = 4096;
/// The bytes of freed host-shared memory that are kept from the host's allocator, so that their addresses stay unused.
const QUARANTINE_SIZE: u64 = 64 << 20;

/// No lock here guards state that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Up to eight bytes as a number.
#[inline]
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

#[derive(Default)]
pub(crate) struct Memory(Mutex<Map>);

#[derive(Default)]
struct Map {
    /// By start and number, since the host may register memory twice.
    live: BTreeMap<(u64, u64), Arc<Allocation>>,
    freed: VecDeque<Extent>,
    quarantine: VecDeque<Arc<Allocation>>,
    allocations: u64,
    reserved: u64,
    heap_used: u64,
}

/// What is near an address that no allocation holds.
pub(crate) enum Miss {
    Beside(Extent),
    Freed(Extent),
    Nothing,
}

/// An allocation on the simulated device. It is freed when this is dropped.
pub struct Buffer {
    pub(crate) allocation: Arc<Allocation>,
    memory: Arc<Memory>,
}

impl Buffer {
    /// Its address on the device.
    pub fn address(&self) -> u64 {
        self.allocation.extent.start
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.memory.free(&self.allocation);
    }
}

fn no_room(size: u64) -> Box<Report> {
    Report::new(Fault::Host, format!("there is no room for {size} bytes"))
}

impl Memory {
    /// The start of `size` bytes of addresses that nothing else will have.
    pub fn reserve(&self, size: u64) -> Result<u64> {
        let mut map = lock(&self.0);
        let start = DEVICE_MEMORY.start + map.reserved;
        let with_gap = size.checked_mul(2).and_then(|both| both.checked_add(GAP)?.checked_next_multiple_of(GAP));
        map.reserved += with_gap.filter(|&all| all <= DEVICE_MEMORY.end - start).ok_or_else(|| no_room(size))?;
        Ok(start)
    }

    pub fn allocate(self: &Arc<Self>, size: u64, origin: Origin) -> Result<Buffer> {
        let bytes = usize::try_from(size).map_err(|_| no_room(size))?;
        if origin == Origin::HostShared {
            let storage = Storage::new(bytes, ALIGNMENT, margin(size) as usize).ok_or_else(|| no_room(size))?;
            return self.adopt(storage.host_address(), size, origin, storage);
        }
        let storage = Storage::new(bytes, 8, 0).ok_or_else(|| no_room(size))?;
        self.adopt(self.reserve(size)?, size, origin, storage)
    }

    pub fn adopt(self: &Arc<Self>, start: u64, size: u64, origin: Origin, storage: Storage) -> Result<Buffer> {
        let allocation = lock(&self.0).insert(start, size, origin, storage).ok_or_else(|| no_room(size))?;
        Ok(Buffer { allocation, memory: self.clone() })
    }

    /// What a kernel's `malloc` returns.
    pub fn allocate_on_heap(&self, size: u64) -> Option<u64> {
        let start = self.reserve(size.min(HEAP_SIZE)).ok()?;
        let mut map = lock(&self.0);
        if size > HEAP_SIZE || map.heap_used + heap_charge(size) > HEAP_SIZE {
            return None;
        }
        map.insert(start, size, Origin::Heap, Storage::new(size as usize, 8, 0)?)?;
        map.heap_used += heap_charge(size);
        Some(start)
    }

    /// False if `malloc` did not return `address`, or it is already freed.
    pub fn free_on_heap(&self, address: u64) -> bool {
        let found = lock(&self.0).live.range((address, 0)..=(address, u64::MAX)).next().map(|(_, it)| it.clone());
        found.is_some_and(|allocation| allocation.extent.origin == Origin::Heap && self.free(&allocation))
    }

    fn free(&self, allocation: &Arc<Allocation>) -> bool {
        let mut map = lock(&self.0);
        let extent = &allocation.extent;
        if map.live.remove(&(extent.start, extent.number)).is_none() {
            return false;
        }
        if map.freed.len() == MAX_FREED {
            map.freed.pop_back();
        }
        map.freed.push_front(extent.clone());
        match extent.origin {
            Origin::Heap => map.heap_used -= heap_charge(extent.size),
            Origin::HostShared => map.hold_back(allocation.clone()),
            _ => {}
        }
        drop(map);
        allocation.mark_freed();
        true
    }

    /// The allocation that holds all `size` bytes at `address`.
    pub fn find(&self, address: u64, size: u64) -> Result<Arc<Allocation>, Miss> {
        let map = lock(&self.0);
        let below = || map.live.range(..=(address, u64::MAX)).rev().map(|(_, allocation)| allocation);
        // Only registered memory can overlap another allocation, and so hide it.
        for allocation in below() {
            if allocation.extent.holds(address, size) {
                return Ok(allocation.clone());
            }
            if allocation.extent.origin != Origin::Registered {
                break;
            }
        }
        let neighbours = below().next().into_iter().chain(map.live.range((address, 0)..).next().map(|(_, it)| it));
        let nearest = neighbours.map(|it| &it.extent).min_by_key(|extent| extent.distance(address));
        match (map.freed.iter().find(|extent| extent.holds(address, 1)), nearest) {
            (_, Some(extent)) if extent.holds(address, 1) => Err(Miss::Beside(extent.clone())),
            (Some(freed), _) => Err(Miss::Freed(freed.clone())),
            (_, Some(extent)) if is_device_address(address) || extent.distance(address) < reach(extent) => {
                Err(Miss::Beside(extent.clone()))
            }
            _ => Err(Miss::Nothing),
        }
    }
}

impl Map {
    fn insert(&mut self, start: u64, size: u64, origin: Origin, storage: Storage) -> Option<Arc<Allocation>> {
        // A module's variables go by their names, so they take no number from the program's own allocations.
        let is_named = matches!(origin, Origin::Variable(_) | Origin::Constant(_)) || origin.is_managed();
        self.allocations += u64::from(!is_named);
        let allocation = Arc::new(Allocation::new(Extent { start, size, origin, number: self.allocations }, storage)?);
        self.live.insert((start, self.allocations), allocation.clone());
        Some(allocation)
    }

    fn hold_back(&mut self, allocation: Arc<Allocation>) {
        self.quarantine.push_front(allocation);
        let mut total = 0;
        let fits = |allocation: &&Arc<Allocation>| {
            total += allocation.extent.size + 2 * margin(allocation.extent.size);
            total <= QUARANTINE_SIZE
        };
        let kept = self.quarantine.iter().take(MAX_FREED / 16).take_while(fits).count();
        self.quarantine.truncate(kept);
    }
}

pub(crate) fn is_device_address(address: u64) -> bool {
    DEVICE_MEMORY.contains(&address)
}

/// The unused bytes on each side of host-shared memory.
fn margin(size: u64) -> u64 {
    size.clamp(4096, GAP)
}

/// How near a stray host address must be to count as an overrun of the allocation.
fn reach(extent: &Extent) -> u64 {
    if extent.origin == Origin::Registered { extent.size.max(16) } else { margin(extent.size) }
}

fn heap_charge(size: u64) -> u64 {
    size.max(1).next_multiple_of(16)
}

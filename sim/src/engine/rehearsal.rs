//! A run of a kernel's second build, which is made to show the faults that the optimizer erases from the first.
//!
//! It comes before the launch itself and works on copies of the memory, so that nothing sees what it does.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use crate::memory::{Allocation, Origin, lock};
use crate::races::Board;
use crate::{Fault, Report, Result};

/// A second build reports an overrun by a store to an address that describes it, as `shim/checking_build.cpp` says.
const OVERRUN_MARK: u64 = 1 << 45;
const WRITE_MARK: u64 = 1 << 44;
const WORKGROUP_MARK: u64 = 1 << 43;
const SIZE_BITS: u32 = 20;
const OFFSET_BITS: u32 = 23;

/// The turns that may go to polling global memory. The host and other streams write only the real one.
const PATIENCE: u32 = 1000;

#[derive(Default)]
pub(super) struct Rehearsal {
    /// By the original's start and number.
    copies: Mutex<HashMap<(u64, u64), Arc<Allocation>>>,
    /// What has been released at the scope of the device.
    pub board: Mutex<Board>,
    has_overrun: AtomicBool,
    polling_turns: AtomicU32,
}

impl Rehearsal {
    /// What it uses in place of `original`.
    pub fn stand_in(&self, original: Arc<Allocation>) -> Result<Arc<Allocation>> {
        let extent = &original.extent;
        // The second build has a buffer of its own for calls to the host.
        if extent.origin.is_read_only() || extent.origin == Origin::HostCalls {
            return Ok(original);
        }
        match lock(&self.copies).entry((extent.start, extent.number)) {
            Entry::Occupied(copy) => Ok(copy.get().clone()),
            Entry::Vacant(slot) => {
                let copy = original.copy().ok_or_else(|| Report::new(Fault::Host, "there is no room for a copy"))?;
                Ok(slot.insert(Arc::new(copy)).clone())
            }
        }
    }

    /// Says what an access to `address` reports, if it is the report of an overrun.
    pub fn overrun_at(&self, address: u64) -> Option<String> {
        if address >> OVERRUN_MARK.ilog2() != 1 {
            return None;
        }
        self.has_overrun.store(true, Ordering::Relaxed);
        let verb = if address & WRITE_MARK != 0 { "writes" } else { "reads" };
        let memory = if address & WORKGROUP_MARK != 0 { "in workgroup memory" } else { "on the thread's stack" };
        let size = address >> OFFSET_BITS & ((1 << SIZE_BITS) - 1);
        let offset = (address << (64 - OFFSET_BITS)) as i64 >> (64 - OFFSET_BITS);
        let is_cut = offset.abs() + 1 == 1 << (OFFSET_BITS - 1);
        let place = if is_cut { "far outside".into() } else { format!("at offset {offset} of") };
        Some(format!("out of bounds: this {verb} {place} an array of {size} bytes {memory}"))
    }

    /// Counts a turn of polling, and says whether to stop.
    pub fn has_waited_in_vain(&self) -> bool {
        self.polling_turns.fetch_add(1, Ordering::Relaxed) > PATIENCE
    }

    /// `report` as the launch's, if it is of a fault that a second build is for. Any other is either found again when the
    /// launch itself runs, or comes of the second build's larger stack.
    pub fn finding(&self, report: Box<Report>) -> Option<Box<Report>> {
        let is_sought = match report.fault {
            Fault::OutOfBounds => self.has_overrun.load(Ordering::Relaxed),
            fault => matches!(fault, Fault::Race | Fault::Unwritten),
        };
        is_sought.then(|| report.note("this is in a second build of the kernel, which keeps what the optimizer erases"))
    }
}

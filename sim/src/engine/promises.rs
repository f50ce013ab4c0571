//! The promises that only a kernel's own accesses can break.

use gpu_opt_objects::Promise;

use super::Context;
use super::access::Region;
use crate::memory::Origin;
use crate::{Fault, Result};

impl Context<'_> {
    /// For accesses of `size` bytes that the hardware would let be misaligned. Machine code does not show which of them
    /// were vectors in the source, so they are known by their positions.
    #[inline]
    pub fn check_promised_alignment(&self, size: u64, addresses: impl Iterator<Item = (usize, u64)>) -> Result<()> {
        let promised = &self.launch.table.aligned_accesses;
        let mut addresses = addresses;
        if promised.is_empty() {
            return Ok(());
        }
        let Some((lane, address)) = addresses.find(|(_, address)| !address.is_multiple_of(size)) else { return Ok(()) };
        let position = self.position_of(self.instruction);
        if !promised.contains(&[position.line, position.column, size as u32]) {
            return Ok(());
        }
        let why = format!(
            "broken promise: with `aligned` this vector must be on a multiple of {size} bytes, and it is {} past one",
            address % size
        );
        Err(self.fault(Fault::BrokenPromise, lane, why))
    }

    /// For an atomic update at `address`.
    pub(super) fn check_promised_memory(&self, lane: usize, region: &Region, address: u64) -> Result<()> {
        let is_the_hosts = matches!(region.allocation().extent.origin, Origin::HostShared | Origin::Registered);
        if !is_the_hosts || !self.launch.table.promises.contains(&Promise::DeviceAtomics) {
            return Ok(());
        }
        let why = format!(
            "broken promise: with `device-atomics` an atomic update must be of device memory, and this is at {}",
            self.describe(region, address)
        );
        Err(self.fault(Fault::BrokenPromise, lane, why))
    }
}

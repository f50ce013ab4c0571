//! Takes in memory that other libraries own.
#![allow(unsafe_code)]

use crate::device::{Buffer, Device};

impl Buffer {
    /// Memory that another library has allocated on `device`, and frees when `owner` is dropped.
    ///
    /// # Safety
    /// The range must be valid for as long as `owner` lives.
    pub unsafe fn from_raw(device: &Device, address: u64, size: usize, owner: impl Send + Sync + 'static) -> Self {
        Self::owned_by(owner, device, address, size)
    }
}

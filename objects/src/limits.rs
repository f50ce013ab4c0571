//! How much one file may hold. A reader refuses more before it allocates for it.

use crate::Error;

/// The bytes of all the objects in a file, decompressed.
pub const MAX_UNPACKED_SIZE: u64 = 1 << 30;
/// The objects in a file.
pub const MAX_OBJECTS: u64 = 65_536;
/// The kernels in a file, over all its objects.
pub const MAX_KERNELS: u64 = 250_000;
/// The values in one object's metadata notes. A string counts as two.
pub const MAX_METADATA_VALUES: u64 = 1 << 24;
/// The bytes of one object's promises and source types.
pub const MAX_INTERFACE_SIZE: u64 = 1 << 28;
/// The bytes of one kernel's arguments.
pub const MAX_ARGUMENTS_SIZE: u64 = 1 << 24;

pub(crate) fn check_kernel_count(count: usize, offset: u64) -> Result<(), Error> {
    let error = Error::TooLarge { what: "object", offset, limit: MAX_KERNELS, unit: "kernels" };
    if count as u64 > MAX_KERNELS { Err(error) } else { Ok(()) }
}

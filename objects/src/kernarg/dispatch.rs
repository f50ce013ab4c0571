//! The sizes of one launch, and the hidden arguments that follow from them.

use crate::Error;

/// A hidden argument's `value_kind` without `hidden_`, its offset in the block of them, and its size.
pub(super) type Slot = (&'static str, u64, u64);

const V4: &[Slot] = &[
    ("global_offset_x", 0, 8),
    ("global_offset_y", 8, 8),
    ("global_offset_z", 16, 8),
    ("printf_buffer", 24, 8),
    ("hostcall_buffer", 24, 8),
    ("default_queue", 32, 8),
    ("completion_action", 40, 8),
    ("multigrid_sync_arg", 48, 8),
];

const V5: &[Slot] = &[
    ("block_count_x", 0, 4),
    ("block_count_y", 4, 4),
    ("block_count_z", 8, 4),
    ("group_size_x", 12, 2),
    ("group_size_y", 14, 2),
    ("group_size_z", 16, 2),
    ("remainder_x", 18, 2),
    ("remainder_y", 20, 2),
    ("remainder_z", 22, 2),
    ("global_offset_x", 40, 8),
    ("global_offset_y", 48, 8),
    ("global_offset_z", 56, 8),
    ("grid_dims", 64, 2),
    ("printf_buffer", 72, 8),
    ("hostcall_buffer", 80, 8),
    ("multigrid_sync_arg", 88, 8),
    ("heap_v1", 96, 8),
    ("default_queue", 104, 8),
    ("completion_action", 112, 8),
    ("dynamic_lds_size", 120, 4),
    ("private_base", 192, 4),
    ("shared_base", 196, 4),
    ("queue_ptr", 200, 8),
];

/// The size and the slots of the block of hidden arguments that a code object version has.
pub(super) fn hidden_block(code_object_version: u32) -> (u64, &'static [Slot]) {
    if code_object_version >= 5 { (256, V5) } else { (56, V4) }
}

/// The sizes of one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dispatch {
    /// Whole blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads in a block, in each dimension.
    pub block: [u32; 3],
    /// Threads in the partial block that ends each dimension.
    pub remainder: [u32; 3],
    /// Bytes of shared memory for each block, besides the kernel's own.
    pub dynamic_shared_memory: u32,
    /// Blocks in a cluster, in each dimension, on the NVIDIA chips that have clusters.
    pub cluster: Option<[u32; 3]>,
    offset: [u64; 3],
    dimensions: u8,
    supplied: Vec<(String, u64)>,
}

impl Dispatch {
    /// `grid` blocks of `block` threads.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        let (remainder, dynamic_shared_memory, offset, supplied) = Default::default();
        Self { grid, block, remainder, dynamic_shared_memory, cluster: None, offset, dimensions: 3, supplied }
    }

    /// `threads` in all, in blocks of `block` and a partial one, as HSA and OpenCL count.
    pub fn of_threads(threads: [u32; 3], block: [u32; 3]) -> Self {
        let each = |divide: fn(u32, u32) -> Option<u32>| [0, 1, 2].map(|n| divide(threads[n], block[n]).unwrap_or(0));
        Self { remainder: each(u32::checked_rem), ..Self::new(each(u32::checked_div), block) }
    }

    /// Sets the bytes of dynamic shared memory.
    #[must_use]
    pub fn dynamic_shared_memory(self, bytes: u32) -> Self {
        Self { dynamic_shared_memory: bytes, ..self }
    }

    /// Groups the blocks into clusters.
    #[must_use]
    pub fn cluster(self, blocks: [u32; 3]) -> Self {
        Self { cluster: Some(blocks), ..self }
    }

    /// Whether it has partial blocks or an offset, which only a launch through HSA or OpenCL can have.
    pub fn is_irregular(&self) -> bool {
        self.remainder != [0; 3] || self.offset != [0; 3]
    }

    /// Sets OpenCL's global offset.
    #[must_use]
    pub fn global_offset(self, offset: [u64; 3]) -> Self {
        Self { offset, ..self }
    }

    /// Sets the number of dimensions that the kernel is told of. It is 3 otherwise.
    #[must_use]
    pub fn dimensions(self, dimensions: u8) -> Self {
        Self { dimensions, ..self }
    }

    /// Supplies a hidden argument that only a runtime has, such as `hidden_hostcall_buffer`. Those are zero otherwise.
    #[must_use]
    pub fn hidden(mut self, kind: &str, value: u64) -> Self {
        self.supplied.insert(0, (kind.trim_start_matches("hidden_").to_owned(), value));
        self
    }

    /// Writes the hidden argument `kind` to `slot`, which is zero.
    pub(super) fn fill(&self, kind: &str, slot: &mut [u8]) -> Result<(), Error> {
        let Some(value) = self.value(kind) else { return Ok(()) };
        let bytes = value.to_le_bytes();
        let (kept, lost) = bytes.split_at(slot.len().min(8));
        if lost.iter().any(|&byte| byte != 0) {
            return Err(Error::Arguments(format!("{value} does not fit the {} bytes of `hidden_{kind}`", slot.len())));
        }
        slot[..kept.len()].copy_from_slice(kept);
        Ok(())
    }

    fn value(&self, kind: &str) -> Option<u64> {
        if let Some((_, value)) = self.supplied.iter().find(|(name, _)| name == kind) {
            return Some(*value);
        }
        let (stem, axis) = kind.rsplit_once('_')?;
        let axis = ["x", "y", "z"].iter().position(|name| *name == axis);
        Some(match (stem, kind) {
            ("block_count", _) => self.grid[axis?].into(),
            ("group_size", _) => self.block[axis?].into(),
            ("remainder", _) => self.remainder[axis?].into(),
            ("global_offset", _) => self.offset[axis?],
            (_, "grid_dims") => self.dimensions.into(),
            (_, "dynamic_lds_size") => self.dynamic_shared_memory.into(),
            _ => return None,
        })
    }
}

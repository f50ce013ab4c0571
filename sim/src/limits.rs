//! What the simulator refuses, so that no object can exhaust the host.

/// The bytes of one PTX module.
pub const MAX_PTX_SIZE: usize = 64 << 20;
/// The instructions in one module.
pub const MAX_INSTRUCTIONS: usize = 1 << 20;
/// The brackets that may be open at once.
pub const MAX_NESTING: usize = 64;
/// The bytes of all of one module's global variables.
pub const MAX_VARIABLES_SIZE: u64 = 1 << 30;
/// The bytes of one thread's stack, as on NVIDIA's GPUs.
pub const MAX_STACK_SIZE: u64 = 512 << 10;
/// The bytes that NVIDIA's kernels may hold from `malloc`, which is CUDA's default.
pub const HEAP_SIZE: u64 = 8 << 20;
/// The bytes that AMD's `malloc` may take for one module, in slabs of 2 MiB.
pub const MAX_SLABS_SIZE: u64 = 1 << 30;
/// The host memory for the registers of the blocks that have started and not ended.
pub const MAX_RESIDENT_SIZE: u64 = 2 << 30;
/// The bytes of a string that a kernel prints.
pub const MAX_STRING_SIZE: usize = 1 << 20;

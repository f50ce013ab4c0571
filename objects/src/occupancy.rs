//! How much of a compute unit a kernel can keep busy.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The waves of a kernel that can be resident at once. Waves are counted for each SIMD on AMD, as LLVM does, and
/// warps for each multiprocessor on NVIDIA, as CUDA does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// The resident waves. It is 0 if such a block cannot be launched.
    pub waves: u64,
    /// The most that the chip holds.
    pub max_waves: u64,
    /// The threads in a block that this is for.
    pub block_size: u64,
    /// What keeps it below the most.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limiter: Option<Limiter>,
}

/// A resource that limits occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Limiter {
    /// Vector registers.
    Registers,
    /// AMD's scalar registers.
    ScalarRegisters,
    /// Shared memory (LDS).
    SharedMemory,
    /// The number of blocks that may be resident, how they divide the wave slots, or the kernel's own bound.
    BlockSize,
    /// NVIDIA's named barriers.
    Barriers,
}

impl Occupancy {
    /// The tightest of `bounds`, each in waves; of equal ones, the first.
    pub(crate) fn least(max_waves: u64, block_size: u64, bounds: &[(Limiter, u64)]) -> Self {
        let tightest = bounds.iter().filter(|(_, waves)| *waves < max_waves).min_by_key(|(_, waves)| *waves);
        Self { waves: tightest.map_or(max_waves, |it| it.1), max_waves, block_size, limiter: tightest.map(|it| it.0) }
    }

    /// From 0 to 100.
    pub fn percent(&self) -> f64 {
        100.0 * self.waves as f64 / self.max_waves as f64
    }
}

impl fmt::Display for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Registers => "registers",
            Self::ScalarRegisters => "SGPRs",
            Self::SharedMemory => "shared memory",
            Self::BlockSize => "block size",
            Self::Barriers => "barriers",
        })
    }
}

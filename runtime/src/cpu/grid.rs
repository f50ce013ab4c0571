//! Spreads a launch's blocks over the cores.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::abi::Sizes;
use super::block::Block;
use super::library::Function;
use super::stacks::Stacks;
use super::workers::Workers;
use crate::driver::lock;
use crate::traps::{self, Trap};
use crate::{Dispatch, Error, Result};

/// Each thread of a block may need a stack, and a process may have only some 65,000 mappings.
const MAX_LIVE_THREADS: usize = 16_384;
/// A worker takes about this many threads' work at a time.
const BATCH_THREADS: u64 = 4096;

pub(super) struct Grid {
    function: Arc<Function>,
    sizes: Sizes,
    segment: Vec<u8>,
    workers: Arc<Workers>,
    era: u64,
}

impl Grid {
    pub fn new(function: Arc<Function>, dispatch: &Dispatch, segment: Vec<u8>, workers: Arc<Workers>) -> Self {
        Self { function, sizes: Sizes::new(dispatch), segment, era: workers.era(), workers }
    }

    fn check_interrupted(&self, block: [u32; 3]) -> Result<(), String> {
        if self.workers.era() == self.era { Ok(()) } else { Err(format!("block {block:?} {}", Trap::Interrupted)) }
    }

    /// # Safety
    /// The kernel must touch only valid memory.
    pub unsafe fn run(&self, cores: usize) -> Result<()> {
        let threads = self.sizes.threads();
        let [x, y, z] = self.sizes.grid.map(u64::from);
        let blocks = (x * y).checked_mul(z).filter(|&blocks| blocks < 1 << 63);
        let blocks = blocks.ok_or_else(|| Error::Invalid("the grid has too many blocks to count".into()))?;
        let workers = blocks.min(cores.min(MAX_LIVE_THREADS / threads) as u64);
        let batch = (BATCH_THREADS / threads as u64).min(blocks / (8 * workers)).max(1);
        let next = AtomicU64::new(0);
        let failure = Mutex::new(None::<(u64, String)>);
        let claim = || Some(next.fetch_add(batch, Ordering::Relaxed)).map(|at| at..blocks.min(at + batch));
        let work = || {
            let _worker = self.workers.join(self.era);
            let stacks = Stacks::new();
            let mut block = Block::new(&self.function, &self.sizes, &stacks);
            for number in std::iter::from_fn(claim).take_while(|range: &Range<u64>| !range.is_empty()).flatten() {
                let id = [number % x, number / x % y, number / (x * y)].map(|it| it as u32);
                // SAFETY: the caller's promise, and the segment was packed for this entry.
                let run = |()| unsafe { block.run(self.function.entry, id, self.segment.as_ptr()) };
                if let Err(why) = self.check_interrupted(id).and_then(run) {
                    // Earlier blocks have been claimed and will finish, so the first to fail is always the one reported.
                    next.store(blocks, Ordering::Relaxed);
                    let mut failure = lock(&failure);
                    *failure = failure.take().into_iter().chain([(number, why)]).min();
                    return;
                }
            }
        };
        let _handling = traps::catch();
        std::thread::scope(|scope| {
            // With fewer threads than were asked for, it only takes longer.
            for _ in 1..workers {
                _ = std::thread::Builder::new().name("gpu-opt block".into()).spawn_scoped(scope, work);
            }
            work();
        });
        let failure = lock(&failure).take();
        failure
            .map_or(Ok(()), |(_, why)| Err(Error::Fault(format!("the kernel `{}` failed: {why}", self.function.name))))
    }
}

//! Barriers in workgroup memory that count arrivals and bytes, phase by phase: NVIDIA's `mbarrier`.
//!
//! Their state is kept here. The memory that they occupy is accessed only so that it is checked.

use super::observer::Observer;
use super::{Access, Context};
use crate::lanes::Mask;
use crate::memory::window;
use crate::races::{Channel, Knowledge, Scope, Use};
use crate::unwritten::Word;
use crate::{Fault, Result};

/// The most arrivals, and the most bytes, that one can wait for.
const MAX_COUNT: i64 = (1 << 20) - 1;

pub(super) struct PhaseBarrier {
    channel: Channel,
    phase: u64,
    expected: i64,
    pending: i64,
    pending_bytes: i64,
    /// What this phase's arrivals have released, and what those of the earlier phases did.
    gathering: Knowledge,
    completed: Knowledge,
}

/// A change to a phase barrier.
#[derive(Default)]
pub(crate) struct Signal {
    pub arrivals: i64,
    /// Whether later phases expect that many fewer.
    pub drops: bool,
    /// More bytes to wait for, or fewer.
    pub bytes: i64,
    pub released: Knowledge,
}

impl Context<'_> {
    fn phase_barrier_key(&mut self, lane: usize, address: u64) -> Result<u64> {
        if window::of(address) != window::WORKGROUP {
            return Err(self.fault(Fault::Misuse, lane, "an mbarrier must be in workgroup memory"));
        }
        self.require_alignment(lane, address, 8)?;
        Ok(address)
    }

    fn phase_barrier(&mut self, lane: usize, address: u64) -> Result<&mut PhaseBarrier> {
        let key = self.phase_barrier_key(lane, address)?;
        let region = self.resolve(lane, address, 8, Use::AtomicWrite)?;
        if !self.cluster.phase_barriers.contains_key(&key) {
            let why = format!("the mbarrier at {} is uninitialized", self.describe(&region, address));
            return Err(self.fault(Fault::Misuse, lane, why));
        }
        let offset = (address - region.start) as usize;
        Observer::new(self, &region, Channel::THREAD, Use::AtomicWrite).record(
            &mut region.allocation().page(offset),
            lane,
            offset,
            0xff,
            0,
        )?;
        Ok(self.cluster.phase_barriers.entry(key).or_insert_with(|| PhaseBarrier::new(0, 1)))
    }

    /// Makes a barrier for `count` arrivals, or with `None` unmakes it.
    pub fn initialize_phases(&mut self, lane: usize, address: u64, count: Option<i64>) -> Result<()> {
        let key = self.phase_barrier_key(lane, address)?;
        let Some(count) = count else {
            self.resolve(lane, address, 8, Use::Write)?;
            self.cluster.phase_barriers.remove(&key);
            return Ok(());
        };
        if !(1..=MAX_COUNT).contains(&count) {
            return Err(self.fault(Fault::Misuse, lane, format!("an mbarrier cannot count {count} arrivals")));
        }
        self.store(Access::of(8), [(lane, address, Word::written(count as u64))].into_iter())?;
        // Neighbouring barriers get different channels.
        self.cluster.phase_barriers.insert(key, PhaseBarrier::new(usize::from(address as u16) / 8, count));
        Ok(())
    }

    /// The channel of the copies that complete on a barrier.
    pub fn phase_channel(&mut self, lane: usize, address: u64) -> Result<Channel> {
        Ok(self.phase_barrier(lane, address)?.channel)
    }

    /// What `lanes` pass on when they arrive.
    pub fn released_by(&mut self, lanes: Mask, is_relaxed: bool) -> Knowledge {
        let clock = &mut self.own().clock;
        if is_relaxed { clock.fenced[Scope::Block as usize].clone() } else { clock.release(lanes) }
    }

    /// Returns the phase and the pending arrivals from before the change.
    pub fn signal(&mut self, lane: usize, address: u64, signal: &Signal) -> Result<(u64, i64)> {
        self.cluster.activity.has_written = true;
        let barrier = self.phase_barrier(lane, address)?;
        let before = (barrier.phase, barrier.pending);
        barrier.gathering.learn(&signal.released);
        barrier.pending_bytes += signal.bytes;
        barrier.pending -= signal.arrivals;
        barrier.expected -= if signal.drops { signal.arrivals } else { 0 };
        if barrier.pending < 0 || barrier.pending_bytes.abs() > MAX_COUNT {
            let what = if barrier.pending < 0 { "arrivals than it expects" } else { "bytes than it can count" };
            return Err(self.fault(Fault::Misuse, lane, format!("this gives an mbarrier more {what}")));
        }
        if barrier.pending == 0 && barrier.pending_bytes == 0 {
            barrier.phase += 1;
            barrier.pending = barrier.expected;
            barrier.completed = barrier.gathering.clone();
        }
        Ok(before)
    }

    /// Whether the phase with the parity of `phase` is over. If so, `lanes` have waited for it.
    pub fn test_phase(&mut self, lanes: Mask, address: u64, phase: u64) -> Result<bool> {
        let lane = crate::lanes::first(lanes);
        let barrier = self.phase_barrier(lane, address)?;
        let is_over = (barrier.phase ^ phase) & 1 != 0;
        let completed = barrier.completed.clone();
        if is_over {
            self.await_issued(lanes, &completed);
        } else {
            self.poll(lane, address);
        }
        Ok(is_over)
    }
}

impl PhaseBarrier {
    fn new(number: usize, count: i64) -> Self {
        Self {
            channel: Channel::of_barrier(number),
            phase: 0,
            expected: count,
            pending: count,
            pending_bytes: 0,
            gathering: Knowledge::default(),
            completed: Knowledge::default(),
        }
    }
}

//! Atomic accesses and fences, and the order that they make.

use super::observer::Observer;
use super::{Context, Source};
use crate::lanes::{self, Mask};
use crate::memory::{lock, window};
use crate::races::{Board, Channel, Knowledge, Scope, Use};
use crate::unwritten::Word;
use crate::{Fault, Result};

/// Up to sixteen bytes, the low half first.
pub(crate) type Wide = [Word; 2];

/// What the accesses of one atomic instruction have in common.
#[derive(Clone, Copy)]
pub(crate) struct Atomic {
    /// 1, 2, 4, 8 or 16 bytes.
    pub size: usize,
    pub scope: Scope,
    pub acquires: bool,
    pub releases: bool,
    pub writes: bool,
    /// Whether what it writes depends on what it reads.
    pub is_update: bool,
    /// Whether LLVM may have made it of a narrower one. Then only the bytes that it changes count as accessed, and the
    /// word may reach past an allocation.
    pub may_be_widened: bool,
}

impl Context<'_> {
    /// For each lane in turn, replaces what is at its address by what `update` makes of it. `source` is that of any
    /// unwritten operand.
    pub fn atomically(
        &mut self,
        atomic: Atomic,
        lanes: Mask,
        addresses: &[u64],
        source: Option<Source>,
        mut update: impl FnMut(usize, Wide) -> Wide,
    ) -> Result<()> {
        if self.checks.need_order() && atomic.writes {
            self.publish(atomic, lanes, addresses);
        }
        let mut has_changed = false;
        for lane in lanes::each(lanes) {
            has_changed |= self.update(atomic, lane, addresses[lane], source, &mut update)?;
        }
        if has_changed {
            self.cluster.activity.has_written = true;
        } else if lanes != 0 {
            self.poll(lanes::first(lanes), addresses[lanes::first(lanes)]);
        }
        if self.checks.need_order() {
            self.subscribe(atomic, lanes, addresses);
        }
        Ok(())
    }

    /// Returns whether memory has changed.
    fn update(
        &mut self,
        atomic: Atomic,
        lane: usize,
        address: u64,
        source: Option<Source>,
        update: &mut impl FnMut(usize, Wide) -> Wide,
    ) -> Result<bool> {
        self.require_alignment(lane, address, atomic.size as u64)?;
        let halves = atomic.size.div_ceil(8);
        let half_size = atomic.size.min(8);
        let mut old = Wide::default();
        if window::of(address) == window::PRIVATE {
            for (half, word) in old.iter_mut().enumerate().take(halves) {
                *word = self.load_private(lane, address + 8 * half as u64, half_size)?;
            }
            let new = update(lane, old);
            for (half, word) in new.into_iter().enumerate().take(halves) {
                self.store_private(lane, address + 8 * half as u64, half_size, word)?;
            }
            return Ok(new != old);
        }

        let kind = if atomic.writes { Use::AtomicWrite } else { Use::AtomicRead };
        let needed = if atomic.may_be_widened && atomic.size == 4 { 1 } else { atomic.size };
        let region = self.resolve(lane, address, needed as u64, kind)?;
        if atomic.is_update {
            self.check_promised_memory(lane, &region, address)?;
        }
        let allocation = region.allocation();
        let offset = (address - region.start) as usize;
        let inside = atomic.size.min(allocation.extent.size as usize - offset);
        let mut page = allocation.page(offset);
        for (half, word) in old.iter_mut().enumerate().take(halves) {
            word.bits = allocation.storage.load(offset + 8 * half, half_size.min(inside));
            if self.checks.unwritten {
                word.unwritten = page.unwritten(offset + 8 * half, half_size.min(inside));
            }
        }

        let new = update(lane, old);
        let byte = |words: &Wide, index: usize| words[index / 8].bits >> (index % 8 * 8) & 0xff;
        let changed =
            lanes::select(lanes::low_bits(atomic.size as u32), |index| byte(&old, index) != byte(&new, index));
        if changed >> inside != 0 {
            let why = format!(
                "out of bounds: this {} {} bytes at {}",
                kind.verb(),
                atomic.size,
                self.describe(&region, address)
            );
            return Err(self.fault(Fault::OutOfBounds, lane, why));
        }
        let accessed = if atomic.may_be_widened { changed } else { lanes::low_bits(atomic.size as u32) };
        Observer::new(self, &region, Channel::THREAD, kind).record(&mut page, lane, offset, accessed as u16, 0)?;
        if self.checks.unwritten && atomic.writes {
            for half in 0..halves {
                // Unwritten bits that stay as they were are a neighbour's, which a widened atomic passes through.
                let stored = (old[half].bits ^ new[half].bits | !old[half].unwritten) & new[half].unwritten;
                if stored & lanes::low_bits(8 * half_size.min(inside) as u32) != 0 && window::is_global(address) {
                    let source = source.unwrap_or(Source::Memory(self.instruction));
                    return Err(self.unwritten_store(lane, &region, address, source));
                }
                page.set_unwritten(offset + 8 * half, half_size.min(inside), new[half].unwritten);
            }
        }
        // A plain store to a neighbouring byte takes no lock, so only what has changed is written.
        for index in lanes::each(changed) {
            allocation.storage.store(offset + index, 1, byte(&new, index));
        }
        Ok(changed != 0)
    }

    /// Calls `work` with the board of `scope`, and each distinct address as that board knows it.
    fn with_board(&mut self, scope: Scope, lanes: Mask, addresses: &[u64], mut work: impl FnMut(&mut Board, u64)) {
        let mut keys = Vec::from_iter(lanes::each(lanes).map(|lane| addresses[lane]));
        keys.dedup();
        let rank = self.place().rank as usize;
        match scope {
            Scope::Block => keys.into_iter().for_each(|key| work(&mut self.cluster.blocks[rank].board, self_view(key))),
            Scope::Cluster => keys.into_iter().for_each(|key| work(&mut self.cluster.board, self_view(key))),
            Scope::Device => {
                let mut board = lock(self.launch.board());
                for key in keys.into_iter().filter(|&key| window::is_global(key)) {
                    work(&mut board, key);
                }
            }
        }
    }

    /// Leaves at the addresses what a write there releases.
    fn publish(&mut self, atomic: Atomic, lanes: Mask, addresses: &[u64]) {
        let in_step = self.in_step_with(lanes);
        let released = atomic.releases.then(|| self.own().clock.release(in_step));
        for scope in atomic.scope.and_narrower() {
            let news = released.clone().unwrap_or_else(|| self.own().clock.fenced[scope as usize].clone());
            if !news.is_empty() {
                self.with_board(scope, lanes, addresses, |board, address| board.publish(address, &news));
            }
        }
    }

    /// Takes up what has been released at the addresses: now if the read acquires, and otherwise at the next fence.
    fn subscribe(&mut self, atomic: Atomic, lanes: Mask, addresses: &[u64]) {
        for scope in atomic.scope.and_narrower() {
            let mut found = Vec::new();
            self.with_board(scope, lanes, addresses, |board, address| found.extend(board.read(address).cloned()));
            let mut news = Knowledge::default();
            for released in &found {
                news.learn(released);
            }
            let in_step = self.in_step_with(lanes);
            let clock = &mut self.own().clock;
            if atomic.acquires {
                clock.acquire(in_step, &news);
            } else {
                clock.observed[scope as usize].learn(&news);
            }
        }
    }

    pub fn fence(&mut self, lanes: Mask, scope: Scope, acquires: bool, releases: bool) {
        let lanes = self.in_step_with(lanes);
        let clock = &mut self.own().clock;
        if acquires {
            for scope in scope.and_narrower() {
                clock.acquire(lanes, &clock.observed[scope as usize].clone());
            }
        }
        if releases {
            let released = clock.release(lanes);
            for scope in scope.and_narrower() {
                clock.fenced[scope as usize].learn(&released);
            }
        }
    }
}

/// An address with no rank, so that a board needs one entry for all of a cluster's blocks.
fn self_view(address: u64) -> u64 {
    if window::of(address) == window::WORKGROUP { super::workgroup_address(address, 0) } else { address }
}

//! A subgroup's place in the order of accesses.

use std::collections::HashMap;

use super::Knowledge;
use crate::lanes::Mask;

/// The threads among which an operation synchronizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Block,
    Cluster,
    Device,
}

impl Scope {
    /// It and the scopes within it.
    pub fn and_narrower(self) -> impl Iterator<Item = Self> {
        [Self::Block, Self::Cluster, Self::Device].into_iter().filter(move |scope| *scope <= self)
    }
}

/// Who makes an access: a thread itself, or an asynchronous unit on its behalf. Accesses on one channel are waited for
/// in the order in which they were issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Channel(pub(super) u8);

impl Channel {
    pub const THREAD: Self = Self(0);
    /// Copies that are waited for in groups.
    pub const COPIES: Self = Self(1);
    /// A matrix unit's accesses.
    pub const MATRIX: Self = Self(2);
    /// The reads of bulk copies that are waited for in groups, and their writes.
    pub const BULK_READS: Self = Self(3);
    pub const BULK_WRITES: Self = Self(4);
    /// Transfers between tensor memory and registers.
    pub const TENSOR_LOADS: Self = Self(5);
    pub const TENSOR_STORES: Self = Self(6);

    /// Copies that complete on a cluster's phase barrier. Two barriers may share a channel, which only hides faults.
    pub fn of_barrier(number: usize) -> Self {
        Self(7 + (number % 57) as u8)
    }

    /// Whether an access on it needs no wait to come after one that was issued before it on `earlier`. A matrix unit
    /// works in order, and a store comes after the load that gave it its value.
    pub fn queues_behind(self, earlier: Self) -> bool {
        matches!((self, earlier), (Self::MATRIX, Self::MATRIX) | (Self::TENSOR_STORES, Self::TENSOR_LOADS))
    }

    /// Whether it sees a thread's stores to workgroup memory only after a proxy fence.
    pub fn needs_proxy_fence(self) -> bool {
        !matches!(self, Self::THREAD | Self::COPIES)
    }

    pub fn agent(self, subgroup: u64) -> u64 {
        subgroup << 6 | u64::from(self.0)
    }
}

pub(crate) struct Clock {
    /// Its number among all the subgroups that the device has run.
    pub subgroup: u64,
    pub time: u32,
    /// Whether anything is checked. If not, nothing is kept.
    is_kept: bool,
    /// What its lanes know. Each lane is in one entry.
    views: Vec<(Mask, Knowledge)>,
    /// By scope: what was over at its last fence, which a later relaxed write passes on.
    pub fenced: [Knowledge; 3],
    /// By scope: what relaxed reads have seen, which a later fence acquires.
    pub observed: [Knowledge; 3],
}

impl Clock {
    pub fn new(subgroup: u64, is_kept: bool) -> Self {
        let views = vec![(Mask::MAX, Knowledge::default())];
        Self { subgroup, time: 1, is_kept, views, fenced: Default::default(), observed: Default::default() }
    }

    /// What `lane` knows, and the lanes that know the same.
    pub fn view(&self, lane: usize) -> &(Mask, Knowledge) {
        self.views.iter().find(|(lanes, _)| lanes >> lane & 1 != 0).unwrap_or(&self.views[0])
    }

    /// All that `lanes` have done or know of, for another to acquire.
    pub fn release(&mut self, lanes: Mask) -> Knowledge {
        let mut released = self.issued(Channel::THREAD, lanes);
        for (_, known) in self.views.iter().filter(|(viewers, _)| viewers & lanes != 0) {
            released.learn(known);
        }
        released
    }

    /// What `lanes` have issued on `channel` so far, to be acquired when it has been waited for.
    pub fn issued(&mut self, channel: Channel, lanes: Mask) -> Knowledge {
        if !self.is_kept {
            return Knowledge::default();
        }
        let issued = Knowledge::of(channel.agent(self.subgroup), lanes, self.time);
        self.time = self.time.saturating_add(1);
        issued
    }

    pub fn acquire(&mut self, lanes: Mask, news: &Knowledge) {
        if news.is_empty() {
            return;
        }
        for (viewers, known) in std::mem::take(&mut self.views) {
            if viewers & lanes != 0 {
                let mut more = known.clone();
                more.learn(news);
                self.add_view(viewers & lanes, more);
            }
            self.add_view(viewers & !lanes, known);
        }
    }

    fn add_view(&mut self, lanes: Mask, known: Knowledge) {
        match self.views.iter_mut().find(|(_, other)| other.is_same(&known)) {
            Some((viewers, _)) => *viewers |= lanes,
            None if lanes != 0 => self.views.push((lanes, known)),
            None => {}
        }
    }

    /// Orders what `lanes` have done before what any of them does next.
    pub fn converge(&mut self, lanes: Mask) {
        let released = self.release(lanes);
        self.acquire(lanes, &released);
    }
}

/// What has been released at each address. To bound its size, far addresses share an entry, which only hides faults.
#[derive(Default)]
pub(crate) struct Board(HashMap<u64, Knowledge>);

impl Board {
    fn entry(address: u64) -> u64 {
        address / 4 % 65_521
    }

    pub fn publish(&mut self, address: u64, released: &Knowledge) {
        self.0.entry(Self::entry(address)).or_default().learn(released);
    }

    pub fn read(&self, address: u64) -> Option<&Knowledge> {
        self.0.get(&Self::entry(address))
    }
}

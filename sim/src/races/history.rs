//! The last few accesses to each word of a page of memory.

use super::{Channel, Clock};
use crate::lanes::Mask;

/// The records kept for each word. With more unordered readers than fit, some are forgotten.
const DEPTH: usize = 4;

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
    /// One of several unordered writes of the same value.
    AgreedWrite,
    AtomicRead,
    AtomicWrite,
}

impl Use {
    const ALL: [Self; 5] = [Self::Read, Self::Write, Self::AgreedWrite, Self::AtomicRead, Self::AtomicWrite];

    fn clashes_with(self, other: Self) -> bool {
        let clashes = |first, second| match first {
            Self::Write => true,
            Self::AtomicWrite => matches!(second, Self::Read | Self::AgreedWrite),
            Self::AtomicRead => second == Self::AgreedWrite,
            Self::Read | Self::AgreedWrite => false,
        };
        clashes(self, other) || clashes(other, self)
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write | Self::AgreedWrite => "writes",
            Self::AtomicRead => "atomically reads",
            Self::AtomicWrite => "atomically updates",
        }
    }
}

/// One access to one word, packed into twelve bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Record {
    subgroup: u32,
    /// From the lowest bit: the use (3), the lane (6) and the time (23).
    when: u32,
    /// From the lowest bit: the word's bytes (4), a second lane or else the channel (6), which of the two (1), and the
    /// instruction (21).
    what: u32,
}

const LANE: u32 = 63 << 3;
const BYTES: u32 = 15;
const SECOND: u32 = 63 << 4;
const IS_ASYNCHRONOUS: u32 = 1 << 10;

impl Record {
    /// An access that has yet to be given its lane and bytes. `None` if the clock has run past what a record holds.
    pub fn new(clock: &Clock, channel: Channel, kind: Use, instruction: u32) -> Option<Self> {
        let subgroup = u32::try_from(clock.subgroup).ok().filter(|_| clock.time < 1 << 23)?;
        let channel = if channel == Channel::THREAD { 0 } else { IS_ASYNCHRONOUS | u32::from(channel.0) << 4 };
        Some(Self { subgroup, when: clock.time << 9 | kind as u32, what: instruction << 11 | channel })
    }

    pub fn by(self, lane: usize, bytes: u8) -> Self {
        let second = if self.is_asynchronous() { 0 } else { (lane as u32) << 4 };
        Self { when: self.when | (lane as u32) << 3, what: self.what | second | u32::from(bytes), ..self }
    }

    pub fn subgroup(self) -> u64 {
        self.subgroup.into()
    }

    pub fn channel(self) -> Channel {
        if self.is_asynchronous() { Channel((self.what >> 4 & 63) as u8) } else { Channel::THREAD }
    }

    pub fn agent(self) -> u64 {
        self.channel().agent(self.subgroup())
    }

    /// Up to two of the lanes that made it.
    pub fn lanes(self) -> Mask {
        let second = if self.is_asynchronous() { 0 } else { 1 << (self.what >> 4 & 63) };
        1 << (self.when >> 3 & 63) | second
    }

    pub fn time(self) -> u32 {
        self.when >> 9
    }

    pub fn instruction(self) -> u32 {
        self.what >> 11
    }

    pub fn is_asynchronous(self) -> bool {
        self.what & IS_ASYNCHRONOUS != 0
    }

    pub fn kind(self) -> Use {
        Use::ALL[(self.when & 7).min(4) as usize]
    }

    fn set_kind(&mut self, kind: Use) {
        self.when = self.when & !7 | kind as u32;
    }

    fn bytes(self) -> u32 {
        self.what & BYTES
    }

    /// Takes in an access that differs only in its lane, or only in its bytes.
    fn absorb(&mut self, new: Self) -> bool {
        let when = self.when ^ new.when;
        let what = self.what ^ new.what;
        if self.subgroup != new.subgroup {
            return false;
        }
        if when == 0 && what & !BYTES == 0 {
            self.what |= new.bytes();
            return true;
        }
        let is_other_lane = when & !LANE == 0 && what & !SECOND == 0 && !self.is_asynchronous();
        if is_other_lane && when != 0 {
            self.what = new.what;
        }
        is_other_lane
    }
}

/// A page's records, in layers that have one for each word. A layer is made when a word first needs it.
#[derive(Default)]
pub(crate) struct History(Vec<Box<[Record]>>);

impl History {
    /// Holds `new` against the earlier accesses to `word`, one of `words`, and records it. The error is an access
    /// that it races with.
    ///
    /// `keeps_value` says that a write stores what was there. `follows` says whether `new` comes after an access.
    #[inline]
    pub fn record(
        &mut self,
        (word, words): (usize, usize),
        mut new: Record,
        keeps_value: bool,
        follows: impl Fn(Record) -> bool,
    ) -> Result<(), Record> {
        if keeps_value {
            self.agree(word, &mut new, &follows);
        }
        let kind = new.kind();
        let mut clash = None;
        let mut vacancy = None;
        let mut is_absorbed = false;
        for (depth, layer) in self.0.iter_mut().enumerate() {
            let old = &mut layer[word];
            if old.bytes() & new.bytes() != 0 {
                if kind.clashes_with(old.kind()) && !follows(*old) {
                    clash = Some(*old);
                } else if kind == Use::Write || old.subgroup == new.subgroup && kind == old.kind() && follows(*old) {
                    // Whatever would race with the old access now races with the new one.
                    old.what &= !new.bytes();
                }
            }
            if old.bytes() == 0 {
                vacancy = vacancy.or(Some(depth));
            } else if !is_absorbed {
                is_absorbed = old.absorb(new);
            }
        }
        if !is_absorbed {
            let depth = vacancy.unwrap_or_else(|| self.make_room((word, words), new, &follows));
            self.0[depth][word] = new;
        }
        clash.map_or(Ok(()), Err)
    }

    /// The stores that threads themselves have made to `word`, and that are still there.
    pub fn plain_stores(&self, word: usize) -> impl Iterator<Item = Record> {
        let is_store = |old: &Record| old.bytes() != 0 && matches!(old.kind(), Use::Write | Use::AgreedWrite);
        self.0.iter().map(move |layer| layer[word]).filter(is_store).filter(|old| !old.is_asynchronous())
    }

    /// Unordered writes of one value are no race, and nor is a writer's reading it back.
    fn agree(&mut self, word: usize, new: &mut Record, follows: &impl Fn(Record) -> bool) {
        for layer in &mut self.0 {
            let old = &mut layer[word];
            if old.bytes() & new.bytes() != 0 && matches!(old.kind(), Use::Write | Use::AgreedWrite) && !follows(*old) {
                old.set_kind(Use::AgreedWrite);
                new.set_kind(Use::AgreedWrite);
            }
        }
    }

    /// A new layer, or else the one whose record is the least likely to show a race that `new` would not.
    fn make_room(&mut self, (word, words): (usize, usize), new: Record, follows: &impl Fn(Record) -> bool) -> usize {
        if self.0.len() < DEPTH {
            self.0.push(vec![Record::default(); words].into());
            return self.0.len() - 1;
        }
        let worth = |depth: &usize| {
            let old = self.0[*depth][word];
            let is_alike = old.kind() == new.kind() && old.bytes() == new.bytes();
            (old.kind() == Use::Write, !is_alike, !(is_alike && follows(old)), old.subgroup.abs_diff(new.subgroup))
        };
        (0..DEPTH).min_by_key(worth).unwrap_or(0)
    }
}

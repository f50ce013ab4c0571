//! Loads and stores, with their checks. Addresses are generic, and one that is outside every allocation is a report,
//! never an access to the host's memory.

use std::rc::Rc;

use super::Context;
use super::cluster::{Held, rank_of, workgroup_address};
use super::observer::Observer;
use crate::lanes::low_bits;
use crate::memory::{Allocation, Miss, Origin, PAGE_SIZE, Page, window};
use crate::races::{Channel, Use};
use crate::unwritten::Word;
use crate::{Fault, Report, Result};

/// How many allocations a worker finds without asking the device's map.
const RECENT: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
}

/// Where an unwritten value came from.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Source {
    #[default]
    Nowhere,
    /// A load, by its instruction.
    Memory(u32),
    /// A shuffle, by its instruction.
    AbsentLane(u32),
}

/// What the accesses of one batch have in common.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    /// 1, 2, 4 or 8 bytes. Each address must be a multiple of it.
    pub size: usize,
    pub channel: Channel,
    /// For a store: where its unwritten bits, if it has any, came from.
    pub source: Source,
}

impl Access {
    pub fn of(size: usize) -> Self {
        Self { size, channel: Channel::THREAD, source: Source::Nowhere }
    }

    pub fn on(self, channel: Channel) -> Self {
        Self { channel, ..self }
    }

    pub fn storing_from(self, source: Source) -> Self {
        Self { source, ..self }
    }
}

/// An allocation, and the address at which the current thread sees its start.
pub(super) struct Region {
    pub held: Rc<Held>,
    pub start: u64,
}

impl Region {
    pub fn allocation(&self) -> &Allocation {
        &self.held.0
    }
}

impl Context<'_> {
    /// Reads for each lane and address, in order.
    pub fn load(
        &mut self,
        access: Access,
        addresses: impl Iterator<Item = (usize, u64)>,
        mut deliver: impl FnMut(usize, Word),
    ) -> Result<()> {
        let size = access.size;
        let mut items = addresses.peekable();
        while let Some(&(lane, address)) = items.peek() {
            self.require_alignment(lane, address, size as u64)?;
            if window::of(address) == window::PRIVATE {
                deliver(lane, self.load_private(lane, address, size)?);
                items.next();
                continue;
            }
            let region = self.resolve(lane, address, size as u64, Use::Read)?;
            let allocation = region.allocation();
            let (reach, mut page) = self.open(&region, address, size);
            let mut observer = Observer::new(self, &region, access.channel, Use::Read);
            while let Some((lane, address)) = items.next_if(|&(_, address)| reach.holds(address)) {
                let offset = (address - region.start) as usize;
                let mut word = Word::written(allocation.storage.load(offset, size));
                if let Some(page) = &mut page {
                    observer.record(page, lane, offset, low_bits(size as u32) as u16, 0)?;
                    if self.checks.unwritten {
                        word.unwritten = page.unwritten(offset, size);
                    }
                }
                deliver(lane, word);
            }
        }
        Ok(())
    }

    /// Reads one value.
    pub fn load_one(&mut self, lane: usize, address: u64, size: usize) -> Result<Word> {
        let mut loaded = Word::default();
        self.load(Access::of(size), [(lane, address)].into_iter(), |_, word| loaded = word)?;
        Ok(loaded)
    }

    /// Reads a value of which only the first byte need exist. Those past its allocation count as unwritten.
    pub fn load_widened(&mut self, lane: usize, address: u64, size: usize) -> Result<Word> {
        let mut word = self.load_one(lane, address, 1)?;
        for index in 1..size as u64 {
            let byte = match self.load_one(lane, address + index, 1) {
                Err(report) if report.fault == Fault::OutOfBounds => {
                    Word { bits: 0, unwritten: if self.checks.unwritten { 255 } else { 0 } }
                }
                outcome => outcome?,
            };
            word.bits |= byte.bits << (8 * index);
            word.unwritten |= byte.unwritten << (8 * index);
        }
        Ok(word)
    }

    /// Reads for each lane and address, and returns the values in order.
    pub fn gather(&mut self, access: Access, addresses: impl Iterator<Item = (usize, u64)>) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        self.load(access, addresses, |_, word| words.push(word))?;
        Ok(words)
    }

    /// Writes for each lane and address, in order.
    pub fn store(&mut self, access: Access, stores: impl Iterator<Item = (usize, u64, Word)>) -> Result<()> {
        let size = access.size;
        let width = low_bits(8 * access.size as u32);
        let mut items = stores.peekable();
        while let Some(&(lane, address, word)) = items.peek() {
            self.cluster.activity.has_written = true;
            self.require_alignment(lane, address, size as u64)?;
            if window::of(address) == window::PRIVATE {
                self.store_private(lane, address, size, word)?;
                items.next();
                continue;
            }
            let region = self.resolve(lane, address, size as u64, Use::Write)?;
            let allocation = region.allocation();
            let (reach, mut page) = self.open(&region, address, size);
            let mut observer = Observer::new(self, &region, access.channel, Use::Write);
            while let Some((lane, address, word)) = items.next_if(|&(_, address, _)| reach.holds(address)) {
                let offset = (address - region.start) as usize;
                if let Some(page) = &mut page {
                    let change = (allocation.storage.load(offset, size) ^ word.bits) & width;
                    observer.record(page, lane, offset, low_bits(size as u32) as u16, change)?;
                    if self.checks.unwritten {
                        if word.unwritten & width != 0 && window::is_global(address) {
                            return Err(self.unwritten_store(lane, &region, address, access.source));
                        }
                        page.set_unwritten(offset, size, word.unwritten & width);
                    }
                }
                allocation.storage.store(offset, size, word.bits);
            }
        }
        Ok(())
    }

    /// The addresses that can be served along with `address`, and their shadow state if anything is checked.
    #[inline]
    fn open<'r>(&self, region: &'r Region, address: u64, size: usize) -> (Reach, Option<Shadow<'r>>) {
        let allocation = region.allocation();
        let offset = address - region.start;
        let mut first = 0;
        let mut end = allocation.extent.size;
        let size = size as u64;
        let is_checked =
            (self.checks.need_order() || self.checks.unwritten) && !allocation.extent.origin.is_read_only();
        if is_checked {
            first = offset - offset % PAGE_SIZE as u64;
            end = end.min(first + PAGE_SIZE as u64 + size - 1);
        }
        let reach = Reach { first: region.start + first, span: end - first - size, misalignment: size - 1 };
        (reach, is_checked.then(|| allocation.page(offset as usize)))
    }

    #[inline]
    pub fn require_alignment(&mut self, lane: usize, address: u64, alignment: u64) -> Result<()> {
        if address & (alignment - 1) == 0 { Ok(()) } else { Err(self.misaligned(lane, address, alignment)) }
    }

    #[cold]
    fn misaligned(&mut self, lane: usize, address: u64, alignment: u64) -> Box<Report> {
        let place = match self.resolve(lane, address, 1, Use::Read) {
            Ok(region) => self.describe(&region, address),
            Err(_) if window::of(address) == window::PRIVATE => "an address in the thread's stack".into(),
            Err(report) => return report,
        };
        let why = format!("misaligned: this needs a multiple of {alignment} bytes, and has {place}");
        self.fault(Fault::Misaligned, lane, why).note(format!("the address is {} past one", address % alignment))
    }

    #[cold]
    pub(super) fn unwritten_store(&self, lane: usize, region: &Region, address: u64, source: Source) -> Box<Report> {
        if region.allocation().extent.origin == Origin::HostCalls {
            return self.unwritten(lane, "printed", source);
        }
        self.unwritten(lane, &format!("stored at {}", self.describe(region, address)), source)
    }

    pub(super) fn describe(&self, region: &Region, address: u64) -> String {
        region.allocation().extent.describe_offset(address.wrapping_sub(region.start) as i64)
    }

    /// The allocation that holds all `size` bytes at `address`.
    #[inline]
    pub(super) fn resolve(&mut self, lane: usize, address: u64, size: u64, kind: Use) -> Result<Region> {
        let region = if window::of(address) == window::WORKGROUP {
            self.resolve_in_workgroup(lane, address, size, kind)?
        } else if window::of(address) == window::TENSOR {
            self.resolve_in_tensor_memory(lane, address, size, kind)?
        } else {
            let is_it = |held: &&Rc<Held>| held.0.extent.holds(address, size) && !held.0.is_freed();
            let held = match self.scratch.recent.iter().find(is_it) {
                Some(held) => held.clone(),
                None => self.resolve_anew(lane, address, size, kind)?,
            };
            Region { start: held.0.extent.start, held }
        };
        if matches!(kind, Use::Write | Use::AtomicWrite) && region.allocation().extent.origin.is_read_only() {
            let why = format!("this writes read-only memory, at {}", self.describe(&region, address));
            return Err(self.fault(Fault::Misuse, lane, why));
        }
        Ok(region)
    }

    fn resolve_anew(&mut self, lane: usize, address: u64, size: u64, kind: Use) -> Result<Rc<Held>> {
        let arguments = &self.launch.arguments;
        let found = match window::of(address) {
            window::ARGUMENTS if arguments.extent.holds(address, size) => Ok(arguments.clone()),
            window::ARGUMENTS => Err(Miss::Beside(arguments.extent.clone())),
            _ => self.launch.device.memory.find(address, size),
        };
        let rehearsal = self.launch.rehearsal.as_ref();
        let mut allocation = found.map_err(|miss| {
            if let Some(why) = rehearsal.and_then(|rehearsal| rehearsal.overrun_at(address)) {
                return self.fault(Fault::OutOfBounds, lane, why);
            }
            let (address, miss) = self.before_a_buffer(address, size).unwrap_or((address, miss));
            self.missed(lane, address, size, kind, miss)
        })?;
        if let Some(rehearsal) = rehearsal {
            allocation = rehearsal.stand_in(allocation)?;
        }
        let held = Rc::new(Held(allocation));
        self.scratch.recent.truncate(RECENT - 1);
        self.scratch.recent.insert(0, held.clone());
        Ok(held)
    }

    /// An offset of 32 unsigned bits that should have been a little below zero lands 4 GiB too high. If that explains a
    /// stray address, this is the one that was meant.
    #[cold]
    fn before_a_buffer(&self, address: u64, size: u64) -> Option<(u64, Miss)> {
        let meant = address.checked_sub(1 << 32)?;
        match self.launch.device.memory.find(meant, size) {
            Err(Miss::Beside(extent)) if meant < extent.start => Some((meant, Miss::Beside(extent))),
            _ => None,
        }
    }

    #[inline]
    fn resolve_in_workgroup(&mut self, lane: usize, address: u64, size: u64, kind: Use) -> Result<Region> {
        let rank = rank_of(address);
        let own_view = workgroup_address(address, 0);
        let block = self.cluster.blocks.get(rank);
        if let Some(block) = block.filter(|block| block.running > 0)
            && let Some(held) = block.variables.iter().find(|held| held.0.extent.holds(own_view, size))
        {
            return Ok(Region { held: held.clone(), start: held.0.extent.start + (address - own_view) });
        }
        if block.is_some_and(|block| block.running == 0) {
            let why =
                format!("this {} the workgroup memory of the cluster's block {rank}, which has ended", kind.verb());
            return Err(self.fault(Fault::UseAfterFree, lane, why));
        }
        let address = if block.is_some() { own_view } else { address };
        let extents = self.cluster.blocks[0].variables.iter().map(|held| &held.0.extent);
        let nearest = extents.min_by_key(|extent| extent.distance(address));
        Err(self.missed(lane, address, size, kind, nearest.cloned().map_or(Miss::Nothing, Miss::Beside)))
    }

    #[cold]
    pub(super) fn missed(&self, lane: usize, address: u64, size: u64, kind: Use, miss: Miss) -> Box<Report> {
        let action = format!("this {} {size} bytes at", kind.verb());
        let (fault, name, extent) = match miss {
            Miss::Beside(extent) => (Fault::OutOfBounds, "out of bounds", extent),
            Miss::Freed(extent) => (Fault::UseAfterFree, "use after free", extent),
            Miss::Nothing if window::of(address) == window::WORKGROUP => {
                let why = format!(
                    "out of bounds: {action} {:#x} in workgroup memory, and the block has none",
                    address as u32
                );
                return self.fault(Fault::OutOfBounds, lane, why);
            }
            Miss::Nothing => {
                let why = format!("{action} {address:#x}, which is outside every allocation");
                let guess = match address {
                    ..0x1_0000 => "that is a null pointer",
                    _ => "it may be unregistered host memory, which a kernel can use only after `gpu.host_register`",
                };
                return self.fault(Fault::UnknownMemory, lane, why).note(guess);
            }
        };
        let offset = address.wrapping_sub(extent.start) as i64;
        self.fault(fault, lane, format!("{name}: {action} {}", extent.describe_offset(offset)))
    }

    /// Counts the traffic of one instruction, in which each lane moves `size` bytes.
    #[inline]
    pub fn count_traffic(&mut self, direction: Direction, size: u64, addresses: impl Iterator<Item = (usize, u64)>) {
        let Some(counts) = self.counts() else { return };
        let mut global = Vec::new();
        let mut workgroup = Vec::new();
        let mut private = 0;
        for (lane, address) in addresses {
            match window::of(address) {
                window::WORKGROUP => workgroup.push((lane, address)),
                window::PRIVATE => private += 1,
                window::ARGUMENTS => {}
                _ => global.push(address),
            }
        }
        let totals = match direction {
            Direction::Read => {
                [&mut counts.global_bytes_read, &mut counts.workgroup_bytes_read, &mut counts.private_bytes_read]
            }
            Direction::Write => [
                &mut counts.global_bytes_written,
                &mut counts.workgroup_bytes_written,
                &mut counts.private_bytes_written,
            ],
        };
        for (total, lanes) in totals.into_iter().zip([global.len(), workgroup.len(), private]) {
            *total += lanes as u64 * size;
        }
        counts.add_transactions(global, size);
        counts.add_bank_conflicts(&workgroup, size);
    }
}

type Shadow<'a> = std::sync::MutexGuard<'a, Page>;

/// A range of aligned addresses.
struct Reach {
    first: u64,
    /// How far the last is from the first.
    span: u64,
    misalignment: u64,
}

impl Reach {
    #[inline]
    fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.first) <= self.span && address & self.misalignment == 0
    }
}

//! A launch, and what the launches of one device share.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use gpu_opt_objects::Kernel;

use super::rehearsal::Rehearsal;
use super::{Code, Geometry, Place, schedule};
use crate::limits::MAX_RESIDENT_SIZE;
use crate::memory::{Allocation, Extent, Memory, Origin, lock, window};
use crate::races::{Board, Turn};
use crate::stats::{Counts, KernelStats};
use crate::{Checks, Console, Fault, Moment, Report, Result, Timeline};

/// How many launches that the host has not waited for are told apart. Older ones count as ordered.
const MAX_UNFINISHED: usize = 256;

pub(crate) struct Device {
    pub memory: Arc<Memory>,
    pub checks: Checks,
    pub cores: usize,
    pub console: Box<dyn Console>,
    /// `None` unless counts were asked for.
    pub stats: Option<Mutex<Vec<KernelStats>>>,
    /// What has been released at the scope of the device.
    pub board: Mutex<Board>,
    /// Goes up with each request to stop the launches that have been made.
    pub interruptions: AtomicU64,
    /// Goes up whenever a launch is not known to be stuck, or the host writes.
    pub progress: AtomicU64,
    /// How many of the host's threads are waiting for the device.
    pub waiters: AtomicUsize,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    subgroups: u64,
    unfinished: VecDeque<Arc<Identity>>,
}

/// What a report needs to know about a launch, which may be another than its own.
pub(super) struct Identity {
    pub code: Arc<dyn Code>,
    pub geometry: Geometry,
    /// Its subgroups' numbers among all that the device has run.
    pub subgroups: Range<u64>,
    turn: Turn,
}

impl Identity {
    pub fn place(&self, subgroup: u64) -> Place {
        self.geometry.place(subgroup - self.subgroups.start)
    }
}

/// Says, while it lives, that the host is waiting for the device, and so cannot be about to help a kernel along.
pub struct Waiting<'a>(&'a Device);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.waiters.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Device {
    pub fn new(checks: Checks, counts: bool, console: Box<dyn Console>) -> Self {
        Self {
            memory: Arc::default(),
            checks,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            console,
            stats: counts.then(Mutex::default),
            board: Mutex::default(),
            interruptions: AtomicU64::new(0),
            progress: AtomicU64::new(0),
            waiters: AtomicUsize::new(0),
            ledger: Mutex::default(),
        }
    }

    pub fn waiting(&self) -> Waiting<'_> {
        self.waiters.fetch_add(1, Ordering::Relaxed);
        Waiting(self)
    }

    pub fn now(&self) -> Moment {
        let mut now = Moment::default();
        for launch in &lock(&self.ledger).unfinished {
            now.include(launch.turn);
        }
        now
    }

    pub fn observe(&self, moment: &Moment) {
        let mut ledger = lock(&self.ledger);
        ledger.unfinished.retain(|launch| !moment.follows(launch.turn));
        if ledger.unfinished.is_empty() {
            *lock(&self.board) = Board::default();
        }
    }
}

/// A launch that has its place in the order of launches, and has yet to run.
pub struct Launch {
    pub(super) device: Arc<Device>,
    pub(super) identity: Arc<Identity>,
    /// Has the promises that are checked.
    pub(super) table: Arc<Kernel>,
    pub(super) arguments: Arc<Allocation>,
    pub(super) workgroup_variables: Vec<Extent>,
    /// The earlier launches that nothing orders before this one.
    concurrent: Vec<Arc<Identity>>,
    interruptions: u64,
    /// Whether races between the lanes of one subgroup can be told from their synchronizing.
    pub(super) tells_lanes_apart: bool,
    /// Is there if this is the run of a second build.
    pub(super) rehearsal: Option<Rehearsal>,
    /// The run of its kernel's second build.
    second: Option<Box<Launch>>,
}

fn argument_segment(code: &dyn Code, geometry: &Geometry, arguments: &[u8]) -> Result<Arc<Allocation>> {
    let arguments = code.argument_memory(geometry, arguments);
    let extent =
        Extent { start: window::ARGUMENTS, size: arguments.len() as u64, origin: Origin::Arguments, number: 0 };
    let segment =
        Allocation::at(extent).ok_or_else(|| Report::new(Fault::Host, "there is no room for the arguments"))?;
    segment.write(0, &arguments);
    Ok(Arc::new(segment))
}

impl Launch {
    pub(crate) fn new(
        device: Arc<Device>,
        code: Arc<dyn Code>,
        table: Arc<Kernel>,
        mut geometry: Geometry,
        arguments: &[u8],
        timeline: &mut Timeline,
    ) -> Result<Self> {
        code.complete(&mut geometry)?;
        if geometry.subgroups_in_cluster() * code.subgroup_footprint() > MAX_RESIDENT_SIZE {
            let why = format!("a block of `{}` has more registers than the simulator can hold", code.name());
            return Err(Report::new(Fault::Refused, why));
        }
        let arguments = argument_segment(code.as_ref(), &geometry, arguments)?;

        let mut ledger = lock(&device.ledger);
        let concurrent = ledger.unfinished.iter().filter(|it| !timeline.now().follows(it.turn)).cloned().collect();
        // Numbers past 2^32 are not checked for races, so this bound changes nothing but keeps them from overflowing.
        let first = ledger.subgroups.min(1 << 40);
        ledger.subgroups = first.saturating_add(geometry.clusters().saturating_mul(geometry.subgroups_in_cluster()));
        let identity =
            Arc::new(Identity { code, geometry, subgroups: first..ledger.subgroups, turn: timeline.next_turn() });
        if ledger.unfinished.len() == MAX_UNFINISHED {
            ledger.unfinished.pop_front();
        }
        ledger.unfinished.push_back(identity.clone());
        drop(ledger);

        Ok(Self {
            workgroup_variables: identity.code.workgroup_variables(&geometry),
            interruptions: device.interruptions.load(Ordering::Relaxed),
            tells_lanes_apart: !identity.code.lanes_are_in_step() || table.shows_lane_syncs,
            table: if device.checks.promises { table } else { Arc::default() },
            arguments,
            device,
            identity,
            concurrent,
            rehearsal: None,
            second: None,
        })
    }

    /// Has `code`, a second build of its kernel with the entry `table`, run before it.
    pub(crate) fn rehearse_with(&mut self, code: Arc<dyn Code>, table: &Kernel, arguments: &[u8]) -> Result<()> {
        let mut geometry = self.identity.geometry;
        code.complete(&mut geometry)?;
        self.second = Some(Box::new(Self {
            device: self.device.clone(),
            table: Arc::default(),
            arguments: argument_segment(code.as_ref(), &geometry, arguments)?,
            workgroup_variables: code.workgroup_variables(&geometry),
            concurrent: Vec::new(),
            interruptions: self.interruptions,
            tells_lanes_apart: !code.lanes_are_in_step() || table.shows_lane_syncs,
            rehearsal: Some(Rehearsal::default()),
            second: None,
            identity: Arc::new(Identity {
                code,
                geometry,
                subgroups: self.identity.subgroups.clone(),
                ..*self.identity
            }),
        }));
        Ok(())
    }

    /// Runs every block, on this thread and on one more for each other core.
    pub fn run(mut self) -> Result<()> {
        let finding =
            self.second.take().and_then(|second| second.rehearsal.as_ref()?.finding(schedule::run(&second).err()?));
        self.record_counts(1, &[]);
        // A fault that the code which ships shows too is reported in that code.
        schedule::run(&self)?;
        finding.map_or(Ok(()), Err)
    }

    /// What has been released at the scope of the device.
    pub(super) fn board(&self) -> &Mutex<Board> {
        self.rehearsal.as_ref().map_or(&self.device.board, |rehearsal| &rehearsal.board)
    }

    pub(super) fn print(&self, text: &[u8]) {
        if self.rehearsal.is_none() {
            self.device.console.write(text);
        }
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.device.interruptions.load(Ordering::Relaxed) != self.interruptions
    }

    /// Whether the order of streams puts it after all that `subgroup` did.
    #[inline]
    pub(super) fn follows(&self, subgroup: u64) -> bool {
        subgroup < self.identity.subgroups.start && !self.concurrent.iter().any(|it| it.subgroups.contains(&subgroup))
    }

    /// The launch that `subgroup` is of, if that is still known.
    pub(super) fn owner_of(&self, subgroup: u64) -> Option<Arc<Identity>> {
        let ledger = lock(&self.device.ledger);
        let mut known = std::iter::once(&self.identity).chain(&self.concurrent).chain(&ledger.unfinished);
        known.find(|launch| launch.subgroups.contains(&subgroup)).cloned()
    }

    /// Adds counts, which are by instruction, to the kernel's.
    pub(super) fn record_counts(&self, launches: u64, counts: &[Counts]) {
        let Some(all) = self.device.stats.as_ref().filter(|_| self.rehearsal.is_none()) else { return };
        let code = &self.identity.code;
        let mut all = lock(all);
        let index = all.iter().position(|kernel| kernel.name == code.name()).unwrap_or(all.len());
        if index == all.len() {
            let name = code.name().to_owned();
            let subgroup_size = code.subgroup_size();
            all.push(KernelStats { name, subgroup_size, ..KernelStats::default() });
        }
        all[index].launches += launches;
        all[index].blocks += launches * self.identity.geometry.clusters() * self.identity.geometry.blocks_in_cluster();
        all[index].add((0..).zip(counts).filter(|(_, counts)| counts.instructions > 0).map(|(number, counts)| {
            let site = code.site(number);
            (site.position, site.class, *counts)
        }));
    }
}

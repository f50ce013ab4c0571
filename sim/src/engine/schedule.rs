//! Spreads a launch's clusters over the cores, and notices when none can go on.
//!
//! A worker runs one cluster to its end before it starts another, unless that cluster is polling global memory. It may
//! be waiting for a cluster that has not started, so the worker then starts more, and gives each a turn.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use super::cluster::{Activity, Cluster};
use super::context::{Context, Scratch};
use super::{Launch, Progress, Subgroup, barrier};
use crate::limits::MAX_RESIDENT_SIZE;
use crate::memory::lock;
use crate::{Fault, Report, Result};

/// The rounds of its subgroups that a cluster gets in one turn.
const ROUNDS_IN_TURN: u32 = 8;
/// The turns in a row with no write after which a cluster is watched for going round in a circle.
const IDLE_TURNS: u32 = 8;
/// How long the whole device must be stuck on global memory, while the host waits, for that to be a deadlock.
const PATIENCE: Duration = Duration::from_secs(2);
/// Smaller launches are over before a thread has started.
const SUBGROUPS_FOR_EACH_WORKER: u64 = 2;

/// What a launch's workers share.
#[derive(Default)]
struct Queue {
    next_cluster: AtomicU64,
    resident_size: AtomicU64,
    has_failed: AtomicBool,
    /// The report of the lowest cluster that has one.
    failure: Mutex<Option<(u64, Box<Report>)>>,
}

pub(super) fn run(launch: &Launch) -> Result<()> {
    let queue = Queue::default();
    let identity = &launch.identity;
    let useful =
        identity.geometry.clusters().min(identity.subgroups.clone().count() as u64 / SUBGROUPS_FOR_EACH_WORKER);
    let workers = if identity.code.prints() { 1 } else { useful.min(launch.device.cores as u64) };
    std::thread::scope(|scope| {
        for _ in 1..workers {
            // If a thread cannot be started, the others do its share.
            _ = std::thread::Builder::new().name("gpu-opt sim".into()).spawn_scoped(scope, || work(launch, &queue));
        }
        work(launch, &queue);
    });
    lock(&queue.failure).take().map_or(Ok(()), |(_, report)| Err(report))
}

fn work(launch: &Launch, queue: &Queue) {
    let mut worker = Worker { launch, queue, scratch: Scratch::default(), current: 0 };
    let outcome = catch_unwind(AssertUnwindSafe(|| worker.run()));
    launch.record_counts(0, &worker.scratch.counts);
    if let Err(report) = outcome.unwrap_or_else(|_| Err(Report::new(Fault::Host, "the simulator itself has failed"))) {
        queue.has_failed.store(true, Relaxed);
        let mut failure = lock(&queue.failure);
        if failure.as_ref().is_none_or(|(cluster, _)| worker.current < *cluster) {
            *failure = Some((worker.current, report));
        }
    }
}

/// A cluster that has started and not ended.
struct Resident<'a> {
    cluster: Cluster,
    /// `None` once it has ended.
    subgroups: Vec<Option<Box<dyn Subgroup + 'a>>>,
    idle_turns: u32,
    /// The states that it has been in since it last wrote.
    seen: HashSet<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Ended,
    Busy,
    /// It reads the same global memory over and over.
    Polling,
    /// The same, and it will do nothing else until another writes there.
    Stuck,
}

struct Worker<'a> {
    launch: &'a Launch,
    queue: &'a Queue,
    scratch: Scratch,
    /// The cluster that it is running.
    current: u64,
}

impl<'a> Worker<'a> {
    fn run(&mut self) -> Result<()> {
        let device = &self.launch.device;
        let mut residents = Vec::new();
        let mut stuck_since = None;
        while !self.queue.has_failed.load(Relaxed) && (!residents.is_empty() || self.admit(&mut residents, 1)?) {
            let mut turns = Vec::new();
            for resident in &mut residents {
                turns.push(self.take_turn(resident)?);
            }
            let ended = residents.extract_if(.., |it| it.subgroups.iter().all(Option::is_none)).count();
            self.queue.resident_size.fetch_sub(ended as u64 * self.footprint(), Relaxed);
            let are_all_polling = turns.iter().all(|turn| matches!(turn, Turn::Polling | Turn::Stuck));
            let more = residents.len() / 2 + 1;
            let has_admitted = are_all_polling && self.admit(&mut residents, more)?;
            if are_all_polling && self.launch.rehearsal.as_ref().is_some_and(|it| it.has_waited_in_vain()) {
                return Err(Report::new(Fault::Deadlock, "a second build waits for what it will never see"));
            }
            if has_admitted || turns.iter().any(|turn| *turn != Turn::Stuck) {
                device.progress.fetch_add(1, Relaxed);
                continue;
            }
            let progress = device.progress.load(Relaxed);
            match stuck_since {
                Some((then, since)) if then == progress && device.waiters.load(Relaxed) > 0 => {
                    if Instant::now().duration_since(since) > PATIENCE {
                        return Err(self.endless_wait(&mut residents[0]));
                    }
                }
                _ => stuck_since = Some((progress, Instant::now())),
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        Ok(())
    }

    fn footprint(&self) -> u64 {
        let identity = &self.launch.identity;
        let workgroup_memory: u64 = self.launch.workgroup_variables.iter().map(|variable| variable.size).sum();
        // The factor is for the shadow state.
        identity.geometry.subgroups_in_cluster() * identity.code.subgroup_footprint()
            + identity.geometry.blocks_in_cluster() * workgroup_memory * 14
    }

    /// Starts up to `count` clusters. False if it started none.
    fn admit(&mut self, residents: &mut Vec<Resident<'a>>, count: usize) -> Result<bool> {
        let launch = self.launch;
        let before = residents.len();
        for _ in 0..count {
            let in_use = self.queue.resident_size.load(Relaxed);
            if in_use > 0 && in_use + self.footprint() > MAX_RESIDENT_SIZE {
                break;
            }
            let number = self.queue.next_cluster.fetch_add(1, Relaxed);
            if number >= launch.identity.geometry.clusters() {
                break;
            }
            self.queue.resident_size.fetch_add(self.footprint(), Relaxed);
            self.current = number;
            let mut cluster = Cluster::new(launch, number)?;
            let mut subgroups = Vec::new();
            for member in 0..cluster.members.len() {
                let place = cluster.members[member].place;
                let mut context = Context::new(launch, &mut cluster, &mut self.scratch, member);
                subgroups.push(Some(launch.identity.code.start(place, &mut context)?));
            }
            residents.push(Resident { cluster, subgroups, idle_turns: 0, seen: HashSet::new() });
        }
        Ok(residents.len() > before)
    }

    fn take_turn(&mut self, resident: &mut Resident<'a>) -> Result<Turn> {
        self.current = resident.cluster.number;
        resident.cluster.activity = Activity::default();
        for _ in 0..ROUNDS_IN_TURN {
            if self.launch.is_interrupted() {
                return Err(self.report_on(resident, Fault::Interrupted, "the launch was interrupted"));
            }
            if self.round(resident)? == Progress::Ended {
                return Ok(Turn::Ended);
            }
        }
        let activity = resident.cluster.activity;
        match (Self::is_going_in_circles(resident), activity.polls_global_memory) {
            (true, true) => Ok(Turn::Stuck),
            (true, false) => Err(self.endless_wait(resident)),
            (false, true) => Ok(Turn::Polling),
            (false, false) => Ok(Turn::Busy),
        }
    }

    /// Runs each subgroup once.
    fn round(&mut self, resident: &mut Resident<'a>) -> Result<Progress> {
        let mut has_run = false;
        for member in 0..resident.subgroups.len() {
            match self.step(resident, member) {
                Ok(has_stepped) => has_run |= has_stepped,
                Err(report) if report.fault == Fault::Unwritten => {
                    return Err(self.late_write(resident, member).unwrap_or(report));
                }
                Err(report) => return Err(report),
            }
        }
        let Some((member, (instruction, _))) = resident.whereabouts().next() else { return Ok(Progress::Ended) };
        if has_run {
            return Ok(Progress::Ran);
        }
        let waits: Vec<_> = resident.subgroups.iter().map(|it| it.as_ref().map(|it| it.whereabouts().0)).collect();
        let mut context = Context::new(self.launch, &mut resident.cluster, &mut self.scratch, member);
        context.instruction = instruction;
        Err(barrier::explain_standstill(&context, &waits))
    }

    /// Gives one subgroup its turn. False if it has ended earlier, or must wait.
    fn step(&mut self, resident: &mut Resident<'a>, member: usize) -> Result<bool> {
        let Some(subgroup) = &mut resident.subgroups[member] else { return Ok(false) };
        let mut context = Context::new(self.launch, &mut resident.cluster, &mut self.scratch, member);
        let progress = subgroup.run(&mut context)?;
        if progress == Progress::Ended {
            context.end_subgroup()?;
            resident.subgroups[member] = None;
        }
        Ok(progress != Progress::Blocked)
    }

    /// With a barrier missing, a value is often unwritten only because its writer has not had its turn. The race that
    /// the subgroups after `reader` then run into says more.
    fn late_write(&mut self, resident: &mut Resident<'a>, reader: usize) -> Option<Box<Report>> {
        let mut reports = (reader + 1..resident.subgroups.len()).filter_map(|member| self.step(resident, member).err());
        reports.find(|report| report.fault == Fault::Race)
    }

    fn is_going_in_circles(resident: &mut Resident<'_>) -> bool {
        let activity = resident.cluster.activity;
        resident.idle_turns =
            if activity.has_written || !activity.polls { 0 } else { resident.idle_turns.saturating_add(1) };
        if resident.idle_turns < IDLE_TURNS || resident.seen.len() > 4096 {
            resident.seen.clear();
            return false;
        }
        let mut hasher = DefaultHasher::new();
        for subgroup in resident.subgroups.iter().flatten() {
            subgroup.fingerprint(&mut hasher);
        }
        !resident.seen.insert(hasher.finish())
    }

    fn endless_wait(&mut self, resident: &mut Resident<'_>) -> Box<Report> {
        let report =
            self.report_on(resident, Fault::Deadlock, "deadlock: this waits for a change that no thread can make");
        match self.launch.identity.geometry.clusters().saturating_sub(self.queue.next_cluster.load(Relaxed)) {
            0 => report,
            unstarted => report.note(format!("{unstarted} blocks or clusters cannot start until others end")),
        }
    }

    /// A report at the last poll of one of the cluster's subgroups, or else at wherever the first has got to.
    fn report_on(&mut self, resident: &mut Resident<'_>, fault: Fault, message: &str) -> Box<Report> {
        let poll = resident.cluster.activity.last_poll;
        let (member, (instruction, lane)) = poll.or_else(|| resident.whereabouts().next()).unwrap_or_default();
        let mut context = Context::new(self.launch, &mut resident.cluster, &mut self.scratch, member);
        context.instruction = instruction;
        context.fault(fault, lane, message)
    }
}

impl Resident<'_> {
    /// Each subgroup that has not ended, with an instruction and a lane.
    fn whereabouts(&self) -> impl Iterator<Item = (usize, (u32, usize))> {
        self.subgroups.iter().enumerate().filter_map(|(member, it)| Some((member, it.as_ref()?.whereabouts())))
    }
}

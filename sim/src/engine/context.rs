//! What a front end is given to execute an instruction with.

use std::rc::Rc;

use super::cluster::{Cluster, Held, Member};
use super::{Launch, Place, Source};
use crate::lanes::Mask;
use crate::memory::window;
use crate::races::{Channel, Knowledge};
use crate::stats::Counts;
use crate::{Checks, Fault, Position, Report};

/// How often a subgroup reads the same unchanged place before others get a turn.
const POLLS_IN_TURN: u32 = 4;

/// What a worker keeps from one subgroup to the next.
#[derive(Default)]
pub(super) struct Scratch {
    /// The allocations that it last used, the latest first.
    pub recent: Vec<Rc<Held>>,
    /// By instruction.
    pub counts: Vec<Counts>,
}

/// One subgroup's view of the device.
pub(crate) struct Context<'a> {
    pub(super) launch: &'a Launch,
    pub(super) cluster: &'a mut Cluster,
    pub(super) scratch: &'a mut Scratch,
    pub(super) member: usize,
    pub checks: Checks,
    /// The instruction that is being executed. The front end keeps this current.
    pub instruction: u32,
    polls: u32,
}

impl<'a> Context<'a> {
    pub(super) fn new(launch: &'a Launch, cluster: &'a mut Cluster, scratch: &'a mut Scratch, member: usize) -> Self {
        Self { launch, cluster, scratch, member, checks: launch.device.checks, instruction: 0, polls: 0 }
    }

    pub(super) fn own(&mut self) -> &mut Member {
        &mut self.cluster.members[self.member]
    }

    pub fn place(&self) -> &Place {
        &self.cluster.members[self.member].place
    }

    /// The current instruction's counts, if they are kept.
    #[inline]
    pub fn counts(&mut self) -> Option<&mut Counts> {
        self.launch.device.stats.as_ref()?;
        let counts = &mut self.scratch.counts;
        let index = self.instruction as usize;
        if counts.len() <= index {
            counts.resize(index + 1, Counts::default());
        }
        counts.get_mut(index)
    }

    /// Counts the current instruction as executed.
    #[inline]
    pub fn count(&mut self, lanes: Mask) {
        if let Some(counts) = self.counts() {
            counts.instructions += 1;
            counts.thread_instructions += u64::from(lanes.count_ones());
        }
    }

    pub fn position_of(&self, instruction: u32) -> Position {
        self.launch.identity.code.site(instruction).position
    }

    /// A report at the current instruction, which names the thread in `lane`.
    #[cold]
    pub fn fault(&self, fault: Fault, lane: usize, message: impl Into<String>) -> Box<Report> {
        let code = &self.launch.identity.code;
        let site = code.site(self.instruction);
        let thread = format!("in kernel `{}`, {}", code.name(), self.place().describe(lane));
        Report::new(fault, message).at(site.position).note(thread).note(site.quotation)
    }

    /// A report that `lane` uses an unwritten value. `how` is such as "branched on".
    #[cold]
    pub fn unwritten(&self, lane: usize, how: &str, source: Source) -> Box<Report> {
        let report = self.fault(Fault::Unwritten, lane, format!("an unwritten value is {how}"));
        match source {
            Source::Nowhere => report.note("it comes from a register that was never written"),
            Source::Memory(load) => {
                report.note_at(Some(self.position_of(load)), "it was read here, from memory that was never written")
            }
            Source::AbsentLane(shuffle) => report
                .note_at(Some(self.position_of(shuffle)), "this shuffle took it from a lane that had no part in it"),
        }
    }

    /// Notes that `lane` has read `address` and changed nothing, as a thread that waits for another does.
    pub fn poll(&mut self, lane: usize, address: u64) {
        let polled = &mut self.own().polled;
        if !polled.contains(&address) {
            polled.rotate_right(1);
            polled[0] = address;
            return;
        }
        self.polls += 1;
        let activity = &mut self.cluster.activity;
        activity.polls = true;
        activity.polls_global_memory |= window::is_global(address);
        activity.last_poll = Some((self.member, (self.instruction, lane)));
    }

    /// Whether the lanes that are running have polled for long enough that others should have a turn.
    #[inline]
    pub fn should_yield(&mut self) -> bool {
        let should = self.polls >= POLLS_IN_TURN;
        if should {
            self.polls = 0;
        }
        should
    }

    /// The lanes that synchronize when `lanes` do.
    pub(super) fn in_step_with(&self, lanes: Mask) -> Mask {
        if self.launch.identity.code.lanes_are_in_step() { Mask::MAX } else { lanes }
    }

    /// Whether races between the lanes of one subgroup are looked for.
    pub fn tells_lanes_apart(&self) -> bool {
        self.checks.races && self.launch.tells_lanes_apart
    }

    /// Orders what `lanes` have done before what any of them does next.
    pub fn converge(&mut self, lanes: Mask) {
        self.own().clock.converge(lanes);
    }

    /// Lets the units that read asynchronously see the stores that `lanes` know of.
    pub fn fence_proxies(&mut self, lanes: Mask) {
        let known = self.own().clock.release(lanes);
        self.cluster.proxied.learn(&known);
    }

    /// What `lanes` have issued on `channel` so far.
    pub fn issued(&mut self, channel: Channel, lanes: Mask) -> Knowledge {
        self.own().clock.issued(channel, lanes)
    }

    /// Says that `lanes` have waited for asynchronous operations.
    pub fn await_issued(&mut self, lanes: Mask, issued: &Knowledge) {
        self.cluster.awaited.learn(issued);
        self.own().clock.acquire(lanes, issued);
    }
}

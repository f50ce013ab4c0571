//! The barriers at which whole subgroups arrive: a block's numbered ones, and a cluster's.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Context;
use crate::lanes::{self, Mask};
use crate::races::{Knowledge, Scope};
use crate::{Fault, Report, Result};

#[derive(Default)]
pub(super) struct Barrier {
    /// The subgroups that have arrived, by their numbers in the cluster.
    arrived: Vec<usize>,
    /// How many must, if that is not all of them.
    expected: Option<usize>,
    so_far: Passage,
    ticket: Ticket,
}

/// What the subgroups that met at a barrier brought to it.
#[derive(Clone, Default)]
pub(crate) struct Passage {
    pub threads: u32,
    /// How many of them voted yes.
    pub votes: u32,
    pub knowledge: Knowledge,
}

/// Is filled when a barrier opens.
#[derive(Clone, Default)]
pub(crate) struct Ticket(Rc<OnceCell<Passage>>);

impl Ticket {
    pub fn passage(&self) -> Option<&Passage> {
        self.0.get()
    }
}

/// One subgroup's arrival at a barrier of its block.
pub(crate) struct Arrival {
    pub barrier: u32,
    /// How many subgroups must arrive, if not all of the block's.
    pub expected: Option<usize>,
    pub lanes: Mask,
    pub votes: Mask,
    /// What the others learn, in place of all that this subgroup has done.
    pub only: Option<Knowledge>,
}

impl Barrier {
    fn add(&mut self, member: usize, lanes: Mask, votes: Mask, released: &Knowledge) -> Ticket {
        self.arrived.push(member);
        self.so_far.threads += lanes.count_ones();
        self.so_far.votes += votes.count_ones();
        self.so_far.knowledge.learn(released);
        self.ticket.clone()
    }

    fn open_at(&mut self, count: usize) {
        if !self.arrived.is_empty() && self.arrived.len() >= count {
            let Self { so_far, ticket, .. } = std::mem::take(self);
            ticket.0.get_or_init(|| so_far);
        }
    }
}

impl Context<'_> {
    pub fn arrive(&mut self, arrival: Arrival) -> Result<Ticket> {
        let place = *self.place();
        let member = self.member;
        let lane = lanes::first(arrival.lanes);
        let absent = lanes::low_bits(place.lane_count()) & !arrival.lanes;
        if arrival.expected.is_none() && absent != 0 {
            let report = self.fault(Fault::Divergence, lane, "only some of the block's threads reach this barrier");
            return Err(report.note(format!("{} has ended without reaching it", place.describe(lanes::first(absent)))));
        }
        let lanes = self.in_step_with(arrival.lanes);
        let everyone = place.geometry.subgroups_in_block() as usize;
        let released = arrival.only.unwrap_or_else(|| self.own().clock.release(lanes));
        let barrier = self.cluster.blocks[place.rank as usize].barriers.entry(arrival.barrier).or_default();
        let [earlier, own] = [barrier.expected, arrival.expected].map(|count| count.unwrap_or(everyone));
        if !barrier.arrived.is_empty() && earlier != own {
            let [earlier, own] = [earlier, own].map(|count| count * place.geometry.subgroup_size as usize);
            let why = format!("this barrier expects {own} threads, and others wait at it for {earlier}");
            return Err(self.fault(Fault::Misuse, lane, why));
        }
        barrier.expected = arrival.expected;
        let ticket = barrier.add(member, arrival.lanes, arrival.votes, &released);
        barrier.open_at(own);
        Ok(ticket)
    }

    /// Arrives at the barrier of the cluster, which does not wait for subgroups that have ended.
    pub fn arrive_in_cluster(&mut self, lanes: Mask, releases: bool) -> Ticket {
        let clock = &mut self.own().clock;
        let released = if releases { clock.release(lanes) } else { clock.fenced[Scope::Cluster as usize].clone() };
        let ticket = self.cluster.barrier.add(self.member, lanes, 0, &released);
        self.open_cluster_barrier();
        ticket
    }

    fn open_cluster_barrier(&mut self) {
        self.cluster.barrier.open_at(self.cluster.members.len() - self.cluster.ended.len() + self.ended_arrivals());
    }

    /// How many subgroups arrived at the cluster's barrier and then ended.
    fn ended_arrivals(&self) -> usize {
        self.cluster.barrier.arrived.iter().filter(|member| self.cluster.ended.contains(member)).count()
    }

    /// Lets `lanes` go on from a barrier that has opened.
    pub fn pass(&mut self, lanes: Mask, passage: &Passage) {
        self.own().clock.acquire(lanes, &passage.knowledge);
    }

    pub(super) fn end_subgroup(&mut self) -> Result<()> {
        let rank = self.place().rank as usize;
        self.cluster.blocks[rank].running -= 1;
        self.cluster.ended.push(self.member);
        self.open_cluster_barrier();
        if self.cluster.blocks[rank].running == 0 { self.require_tensor_memory_freed() } else { Ok(()) }
    }
}

/// The report for a cluster in which every subgroup has ended or waits at a barrier. `waits` has the instruction at
/// which each does, and `context` is that of one of them.
pub(super) fn explain_standstill(context: &Context<'_>, waits: &[Option<u32>]) -> Box<Report> {
    let cluster = &context.cluster;
    let place = context.place();
    let has_this_one = |barrier: &&Barrier| barrier.arrived.contains(&context.member);
    let in_block = cluster.blocks[place.rank as usize].barriers.iter().filter(|(_, barrier)| has_this_one(barrier));
    let (barrier, threads) = match in_block.min_by_key(|(number, _)| **number) {
        Some((_, barrier)) => (barrier, place.geometry.threads_in_block()),
        None => (&cluster.barrier, place.geometry.threads_in_block() * place.geometry.blocks_in_cluster()),
    };
    let is_party =
        |member: &usize| std::ptr::eq(barrier, &cluster.barrier) || cluster.members[*member].place.rank == place.rank;
    let absent = (0..waits.len()).filter(is_party).find(|member| !barrier.arrived.contains(member));
    let expected = barrier.expected.map_or(threads, |count| count as u64 * u64::from(place.geometry.subgroup_size));
    let count =
        format!("only {} of the {expected} threads that this barrier waits for reach it", barrier.so_far.threads);
    let Some(absent) = absent else { return context.fault(Fault::Deadlock, 0, format!("deadlock: {count}")) };
    let thread = cluster.members[absent].place.describe(0);
    match waits[absent] {
        None => context.fault(Fault::Divergence, 0, count).note(format!("{thread} has ended without reaching it")),
        Some(other) => {
            let report = context.fault(Fault::Deadlock, 0, format!("deadlock: {count}"));
            report.note_at(Some(context.position_of(other)), format!("{thread} waits here instead"))
        }
    }
}

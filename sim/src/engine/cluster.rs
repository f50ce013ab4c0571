//! What the subgroups of a cluster share. Without clusters, each block is one.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::barrier::Barrier;
use super::phases::PhaseBarrier;
use super::stack::Stack;
use super::tensor_memory::TensorMemory;
use super::{Launch, Place};
use crate::memory::{Allocation, Extent, window};
use crate::races::{Board, Clock, Knowledge};
use crate::{Fault, Report, Result};

/// An allocation as one worker holds it, so that taking hold of it costs no atomic operation.
pub(super) struct Held(pub Arc<Allocation>);

pub(super) struct Cluster {
    pub number: u64,
    pub blocks: Vec<Block>,
    pub members: Vec<Member>,
    /// The members that have ended.
    pub ended: Vec<usize>,
    pub barrier: Barrier,
    /// By address.
    pub phase_barriers: HashMap<u64, PhaseBarrier>,
    /// What has been released at the scope of the cluster.
    pub board: Board,
    /// The asynchronous operations that any thread has waited for.
    pub awaited: Knowledge,
    /// The accesses that come before a proxy fence, and so can be seen by the units that read asynchronously.
    pub proxied: Knowledge,
    pub activity: Activity,
}

pub(super) struct Block {
    /// Its workgroup memory. The starts are addresses with no rank.
    pub variables: Vec<Rc<Held>>,
    pub tensor_memory: TensorMemory,
    pub barriers: HashMap<u32, Barrier>,
    pub board: Board,
    /// The subgroups that have not ended.
    pub running: usize,
}

/// The engine's part of a subgroup.
pub(super) struct Member {
    pub place: Place,
    pub clock: Clock,
    /// By lane. It is empty until one is used.
    pub stacks: Vec<Stack>,
    /// The addresses that it last read without changing them, the latest first.
    pub polled: [u64; 8],
}

/// What a cluster has done in its current turn.
#[derive(Clone, Copy, Default)]
pub(super) struct Activity {
    pub has_written: bool,
    pub polls: bool,
    pub polls_global_memory: bool,
    /// The subgroup, the instruction and the lane.
    pub last_poll: Option<(usize, (u32, usize))>,
}

/// The bits of an address in a block's memory that are its offset. Those above are the block's rank in its cluster, as
/// on a GPU, where kernels clear a bit to reach the first of a pair of blocks.
const OFFSET_BITS: u32 = 24;

/// The address at which a cluster's blocks find what the block `rank` has at the offset of `address`.
pub(crate) fn workgroup_address(address: u64, rank: u64) -> u64 {
    window::of(address) | (rank % 256) << OFFSET_BITS | address & ((1 << OFFSET_BITS) - 1)
}

/// The rank of the block whose memory has `address`.
pub(crate) fn rank_of(address: u64) -> usize {
    (address as u32 >> OFFSET_BITS) as usize
}

impl Cluster {
    pub fn new(launch: &Launch, number: u64) -> Result<Self> {
        let geometry = &launch.identity.geometry;
        let first = number.saturating_mul(geometry.subgroups_in_cluster());
        let member = |subgroup: u64| Member {
            place: geometry.place(subgroup),
            clock: Clock::new(launch.identity.subgroups.start + subgroup, launch.device.checks.need_order()),
            stacks: Vec::new(),
            polled: [0; 8],
        };
        let variable = |extent: &Extent| {
            let allocation = Allocation::at(Extent { start: window::WORKGROUP + extent.start, ..extent.clone() });
            let allocation =
                allocation.ok_or_else(|| Report::new(Fault::Host, "there is no room for workgroup memory"))?;
            Ok(Rc::new(Held(Arc::new(allocation))))
        };
        let block = |_| {
            Ok(Block {
                variables: launch.workgroup_variables.iter().map(variable).collect::<Result<_>>()?,
                tensor_memory: TensorMemory::default(),
                barriers: HashMap::new(),
                board: Board::default(),
                running: geometry.subgroups_in_block() as usize,
            })
        };
        Ok(Self {
            number,
            blocks: (0..geometry.blocks_in_cluster()).map(block).collect::<Result<_>>()?,
            members: (first..first + geometry.subgroups_in_cluster()).map(member).collect(),
            ended: Vec::new(),
            barrier: Barrier::default(),
            phase_barriers: HashMap::new(),
            board: Board::default(),
            awaited: Knowledge::default(),
            proxied: Knowledge::default(),
            activity: Activity::default(),
        })
    }
}

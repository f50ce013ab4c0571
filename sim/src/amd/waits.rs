//! The counters that `s_waitcnt` waits on. An access takes effect at once, and its register is marked as not yet there.

use std::collections::VecDeque;

use crate::engine::Context;
use crate::lanes::Mask;
use crate::races::Channel;
use crate::races::Knowledge;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Queue {
    /// Global memory and scratch.
    #[default]
    Vector,
    Workgroup,
    /// Scalar loads, which return in any order.
    Scalar,
}

/// An access's place in its queue. The default is one that is long over.
#[derive(Clone, Copy, Default)]
pub(super) struct Receipt {
    queue: Queue,
    number: u64,
    pub instruction: u32,
}

#[derive(Default)]
pub(super) struct Waits {
    issued: [u64; 3],
    done: [u64; 3],
    /// The loads straight to workgroup memory that have not been waited for.
    copies: VecDeque<(Receipt, Knowledge)>,
}

/// A wave stalls when a counter is full, so no more than this are ever outstanding.
const MOST_OUTSTANDING: usize = 64;

impl Waits {
    pub fn issue(&mut self, context: &Context<'_>, queue: Queue) -> Receipt {
        self.issued[queue as usize] += 1;
        Receipt { queue, number: self.issued[queue as usize], instruction: context.instruction }
    }

    /// Follows the writes to workgroup memory that a load has just made on [`Channel::COPIES`].
    pub fn issue_copy(&mut self, context: &mut Context<'_>) {
        let receipt = self.issue(context, Queue::Vector);
        self.copies.push_back((receipt, context.issued(Channel::COPIES, Mask::MAX)));
        self.wait(context, Queue::Vector, MOST_OUTSTANDING as u64);
    }

    #[inline]
    pub fn is_over(&self, receipt: Receipt) -> bool {
        receipt.number <= self.done[receipt.queue as usize]
    }

    /// Waits until no more than `outstanding` of a queue's accesses are left.
    pub fn wait(&mut self, context: &mut Context<'_>, queue: Queue, outstanding: u64) {
        if queue != Queue::Scalar || outstanding == 0 {
            let done = &mut self.done[queue as usize];
            *done = self.issued[queue as usize].saturating_sub(outstanding).max(*done);
        }
        while let Some((_, writes)) = self.copies.front().filter(|(receipt, _)| self.is_over(*receipt)) {
            context.await_issued(Mask::MAX, writes);
            self.copies.pop_front();
        }
    }
}

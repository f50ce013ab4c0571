//! Decides which of a nest's mappings can be kept. A loop that cannot be spread safely runs in order instead.

use super::mapping::{Axis, Level, Loop};
use super::reductions;
use crate::Result;
use crate::mlir::{Effect, Op};

/// A mapped loop, and the mapped loops inside it.
pub(super) struct Nest<'a> {
    /// Each before those inside it.
    pub loops: Vec<Loop<'a>>,
    /// Whether it needs a launch of its own.
    pub is_on_host: bool,
    /// Whether some loop runs in order, though its mapping asks for more.
    has_dropped_axes: bool,
}

impl<'a> Nest<'a> {
    pub fn all(root: Op<'a>) -> Result<Vec<Self>> {
        let mut nests = Vec::<Self>::new();
        for op in root.walk() {
            let Some(mapped) = Loop::of(op)? else { continue };
            if nests.last().is_none_or(|nest| !op.is_within(nest.root().op)) {
                let is_on_host = !op.ancestors().any(|outer| matches!(outer.name(), "gpu.launch" | "gpu.module"));
                nests.push(Self { loops: Vec::new(), is_on_host, has_dropped_axes: false });
            }
            if let Some(nest) = nests.last_mut() {
                nest.add(mapped);
            }
        }
        Ok(nests)
    }

    fn add(&mut self, mut mapped: Loop<'a>) {
        let mut taken = self.axes_around(mapped.op);
        // Blocks cannot wait for each other, and nor can threads once they are in different iterations of a loop. So a loop
        // is spread further only if there is nothing to wait for.
        let outer_threads = self.loops.iter().find(|outer| mapped.op.is_within(outer.op) && outer.uses(Level::Thread));
        let may_use_blocks = self.loops.first().is_none_or(|root| is_all_that_happens_in(root.op, mapped.op));
        let may_use_threads = outer_threads.is_none_or(|outer| is_all_that_happens_in(outer.op, mapped.op));
        let may_spread = mapped.op.results().is_empty()
            || reductions::can_be_atomic(mapped.op)
                && if self.loops.is_empty() { self.is_on_host } else { outer_threads.is_none() };
        for slot in &mut mapped.mapping {
            let is_allowed = |axis: &Axis| match axis.level {
                Level::Block => may_use_blocks && (mapped.op.results().is_empty() || self.loops.is_empty()),
                Level::Thread => may_use_threads,
            };
            let kept = slot.filter(|axis| may_spread && is_allowed(axis) && !taken.contains(axis));
            self.has_dropped_axes |= kept != *slot;
            *slot = kept;
            taken.extend(*slot);
        }
        self.loops.push(mapped);
    }

    pub fn root(&self) -> &Loop<'a> {
        &self.loops[0]
    }

    /// Whether it only needs a launch with a thread for each iteration of its innermost loop.
    pub fn is_plain(&self) -> bool {
        let is_alone =
            |mapped: &Loop<'a>| mapped.axes().next().is_none() || is_all_that_happens_in(self.root().op, mapped.op);
        self.is_on_host
            && !self.has_dropped_axes
            && self.loops.iter().all(|mapped| mapped.op.results().is_empty() && is_alone(mapped))
    }

    /// The axes of the loops that hold `op`, or are it.
    fn axes_around(&self, op: Op<'a>) -> Vec<Axis> {
        self.loops.iter().filter(|outer| op.is_within(outer.op)).flat_map(Loop::axes).collect()
    }

    /// Whether `op` is a loop that is spread at `level`, or holds one.
    pub fn spreads_within(&self, op: Op<'a>, level: Level) -> bool {
        self.loops.iter().any(|inner| inner.uses(level) && inner.op.is_within(op))
    }

    /// Whether the nest must see to it that only one of the blocks, or one of a block's threads, does each thing. In a
    /// launch that the program wrote, a level that no loop is mapped to is the program's to use.
    fn controls(&self, level: Level) -> bool {
        self.spreads_within(self.root().op, level)
            || level == Level::Thread && self.root().uses(Level::Block) && !super::statements::is_per_thread(self)
    }

    /// The axes along which only index 0 is to run `mapped`, because no loop around it or inside it is spread over them.
    pub fn idle_axes(&self, mapped: &Loop<'a>) -> Vec<Axis> {
        let is_related = |other: &&Loop<'a>| mapped.op.is_within(other.op) || other.op.is_within(mapped.op);
        let busy: Vec<_> = self.loops.iter().filter(is_related).flat_map(Loop::axes).collect();
        let mut idle = Vec::new();
        for level in [Level::Block, Level::Thread] {
            // Threads are held back at the first loop that is spread over them, if there is one.
            let first_to_use = self.loops.iter().find(|outer| mapped.op.is_within(outer.op) && outer.uses(level));
            let decides = match first_to_use {
                Some(first) if level == Level::Thread => first.op == mapped.op,
                _ => mapped.op == self.root().op && (level == Level::Block || !self.spreads_within(mapped.op, level)),
            };
            if decides && self.controls(level) {
                idle.extend(Axis::all_of(level).into_iter().filter(|axis| !busy.contains(axis)));
            }
        }
        // A launch that is made for the nest is 1 wide along each axis that no loop uses.
        idle.retain(|axis| !self.is_on_host || self.loops.iter().flat_map(Loop::axes).any(|used| used == *axis));
        idle
    }
}

/// Whether all else in `outer` only computes values, so that any number of threads can repeat it in any order.
fn is_all_that_happens_in<'a>(outer: Op<'a>, inner: Op<'a>) -> bool {
    let mut op = inner;
    while let Some(parent) = op.parent().filter(|_| op != outer) {
        let runs_body_once_for_each_index =
            super::MAPPABLE.contains(&parent.name()) || matches!(parent.name(), "scf.if" | "affine.if");
        let is_harmless = |other: Op<'a>| other == op || other.effect() == Effect::None || is_empty_terminator(other);
        if !runs_body_once_for_each_index
            || !parent.results().is_empty()
            || !parent.blocks().into_iter().flatten().all(is_harmless)
        {
            return false;
        }
        op = parent;
    }
    true
}

fn is_empty_terminator(op: Op<'_>) -> bool {
    op.next().is_none() && op.operands().is_empty()
}

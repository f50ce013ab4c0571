//! Holds accesses against the history of what they touch, and reports a race or a missing wait.

use super::Context;
use super::access::Region;
use crate::lanes::{self, Mask};
use crate::memory::{PAGE_SIZE, Page};
use crate::races::{Channel, Clock, Knowledge, Record, Use};
use crate::{Fault, Report, Result};

/// One instruction's accesses to one allocation.
pub(super) struct Observer<'a, 'c> {
    context: &'a Context<'c>,
    region: &'a Region,
    clock: &'a Clock,
    /// `None` if order is not checked.
    pattern: Option<Record>,
    /// What the last lane knew.
    view: &'a (Mask, Knowledge),
    are_in_step: bool,
    channel: Channel,
    /// Whether it reads what threads have stored only after a proxy fence.
    crosses_proxies: bool,
}

impl<'a, 'c> Observer<'a, 'c> {
    #[inline]
    pub fn new(context: &'a Context<'c>, region: &'a Region, channel: Channel, kind: Use) -> Self {
        let clock = &context.cluster.members[context.member].clock;
        let is_checked = context.checks.need_order() && !region.allocation().extent.origin.is_managed();
        let pattern = Record::new(clock, channel, kind, context.instruction).filter(|_| is_checked);
        let are_in_step = !context.launch.tells_lanes_apart;
        let crosses_proxies = channel.needs_proxy_fence()
            && kind == Use::Read
            && context.checks.waits
            && region.allocation().extent.origin.is_workgroup();
        Self { context, region, clock, pattern, view: clock.view(0), are_in_step, channel, crosses_proxies }
    }

    /// Records an access to those of the bytes from `offset` that are in the mask `bytes`. For a write, `change` has
    /// the bits that it flips.
    #[inline]
    pub fn record(&mut self, page: &mut Page, lane: usize, offset: usize, bytes: u16, change: u64) -> Result<()> {
        let Some(pattern) = self.pattern else { return Ok(()) };
        if self.view.0 >> lane & 1 == 0 {
            self.view = self.clock.view(lane);
        }
        let words = page.size.div_ceil(4);
        let is_write = pattern.kind() == Use::Write;
        let mut word = offset % PAGE_SIZE / 4;
        let mut bytes = u32::from(bytes) << (offset % 4);
        let mut change = u128::from(change) << (8 * (offset % 4));
        while bytes != 0 && word < words {
            if bytes & 15 != 0 {
                let new = pattern.by(lane, bytes as u8 & 15);
                let keeps_value = is_write && change as u32 == 0;
                let outcome =
                    page.history.record((word, words), new, keeps_value, |old| self.unordered(old, lane) == 0);
                if let Err(old) = outcome {
                    self.clash(pattern.kind(), lane, offset, old)?;
                }
                if self.crosses_proxies {
                    self.require_proxy_fence(page, word, lane, offset)?;
                }
            }
            word += 1;
            bytes >>= 4;
            change >>= 32;
        }
        Ok(())
    }

    /// The lanes of an earlier access that are not known to come before `lane`.
    #[inline]
    fn unordered(&self, old: Record, lane: usize) -> Mask {
        let mut lanes = old.lanes();
        let channel = if self.channel.queues_behind(old.channel()) { Channel::THREAD } else { old.channel() };
        if old.subgroup() == self.clock.subgroup && channel == Channel::THREAD {
            lanes &= if self.are_in_step { 0 } else { !(1 << lane) };
        }
        if lanes == 0 || self.context.launch.follows(old.subgroup()) {
            return 0;
        }
        lanes &= !self.view.1.lanes_past(channel.agent(old.subgroup()), old.time());
        if lanes != 0 && channel != old.channel() {
            lanes &= !self.view.1.lanes_past(old.agent(), old.time());
        }
        lanes
    }

    #[inline(never)]
    fn require_proxy_fence(&self, page: &Page, word: usize, lane: usize, offset: usize) -> Result<()> {
        let context = self.context;
        for old in page.history.plain_stores(word) {
            let unfenced = old.lanes() & !context.cluster.proxied.lanes_past(old.agent(), old.time());
            if unfenced != 0 {
                let place = context.describe(self.region, self.region.start + offset as u64);
                let why = format!("missing fence: this reads {place}, with no `fence.proxy.async` since it was stored");
                return Err(self.name_other(context.fault(Fault::MissingWait, lane, why), old, lanes::first(unfenced)));
            }
        }
        Ok(())
    }

    /// The report of two unordered accesses, unless its check is off.
    #[cold]
    fn clash(&self, kind: Use, lane: usize, offset: usize, old: Record) -> Result<()> {
        let context = self.context;
        let other_lane = lanes::first(self.unordered(old, lane) | 1 << 63);
        let is_near = context.cluster.members.iter().any(|member| member.clock.subgroup == old.subgroup());
        let is_awaited = context.cluster.awaited.lanes_past(old.agent(), old.time()) >> other_lane & 1 != 0;
        let action =
            format!("this {} {}", kind.verb(), context.describe(self.region, self.region.start + offset as u64));
        let report = if old.is_asynchronous() && is_near && !is_awaited {
            if !context.checks.waits {
                return Ok(());
            }
            let why = format!(
                "missing wait: {action} before the wait for an asynchronous operation that {} it",
                old.kind().verb()
            );
            context.fault(Fault::MissingWait, lane, why)
        } else {
            if !context.checks.races {
                return Ok(());
            }
            let why = format!(
                "data race: {action}, and another thread {} it with nothing to order the two",
                old.kind().verb()
            );
            context.fault(Fault::Race, lane, why)
        };
        Err(self.name_other(report, old, other_lane))
    }

    fn name_other(&self, report: Box<Report>, old: Record, lane: usize) -> Box<Report> {
        let launch = self.context.launch;
        let Some(owner) = launch.owner_of(old.subgroup()) else {
            return report.note("the other access is by a launch on another stream");
        };
        let mut text = format!("{} {} it here", owner.place(old.subgroup()).describe(lane), old.kind().verb());
        if owner.subgroups != launch.identity.subgroups {
            text += &format!(", in a launch of `{}` on another stream", owner.code.name());
        }
        report.note_at(Some(owner.code.site(old.instruction()).position), text)
    }
}

//! `cp.async`, and the groups in which asynchronous operations are waited for.
//!
//! An asynchronous operation is carried out at once, but its accesses go on a channel of their own. They come before a
//! thread's only after the wait, so an earlier use is found as a race is.

use crate::engine::{Access, Context, Direction, Signal, Source, Ticket};
use crate::lanes::{self, Mask};
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::Input;
use crate::ptx::types::{Space, Type};
use crate::races::{Channel, Knowledge};
use crate::{Fault, Result};

/// The groups that a warp tells apart. Older ones are waited for along with the oldest of these.
const MAX_GROUPS: usize = 256;

/// What a warp has started and not waited for.
#[derive(Default)]
pub(in crate::ptx) struct Pending {
    pub(super) copies: Groups,
    pub(super) bulk_reads: Groups,
    pub(super) bulk_writes: Groups,
    pub(super) products: Groups,
    /// How many groups of `wgmma` operations have been committed, and how many of those waited for.
    pub(super) committed_products: u32,
    pub awaited_products: u32,
    /// The instruction of the latest one.
    pub last_product: u32,
    /// How many waits for them there have been. Each ends a round.
    pub product_waits: u32,
    /// The round of the last `wgmma.fence`, or 0.
    pub(super) fenced_round: u32,
    pub(super) cluster_arrival: Option<Ticket>,
}

/// Groups that have been committed, the oldest first, each with the lanes that have yet to wait for it.
#[derive(Default)]
pub(super) struct Groups(Vec<(Mask, Knowledge)>);

impl Groups {
    pub fn commit(&mut self, context: &mut Context<'_>, channel: Channel, lanes: Mask) {
        if self.0.len() == MAX_GROUPS {
            let (lanes, oldest) = self.0.remove(0);
            self.0[0].0 |= lanes;
            self.0[0].1.learn(&oldest);
        }
        self.0.push((lanes, context.issued(channel, lanes)));
    }

    /// Waits until each of `lanes` has at most `left` groups, and returns what they have waited for.
    pub fn wait(&mut self, context: &mut Context<'_>, lanes: Mask, left: u64) -> Knowledge {
        let mut newer = [0; 64];
        let mut all = Knowledge::default();
        for (waiting, issued) in self.0.iter_mut().rev() {
            let due = lanes::select(*waiting & lanes, |lane| newer[lane] >= left);
            for lane in lanes::each(*waiting) {
                newer[lane] += 1;
            }
            if due != 0 {
                context.await_issued(due, issued);
                all.learn(issued);
                *waiting &= !due;
            }
        }
        self.0.retain(|(waiting, _)| *waiting != 0);
        all
    }
}

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    decoder.ignore(&["async"]);
    let (commits, left) = match decoder.one_of(&["commit_group", "wait_group", "wait_all", "mbarrier"]) {
        Some("commit_group") => (true, None),
        Some("wait_group") => (false, Some(decoder.immediate(0)?)),
        Some("wait_all") => (true, Some(0)),
        Some(_) => return arrive_when_done(decoder),
        None => return copy(decoder),
    };
    decoder.step(move |warp, context, lanes| {
        if commits {
            warp.pending.copies.commit(context, Channel::COPIES, lanes);
        }
        if let Some(left) = left {
            warp.pending.copies.wait(context, lanes, left);
        }
        Ok(())
    });
    Ok(())
}

fn arrive_when_done(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    decoder.ignore(&["arrive", "b64"]);
    // Without `.noinc` it adds the arrival that it later makes.
    let arrivals = decoder.has("noinc").into();
    let space = decoder.space();
    let address = decoder.address(0, space)?;
    decoder.step(move |warp, context, lanes| {
        let addresses = warp.addresses(context, address, lanes)?;
        let mut signal = Signal { arrivals, released: context.issued(Channel::COPIES, lanes), ..Signal::default() };
        signal.released.learn(&context.released_by(lanes, false));
        lanes::each(lanes).try_for_each(|lane| context.signal(lane, addresses[lane], &signal).map(drop))
    });
    Ok(())
}

fn copy(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let has_policy = decoder.has("L2::cache_hint");
    decoder.ignore_cache_hints();
    let spaces = [decoder.space(), decoder.space()];
    let size = decoder.immediate(2)?;
    decoder.require(spaces == [Space::Shared, Space::Global] && matches!(size, 4 | 8 | 16))?;
    let to = decoder.address(0, Space::Shared)?;
    let from = decoder.address(1, Space::Global)?;
    // The fourth operand is how many bytes to read before zeros fill the rest, or a predicate that says to read none.
    let has_amount = decoder.operand_count() > 3 + usize::from(has_policy);
    let amount = if has_amount { decoder.input(3, Type::U32)? } else { Input::Constant(size) };
    let is_predicate = matches!(amount, Input::Register(name) | Input::Not(name) if name.bits == 1);
    decoder.step(move |warp, context, lanes| {
        let mut amounts = warp.control(context, amount, lanes)?;
        if is_predicate {
            amounts = amounts.map(|skips| if skips != 0 { 0 } else { size });
        }
        let readers = lanes::select(lanes, |lane| amounts[lane] != 0);
        let targets = warp.addresses(context, to, lanes)?;
        let sources = warp.addresses(context, from, readers)?;
        for lane in lanes::each(lanes) {
            context.require_alignment(lane, targets[lane], size)?;
            context.require_alignment(lane, if amounts[lane] == 0 { 0 } else { sources[lane] }, size)?;
            if amounts[lane] > size {
                return Err(context.fault(
                    Fault::Misuse,
                    lane,
                    format!("this reads {} bytes for a copy of {size}", amounts[lane]),
                ));
            }
        }
        context.count_traffic(Direction::Read, size, lanes::each(readers).map(|lane| (lane, sources[lane])));
        context.count_traffic(Direction::Write, size, lanes::each(lanes).map(|lane| (lane, targets[lane])));

        let unit = 1 << lanes::each(lanes).fold(size | 8, |all, lane| all | amounts[lane]).trailing_zeros();
        let access = Access::of(unit).on(Channel::COPIES).storing_from(Source::Memory(context.instruction));
        let pieces = lanes::each(lanes).flat_map(|lane| (0..size).step_by(unit).map(move |offset| (lane, offset)));
        let is_read = |&(lane, offset): &(usize, u64)| offset < amounts[lane];
        let mut words = context
            .gather(access, pieces.clone().filter(is_read).map(|(lane, at)| (lane, sources[lane] + at)))?
            .into_iter();
        let mut word_for = |piece| if is_read(&piece) { words.next().unwrap_or_default() } else { Default::default() };
        context.store(access, pieces.map(|(lane, offset)| (lane, targets[lane] + offset, word_for((lane, offset)))))
    });
    Ok(())
}

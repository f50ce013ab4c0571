//! DPP, which gives an instruction's first operand from another lane.

use crate::amd::decoder::Decoder;
use crate::amd::registers::Value;
use crate::amd::wave::Wave;
use crate::engine::Context;
use crate::lanes::{self, Mask};

/// Lanes move within rows of this many.
const ROW: usize = 16;

pub(super) struct Dpp {
    /// Where each lane reads from, if that is anywhere.
    sources: [Option<u8>; 64],
    /// The lanes of the rows and banks that are written.
    enabled: Mask,
    /// Whether a lane that has no source takes 0. If not, it writes nothing.
    fills_with_zero: bool,
    reads_inactive_lanes: bool,
}

type Pattern = Box<dyn Fn(usize) -> Option<usize>>;

fn pattern(decoder: &mut Decoder<'_>) -> Option<Pattern> {
    if let Some(lanes) = decoder.list("quad_perm").or_else(|| decoder.list("dpp8")) {
        return Some(Box::new(move |lane| Some(lane - lane % lanes.len() + lanes[lane % lanes.len()])));
    }
    type Move = fn(usize, usize) -> Option<usize>;
    let in_row: [(&str, Move); 8] = [
        ("row_shl", |lane, count| Some(lane + count).filter(|&source| source < ROW)),
        ("row_shr", |lane, count| lane.checked_sub(count)),
        ("row_ror", |lane, count| Some((lane + ROW - count % ROW) % ROW)),
        ("row_mirror", |lane, _| Some(lane ^ 15)),
        ("row_half_mirror", |lane, _| Some(lane ^ 7)),
        ("row_share", |_, source| Some(source % ROW)),
        ("row_newbcast", |_, source| Some(source % ROW)),
        ("row_xmask", |lane, mask| Some((lane ^ mask) % ROW)),
    ];
    let in_wave: [(&str, Move); 5] = [
        ("wave_shl", |lane, _| Some(lane + 1).filter(|&source| source < 64)),
        ("wave_shr", |lane, _| lane.checked_sub(1)),
        ("wave_rol", |lane, _| Some((lane + 1) % 64)),
        ("wave_ror", |lane, _| Some((lane + 63) % 64)),
        // From the last lane of the row before, or of the first half.
        ("row_bcast", |lane, last| (lane & !last).checked_sub(1)),
    ];
    let mut find = |moves: &[(&str, Move)]| {
        moves.iter().find_map(|&(name, source)| Some((source, decoder.modifier(name)?.parse().unwrap_or(0))))
    };
    if let Some((source, argument)) = find(&in_row) {
        return Some(Box::new(move |lane| Some(lane - lane % ROW + source(lane % ROW, argument)?)));
    }
    let (source, argument) = find(&in_wave)?;
    Some(Box::new(move |lane| source(lane, argument)))
}

impl Dpp {
    /// `None` if the instruction has no such modifiers.
    pub fn read(decoder: &mut Decoder<'_>) -> Option<Self> {
        let pattern = pattern(decoder)?;
        let rows = decoder.number("row_mask");
        let banks = decoder.number("bank_mask");
        let has = |mask: Option<i64>, bit: usize| mask.is_none_or(|mask| mask >> bit & 1 != 0);
        Some(Self {
            sources: std::array::from_fn(|lane| pattern(lane).filter(|&source| source < 64).map(|source| source as u8)),
            enabled: lanes::select(Mask::MAX, |lane| has(rows, lane / ROW) && has(banks, lane % ROW / 4)),
            // `dpp8` has no masks, and always fills.
            fills_with_zero: decoder.flag("bound_ctrl") || rows.is_none(),
            reads_inactive_lanes: decoder.flag("fi"),
        })
    }

    fn source(&self, lane: usize, exec: Mask) -> Option<usize> {
        self.sources[lane].map(usize::from).filter(|source| self.reads_inactive_lanes || exec >> source & 1 != 0)
    }

    /// The lanes that write a result.
    pub fn writers(&self, exec: Mask) -> Mask {
        lanes::select(exec & self.enabled, |lane| self.fills_with_zero || self.source(lane, exec).is_some())
    }

    pub fn permute(&self, wave: &mut Wave<'_>, context: &Context<'_>, value: &Value, writers: Mask) -> Value {
        let mut moved = Value::default();
        for lane in lanes::each(writers) {
            let word = match self.source(lane, wave.exec()) {
                Some(source) => Some(value.word(source)),
                None => self.sources[lane].and_then(|inactive| wave.missed_shuffle(context, inactive.into())),
            };
            moved.set(lane, word.unwrap_or_default());
        }
        moved
    }
}

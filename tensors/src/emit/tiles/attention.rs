//! A block takes some queries through all the keys. It keeps each row's greatest score so far and the sum of its powers,
//! and rescales what it has summed whenever that greatest score grows. So no score reaches global memory.
//!
//! The values of a step are fetched while its scores are made, and the next keys while those values are summed.

use std::f64::consts::LOG2_E;

use super::cores::{Left, Multiplier, Places};
use super::epilogue::{Block, Epilogue};
use super::memory::{Memory, Tile};
use super::staging::{Copies, Stager};
use super::{Variant, Written, for_each_chip, without_added_zero};
use crate::chip::Chip;
use crate::combiner::Combiner;
use crate::emit::threads::Grid;
use crate::emit::writer::Writer;
use crate::expr::{Expr, delinearize, product};
use crate::tiling::attention::{Heads, Method};
use crate::tiling::operand::Direction;

/// With more loads than this for a tile, a thread makes them in a loop.
const MOST_LOADS: i64 = 8;

/// `None` if some chip has no room for it.
pub fn write(
    writer: &mut Writer,
    chips: &[Chip],
    heads: &Heads,
    masked_rows_are_zero: bool,
    epilogue: &Epilogue,
) -> Option<Written> {
    // It was known to fit before its producers were inlined. They may need a few more registers.
    let (rows, methods) = heads.choose(chips).or_else(|| heads.choose_within(chips, i64::MAX))?;
    let tiles = [heads.results.batch.size, heads.results.row.size.over_rounded_up(rows)];
    let grid = Grid { blocks: product(&tiles), threads: Heads::threads_for(rows) };
    let variant = |(chip, method): (&Chip, Method)| Variant {
        memory: Memory::on(chip, method.memory),
        description: format!("tiles of {rows} queries, {method}"),
        method,
    };
    let variants = chips.iter().zip(methods).map(variant).collect();
    let choices = for_each_chip(writer, chips, variants, |writer, method| {
        writer.in_grid(grid, |writer, number, thread| {
            let place = delinearize(number, &tiles);
            let origin = [place[1] * rows, 0.into()];
            let block = Block { batch: place[0], origin, rows, columns: method.columns, thread, threads: grid.threads };
            let [inner, multiplier] =
                Multiplier::on_the_same_rows(&method.cores, method.part_rows(), [method.keys, method.columns], thread);
            let (totals, sums) = sum_values(writer, block, heads, method, [&inner, &multiplier]);

            // With no keys at all, the plain form is an empty sum.
            let is_spared = heads.keys.line.size.below(1).or(masked_rows_are_zero.into());
            let one = Expr::float(heads.sum, 1.0);
            let mut results = Vec::new();
            for (total, own) in totals.into_iter().zip(sums.chunks(multiplier.places().columns.len())) {
                let total = across_the_row(writer, &multiplier.places(), Combiner::FLOAT_SUM, total);
                let is_left_alone = is_spared.and(total.compare("oeq", Expr::zero(heads.sum)));
                let scale = is_left_alone.select(one, one.combined("arith.divf", total));
                results.extend(own.iter().map(|sum| sum.combined("arith.mulf", scale)));
            }
            writer.values(&results);
            epilogue.write(writer, block, &multiplier, &results, method.memory);
        });
    });
    Some(Written { kind: "attention", grid, choices })
}

/// What `own` combines to over all the threads that share its row.
fn across_the_row(writer: &mut Writer, places: &Places, combiner: Combiner, mut own: Expr) -> Expr {
    for &distance in &places.partners {
        own = combiner.apply(own, writer.shuffle("xor", own, distance));
    }
    own
}

/// e to the power of `value` less `greatest`.
fn power(writer: &mut Writer, method: &Method, value: Expr, greatest: Expr) -> Expr {
    let ty = value.ty();
    let exponent = value.combined("arith.subf", greatest).combined("arith.mulf", Expr::float(ty, LOG2_E));
    let Some(intrinsic) = method.quick_exp2 else { return Expr::operation("math.exp2", &[exponent], ty) };
    let exponent = writer.raw(exponent);
    let power = writer.call_for(ty.to_string(), intrinsic, &[exponent]);
    writer.named(power.name, ty)
}

/// Gives the thread's share of each row's sum of powers, and its sums of values times those powers. `inner` makes the
/// scores, and `outer` those sums.
fn sum_values(
    writer: &mut Writer,
    block: Block,
    heads: &Heads,
    method: &Method,
    [inner, outer]: [&Multiplier<'_>; 2],
) -> (Vec<Expr>, Vec<Expr>) {
    let in_batch = [(heads.results.batch.variable, block.batch)];
    let operands = [heads.queries, heads.keys, heads.values];
    let [queries, keys, values] = [0, 1, 2]
        .map(|n| Stager::new(operands[n].substitute(&in_batch), method.transfers[n], block.thread, MOST_LOADS));
    let [query_bytes, key_bytes, value_bytes] = method.transfers.map(|transfer| transfer.layout.bytes());
    let query_tile = queries.tile_at(0.into());
    let key_tile = keys.tile_at(query_bytes.into());
    let value_tile = values.tile_at((query_bytes + key_bytes).into());
    let weight_tile =
        method.weights.map(|layout| Tile { layout, along: Direction::Depth, start: value_tile.start + value_bytes });
    let copies = Copies {
        are_asynchronous: method.transfers.iter().any(|transfer| transfer.is_asynchronous),
        need_a_proxy_fence: method.cores.is_asynchronous(),
    };
    let steps = heads.keys.line.size.over_rounded_up(method.keys);
    let zero = Expr::from(0);

    queries.fetch(writer, query_tile, [block.origin[0], zero], true.into()).deposit(writer);
    writer.when(steps.at_least(1), |writer| keys.fetch(writer, key_tile, [zero, zero], true.into()).deposit(writer));
    copies.commit(writer);

    let places = inner.places();
    let rows = places.rows.len();
    let mut firsts = vec![Expr::float(heads.sum, f64::NEG_INFINITY); rows];
    firsts.extend(vec![Expr::zero(heads.sum); rows]);
    firsts.extend(outer.zeros(writer));
    let lasts = writer.repeat(steps, &firsts, |writer, step, olds| {
        let first_key = step * method.keys;
        copies.wait(writer, 0);
        let later_values = values.fetch(writer, value_tile, [zero, first_key], true.into());
        copies.commit(writer);
        let zeros = inner.zeros(writer);
        let dots = inner.multiply(writer, Left::Tile(query_tile), key_tile, &zeros, 0);
        let scores = scores_of(writer, block, heads, &places, first_key, &dots);
        let mut state = Running {
            greatest: olds[..rows].into(),
            totals: olds[rows..2 * rows].into(),
            sums: olds[2 * rows..].into(),
        };
        let powers = state.take_in(writer, method, &places, &scores);
        let weights: Vec<_> = powers.iter().map(|power| power.resized(method.cores.factors[0], true)).collect();
        writer.values(&weights);
        if let Some(tile) = weight_tile {
            places.write(writer, &weights, |row, column| tile.offset(row, column));
        }
        later_values.deposit(writer);

        copies.wait(writer, 0);
        let later_keys = keys.fetch(writer, key_tile, [first_key + method.keys, zero], (step + 1).below(steps));
        copies.commit(writer);
        let left = weight_tile.map_or(Left::Sums(&weights), Left::Tile);
        let sums = outer.multiply(writer, left, value_tile, &state.sums, 0);
        later_keys.deposit(writer);
        [state.greatest, state.totals, sums].concat()
    });
    Copies { need_a_proxy_fence: false, ..copies }.wait(writer, 0);
    (lasts[rows..2 * rows].into(), lasts[2 * rows..].into())
}

/// The thread's scores, whose products are `dots`. A key past the last has the least score.
fn scores_of(
    writer: &mut Writer,
    block: Block,
    heads: &Heads,
    places: &Places,
    first_key: Expr,
    dots: &[Expr],
) -> Vec<Expr> {
    let results = heads.results;
    let position = heads.keys.line;
    let variables = [results.batch.variable, results.row.variable, position.variable, heads.dot];
    let formula = heads.score.substitute(without_added_zero(heads.dot).as_slice());
    let mut scores = Vec::new();
    for (&row, own) in places.rows.iter().zip(dots.chunks(places.columns.len())) {
        let (_, query) = writer.clamped(block.origin[0] + row, results.row.size);
        for (&column, &dot) in places.columns.iter().zip(own) {
            let is_there = (first_key + column).below(position.size);
            let score = formula.at(&variables, &[block.batch, query, first_key + column, dot], is_there);
            scores.push(is_there.select(score, Expr::float(heads.sum, f64::NEG_INFINITY)));
        }
    }
    writer.group_loads(&scores);
    scores
}

/// What a thread carries from one step to the next.
struct Running {
    /// For each of its rows.
    greatest: Vec<Expr>,
    totals: Vec<Expr>,
    sums: Vec<Expr>,
}

impl Running {
    /// Rescales all to the greatest of `scores`, and returns their powers.
    fn take_in(&mut self, writer: &mut Writer, method: &Method, places: &Places, scores: &[Expr]) -> Vec<Expr> {
        let ty = scores[0].ty();
        let sums_per_row = self.sums.len() / places.rows.len();
        let mut powers = Vec::new();
        for (row, own) in scores.chunks(places.columns.len()).enumerate() {
            // A NaN need not win here, since it spoils its row's total.
            let combiner = Combiner::GREATEST_NUMBER;
            let greatest = across_the_row(writer, places, combiner, combiner.apply_to_all(own));
            let greatest = combiner.apply(self.greatest[row], greatest);
            // While a row is wholly masked, its powers must be 0, and not NaN.
            let base = greatest.compare("oeq", Expr::float(ty, f64::NEG_INFINITY)).select(Expr::zero(ty), greatest);
            let scale = power(writer, method, self.greatest[row], base);
            let own_powers: Vec<_> = own.iter().map(|&score| power(writer, method, score, base)).collect();
            let earlier = self.totals[row].combined("arith.mulf", scale);
            self.totals[row] = Combiner::FLOAT_SUM.apply(earlier, Combiner::FLOAT_SUM.apply_to_all(&own_powers));
            self.greatest[row] = greatest;
            for sum in &mut self.sums[row * sums_per_row..][..sums_per_row] {
                *sum = sum.combined("arith.mulf", scale);
            }
            writer.value(self.totals[row]);
            powers.extend(own_powers);
        }
        powers
    }
}

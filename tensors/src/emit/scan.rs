//! A team of threads walks along each row. In each iteration it scans one stretch, and carries the total to the next.

use super::rows::Rows;
use super::threads::{Grid, LANES, Team};
use super::vectors::{Piece, Store};
use super::writer::Writer;
use crate::combiner::Combiner;
use crate::expr::Expr;
use crate::graph::Graph;
use crate::kernel::{Member, Space};

/// With this many rows side by side, each has a thread to itself.
const MANY_ROWS: i64 = 1024;

/// What the threads of `team` before this one combine to, and what they all do, where each has `own`.
fn scan_over(writer: &mut Writer, team: Team, combiner: Combiner, own: Expr) -> (Expr, Expr) {
    let identity = combiner.identity(own.ty());
    if team.size == 1 {
        return (identity, own);
    }
    let neighbours = team.neighbours();
    let position = team.lane().modulo(neighbours);
    let mut so_far = own;
    for power in 0..neighbours.ilog2() {
        let earlier = writer.shuffle("up", so_far, 1 << power);
        so_far = position.at_least(1_i64 << power).select(combiner.apply(earlier, so_far), so_far);
    }
    let among_neighbours = position.at_least(1).select(writer.shuffle("up", so_far, 1), identity);
    let totals = writer.exchange(team, &[so_far]).remove(0);
    let mut before = identity;
    let mut all = identity;
    for (set, total) in (0..).zip(totals) {
        all = combiner.apply(all, total);
        before = team.lane().over(neighbours).at_least(set + 1).select(all, before);
    }
    writer.values(&[before, all]);
    // The next iteration writes the totals again.
    writer.barrier();
    (combiner.apply(before, among_neighbours), all)
}

pub fn write(
    writer: &mut Writer,
    graph: &Graph,
    mut space: Space,
    scan: (&Member, Combiner),
    is_reversed: bool,
    stores: &[Store],
) -> Grid {
    let (member, combiner) = scan;
    let mut term = member.value;
    let mut stores = stores.to_vec();
    if is_reversed {
        let mirrored = [(space.column, space.columns - 1 - space.column)];
        term = term.substitute(&mirrored);
        stores = Store::substitute_all(&stores, &mirrored);
    }
    space.is_across &= space.stride.estimate() >= LANES && space.rows.estimate() >= MANY_ROWS;
    let mut rows = Rows { pieces: 1, ..Rows::new(graph, space, &[term], &stores) };
    if space.is_across {
        rows.team_size = 1;
    }

    rows.in_teams(writer, |writer, team, has_row, row| {
        let term = term.substitute(&[(space.row, row)]);
        let stores = Store::substitute_all(&stores, &[(space.row, row)]);
        let identity = combiner.identity(term.ty());
        writer.repeat(rows.iterations(), &[identity], |writer, iteration, carried| {
            let piece = rows.pieces_in(writer, team, iteration)[0];
            let mut prefixes = piece.spread(&[term], space.column).remove(0);
            writer.group_loads(&prefixes);
            for position in 1..prefixes.len() {
                prefixes[position] = combiner.apply(prefixes[position - 1], prefixes[position]);
            }
            let own = piece.is_there.select(prefixes[prefixes.len() - 1], identity);
            let (before, all) = scan_over(writer, team, combiner, own);
            let start = combiner.apply(carried[0], before);

            let mut spread = piece.spread(&Store::expressions(&stores), space.column);
            for elements in &mut spread {
                for (element, &prefix) in elements.iter_mut().zip(&prefixes) {
                    *element = element.substitute(&[(member.result, combiner.apply(start, prefix))]);
                }
            }
            writer.store_spread(&stores, &[Piece { is_there: has_row.and(piece.is_there), ..piece }], &[spread]);
            vec![combiner.apply(carried[0], all)]
        });
    })
}

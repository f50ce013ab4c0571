//! Shares rows out among teams of threads, for reductions and scans.

use super::threads::{Grid, LANES, Team};
use super::vectors::{Piece, Store, most_copies, width_for};
use super::writer::Writer;
use crate::expr::Expr;
use crate::graph::Graph;
use crate::kernel::Space;

const LARGEST_TEAM: i64 = 512;
/// For rows whose length only the call decides.
const USUAL_TEAM: i64 = 128;
const TEAM_ACROSS: i64 = 8;
const FEWEST_THREADS: i64 = 128;
/// What a thread keeps of a row in its registers, so that the row is read once however often it is needed.
const MOST_KEPT_BYTES: i64 = 256;
const MOST_KEPT_ELEMENTS: i64 = 32;
/// The pieces that a thread takes in each iteration, where a row does not fit.
const PIECES_PER_ITERATION: i64 = 4;

/// How each row is walked: its team takes `pieces` pieces for each thread, `iterations` times.
#[derive(Clone, Copy)]
pub struct Rows {
    pub space: Space,
    pub team_size: i64,
    pub width: i64,
    pub pieces: i64,
}

impl Rows {
    /// For a kernel that computes `terms` and `stores` at each column.
    pub fn new(graph: &Graph, space: Space, terms: &[Expr], stores: &[Store]) -> Self {
        let mut width = if space.is_across {
            1
        } else {
            width_for(graph, terms, stores, space.column, space.columns, space.count())
        };
        while !space.columns.is_multiple_of(width) {
            width /= 2;
        }
        let roots = [terms, &Store::expressions(stores)].concat();
        let loads =
            Expr::parts_of(&roots).into_iter().filter(|load| load.tensor().is_some() && load.depends_on(space.column));
        let bytes: i64 = loads.map(|load| load.ty().size().max(4)).sum();
        let most_elements = (MOST_KEPT_BYTES / bytes.max(1)).min(MOST_KEPT_ELEMENTS).min(most_copies(&roots));
        let most_pieces = (most_elements / width).max(1);

        let per_row = space.columns.over(width).as_index().map(|count| count.max(1) as u64);
        let team_size = match per_row {
            _ if space.is_across => TEAM_ACROSS,
            // Up to a subgroup, more threads cost no barrier.
            Some(count) => (count.next_power_of_two() as i64)
                .min(LANES)
                .max((count.next_power_of_two() as i64 / 2).min(LARGEST_TEAM)),
            None => USUAL_TEAM,
        };
        let needed = per_row.map(|count| count.div_ceil(team_size as u64) as i64);
        let pieces = needed.filter(|&needed| needed <= most_pieces).unwrap_or(most_pieces.min(PIECES_PER_ITERATION));
        Self { space, team_size, width, pieces }
    }

    fn teams_per_block(&self) -> i64 {
        if self.space.is_across {
            LANES.max(FEWEST_THREADS / self.team_size)
        } else {
            (FEWEST_THREADS / self.team_size).max(1)
        }
    }

    /// Writes `body`, which is given the team, whether that has a row, and the row. A team with none repeats the last.
    pub fn in_teams(&self, writer: &mut Writer, body: impl FnOnce(&mut Writer, Team, Expr, Expr)) -> Grid {
        let teams = self.teams_per_block();
        let grid = Grid { blocks: self.space.rows.over_rounded_up(teams), threads: teams * self.team_size };
        writer.in_grid(grid, |writer, block, thread| {
            let spacing = if self.space.is_across { teams } else { 1 };
            let team = Team { size: self.team_size, spacing, threads: grid.threads, thread };
            let (has_row, row) = writer.clamped(block * teams + team.number(), self.space.rows);
            body(writer, team, has_row, row);
        });
        grid
    }

    pub fn iterations(&self) -> Expr {
        self.space.columns.over_rounded_up(self.team_size * self.pieces * self.width)
    }

    /// The pieces of the thread's row that it takes in `iteration`.
    pub fn pieces_in(&self, writer: &mut Writer, team: Team, iteration: Expr) -> Vec<Piece> {
        let count = self.space.columns.over(self.width);
        let index = |number: i64| (iteration * self.pieces + number) * self.team_size + team.lane();
        (0..self.pieces).map(|number| writer.piece(index(number), count, self.width)).collect()
    }
}

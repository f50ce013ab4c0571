//! A kernel's grid, and the ways in which its threads pass values to each other.

use super::writer::Writer;
use crate::combiner::Combiner;
use crate::expr::Expr;
use crate::ty::Ty;

/// Every chip's subgroups are a multiple of this many lanes.
pub const LANES: i64 = 32;
/// A grid with more blocks goes on in its second dimension. HIP allows fewer than 2^32 threads along the first.
const WIDEST_GRID: i64 = 1 << 21;

#[derive(Clone, Copy)]
pub struct Grid {
    pub blocks: Expr,
    /// In each block.
    pub threads: i64,
}

impl Grid {
    /// The blocks along x and y.
    pub fn sides(self) -> [Expr; 2] {
        if self.blocks.range().1 <= WIDEST_GRID {
            [self.blocks, 1.into()]
        } else {
            [self.blocks.least(WIDEST_GRID), self.blocks.over_rounded_up(WIDEST_GRID)]
        }
    }
}

/// The threads that work on one row.
#[derive(Clone, Copy)]
pub struct Team {
    /// A power of two.
    pub size: i64,
    /// How far apart they are in their block: 1, or the number of its teams.
    pub spacing: i64,
    /// The threads in that block.
    pub threads: i64,
    /// The number there of the thread that runs the code.
    pub thread: Expr,
}

impl Team {
    /// The thread's number in its team.
    pub fn lane(self) -> Expr {
        self.thread.over(self.spacing).modulo(self.size)
    }

    /// The team's number in its block.
    pub fn number(self) -> Expr {
        if self.spacing == 1 { self.thread.over(self.size) } else { self.thread.modulo(self.spacing) }
    }

    /// How many of its threads are neighbours in one subgroup.
    pub fn neighbours(self) -> i64 {
        if self.spacing == 1 { self.size.min(LANES) } else { 1 }
    }
}

impl Writer {
    fn launch_index(&mut self, operation: &str, bound: Expr) -> Expr {
        if bound == 1.into() {
            return 0.into();
        }
        let variable = Expr::axis(bound);
        let index = self.assign(operation);
        let narrow = self.assign(format!("arith.index_castui {index} : index to i32"));
        self.bind_index(variable, narrow, true);
        variable
    }

    /// Writes `body`, which is given the number of the block, and that of the thread in it.
    pub fn in_grid(&mut self, grid: Grid, body: impl FnOnce(&mut Self, Expr, Expr)) {
        let [width, height] = grid.sides();
        let thread = self.launch_index("gpu.thread_id x", grid.threads.into());
        let x = self.launch_index("gpu.block_id x", width);
        if height == 1.into() {
            return body(self, x, thread);
        }
        let block = self.launch_index("gpu.block_id y", height.least(1 << 16)) * WIDEST_GRID + x;
        self.when(block.below(grid.blocks), |writer| {
            let block = writer.bounded(block, grid.blocks);
            body(writer, block, thread);
        });
    }

    pub fn barrier(&mut self) {
        self.line("gpu.barrier");
    }

    /// The `value` of another lane. `mode` is `xor` or `up`.
    pub fn shuffle(&mut self, mode: &str, value: Expr, distance: i64) -> Expr {
        let ty = value.ty();
        let whole = Ty::Integer(ty.bits().next_multiple_of(32));
        let bits = value.bits().resized(whole, false);
        let distance = self.index(distance.into(), true);
        let lanes = self.assign("gpu.subgroup_size : index");
        let lanes = self.assign(format!("arith.index_castui {lanes} : index to i32"));
        let mut words = Vec::new();
        for shift in (0..whole.bits()).step_by(32) {
            let own = self.value(bits.shifted("arith.shrui", shift).resized(Ty::I32, false));
            let [other, is_valid] = [self.new_name(), self.new_name()];
            self.line(format!("{other}, {is_valid} = gpu.shuffle {mode} {own}, {distance}, {lanes} : i32"));
            words.push(self.named(other, Ty::I32).resized(whole, false).shifted("arith.shli", shift));
        }
        let joined = words.into_iter().reduce(Expr::or).unwrap_or(bits);
        joined.restored_from_bits(ty)
    }

    /// Gives each thread of `team` what each of `partials` combines to over all of them. This must not be in a loop.
    pub fn combine_over(&mut self, team: Team, partials: &[(Combiner, Expr)]) -> Vec<Expr> {
        let neighbours = team.neighbours();
        let mut totals = Vec::new();
        for &(combiner, mut total) in partials {
            for power in 0..neighbours.ilog2() {
                total = combiner.apply(total, self.shuffle("xor", total, 1 << power));
            }
            totals.push(total);
        }
        if neighbours == team.size {
            return totals;
        }
        let parts = self.exchange(team, &totals);
        partials.iter().zip(parts).map(|((combiner, _), parts)| combiner.apply_to_all(&parts)).collect()
    }

    /// For each of `values`, what the last of each set of neighbours in `team` has for it, in order.
    pub fn exchange(&mut self, team: Team, values: &[Expr]) -> Vec<Vec<Expr>> {
        let neighbours = team.neighbours();
        let sets = team.size / neighbours;
        let arrays: Vec<_> = values.iter().map(|value| self.new_array(value.ty(), team.threads / neighbours)).collect();
        self.values(values);
        self.when(team.thread.modulo(neighbours).at_least(neighbours - 1), |writer| {
            for (array, &value) in arrays.iter().zip(values) {
                writer.write_array(array, team.thread.over(neighbours), value);
            }
        });
        self.barrier();
        let first = if team.spacing == 1 { team.number() * sets } else { team.number() };
        arrays
            .iter()
            .map(|array| (0..sets).map(|set| self.read_array(array, first + set * team.spacing)).collect())
            .collect()
    }
}

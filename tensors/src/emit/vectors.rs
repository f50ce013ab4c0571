//! Gives each thread several neighbouring elements, where that lets it load and store them at once.

use std::collections::HashSet;

use super::memory::runs_in;
use super::writer::Writer;
use crate::expr::{Expr, Kind, Tensor};
use crate::graph::{Cost, Graph};
use crate::ty::WIDEST;

/// A thread takes no more elements at once than give it about this much to do, since each has its own code.
pub const MOST_WORK: i64 = 4000;
/// A GPU has no instruction that divides integers.
const WORK_OF_A_DIVISION: usize = 150;
/// A tensor that is this many times smaller than the work is in the cache, however it is read.
const SMALL_SHARE: i64 = 16;

/// An element that a kernel stores.
#[derive(Clone, Copy)]
pub struct Store {
    pub tensor: Tensor,
    pub offset: Expr,
    pub value: Expr,
}

impl Store {
    pub fn expressions(stores: &[Self]) -> Vec<Expr> {
        stores.iter().flat_map(|store| [store.offset, store.value]).collect()
    }

    /// `stores` with `expressions`, which are in the order of [`Store::expressions`].
    pub fn with_expressions(stores: &[Self], expressions: &[Expr]) -> Vec<Self> {
        stores
            .iter()
            .zip(expressions.chunks(2))
            .map(|(store, own)| Self { offset: own[0], value: own[1], ..*store })
            .collect()
    }

    pub fn substitute_all(stores: &[Self], pairs: &[(Expr, Expr)]) -> Vec<Self> {
        Self::with_expressions(stores, &Expr::substitute_all(&Self::expressions(stores), pairs))
    }
}

/// The elements that a thread takes at once: `width` of them from `first` on.
#[derive(Clone, Copy)]
pub struct Piece {
    /// If this is false, the piece is a repeat of the last one, and its results must not count.
    pub is_there: Expr,
    pub first: Expr,
    pub width: i64,
}

impl Piece {
    /// For each of `roots`, what it is at each element, where `variable` stands for that.
    pub fn spread(self, roots: &[Expr], variable: Expr) -> Vec<Vec<Expr>> {
        let by_element: Vec<_> =
            (0..self.width).map(|step| Expr::substitute_all(roots, &[(variable, self.first + step)])).collect();
        (0..roots.len()).map(|root| by_element.iter().map(|all| all[root]).collect()).collect()
    }
}

/// How many elements' worth of `roots` one thread's code may hold.
pub fn most_copies(roots: &[Expr]) -> i64 {
    if roots.iter().any(|root| root.has_loop()) {
        return 1;
    }
    let cost = Cost::of(roots);
    let is_long_division =
        |part: &Expr| matches!(*part.kind(), Kind::Quotient(_, by) | Kind::Remainder(_, by) if by.as_index().is_none());
    let divisions = Expr::parts_of(roots).into_iter().filter(is_long_division).count();
    (MOST_WORK / (cost.size + cost.work + divisions * WORK_OF_A_DIVISION).max(1) as i64).max(1)
}

/// How many neighbours along `variable`, of which there are `length`, a thread should take to compute `terms` and
/// `stores`. The kernel has `count` elements in all.
pub fn width_for(graph: &Graph, terms: &[Expr], stores: &[Store], variable: Expr, length: Expr, count: Expr) -> i64 {
    let roots = [terms, &Store::expressions(stores)].concat();
    let is_large = |tensor: Tensor| graph[tensor].count().estimate().saturating_mul(SMALL_SHARE) > count.estimate();
    let mut streamed = Expr::parts_of(&roots);
    streamed.retain(|load| load.tensor().is_some_and(is_large) && load.depends_on(variable));
    let sizes = streamed.iter().chain(stores.iter().map(|store| &store.value)).map(|element| element.ty().size());
    let widest = (WIDEST / sizes.max().unwrap_or(WIDEST)).min(most_copies(&roots));

    let suits = |&width: &i64| {
        let piece = Piece { is_there: true.into(), first: Expr::axis(length.over(width)) * width, width };
        let loads = piece.spread(&streamed, variable);
        let together: HashSet<_> = runs_in(&loads.concat()).into_iter().flat_map(|run| run.to_vec()).collect();
        let are_together = |loads: &Vec<Expr>| loads.iter().all(|load| together.contains(load) || *load == loads[0]);
        let offsets = piece.spread(&Vec::from_iter(stores.iter().map(|store| store.offset)), variable);
        let follow = |offsets: &Vec<Expr>| {
            offsets[0].is_multiple_of(width) && offsets[offsets.len() - 1] == offsets[0] + (width - 1)
        };
        loads.iter().all(are_together) && offsets.iter().all(follow)
    };
    [16, 8, 4, 2].into_iter().filter(|&width| width <= widest && length.range().1 >= width).find(suits).unwrap_or(1)
}

impl Writer {
    /// The piece with the number `index` among `count`, which must not be 0.
    pub fn piece(&mut self, index: Expr, count: Expr, width: i64) -> Piece {
        let (is_there, index) = self.clamped(index, count);
        Piece { is_there, first: index * width, width }
    }

    /// Makes `stores` for each element of `pieces`. All are computed first, so that their loads are under way together.
    pub fn store_pieces(&mut self, stores: &[Store], variable: Expr, pieces: &[Piece]) {
        let spread: Vec<_> = pieces.iter().map(|piece| piece.spread(&Store::expressions(stores), variable)).collect();
        self.store_spread(stores, pieces, &spread);
    }

    /// The same with each piece's offsets and values, as [`Piece::spread`] gives them.
    pub fn store_spread(&mut self, stores: &[Store], pieces: &[Piece], spread: &[Vec<Vec<Expr>>]) {
        self.group_loads(&spread.concat().concat());
        for own in spread.iter().flat_map(|all| all.chunks(2)) {
            self.values(&own[1]);
        }
        for (piece, all) in pieces.iter().zip(spread) {
            self.when(piece.is_there, |writer| {
                for (store, own) in stores.iter().zip(all.chunks(2)) {
                    writer.store(store.tensor, &own[0], &own[1]);
                }
            });
        }
    }
}

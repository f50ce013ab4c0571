//! Moves a tile in straight-line code: a row at a time where memory allows, and else an element at a time.

use melior::ir::TypeLike;

use super::suits_vectors;
use crate::build::{Builder, IntegerTest};
use crate::mlir::{TypeExt, Value, ValueExt};

/// A box of elements in a memref. Vectors that go with it have their dimensions in memory's order.
#[derive(Clone)]
pub(super) struct Tile<'a> {
    pub memref: Value<'a>,
    pub corner: Vec<Value<'a>>,
    /// In increasing order of `dimension`. With none, the tile is one element.
    pub sides: Vec<Side>,
    pub mask: Option<Value<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Side {
    /// The memref's dimension.
    pub dimension: usize,
    pub length: u64,
    /// Whether it may reach past the memref's end.
    pub may_overhang: bool,
}

/// What one instruction moves: a row of a tile, or one element.
struct Piece<'a> {
    /// Where it is in the vector.
    position: Vec<i64>,
    /// Where it is in the memref.
    indices: Vec<Value<'a>>,
    /// Whether any of it is moved.
    condition: Option<Value<'a>>,
    /// For a row, which of its elements are.
    lanes: Option<Value<'a>>,
}

/// Every position in a vector of this shape, in order.
fn positions(sides: &[Side]) -> Vec<Vec<i64>> {
    let mut all = vec![Vec::new()];
    for side in sides {
        let extend = |start: Vec<i64>| (0..side.length as i64).map(move |step| [&start[..], &[step]].concat());
        all = all.into_iter().flat_map(extend).collect();
    }
    all
}

impl<'a> Tile<'a> {
    pub fn elements(&self) -> u64 {
        self.sides.iter().map(|side| side.length).product()
    }

    fn moves_rows(&self) -> bool {
        let ty = self.memref.ty();
        suits_vectors(ty) && self.sides.last().is_some_and(|side| side.dimension + 1 == ty.rank())
    }

    /// How many elements the memref has from the corner on, along a side that may overhang.
    pub fn room(&self, build: Builder<'a>, side: &Side) -> Option<Value<'a>> {
        side.may_overhang.then(|| build.subtract(build.size(self.memref, side.dimension), self.corner[side.dimension]))
    }

    fn pieces(&self, build: Builder<'a>) -> Vec<Piece<'a>> {
        let (stepped, row) = self.sides.split_at(self.sides.len() - usize::from(self.moves_rows()));
        let rooms: Vec<_> = stepped.iter().map(|side| self.room(build, side)).collect();
        let lanes_inside = row.first().and_then(|side| {
            let flags = build.types().vector(&[side.length], build.types().integer(1));
            Some(build.value("vector.create_mask", &[self.room(build, side)?], flags, &[]))
        });
        let piece = |position: Vec<i64>| {
            let mut indices = self.corner.clone();
            let mut conditions = Vec::new();
            for ((side, room), &step) in stepped.iter().zip(&rooms).zip(&position) {
                let step = build.index(step);
                indices[side.dimension] = build.add(indices[side.dimension], step);
                conditions.extend(room.map(|room| build.compare(IntegerTest::SignedLess, step, room)));
            }
            let mask = self.mask.map(|mask| match (self.sides.is_empty(), position.is_empty()) {
                // The mask of a single element has a dimension of 1.
                (true, _) => build.extract(mask, &vec![0; mask.ty().rank()]),
                (false, true) => mask,
                (false, false) => build.extract(mask, &position),
            });
            let (lane_mask, element_mask) = if row.is_empty() { (None, mask) } else { (mask, None) };
            Piece {
                position,
                indices,
                condition: build.all(conditions.into_iter().chain(element_mask)),
                lanes: build.all(lanes_inside.into_iter().chain(lane_mask)),
            }
        };
        positions(stepped).into_iter().map(piece).collect()
    }

    /// The elements that are masked off or outside the memref come from `fallback`.
    pub fn read(&self, build: Builder<'a>, fallback: Value<'a>) -> Value<'a> {
        let mut whole = fallback;
        for Piece { position, indices, condition, lanes } in self.pieces(build) {
            let otherwise = if position.is_empty() { fallback } else { build.extract(fallback, &position) };
            let place = [&[self.memref], &indices[..]].concat();
            let ty = otherwise.ty();
            let part = build.guarded(condition, otherwise, |build| match lanes {
                Some(lanes) => build.value("vector.maskedload", &[&place[..], &[lanes, otherwise]].concat(), ty, &[]),
                None if ty.is_vector() => build.value("vector.load", &place, ty, &[]),
                None => build.load(self.memref, &indices),
            });
            whole = if position.is_empty() { part } else { build.insert(part, whole, &position) };
        }
        whole
    }

    pub fn write(&self, build: Builder<'a>, whole: Value<'a>) {
        for Piece { position, indices, condition, lanes } in self.pieces(build) {
            let is_whole = position.is_empty() && !self.sides.is_empty();
            let part = if is_whole { whole } else { build.extract(whole, &position) };
            let build = build.when(condition);
            let place = [&[self.memref], &indices[..]].concat();
            match lanes {
                Some(lanes) => _ = build.op("vector.maskedstore", &[&place[..], &[lanes, part]].concat(), &[], &[]),
                None if part.ty().is_vector() => {
                    _ = build.op("vector.store", &[&[part], &place[..]].concat(), &[], &[])
                }
                None => build.store(part, self.memref, &indices),
            }
        }
    }
}

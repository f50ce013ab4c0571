//! Moves vectors to and from memrefs: a row at a time where memory allows, and else an element at a time.
//!
//! Upstream checks the wrong dimension's bounds for a column, orders a permuted mask wrongly, ignores the stride in a
//! masked access, and reads elements narrower than a byte as packed bits though it stores their scalars apart.

use melior::ir::TypeLike;

use super::{Site, is_memref_of_scalars, packs_as_an_array, suits_vectors};
use crate::build::{Builder, IntegerTest};
use crate::mlir::{AffineResult, AttributeExt, Op, TypeExt, Value, ValueExt};
use crate::{Kind, Result, bail};

/// A box of elements in a memref. Vectors that go with it have their dimensions in memory's order.
struct Tile<'a> {
    memref: Value<'a>,
    corner: Vec<Value<'a>>,
    /// In increasing order of `dimension`. With none, the tile is one element.
    sides: Vec<Side>,
    mask: Option<Value<'a>>,
}

#[derive(Clone, Copy)]
struct Side {
    /// The memref's dimension.
    dimension: usize,
    length: u64,
    /// Whether it may reach past the memref's end.
    may_overhang: bool,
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
    fn moves_rows(&self) -> bool {
        let ty = self.memref.ty();
        suits_vectors(ty) && self.sides.last().is_some_and(|side| side.dimension + 1 == ty.rank())
    }

    /// How many elements the memref has from the corner on, along a side that may overhang.
    fn room(&self, build: Builder<'a>, side: &Side) -> Option<Value<'a>> {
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
            let (mut indices, mut conditions) = (self.corner.clone(), Vec::new());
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
    fn read(&self, build: Builder<'a>, fallback: Value<'a>) -> Value<'a> {
        let mut whole = fallback;
        for Piece { position, indices, condition, lanes } in self.pieces(build) {
            let otherwise = if position.is_empty() { fallback } else { build.extract(fallback, &position) };
            let (place, ty) = ([&[self.memref], &indices[..]].concat(), otherwise.ty());
            let part = build.guarded(condition, otherwise, |build| match lanes {
                Some(lanes) => build.value("vector.maskedload", &[&place[..], &[lanes, otherwise]].concat(), ty, &[]),
                None if ty.is_vector() => build.value("vector.load", &place, ty, &[]),
                None => build.load(self.memref, &indices),
            });
            whole = if position.is_empty() { part } else { build.insert(part, whole, &position) };
        }
        whole
    }

    fn write(&self, build: Builder<'a>, whole: Value<'a>) {
        for Piece { position, indices, condition, lanes } in self.pieces(build) {
            let is_whole = position.is_empty() && !self.sides.is_empty();
            let part = if is_whole { whole } else { build.extract(whole, &position) };
            let (build, place) = (build.when(condition), [&[self.memref], &indices[..]].concat());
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

/// `vector.transfer_read` and `vector.transfer_write`.
pub(super) fn lower_transfer(site: &Site<'_>) {
    let Site { op, build, .. } = *site;
    let (groups, result) = (op.operand_groups(), op.results().pop());
    // The value is a read's padding, or what a write stores.
    let (memref, corner, value, own_mask) = match (op.name(), &groups[..]) {
        ("vector.transfer_read", [memref, corner, padding, mask]) => (memref[0], corner, padding[0], mask),
        (_, [vector, memref, corner, mask]) => (memref[0], corner, vector[0], mask),
        _ => return,
    };
    if !is_memref_of_scalars(memref.ty()) {
        return;
    }
    let shape = result.unwrap_or(value).ty().vector_shape();
    let map = op.attribute("permutation_map").and_then(AttributeExt::as_affine_results).unwrap_or_default();
    let in_bounds = op.attribute("in_bounds").and_then(AttributeExt::as_array).unwrap_or_default();

    // Each dimension of the vector is labelled with the memref's that it runs along. A broadcast gets a label of its own.
    let (mut labelled, mut sides) = (Vec::new(), Vec::new());
    for (number, (source, length)) in map.into_iter().zip(shape).enumerate() {
        let AffineResult::Dimension(dimension) = source else {
            labelled.push((corner.len() + number, length));
            continue;
        };
        labelled.push((dimension, length));
        let may_overhang = in_bounds.get(number).and_then(|promise| promise.as_integer()) != Some(1);
        sides.push(Side { dimension, length, may_overhang });
    }
    sides.sort_by_key(|side| side.dimension);
    let in_memory: Vec<_> = sides.iter().map(|side| (side.dimension, side.length)).collect();
    let labels = |dimensions: &[(usize, u64)]| dimensions.iter().map(|&(label, _)| label).collect::<Vec<_>>();
    let mask = build.all(own_mask.iter().copied().chain(site.mask));
    let tile = Tile { memref, corner: corner.clone(), sides, mask };

    if result.is_none() {
        tile.write(build, build.arrange(value, &labels(&labelled), &in_memory));
        return site.replace(&[]);
    }
    let padding = if in_memory.is_empty() { value } else { build.arrange(value, &[], &in_memory) };
    let mut read = build.arrange(tile.read(build, padding), &labels(&in_memory), &labelled);
    if let Some((mask, masked_off)) = site.mask.zip(site.masked_off) {
        let mask = if in_memory.is_empty() { build.extract(mask, &vec![0; mask.ty().rank()]) } else { mask };
        read = build.select(build.arrange(mask, &labels(&in_memory), &labelled), read, masked_off);
    }
    site.replace(&[read]);
}

/// `vector.load`, `vector.store` and their masked twins, unless one instruction does it.
pub(super) fn lower_access(site: &Site<'_>) {
    let Site { op, build, .. } = *site;
    let (mut operands, result) = (op.operands(), op.results().pop());
    // The value is what is stored, or a masked load's pass-through.
    let (value, mask) = match op.name() {
        "vector.load" => (None, None),
        "vector.store" => (Some(operands.remove(0)), None),
        _ => (operands.pop(), operands.pop()),
    };
    let Some(vector) = result.or(value).map(ValueExt::ty) else { return };
    let (memref, corner) = (operands[0], operands[1..].to_vec());
    let Some(first) = corner.len().checked_sub(vector.rank()) else { return };
    if !is_memref_of_scalars(memref.ty()) || vector.rank() == 0 || vector.rank() == 1 && suits_vectors(memref.ty()) {
        return;
    }
    let side = |(dimension, length)| Side { dimension, length, may_overhang: false };
    let tile = Tile { memref, corner, sides: (first..).zip(vector.vector_shape()).map(side).collect(), mask };
    let value = value.unwrap_or_else(|| build.value("ub.poison", &[], vector, &[]));
    if result.is_some() {
        site.replace(&[tile.read(build, value)]);
    } else {
        tile.write(build, value);
        site.replace(&[]);
    }
}

/// Refuses to view a memref as a vector that would lie differently in memory.
pub(super) fn check_type_cast(op: Op<'_>) -> Result<()> {
    let (source, vector) = (op.operands()[0].ty(), op.results()[0].ty().element());
    // LLVM pads each row of a vector to a power of two.
    let has_gaps = vector.rank() > 1 && vector.vector_shape().last().is_some_and(|length| !length.is_power_of_two());
    if is_memref_of_scalars(source) && (has_gaps || !packs_as_an_array(vector.element())) {
        let message = format!("{} does not lie in memory as {} does", vector.to_text(), source.to_text());
        bail!(op.error(Kind::Unsupported, message).help("use `vector.load` and `vector.store` on the memref itself"));
    }
    Ok(())
}

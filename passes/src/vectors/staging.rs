//! Moves a large tile that may be cut short or masked, through a buffer on the stack.
//!
//! In straight-line code each element would get a branch, and LLVM's time grows with the square of their number. So a
//! loop copies the elements that count. A tile that turns out to be whole still goes straight to or from its memref.

use std::cell::RefCell;
use std::collections::HashMap;

use super::Site;
use super::tiles::{Side, Tile};
use crate::build::{Builder, IntegerTest};
use crate::mlir::{Op, Type, TypeExt, Value, ValueExt};

/// The most elements that get a branch each.
const MOST_BRANCHES: u64 = 64;

/// A larger tile does not stay in registers, so it gains nothing from going around the buffer.
const MOST_IN_REGISTERS: u64 = 512;

/// The operations whose bodies run on the thread that reaches them, so that a buffer may be made outside them.
const SEQUENTIAL: &[&str] =
    &["affine.for", "affine.if", "scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while"];

/// The buffers made so far, by the operation that holds them and by type. Nothing stays in one between two moves.
#[derive(Default)]
pub(super) struct Buffers<'a>(RefCell<HashMap<(Op<'a>, String), Value<'a>>>);

/// Whether `tile` is too large to be guarded element by element, and needs a guard.
pub(super) fn is_called_for(site: &Site<'_, '_>, tile: &Tile<'_>) -> bool {
    let is_constant = |op: Op<'_>| matches!(op.name(), "arith.constant" | "vector.constant_mask");
    let has_varying_mask = tile.mask.is_some_and(|mask| !mask.definition().is_some_and(is_constant));
    let needs_guard = has_varying_mask || tile.sides.iter().any(|side| side.may_overhang);
    tile.elements() > MOST_BRANCHES && needs_guard && site.ir.mends("guarded-tiles")
}

/// The elements that are masked off or outside the memref come from `fallback`.
pub(super) fn read<'a>(site: &Site<'a, '_>, tile: &Tile<'a>, fallback: Value<'a>) -> Value<'a> {
    if !is_called_for(site, tile) {
        return tile.read(site.build, fallback);
    }
    let stage = Stage::new(site, tile, fallback.ty());
    let through_buffer = |build: Builder<'a>| {
        stage.buffer.write(build, fallback);
        stage.for_each_element(build, &|build, in_memref, in_buffer| {
            build.store(build.load(tile.memref, in_memref), stage.buffer.memref, in_buffer);
        });
        stage.buffer.read(build, fallback)
    };
    match stage.is_whole(site.build) {
        Some(is_whole) => {
            site.build.if_else(is_whole, fallback.ty(), |build| unguarded(tile).read(build, fallback), through_buffer)
        }
        None => through_buffer(site.build),
    }
}

pub(super) fn write<'a>(site: &Site<'a, '_>, tile: &Tile<'a>, value: Value<'a>) {
    if !is_called_for(site, tile) {
        return tile.write(site.build, value);
    }
    let stage = Stage::new(site, tile, value.ty());
    let mut build = site.build;
    if let Some(is_whole) = stage.is_whole(build) {
        let [whole, partial] = build.arms(is_whole);
        unguarded(tile).write(whole, value);
        build = partial;
    }
    stage.buffer.write(build, value);
    stage.for_each_element(build, &|build, in_memref, in_buffer| {
        build.store(build.load(stage.buffer.memref, in_buffer), tile.memref, in_memref);
    });
}

fn unguarded<'a>(tile: &Tile<'a>) -> Tile<'a> {
    let sides = tile.sides.iter().map(|side| Side { may_overhang: false, ..*side }).collect();
    Tile { sides, mask: None, ..tile.clone() }
}

/// Builds the move of one element, given its indices in the memref and in the buffer.
type Move<'a, 'f> = dyn Fn(Builder<'a>, &[Value<'a>], &[Value<'a>]) + 'f;

struct Stage<'a, 't> {
    tile: &'t Tile<'a>,
    buffer: Tile<'a>,
    /// How many elements count along each side.
    ends: Vec<Value<'a>>,
    /// A mask that `ends` cannot express, and a buffer with a byte for each of its flags.
    mask: Option<(Value<'a>, Tile<'a>)>,
}

impl<'a, 't> Stage<'a, 't> {
    fn new(site: &Site<'a, '_>, tile: &'t Tile<'a>, vector: Type<'a>) -> Self {
        let build = site.build;
        let box_mask = tile.mask.and_then(ValueExt::definition).filter(|op| op.name() == "vector.create_mask");
        let mask_ends = box_mask.map_or(Vec::new(), Op::operands);
        let mut ends = Vec::new();
        for (number, side) in tile.sides.iter().enumerate() {
            let limits = tile.room(build, side).into_iter().chain(mask_ends.get(number).copied());
            ends.push(limits.fold(build.index(side.length as i64), |a, b| build.binary("arith.minsi", a, b)));
        }
        let flags = vector.with_element(build.types().integer(8));
        let mask = tile.mask.filter(|_| box_mask.is_none()).map(|mask| (mask, buffer(site, "mask", flags)));
        Self { tile, buffer: buffer(site, "elements", vector), ends, mask }
    }

    /// Whether every element counts, if that is cheap to tell and worth knowing.
    fn is_whole(&self, build: Builder<'a>) -> Option<Value<'a>> {
        if self.mask.is_some() || self.tile.elements() > MOST_IN_REGISTERS {
            return None;
        }
        let sides = self.ends.iter().zip(&self.tile.sides);
        build.all(sides.map(|(end, side)| build.compare_with(IntegerTest::Equal, *end, side.length as i64)))
    }

    fn for_each_element(&self, build: Builder<'a>, copy: &Move<'a, '_>) {
        if let Some((mask, flags)) = &self.mask {
            flags.write(build, build.resize_unsigned(*mask, mask.ty().with_element(build.types().integer(8))));
        }
        self.nest_loops(build, &[], copy);
    }

    /// `steps` are the indices of the loops around `build`.
    fn nest_loops(&self, build: Builder<'a>, steps: &[Value<'a>], copy: &Move<'a, '_>) {
        if let Some(&end) = self.ends.get(steps.len()) {
            build.count(build.index(0), end, &[], |build, step, _| {
                self.nest_loops(build, &[steps, &[step]].concat(), copy);
                Vec::new()
            });
            return;
        }
        let mut indices = self.tile.corner.clone();
        for (side, &step) in self.tile.sides.iter().zip(steps) {
            indices[side.dimension] = build.add(indices[side.dimension], step);
        }
        let flag = self.mask.as_ref().map(|(_, flags)| build.load(flags.memref, steps));
        copy(build.when(flag.map(|flag| build.compare_with(IntegerTest::NotEqual, flag, 0))), &indices, steps);
    }
}

/// A buffer that holds one `vector`, shared by all the moves of its function that have the same `purpose`.
fn buffer<'a>(site: &Site<'a, '_>, purpose: &str, vector: Type<'a>) -> Tile<'a> {
    let build = site.build;
    let shape = vector.vector_shape();
    let scope = site.outer.ancestors().find(|op| !SEQUENTIAL.contains(&op.name())).unwrap_or(site.outer);
    let allocate = || {
        let sizes = Vec::from_iter(shape.iter().copied().map(Some));
        let ty = build.types().memref(&sizes, vector.element(), None, None);
        let attributes = [build.groups(&[0, 0]), ("alignment", build.attributes().i64(16))];
        Builder::before(site.ir, scope.children()[0]).value("memref.alloca", &[], ty, &attributes)
    };
    let key = (scope, format!("{purpose} {}", vector.to_text()));
    let memref = *site.buffers.0.borrow_mut().entry(key).or_insert_with(allocate);
    let sides = shape.iter().enumerate().map(|(dimension, &length)| Side { dimension, length, may_overhang: false });
    Tile { memref, corner: vec![build.index(0); shape.len()], sides: sides.collect(), mask: None }
}

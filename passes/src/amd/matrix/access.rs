//! Loads and stores a lane's elements of a matrix.

use melior::ir::TypeLike;

use super::fragment::{Fragment, Start};
use crate::amd::lanes;
use crate::build::{Builder, IntegerTest};
use crate::device::matrix::Role;
use crate::mlir::{AttributeExt, Op, TypeExt, Value, ValueExt};
use crate::{Kind, Result, bail};

pub(super) struct Access<'a> {
    fragment: Fragment<'a>,
    start: Start<'a>,
    /// A 1-D view that starts at the lane's first element.
    view: Value<'a>,
    /// The elements in memory from one line to the next, and from one element of a line to the next.
    strides: [i64; 2],
}

impl<'a> Access<'a> {
    /// `place` is a memref and its indices.
    pub fn new(build: Builder<'a>, op: Op<'a>, place: &[Value<'a>], fragment: Fragment<'a>) -> Result<Self> {
        let memref = place[0];
        let indices = &place[1..];
        let leading = op.attribute("leadDimension").and_then(AttributeExt::as_integer);
        let leading = leading.filter(|&leading| u32::try_from(leading).is_ok() && !memref.ty().element().is_vector());
        let (Some(leading), false) = (leading, indices.is_empty()) else {
            bail!(op.error(
                Kind::Unsupported,
                "on AMD a matrix must be in a memref of scalars, with a leading dimension below 2^32"
            ));
        };
        if memref.ty().element() != fragment.element {
            bail!(op.error(Kind::Input, format!("this matrix needs a memref of {}", fragment.element.to_text())));
        }
        let parts = build.layout(memref);
        let mut offset = parts.offset_of(build, indices);
        if fragment.cores.wave.size == 64 {
            // Code written for 32 lanes may give each half of the wave its own tile.
            let word = build.resize_unsigned(offset, build.types().integer(32));
            build.when(build.compare(IntegerTest::NotEqual, word, lanes::read_first_lane(build, word))).trap();
        }

        let line_is_contiguous = (fragment.role == Role::A) != op.has("transpose");
        let start = fragment.start(build);
        let strides = if line_is_contiguous { [leading, 1] } else { [1, leading] };
        for (position, stride) in [start.line, start.along].into_iter().zip(strides) {
            let position = build.resize_unsigned(position, build.types().index());
            offset = build.add(build.with_constant("arith.muli", position, stride), offset);
        }
        let length = Self::distance(fragment, strides, fragment.count() - 1) + 1;
        Ok(Self { fragment, start, view: parts.run_at(build, offset, length as u64), strides })
    }

    fn distance(fragment: Fragment<'_>, strides: [i64; 2], number: u32) -> i64 {
        fragment.distance(number).into_iter().zip(strides).map(|(distance, stride)| i64::from(distance) * stride).sum()
    }

    fn index(&self, build: Builder<'a>, number: u32) -> Value<'a> {
        build.index(Self::distance(self.fragment, self.strides, number))
    }

    pub fn load(&self, build: Builder<'a>) -> Value<'a> {
        let fragment = self.fragment;
        let element = self.fragment.element;
        let mut elements = Vec::new();
        if self.strides[1] == 1 && fragment.step() == 1 && !fragment.is_padded() {
            let run = build.types().vector(&[fragment.per_tile().into()], element);
            for first in (0..fragment.count()).step_by(fragment.per_tile() as usize) {
                let tile = build.value("vector.load", &[self.view, self.index(build, first)], run, &[]);
                elements.extend((0..fragment.per_tile()).map(|number| build.extract(tile, &[number.into()])));
            }
            return build.vector_of(&elements);
        }
        let zero = if element.is_float() { build.float(element, 0.0) } else { build.integer(element, 0) };
        for number in 0..fragment.count() {
            let load = |build: Builder<'a>| build.load(self.view, &[self.index(build, number)]);
            elements.push(build.guarded(fragment.is_within(build, self.start, number), zero, load));
        }
        build.vector_of(&elements)
    }

    pub fn store(&self, build: Builder<'a>, elements: Value<'a>) {
        for number in 0..self.fragment.count() {
            let build = build.when(self.fragment.is_within(build, self.start, number));
            build.store(build.extract(elements, &[number.into()]), self.view, &[self.index(build, number)]);
        }
    }
}

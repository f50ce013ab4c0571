//! Which elements of a matrix a lane holds.
//!
//! A matrix is cut into tiles of 16 by 16, and padded to whole ones. A *line* is a row of A, or a column of B or C. In
//! each tile, lane `l` holds part of line `l % 16`. Its vector has the tiles of the first 16 lines, then those of the next.

use gpu_opt_objects::amd::MatrixCore;
use melior::ir::TypeLike;

use crate::amd::lanes::Wave;
use crate::build::{Builder, IntegerTest};
use crate::device::matrix::{Matrix, Role};
use crate::mlir::{Type, Types, Value};

/// The rows and columns of a tile.
pub(super) const SIDE: u32 = 16;
/// The most rows or columns of a matrix.
pub(super) const MAX_SIDE: u32 = 128;

#[derive(Clone, Copy)]
pub(super) struct Cores {
    pub kind: MatrixCore,
    pub wave: Wave,
}

#[derive(Clone, Copy)]
pub(super) struct Fragment<'a> {
    pub cores: Cores,
    pub role: Role,
    /// Without a sign, if it is an integer.
    pub element: Type<'a>,
    pub is_unsigned: bool,
    pub lines: u32,
    /// The elements in each line.
    pub length: u32,
}

/// Where a lane's first element is. The others are at constant distances from it.
#[derive(Clone, Copy)]
pub(super) struct Start<'a> {
    pub line: Value<'a>,
    pub along: Value<'a>,
}

impl<'a> Fragment<'a> {
    pub fn of(types: Types<'a>, ty: Type<'a>, cores: Cores) -> Option<Self> {
        let Matrix { rows, columns, element, role } = Matrix::of(ty)?;
        let (lines, length) = if role == Role::A { (rows, columns) } else { (columns, rows) };
        let signless = match element.as_str() {
            "f16" => types.f16(),
            "f32" => types.f32(),
            "f64" => types.f64(),
            integer => types.integer(integer.trim_start_matches(['s', 'u', 'i']).parse().ok()?),
        };
        Some(Self { cores, role, element: signless, is_unsigned: element.starts_with('u'), lines, length })
    }

    /// The elements that a lane has of each tile.
    pub fn per_tile(self) -> u32 {
        if self.cores.kind == MatrixCore::Wmma && self.role != Role::C {
            SIDE
        } else {
            SIDE * SIDE / self.cores.wave.size
        }
    }

    /// The tiles across the lines, and along them.
    pub fn tiles(self) -> [u32; 2] {
        [self.lines, self.length].map(|size| size.div_ceil(SIDE))
    }

    pub fn count(self) -> u32 {
        self.tiles().iter().product::<u32>() * self.per_tile()
    }

    pub fn vector(self, types: Types<'a>) -> Type<'a> {
        types.vector(&[self.count().into()], self.element)
    }

    /// How far apart a lane's elements of a tile are.
    pub fn step(self) -> u32 {
        let is_double = self.element.is_f64();
        match (self.cores.kind, self.role) {
            (MatrixCore::Wmma, Role::C) => self.cores.wave.size / SIDE,
            (MatrixCore::Mfma, Role::C) if is_double => 4,
            _ => 1,
        }
    }

    pub fn has_layout_of(self, other: Self) -> bool {
        (self.role, self.lines, self.length, self.step()) == (other.role, other.lines, other.length, other.step())
    }

    pub fn start(self, build: Builder<'a>) -> Start<'a> {
        let lane = build.lane_id();
        let line = build.with_constant("arith.remui", lane, SIDE);
        let group = build.with_constant("arith.divui", lane, SIDE);
        let along = match (self.cores.kind, self.role) {
            _ if self.step() > 1 => group,
            (MatrixCore::Wmma, _) => build.i32(0),
            // The groups hold rows 0, 8, 4 and 12 onwards.
            (MatrixCore::Wmma2, Role::C) if self.cores.wave.size == 64 => {
                let starts =
                    build.binary("arith.shrui", build.i32(0xc480), build.with_constant("arith.muli", group, 4));
                build.with_constant("arith.andi", starts, 0xf)
            }
            // For A and B any order serves that is the same in both, since the product sums over it.
            _ => build.with_constant("arith.muli", group, self.per_tile()),
        };
        Start { line, along }
    }

    /// How far a lane's element `number` is from its first, in lines and along them.
    pub fn distance(self, number: u32) -> [u32; 2] {
        let tile = number / self.per_tile();
        let along = self.tiles()[1];
        [tile / along * SIDE, tile % along * SIDE + number % self.per_tile() * self.step()]
    }

    /// Whether the element `number` is within the matrix. `None` if it is in every lane.
    pub fn is_within(self, build: Builder<'a>, start: Start<'a>, number: u32) -> Option<Value<'a>> {
        let axes = [(start.line, self.lines), (start.along, self.length)].into_iter().zip(self.distance(number));
        let in_last_tile = axes.filter(|((_, size), distance)| distance / SIDE == size / SIDE);
        build.all(in_last_tile.map(|((first, size), distance)| {
            build.compare_with(IntegerTest::UnsignedLess, first, size.saturating_sub(distance))
        }))
    }

    pub fn is_padded(self) -> bool {
        !self.lines.is_multiple_of(SIDE) || !self.length.is_multiple_of(SIDE)
    }

    /// `elements`, with `filler` in those that only pad a tile.
    pub fn pad_with(self, build: Builder<'a>, elements: Value<'a>, filler: u8) -> Value<'a> {
        if !self.is_padded() {
            return elements;
        }
        let start = self.start(build);
        let ty = self.vector(build.types());
        let within = |number| self.is_within(build, start, number).unwrap_or_else(|| build.boolean(true));
        let fillers =
            if self.element.is_float() { build.float(ty, filler.into()) } else { build.integer(ty, filler.into()) };
        build.select(build.vector_of(&Vec::from_iter((0..self.count()).map(within))), elements, fillers)
    }

    /// A lane's elements of one tile.
    pub fn tile(self, build: Builder<'a>, elements: Value<'a>, [across, along]: [u32; 2]) -> Value<'a> {
        if self.count() == self.per_tile() {
            return elements;
        }
        let first = (across * self.tiles()[1] + along) * self.per_tile();
        build.vector_of(&Vec::from_iter((first..first + self.per_tile()).map(|n| build.extract(elements, &[n.into()]))))
    }
}

//! The operands that name cells of tensor memory, blocks, and matrices in workgroup memory.

use std::ops::Range;

use crate::engine::{Access, Context, Source, tensor_cell};
use crate::memory::TENSOR_LANES;
use crate::ptx::decoder::Decoder;
use crate::ptx::isa::matrix::descriptor::Descriptor;
use crate::ptx::registers::{Address, Input};
use crate::ptx::types::Space;
use crate::ptx::warp::Warp;
use crate::races::Channel;
use crate::unwritten::Word;
use crate::{Fault, Result};

/// The lanes that one warp of four can reach.
pub(super) const PARTITION: u64 = 32;

/// The blocks that an instruction works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Group {
    Own,
    Pair,
}

impl Group {
    pub fn read(decoder: &mut Decoder<'_, '_, '_>) -> Result<Self> {
        let name = decoder.one_of(&["cta_group::1", "cta_group::2"]).ok_or_else(|| decoder.not_modelled())?;
        Ok(if name == "cta_group::1" { Self::Own } else { Self::Pair })
    }

    pub fn size(self) -> usize {
        if self == Self::Own { 1 } else { 2 }
    }

    /// The ranks of its blocks, for the thread in `lane`.
    pub fn ranks(self, warp: &Warp<'_>, context: &Context<'_>, lane: usize) -> Result<Range<u64>> {
        let size = self.size() as u64;
        if !warp.place.geometry.blocks_in_cluster().is_multiple_of(size) {
            return Err(context.fault(
                Fault::Misuse,
                lane,
                "this works on a pair of blocks, so it needs even clusters",
            ));
        }
        let first = u64::from(warp.place.rank) / size * size;
        Ok(first..first + size)
    }
}

/// An operand in brackets that names a cell.
#[derive(Clone, Copy)]
pub(super) struct CellOperand {
    pub base: Input,
    pub offset: i64,
}

impl CellOperand {
    pub fn read(decoder: &mut Decoder<'_, '_, '_>, index: usize) -> Result<Self> {
        let Address { base, offset, .. } = decoder.address(index, Space::Generic)?;
        Ok(Self { base, offset })
    }

    /// The cell, if its register holds `base`. Libraries keep the number of a scale's byte in the top two bits.
    pub fn at(self, base: u64) -> Cell {
        let address = base.wrapping_add_signed(self.offset);
        Cell { lane: address >> 16 & 0x3fff, column: address & 0xffff }
    }

    pub fn evaluate(self, warp: &Warp<'_>, context: &Context<'_>, lane: usize) -> Result<Cell> {
        Ok(self.at(warp.control(context, self.base, 1 << lane)?[lane]))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub lane: u64,
    pub column: u64,
}

impl Cell {
    pub fn plus(self, lanes: u64, columns: u64) -> Self {
        Self { lane: self.lane + lanes, column: self.column + columns }
    }
}

/// A rectangle of one block's cells, which the matrix unit works on for the thread `issuer`.
#[derive(Clone, Copy)]
pub(super) struct Rectangle {
    pub issuer: usize,
    pub rank: u64,
    pub corner: Cell,
    pub lanes: usize,
    pub columns: usize,
}

impl Rectangle {
    /// Each cell's lane and column within it, with its address. A column's cells come together, as they lie.
    fn cells(self, context: &Context<'_>) -> Result<impl Iterator<Item = (usize, usize, u64)> + use<>> {
        let end = self.corner.lane + self.lanes as u64;
        if end > TENSOR_LANES {
            let why =
                format!("out of bounds: this reaches lane {} of tensor memory, which has {TENSOR_LANES}", end - 1);
            return Err(context.fault(Fault::OutOfBounds, self.issuer, why));
        }
        Ok((0..self.columns).flat_map(move |column| {
            let top = tensor_cell(self.rank, self.corner.lane, self.corner.column + column as u64);
            (0..self.lanes).map(move |lane| (lane, column, top + 4 * lane as u64))
        }))
    }

    /// Its cells, lane after lane.
    pub fn load(self, context: &mut Context<'_>) -> Result<Vec<Word>> {
        let addresses = self.cells(context)?.map(|(.., address)| (self.issuer, address));
        let by_columns = context.gather(Access::of(4).on(Channel::MATRIX), addresses)?;
        let cell = |index: usize| by_columns[index % self.columns * self.lanes + index / self.columns];
        Ok((0..by_columns.len()).map(cell).collect())
    }

    /// Writes those of its cells for which `value`, given a lane and a column within it, has something.
    pub fn store(self, context: &mut Context<'_>, value: impl Fn(usize, usize) -> Option<Word>) -> Result<()> {
        let access = Access::of(4).on(Channel::MATRIX).storing_from(Source::Memory(context.instruction));
        let cells = self.cells(context)?;
        context.store(access, cells.filter_map(|(lane, column, at)| Some((self.issuer, at, value(lane, column)?))))
    }
}

/// The descriptor that the thread in `lane` gives.
pub(super) fn descriptor(warp: &Warp<'_>, context: &Context<'_>, input: Input, lane: usize) -> Result<Descriptor> {
    let bits = warp.control(context, input, 1 << lane)?[lane];
    Descriptor::of_tcgen05(bits)
        .map_err(|why| context.fault(Fault::Misuse, lane, format!("{bits:#018x} is no descriptor of a matrix: {why}")))
}

//! Matrices in workgroup memory, as the descriptors of `wgmma` and `tcgen05` lay them out in chunks of 16 bytes.

use std::ops::Range;

use super::Matrix;
use crate::Result;
use crate::engine::{Access, Context, Direction, workgroup_address};
use crate::lanes::low_bits;
use crate::memory::window;
use crate::ptx::isa::{bulk, tensor::swizzle};
use crate::ptx::types::{Kind, Type};
use crate::races::Channel;
use crate::unwritten::Word;

/// The element numbered `index` in a chunk whose elements have `bits` bits each.
pub(super) fn element_of(chunk: &[Word], index: usize, bits: u32) -> Word {
    let first = index as u32 * bits;
    let in_low = chunk[first as usize / 64].field(first % 64, bits);
    match (first % 64 + bits).checked_sub(64) {
        Some(rest @ 1..) => in_low.with(chunk[1].field(0, rest), bits - rest),
        _ => in_low,
    }
}

#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    start: u64,
    leading: u64,
    stride: u64,
    /// The bytes within which chunks are swizzled, or 16 if they are not.
    width: u64,
    base_row: u64,
    /// Whether chunks are swizzled in pairs.
    pub has_wide_atoms: bool,
}

/// What to read through a descriptor.
#[derive(Clone)]
pub(super) struct Selection {
    pub ty: Type,
    pub rows: Range<usize>,
    pub columns: usize,
    /// Whether memory runs across the rows, and not along them.
    pub is_transposed: bool,
}

impl Descriptor {
    fn new(bits: u64, width: u64, has_wide_atoms: bool) -> Self {
        let [start, leading, stride] = [0, 16, 32].map(|shift| (bits >> shift & low_bits(14)) << 4);
        Self { start, leading, stride, width, base_row: bits >> 49 & 7, has_wide_atoms }
    }

    pub fn of_wgmma(bits: u64) -> Self {
        Self::new(bits, [16, 128, 64, 32][(bits >> 62) as usize], false)
    }

    /// The error says what is wrong with it.
    pub fn of_tcgen05(bits: u64) -> Result<Self, &'static str> {
        if bits >> 46 & 7 != 1 {
            return Err("its bits 46 to 48 must be 1");
        }
        if bits >> 52 & 1 != 0 {
            return Err("an absolute address for the leading dimension is not modelled");
        }
        match bits >> 61 {
            1 => Ok(Self::new(bits, 128, true)),
            3 | 5 | 7 => Err("it has no valid swizzle"),
            _ => Ok(Self::of_wgmma(bits)),
        }
    }

    /// `line` numbers the runs of memory, and `chunk` the chunks along one.
    fn offset(&self, line: u64, chunk: u64, is_transposed: bool) -> u64 {
        let lines_in_atom = if self.has_wide_atoms { 4 } else { 8 };
        let in_atom = line % lines_in_atom * self.width + chunk % (self.width / 16) * 16;
        let along = chunk / (self.width / 16);
        let across = line / lines_in_atom;
        let plain = match (is_transposed, self.width) {
            (true, 16) => self.start + in_atom + along * self.stride + across * self.leading,
            _ => self.start + in_atom + along * self.leading + across * self.stride,
        };
        if self.has_wide_atoms {
            return plain ^ ((plain >> 7).wrapping_sub(self.base_row) & 3) << 5;
        }
        swizzle(plain, self.width, self.base_row)
    }

    /// Reads from the block `rank`, on behalf of `lane`. Floats of under 8 bits that count as a byte each are packed at
    /// the start of their chunk.
    pub fn load(&self, context: &mut Context<'_>, lane: usize, rank: u64, selection: Selection) -> Result<Matrix> {
        let Selection { ty, rows, columns, is_transposed } = selection;
        let in_chunk = 128 / ty.bits as usize;
        let packed_bits = if let Kind::Tiny(format) = ty.kind { format.bits } else { ty.bits };
        let (lines, along) = if is_transposed { (0..columns, rows.clone()) } else { (rows.clone(), 0..columns) };
        let chunks_along = along.start / in_chunk..along.end.div_ceil(in_chunk);
        let chunks = lines.flat_map(|line| chunks_along.clone().map(move |chunk| (line, chunk)));
        let addresses = chunks.clone().flat_map(|(line, chunk)| {
            let offset = self.offset(line as u64, chunk as u64, is_transposed);
            let address = workgroup_address(window::WORKGROUP + offset, rank);
            [address, address + 8]
        });
        let words = context.gather(Access::of(8).on(Channel::MATRIX), addresses.clone().map(|it| (lane, it)))?;
        bulk::count(context, Direction::Read, 8, addresses);

        let mut matrix = Matrix::zeros(ty, rows.len(), columns);
        for ((line, chunk), words) in chunks.zip(words.chunks(2)) {
            for at in (chunk * in_chunk).max(along.start)..((chunk + 1) * in_chunk).min(along.end) {
                let place = if is_transposed { (at - rows.start, line) } else { (line - rows.start, at) };
                matrix.set(place, element_of(words, at % in_chunk, packed_bits), 0);
            }
        }
        Ok(matrix)
    }
}

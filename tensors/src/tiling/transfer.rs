//! How a block's threads share out the work of bringing a tile of an operand into workgroup memory.

use super::cores::Cores;
use super::layout::{BANK_BYTES, Layout};
use super::operand::{Direction, Operand, Source};
use crate::chip::Chip;
use crate::ty::WIDEST;

/// The least that an asynchronous copy takes.
const FEWEST_COPIED_BYTES: i64 = 4;

/// A thread takes *pieces* of the tile, each of which is `run` neighbours in each of `rows` rows of its layout.
#[derive(Clone, Copy, PartialEq)]
pub struct Transfer {
    pub source: Source,
    /// The direction in which the layout's rows run.
    pub along: Direction,
    pub layout: Layout,
    pub run: i64,
    pub rows: i64,
    /// Whether neighbouring threads take neighbouring rows, and not neighbours in a row.
    pub goes_down: bool,
    /// Whether the pieces bypass the registers.
    pub is_asynchronous: bool,
    pub threads: i64,
}

impl Transfer {
    /// For tiles of `lines` by `depth`, of the factor `side` of `cores`.
    pub fn new(
        chip: &Chip,
        cores: &Cores,
        side: usize,
        operand: Operand,
        [lines, depth]: [i64; 2],
        threads: i64,
    ) -> Self {
        let operand = operand.widened(cores.factors[side]);
        let size = cores.size();
        let source = operand.source();
        let along = cores.direction_for(side, source.along);
        let layout = match along {
            Direction::Depth => Layout::new(operand.ty(), lines, depth),
            Direction::Lines => Layout::new(operand.ty(), depth, lines),
        };
        let mut transfer = Self {
            source,
            along,
            layout,
            run: source.width,
            rows: 1,
            goes_down: false,
            is_asynchronous: false,
            threads,
        };
        if along == source.along {
            transfer.is_asynchronous =
                chip.copies_asynchronously && operand.is_plain() && source.width * size >= FEWEST_COPIED_BYTES;
        } else if source.is_widest {
            // Each thread transposes a piece in its registers.
            transfer.rows = source.width;
            transfer.run = if size < 4 { WIDEST / 2 } else { WIDEST } / size;
            // Shorter runs keep more threads busy. With more than 16 in a row, a subgroup would load half sectors.
            while transfer.pieces() < threads && transfer.run * size > (layout.row_bytes() / 16).max(size).max(4) {
                transfer.run /= 2;
            }
            if layout.row_bytes() == BANK_BYTES / 2 && !cores.is_asynchronous() {
                transfer.layout.exchanged_every = Some(transfer.rows);
            }
        } else {
            transfer.source.width = 1;
            transfer.run = WIDEST / size;
            transfer.goes_down = true;
        }
        // Lanes that multiply in registers read along one row, or two short ones, so a swizzle would only cost addresses.
        if cores.family().is_none()
            && !transfer.goes_down
            && (along == Direction::Lines || layout.row_bytes() < BANK_BYTES)
        {
            transfer.layout.run_bytes = BANK_BYTES;
        }
        transfer
    }

    /// The same with an [interleaved](Layout::is_interleaved) layout.
    pub fn interleaved(mut self) -> Self {
        self.layout.is_interleaved = true;
        self.run = self.run.min(4);
        if self.along == self.source.along {
            self.source.width = self.run;
        }
        self
    }

    pub fn pieces(&self) -> i64 {
        self.layout.rows * self.layout.columns / (self.run * self.rows)
    }

    pub fn pieces_per_thread(&self) -> i64 {
        (self.pieces() + self.threads - 1) / self.threads
    }

    pub fn loads_per_piece(&self) -> i64 {
        self.run * self.rows / self.source.width
    }

    pub fn loads_per_thread(&self) -> i64 {
        self.pieces_per_thread() * self.loads_per_piece()
    }
}

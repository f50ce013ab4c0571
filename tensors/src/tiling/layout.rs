//! Where the elements of a tile lie in workgroup memory.
//!
//! A tile is cut into panels, whose rows have up to 128 bytes: one word for each bank. The runs of each row are
//! swizzled by the row's number, so that the same run of neighbouring rows lies in different banks. With runs of 16
//! bytes this is the layout that `wgmma` reads.

use crate::expr::Expr;
use crate::ty::{Ty, WIDEST};

/// The bytes that all the banks serve at once.
pub const BANK_BYTES: i64 = 128;
/// The swizzle repeats after this many bytes, so tiles start at multiples of it.
pub const TILE_ALIGNMENT: i64 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub ty: Ty,
    pub rows: i64,
    pub columns: i64,
    /// The bytes that stay together.
    pub run_bytes: i64,
    /// Neighbouring rows change places in every second group of this many. That parts threads which write short rows
    /// this far apart.
    pub exchanged_every: Option<i64>,
    /// Whether, in each 32 columns, four of the first 16 alternate with four of the last.
    pub is_interleaved: bool,
}

impl Layout {
    pub fn new(ty: Ty, rows: i64, columns: i64) -> Self {
        Self { ty, rows, columns, run_bytes: WIDEST, exchanged_every: None, is_interleaved: false }
    }

    /// The bytes in one row of a panel.
    pub fn row_bytes(&self) -> i64 {
        BANK_BYTES.min(1 << (self.columns * self.ty.size()).trailing_zeros())
    }

    /// The elements in those.
    pub fn panel_columns(&self) -> i64 {
        self.row_bytes() / self.ty.size()
    }

    pub fn panel_bytes(&self) -> i64 {
        self.rows * self.row_bytes()
    }

    pub fn bytes(&self) -> i64 {
        let bytes = self.rows * self.columns * self.ty.size();
        (bytes + TILE_ALIGNMENT - 1) / TILE_ALIGNMENT * TILE_ALIGNMENT
    }

    fn start_of_row(&self, row: Expr, column: Expr) -> Expr {
        column.over(self.panel_columns()) * self.panel_bytes() + row * self.row_bytes()
    }

    /// The offset in bytes that an element would have with no swizzle.
    pub fn plain_offset(&self, row: Expr, column: Expr) -> Expr {
        self.start_of_row(row, column) + column.modulo(self.panel_columns()) * self.ty.size()
    }

    /// The column at which the elements of `column` are kept.
    pub fn column_for(&self, column: Expr) -> Expr {
        if !self.is_interleaved {
            return column;
        }
        column.over(32) * 32 + column.over(4).modulo(4) * 8 + column.over(16).modulo(2) * 4 + column.modulo(4)
    }

    /// The offset in bytes of what is kept at a row and a column.
    pub fn offset(&self, row: Expr, column: Expr) -> Expr {
        let run_bytes = self.run_bytes.min(self.row_bytes());
        let byte = column.modulo(self.panel_columns()) * self.ty.size();
        let swizzle = row.over(BANK_BYTES / self.row_bytes()).modulo(self.row_bytes() / run_bytes);
        let place = match self.exchanged_every {
            Some(group) => row.over(2) * 2 + row.modulo(2).exclusive_or(row.over(group).modulo(2)),
            None => row,
        };
        self.start_of_row(place, column)
            + byte.over(run_bytes).exclusive_or(swizzle) * run_bytes
            + byte.modulo(run_bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::expr::Scope;

    #[test]
    fn each_element_has_its_own_place_and_eight_rows_have_no_bank_in_common() {
        let _scope = Scope::new();
        let mut rng = fastrand::Rng::with_seed(8);
        for _ in 0..60 {
            let ty = Ty::Integer(8 << rng.u32(..4));
            let mut layout = Layout::new(ty, 16 * rng.i64(1..3), 32 * rng.i64(1..7) / ty.size());
            layout.exchanged_every = (layout.row_bytes() == 64 && rng.bool()).then_some(WIDEST / ty.size());
            let offset = |row: i64, column: i64| layout.offset(row.into(), column.into()).as_index().unwrap();
            let all: HashSet<_> =
                (0..layout.rows * layout.columns).map(|n| offset(n / layout.columns, n % layout.columns)).collect();
            assert_eq!(all, (0..layout.rows * layout.columns).map(|n| n * ty.size()).collect());
            let column = rng.i64(0..layout.columns);
            let runs: HashSet<_> = (8..16).map(|row| offset(row, column) % BANK_BYTES / WIDEST).collect();
            assert_eq!(runs.len(), 8);
        }
    }
}

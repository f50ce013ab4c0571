//! Elementwise work that reads a tensor across the order in which it writes. Each block passes a tile of that tensor
//! through workgroup memory, so that both its loads and its stores are of neighbours.

use super::threads::{Grid, LANES};
use super::vectors::{Piece, Store, most_copies};
use super::writer::Writer;
use crate::expr::{Expr, Kind, delinearize, linearize, product};
use crate::kernel::Space;

const SIDE: i64 = LANES;
/// With this, a column of a tile lies in different banks.
const PADDED_SIDE: i64 = SIDE + 1;
const ELEMENTS_PER_THREAD: i64 = 4;
/// A tile that would be emptier than this along a side gains nothing.
const SHORTEST_SIDE: i64 = 8;
const MOST_BYTES_PER_ELEMENT: i64 = 32;

/// The elements as a tensor of four dimensions. The stores run along the last, and `loads` along the second.
pub struct Transposition {
    shape: [Expr; 4],
    loads: Vec<Expr>,
}

/// The shape in which `offset`, a function of the number `element` among `count`, runs along the second dimension.
fn shape_for(offset: Expr, element: Expr, count: Expr) -> Option<[Expr; 4]> {
    let mut last = None;
    let mut second = None;
    for term in offset.terms() {
        for &factor in &term.factors {
            let is_alone = term.coefficient == 1 && term.factors.len() == 1;
            let (inner, size) = match *factor.kind() {
                Kind::Remainder(inner, size) => (inner, Some(size)),
                _ => (factor, None),
            };
            match *inner.kind() {
                _ if inner == element && !is_alone => last = size,
                Kind::Quotient(dividend, stride) if dividend == element && is_alone => {
                    second = Some((size.or_else(|| count.exactly_over(stride))?, stride));
                }
                _ => {}
            }
        }
    }
    let last = last?;
    let (second, stride) = second?;
    let is_worth_it = second.estimate().min(last.estimate()) >= SHORTEST_SIDE;
    is_worth_it.then_some([count.exactly_over(second * stride)?, second, stride.exactly_over(last)?, last])
}

impl Transposition {
    pub fn find(space: &Space, stores: &[Store]) -> Option<Self> {
        let roots = Store::expressions(stores);
        if most_copies(&roots) < ELEMENTS_PER_THREAD {
            return None;
        }
        let mut found: Option<Self> = None;
        let mut bytes = 0;
        for load in Expr::parts_of(&roots) {
            let Some(shape) = load.offset().and_then(|offset| shape_for(offset, space.row, space.rows)) else {
                continue;
            };
            let transposition = found.get_or_insert(Self { shape, loads: Vec::new() });
            if transposition.shape == shape && bytes + load.ty().size() <= MOST_BYTES_PER_ELEMENT {
                bytes += load.ty().size();
                transposition.loads.push(load);
            }
        }
        found
    }

    pub fn write(&self, writer: &mut Writer, space: &Space, stores: &[Store]) -> Grid {
        let [outer, second, middle, last] = self.shape;
        let tiles = [outer, middle, second.over_rounded_up(SIDE), last.over_rounded_up(SIDE)];
        let lines = SIDE / ELEMENTS_PER_THREAD;
        let grid = Grid { blocks: product(&tiles), threads: SIDE * lines };
        writer.in_grid(grid, |writer, block, thread| {
            let tile = delinearize(block, &tiles);
            let element_at = |writer: &mut Writer, along_second: Expr, along_last: Expr| {
                let (has_second, second_index) = writer.clamped(tile[2] * SIDE + along_second, second);
                let (has_last, last_index) = writer.clamped(tile[3] * SIDE + along_last, last);
                let first = linearize(&[tile[0], second_index, tile[1], last_index], &self.shape);
                Piece { is_there: has_second.and(has_last), first, width: 1 }
            };
            let lane = thread.modulo(SIDE);
            let own_lines: Vec<_> = (0..ELEMENTS_PER_THREAD).map(|number| thread.over(SIDE) + number * lines).collect();

            let arrays: Vec<_> =
                self.loads.iter().map(|load| writer.new_array(load.ty(), SIDE * PADDED_SIDE)).collect();
            let mut loaded = Vec::new();
            for &line in &own_lines {
                let element = element_at(writer, lane, line).first;
                let values = Expr::substitute_all(&self.loads, &[(space.row, element)]);
                writer.values(&values);
                loaded.push(values);
            }
            for (&line, values) in own_lines.iter().zip(loaded) {
                for (array, value) in arrays.iter().zip(values) {
                    writer.write_array(array, line * PADDED_SIDE + lane, value);
                }
            }
            writer.barrier();

            for &line in &own_lines {
                let staged = self
                    .loads
                    .iter()
                    .zip(&arrays)
                    .map(|(&load, array)| (load, writer.read_array(array, lane * PADDED_SIDE + line)));
                let stores = Store::substitute_all(stores, &staged.collect::<Vec<_>>());
                let piece = element_at(writer, line, lane);
                writer.store_pieces(&stores, space.row, &[piece]);
            }
        });
        grid
    }
}

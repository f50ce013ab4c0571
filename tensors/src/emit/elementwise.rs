//! Each thread computes a few elements by itself. This serves any tensor, since an element may be a whole loop.

use super::threads::Grid;
use super::vectors::{Piece, Store, most_copies, width_for};
use super::writer::Writer;
use crate::graph::Graph;
use crate::kernel::Space;

const THREADS: i64 = 256;
/// Small work takes smaller blocks, to have more of them.
const FEWEST_THREADS: i64 = 64;
const BLOCKS_TO_FILL_A_CHIP: i64 = 256;
/// A thread that cannot take neighbours takes this many elements a block apart, to have as many bytes under way.
const SCATTERED_ELEMENTS: i64 = 4;

pub fn write(writer: &mut Writer, graph: &Graph, space: &Space, stores: &[Store]) -> Grid {
    let count = space.rows;
    let width = width_for(graph, &[], stores, space.row, count, count);
    let pieces = count.over(width);
    let fills_a_chip =
        |per_block: i64| pieces.estimate() >= per_block * BLOCKS_TO_FILL_A_CHIP || pieces.as_index().is_none();
    let threads = if fills_a_chip(THREADS) { THREADS } else { FEWEST_THREADS };
    let may_scatter = width == 1 && most_copies(&Store::expressions(stores)) >= SCATTERED_ELEMENTS;
    let per_thread = if may_scatter && fills_a_chip(THREADS * SCATTERED_ELEMENTS) { SCATTERED_ELEMENTS } else { 1 };
    let grid = Grid { blocks: count.over_rounded_up(width * threads * per_thread), threads };

    writer.in_grid(grid, |writer, block, thread| {
        let first = block * (threads * per_thread) + thread;
        let has_pieces = if width == 1 { true.into() } else { pieces.at_least(1) };
        writer.when(has_pieces, |writer| {
            let own: Vec<_> =
                (0..per_thread).map(|number| writer.piece(first + number * threads, pieces, width)).collect();
            writer.store_pieces(stores, space.row, &own);
        });
        // The first threads also take what is left after the last whole piece.
        writer.when(first.below(count.modulo(width)), |writer| {
            let first = writer.bounded(pieces * width + first, count);
            writer.store_pieces(stores, space.row, &[Piece { is_there: true.into(), first, width: 1 }]);
        });
    });
    grid
}

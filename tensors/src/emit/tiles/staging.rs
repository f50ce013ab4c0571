//! Brings tiles of an operand into workgroup memory. Any index map, padding or cast is applied on the way.
//!
//! A line past the operand's end repeats the last one, and its results are never stored. Past the end of the sum there
//! are zeros.

use super::memory::Tile;
use crate::emit::intrinsics::Raw;
use crate::emit::vectors::most_copies;
use crate::emit::writer::Writer;
use crate::expr::{Expr, Kind, delinearize};
use crate::tiling::operand::{Direction, Operand};
use crate::tiling::transfer::Transfer;
use crate::ty::{Ty, WIDEST};

/// The loads that a thread makes in each iteration, where it has too many to make at once.
const LOADS_PER_ITERATION: i64 = 8;

/// One operand's way into workgroup memory.
pub struct Stager {
    operand: Operand,
    transfer: Transfer,
    thread: Expr,
    is_looped: bool,
}

/// Neighbours in a row of a tile, and where they go.
struct Run {
    offset: Expr,
    elements: Vec<Expr>,
}

struct Piece {
    is_there: Expr,
    runs: Vec<Run>,
}

/// The pieces of a tile that are on their way to a thread's registers.
#[must_use]
pub struct Fetched(Vec<Piece>);

impl Stager {
    /// `thread` makes at most `most_loads` loads at once.
    pub fn new(operand: Operand, transfer: Transfer, thread: Expr, most_loads: i64) -> Self {
        let is_looped = transfer.loads_per_thread() > most_loads.min(most_copies(&[operand.value]));
        Self { operand: operand.widened(transfer.layout.ty), transfer, thread, is_looped }
    }

    pub fn tile_at(&self, start: Expr) -> Tile {
        Tile { layout: self.transfer.layout, along: self.transfer.along, start }
    }

    /// Starts to bring in the tile whose first line and depth are `origin`. If it is not `needed`, it may be left out, and
    /// must still be harmless to load.
    pub fn fetch(&self, writer: &mut Writer, tile: Tile, origin: [Expr; 2], needed: Expr) -> Fetched {
        let count = self.transfer.pieces_per_thread();
        let pieces_from = |first: Expr, count: i64| -> Vec<_> {
            let numbers = (0..count).map(|number| (first + number) * self.transfer.threads + self.thread);
            numbers.map(|number| self.piece(tile, origin, number)).collect()
        };
        if self.is_looped {
            let loads = LOADS_PER_ITERATION.min(most_copies(&[self.operand.value]));
            let at_once = (loads / self.transfer.loads_per_piece()).clamp(1, count);
            writer.when(needed, |writer| {
                writer.repeat(Expr::from(count).over_rounded_up(at_once), &[], |writer, iteration, _| {
                    self.start(writer, pieces_from(iteration * at_once, at_once)).deposit(writer);
                    Vec::new()
                });
            });
        } else if self.transfer.is_asynchronous {
            writer.when(needed, |writer| self.start(writer, pieces_from(0.into(), count)).deposit(writer));
        } else if needed != false.into() {
            return self.start(writer, pieces_from(0.into(), count));
        }
        Fetched(Vec::new())
    }

    fn start(&self, writer: &mut Writer, pieces: Vec<Piece>) -> Fetched {
        if self.transfer.is_asynchronous {
            for piece in &pieces {
                writer.when(piece.is_there, |writer| copy(writer, &piece.runs[0]));
            }
            return Fetched(Vec::new());
        }
        let elements: Vec<_> =
            pieces.iter().flat_map(|piece| &piece.runs).flat_map(|run| run.elements.clone()).collect();
        writer.group_loads(&elements);
        // Whatever else makes an element would wait for its loads, so that is left for later.
        for load in Expr::parts_of(&elements).into_iter().filter(|part| part.tensor().is_some()) {
            writer.value(load);
        }
        Fetched(pieces)
    }

    fn piece(&self, tile: Tile, origin: [Expr; 2], number: Expr) -> Piece {
        let Transfer { layout, run, rows, goes_down, .. } = self.transfer;
        let is_there = number.below(self.transfer.pieces());
        let down = Expr::from(layout.rows / rows);
        let [row, column] = if goes_down {
            [number.modulo(down) * rows, number.over(down) * run]
        } else {
            let panels = Expr::from(layout.columns / layout.panel_columns());
            let place = delinearize(number, &[panels, down, (layout.panel_columns() / run).into()]);
            // With one panel, a number past the last piece makes a row past the last.
            [place[1] * rows, place[0] * layout.panel_columns() + place[2] * run]
        };
        let run_at = |row: Expr| {
            let element = |step: i64| {
                let [line, depth] = tile.place(row, column + step);
                self.element(origin[0] + line, origin[1] + depth, is_there)
            };
            Run {
                offset: tile.start + layout.offset(row, layout.column_for(column)),
                elements: (0..run).map(element).collect(),
            }
        };
        Piece { is_there, runs: (0..rows).map(|step| run_at(row + step)).collect() }
    }

    fn element(&self, line: Expr, depth: Expr, is_wanted: Expr) -> Expr {
        let Operand { value, line: lines, depth: whole_depth, .. } = self.operand;
        let source = self.transfer.source;
        let together = if source.along == Direction::Lines { source.width } else { 1 };
        let last = (lines.size.over(together) - 1).greatest(0);
        let line = line.over(together).least(last) * together + line.modulo(together);
        let is_in_sum = depth.below(whole_depth.size);
        let element = value.at(&[lines.variable, whole_depth.variable], &[line, depth], is_in_sum.and(is_wanted));
        if self.operand.is_plain() { element } else { is_in_sum.select(element, Expr::zero(value.ty())) }
    }
}

impl Fetched {
    /// Writes the pieces to workgroup memory.
    pub fn deposit(self, writer: &mut Writer) {
        for piece in self.0 {
            writer.when(piece.is_there, |writer| {
                let is_of_bytes = piece.runs[0].elements[0].ty().size() == 1;
                for runs in piece.runs.chunks(4) {
                    let elements: Vec<_> = runs.iter().map(|run| run.elements.clone()).collect();
                    let elements =
                        if is_of_bytes && runs.len() == 4 { transposed_by_words(writer, &elements) } else { elements };
                    for (run, own) in runs.iter().zip(elements) {
                        writer.write_tile(run.offset, &own);
                    }
                }
            });
        }
    }
}

/// Four runs of bytes as words, made from the words that were loaded, which each have a byte of all four. A back end
/// would move each byte by itself.
fn transposed_by_words(writer: &mut Writer, runs: &[Vec<Expr>]) -> Vec<Vec<Expr>> {
    // The low and the high parts of each pair of `bits` bits in two words, side by side.
    let interleave = |first: Expr, second: Expr, bits: u32| {
        let lows = Expr::integer(Ty::I32, if bits == 8 { 0x00ff_00ff } else { 0xffff });
        let highs = lows.shifted("arith.shli", bits);
        let of_lows = first.and(lows).or(second.shifted("arith.shli", bits).and(highs));
        [of_lows, first.shifted("arith.shrui", bits).and(lows).or(second.and(highs))]
    };
    let mut words = vec![Vec::new(); 4];
    for first in (0..runs[0].len()).step_by(4) {
        let loaded = [0, 1, 2, 3].map(|step| {
            let bytes: Vec<_> = runs.iter().map(|run| run[first + step].stored()).collect();
            let word = writer.packed_as(&bytes, "i32").name;
            writer.named(word, Ty::I32)
        });
        let [early, late] = [0, 2].map(|step| interleave(loaded[step], loaded[step + 1], 8));
        for parity in 0..2 {
            let [low, high] = interleave(early[parity], late[parity], 16);
            words[parity].push(low);
            words[parity + 2].push(high);
        }
    }
    words
}

/// Starts an asynchronous copy of `run`, whose elements are neighbouring loads. It gives zeros if their guard is false.
fn copy(writer: &mut Writer, run: &Run) {
    let ty = run.elements[0].ty();
    let Kind::Load { tensor, offset, guard } = *run.elements[0].kind() else {
        // The guard has turned out to be always false.
        return writer.write_tile(run.offset, &run.elements);
    };
    let bytes = ty.size() * run.elements.len() as i64;
    let generic = writer.address(tensor, ty, offset, false);
    let global = writer.assign(format!("llvm.addrspacecast {generic} : !llvm.ptr to !llvm.ptr<1>"));
    let mut arguments = vec![writer.tile_address(run.offset), Raw { name: global, ty: "!llvm.ptr<1>".into() }];
    // Only the widest copy can bypass the first cache.
    let mut name = format!("llvm.nvvm.cp.async.{}.shared.global.{bytes}", if bytes == WIDEST { "cg" } else { "ca" });
    if guard != true.into() {
        name += ".s";
        arguments.push(writer.raw(guard.select(Expr::integer(Ty::I32, bytes.into()), Expr::zero(Ty::I32))));
    }
    writer.call(&name, &arguments);
}

/// What a block's threads must wait for before they read each other's tiles.
#[derive(Clone, Copy)]
pub struct Copies {
    /// Whether any tile is copied asynchronously.
    pub are_asynchronous: bool,
    /// Whether tiles are read by an asynchronous multiplication, which has its own path to memory.
    pub need_a_proxy_fence: bool,
}

impl Copies {
    /// Makes a group of the asynchronous copies since the last one.
    pub fn commit(self, writer: &mut Writer) {
        if self.are_asynchronous {
            writer.call("llvm.nvvm.cp.async.commit.group", &[]);
        }
    }

    /// Waits until the whole block has finished all but the last `pending` groups, and all other writes.
    pub fn wait(self, writer: &mut Writer, pending: i64) {
        if self.are_asynchronous {
            let pending = writer.raw(Expr::integer(Ty::I32, pending.into()));
            writer.call("llvm.nvvm.cp.async.wait.group", &[pending]);
        }
        if self.need_a_proxy_fence {
            writer.assembly("fence.proxy.async.shared::cta;", &[], &[]);
        }
        writer.barrier();
    }
}

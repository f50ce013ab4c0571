//! A block makes one tile of a product. It fetches the factors' tiles some steps before it multiplies them.

use gpu_opt_passes::{Diagnostic, Kind};

use super::cores::{Accumulator, Left, Multiplier};
use super::epilogue::{Block, Epilogue};
use super::memory::Memory;
use super::staging::{Copies, Fetched, Stager};
use super::{Variant, Written, for_each_chip};
use crate::chip::Chip;
use crate::emit::threads::Grid;
use crate::emit::writer::Writer;
use crate::expr::{Expr, delinearize, product};
use crate::requests::{TILE, TileRequest};
use crate::tiling::cores::{LEFT, RIGHT};
use crate::tiling::product::{CONTROL_BYTES, Matrices, Method, Shape};

/// Blocks go down this many rows of tiles before they go across, so that those which run together share their tiles.
const TALLEST_BAND: i64 = 8;

/// One chip's methods: one for sizes that are aligned, and one for any, if those differ.
type Methods = (Method, Option<Method>);

pub fn write(
    writer: &mut Writer,
    chips: &[Chip],
    matrices: &Matrices,
    request: Option<TileRequest>,
    epilogue: &Epilogue,
) -> Result<Written, Diagnostic> {
    let alignments = matrices.sizes_to_align();
    let aligned = matrices.substitute(&alignments);
    let methods_for = |chip: &Chip, shape: Shape| -> Option<Methods> {
        let usual = aligned.method(chip, shape, request, request.is_some())?;
        Some((usual, if alignments.is_empty() { None } else { Some(matrices.method(chip, shape, request, true)?) }))
    };
    let shapes = request.map_or_else(|| aligned.shapes(), |request| vec![Shape::new([request.rows, request.columns])]);
    let for_all_chips =
        |&shape: &Shape| Some((shape, chips.iter().map(|chip| methods_for(chip, shape)).collect::<Option<Vec<_>>>()?));
    let Some((shape, methods)) = shapes.iter().find_map(for_all_chips) else {
        let chip = chips.iter().find(|chip| methods_for(chip, shapes[0]).is_none()).unwrap_or(&chips[0]);
        let name = chip.name.as_deref().unwrap_or("a target that is not known");
        let error =
            Diagnostic::error(Kind::Unsupported, format!("the tiles that `{TILE}` asks for do not suit {name}"));
        let limit = chip.workgroup_memory;
        return Err(
            error.help(format!("a step must be 64 bytes deep or more, and all stages must fit in {limit} bytes"))
        );
    };

    let results = matrices.results;
    let down = results.row.size.over_rounded_up(shape.rows);
    let band = (1..=TALLEST_BAND).rfind(|&band| down.is_multiple_of(band)).unwrap_or(1);
    let tiles = [results.batch.size, down.over(band), results.column.size.over_rounded_up(shape.columns), band.into()];
    let grid = Grid { blocks: product(&tiles), threads: shape.threads };
    let variant = |(chip, (usual, other)): (&Chip, &Methods)| {
        let memory = Memory::on(chip, other.iter().fold(usual.memory, |most, method| most.max(method.memory)));
        Variant {
            method: (usual.clone(), other.clone()),
            memory,
            description: format!("tiles of {} x {}, {usual}", shape.rows, shape.columns),
        }
    };
    let variants = chips.iter().zip(&methods).map(variant).collect();
    let choices = for_each_chip(writer, chips, variants, |writer, (usual, other)| {
        writer.in_grid(grid, |writer, number, thread| {
            let place = delinearize(number, &tiles);
            let origin = [(place[1] * band + place[3]) * shape.rows, place[2] * shape.columns];
            let block = Block {
                batch: place[0],
                origin,
                rows: shape.rows,
                columns: shape.columns,
                thread,
                threads: grid.threads,
            };
            let is_aligned = Expr::all(alignments.iter().map(|&(size, multiple)| size.equals(multiple)));
            writer.when(is_aligned, |writer| {
                write_block(writer, block, &aligned, usual, &epilogue.substitute(&alignments))
            });
            if let Some(method) = other {
                writer.when(is_aligned.negated(), |writer| write_block(writer, block, matrices, method, epilogue));
            }
        });
    });
    Ok(Written { kind: "product", grid, choices })
}

fn write_block(writer: &mut Writer, block: Block, matrices: &Matrices, method: &Method, epilogue: &Epilogue) {
    let stagers = [LEFT, RIGHT].map(|side| {
        let operand = matrices.operands[side].substitute(&[(matrices.results.batch.variable, block.batch)]);
        Stager::new(operand, method.transfers[side], block.thread, method.most_loads)
    });
    let [left_bytes, right_bytes] = method.transfers.map(|transfer| transfer.layout.bytes());
    let tiles_of = |step: Expr| {
        let start = step.modulo(method.stages) * (left_bytes + right_bytes);
        [stagers[LEFT].tile_at(start), stagers[RIGHT].tile_at(start + left_bytes)]
    };
    let copies = Copies {
        are_asynchronous: method.transfers.iter().any(|transfer| transfer.is_asynchronous),
        need_a_proxy_fence: method.cores.is_asynchronous(),
    };
    let whole_depth = matrices.operands[LEFT].depth.size;
    let steps = whole_depth.over_rounded_up(method.depth);
    let fetch = |writer: &mut Writer, step: Expr| -> [Fetched; 2] {
        // A step past the last repeats the last, so that no load needs a guard.
        let is_whole = whole_depth.is_multiple_of(method.depth) && steps.range().0 > 0;
        let first = if is_whole { step.least(steps - 1) } else { step } * method.depth;
        let fetched = [LEFT, RIGHT].map(|side| {
            stagers[side].fetch(writer, tiles_of(step)[side], [block.origin[side], first], step.below(steps))
        });
        copies.commit(writer);
        fetched
    };

    writer.repeat(method.lead().into(), &[], |writer, step, _| {
        for fetched in fetch(writer, step) {
            fetched.deposit(writer);
        }
        Vec::new()
    });
    let multiplier = Multiplier::new(&method.cores, method.part, block.columns, block.thread);
    let accumulator = Accumulator::allocate(writer, &multiplier, block, method.memory - CONTROL_BYTES);
    let pending = method.steps_in_flight();
    let zeros = if accumulator.is_some() { Vec::new() } else { multiplier.zeros(writer) };
    let sums = writer.repeat(steps, &zeros, |writer, step, sums| {
        copies.wait(writer, method.lead() - 1);
        let later = fetch(writer, step + method.lead());
        let [left, right] = tiles_of(step);
        let sums = match &accumulator {
            Some(accumulator) => {
                accumulator.multiply(writer, step, [left, right], pending);
                Vec::new()
            }
            None => multiplier.multiply(writer, Left::Tile(left), right, sums, pending),
        };
        for fetched in later {
            fetched.deposit(writer);
        }
        sums
    });
    let sums = match &accumulator {
        Some(accumulator) => accumulator.finish(writer, steps),
        None if pending > 0 => multiplier.finish(writer, &sums),
        None => sums,
    };
    Copies { need_a_proxy_fence: false, ..copies }.wait(writer, 0);
    if let Some(accumulator) = accumulator {
        accumulator.free(writer);
    }
    epilogue.write(writer, block, &multiplier, &sums, method.memory);
}

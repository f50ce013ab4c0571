//! `tcgen05.ld` and `tcgen05.st`, which move cells between a warp's quarter of tensor memory and its registers.

use super::cells::{CellOperand, PARTITION};
use crate::engine::{Access, Context, Source, tensor_cell};
use crate::ptx::decoder::Decoder;
use crate::ptx::isa::float::Extremum;
use crate::ptx::registers::{ALL, LANES, Value, source_among};
use crate::ptx::types::Type;
use crate::ptx::warp::Warp;
use crate::races::Channel;
use crate::{Fault, Result};

/// The lane and the column that a thread's register goes with, from the first.
type Layout = fn(u64, u64) -> (u64, u64);

/// The shape's lanes, the registers that each repeat of it takes, and its layout.
fn shape(name: &str) -> Option<(u64, usize, Layout)> {
    Some(match name {
        "32x32b" => (32, 1, |thread, register| (thread, register)),
        "16x32bx2" => (16, 1, |thread, register| (thread % 16, register)),
        "16x64b" => (16, 1, |thread, register| (thread / 4 + 8 * (thread % 2), 2 * register + thread / 2 % 2)),
        "16x128b" => (16, 2, |thread, register| (thread / 4 + 8 * (register % 2), 4 * (register / 2) + thread % 4)),
        "16x256b" => (16, 4, |thread, register| {
            (thread / 4 + 8 * (register / 2 % 2), 8 * (register / 4) + 2 * (thread % 4) + register % 2)
        }),
        _ => return None,
    })
}

#[derive(Clone, Copy)]
struct Transfer {
    corner: CellOperand,
    lanes: u64,
    layout: Layout,
    registers: usize,
    /// 2 if each half of a register goes with the low half of a cell.
    cells_in_register: u64,
    /// How many columns further on the second half of the warp works.
    split: u64,
}

impl Transfer {
    /// `position` is that of the address.
    fn read(decoder: &mut Decoder<'_, '_, '_>, position: usize) -> Result<Self> {
        let is_split = decoder.syntax.modifiers.contains(&"16x32bx2");
        let (lanes, in_repeat, layout) = decoder.take(shape).ok_or_else(|| decoder.not_modelled())?;
        let repeats = decoder.take(|name| name.strip_prefix('x')?.parse::<u8>().ok().filter(|it| it.is_power_of_two()));
        let registers = usize::from(repeats.ok_or_else(|| decoder.not_modelled())?) * in_repeat;
        let cells_in_register = if decoder.one_of(&["pack::16b", "unpack::16b"]).is_some() { 2 } else { 1 };
        let split = if is_split { decoder.immediate(position + 1)? & 0xffff } else { 0 };
        Ok(Self { corner: CellOperand::read(decoder, position)?, lanes, layout, registers, cells_in_register, split })
    }

    /// For each register, each of its cells and each thread in turn: the thread, and the cell's address.
    fn cells(self, warp: &Warp<'_>, context: &mut Context<'_>) -> Result<impl Iterator<Item = (usize, u64)> + use<>> {
        let corner = self.corner.at(warp.uniform(context, self.corner.base, "addresses")?);
        let first = u64::from(warp.place.subgroup) % 4 * PARTITION;
        if corner.lane < first || corner.lane + self.lanes > first + PARTITION {
            let why = format!(
                "out of bounds: this warp can reach lanes {first} to {} of tensor memory, and names {} to {}",
                first + PARTITION - 1,
                corner.lane,
                corner.lane + self.lanes - 1
            );
            return Err(context.fault(Fault::OutOfBounds, 0, why));
        }
        // The warp makes these accesses as one.
        context.converge(ALL);
        let rank = warp.place.rank.into();
        let parts = 0..self.registers as u64 * self.cells_in_register;
        Ok(parts.flat_map(move |part| {
            (0..LANES as u64).map(move |thread| {
                let (lane, column) = (self.layout)(thread, part / self.cells_in_register);
                let column = column * self.cells_in_register + part % self.cells_in_register + thread / 16 * self.split;
                (thread as usize, tensor_cell(rank, corner.lane + lane, corner.column + column))
            })
        }))
    }
}

pub(super) fn load(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let ty = decoder.ty()?;
    let reduction = if decoder.has("red") { Some((Extremum::read(decoder, ty)?, decoder.output(1)?)) } else { None };
    let transfer = Transfer::read(decoder, 1 + usize::from(reduction.is_some()))?;
    let outputs = decoder.output_vector(0, transfer.registers)?;
    decoder.whole_warp(move |warp, context| {
        let cells = transfer.cells(warp, context)?;
        let words = context.gather(Access::of(4).on(Channel::TENSOR_LOADS), cells)?;
        let source = Source::Memory(context.instruction);
        let mut values = vec![Value::default(); transfer.registers];
        for (value, words) in values.iter_mut().zip(words.chunks(LANES * transfer.cells_in_register as usize)) {
            for thread in 0..LANES {
                let word = match words.get(LANES + thread) {
                    Some(high) => words[thread].field(0, 16).with(high.field(0, 16), 16),
                    None => words[thread],
                };
                value.set(thread, word, source);
            }
        }
        warp.write_all(&outputs, &values, ALL);
        if let Some((extremum, output)) = reduction {
            let mut best = Value::default();
            for thread in 0..LANES {
                best.set(thread, extremum.among(values.iter().map(|value| value.word(thread))), source);
            }
            warp.write(output, &best, ALL);
        }
        Ok(())
    });
    Ok(())
}

pub(super) fn store(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    decoder.ignore(&["b32"]);
    let transfer = Transfer::read(decoder, 0)?;
    let inputs = decoder.input_vector(decoder.operand_count().saturating_sub(1), Type::U32, transfer.registers)?;
    decoder.whole_warp(move |warp, context| {
        let values = warp.read_all(context, &inputs, ALL)?;
        let bits = 32 / transfer.cells_in_register as u32;
        let stores = transfer.cells(warp, context)?.enumerate().map(|(index, (thread, address))| {
            let bit = (index / LANES) as u32 * bits;
            (thread, address, values[bit as usize / 32].word(thread).field(bit % 32, bits))
        });
        let source = source_among(&values).unwrap_or_default();
        context.store(Access::of(4).on(Channel::TENSOR_STORES).storing_from(source), stores)
    });
    Ok(())
}

//! `wgmma`. Each of a warpgroup's four warps computes its own 16 rows.

use super::mma::{expand, factor_layout, registers_for, sum_layout};
use super::{Matrix, Product, Shape};
use crate::engine::{Access, Arrival, Context, Direction, Source};
use crate::lanes::low_bits;
use crate::memory::window;
use crate::ptx::decoder::Decoder;
use crate::ptx::isa::barrier::BARRIERS;
use crate::ptx::isa::{bulk, tensor::swizzle};
use crate::ptx::registers::{ALL, Input, Output, source_among};
use crate::ptx::syntax::Operand;
use crate::ptx::types::Type;
use crate::ptx::warp::Warp;
use crate::races::Channel;
use crate::{Fault, Result};

const WARPS: u32 = 4;
const ROWS: usize = 16;

/// A factor in workgroup memory.
#[derive(Clone, Copy)]
struct Described {
    descriptor: Input,
    ty: Type,
    /// Whether memory runs across the rows of its [`Matrix`], and not along `k`.
    is_transposed: bool,
}

impl Described {
    /// Reads `rows` rows from `first_row`. Memory holds them in chunks of 16 bytes.
    fn load(
        &self,
        warp: &Warp<'_>,
        context: &mut Context<'_>,
        first_row: usize,
        (rows, columns): (usize, usize),
    ) -> Result<Matrix> {
        let descriptors = warp.control(context, self.descriptor, ALL)?;
        if let Some(lane) = descriptors.iter().position(|&other| other != descriptors[0]) {
            return Err(context.fault(
                Fault::Divergence,
                lane,
                "the threads of a warp give `wgmma` different descriptors",
            ));
        }
        let [start, leading, stride] = [0, 16, 32].map(|shift| (descriptors[0] >> shift & low_bits(14)) << 4);
        let width = [16, 128, 64, 32][(descriptors[0] >> 62) as usize];
        let base_row = descriptors[0] >> 49 & 7;
        // `line` numbers the runs of memory, and `chunk` the chunks along one.
        let address = |line: u64, chunk: u64| {
            let in_span = line % 8 * width + chunk % (width / 16) * 16;
            let spans = chunk / (width / 16);
            let offset = match (self.is_transposed, width) {
                (true, 16) => in_span + spans * stride + line / 8 * leading,
                _ => in_span + spans * leading + line / 8 * stride,
            };
            window::WORKGROUP + swizzle(start + offset, width, base_row)
        };

        let in_word = 64 / self.ty.bits as usize;
        let (lines, along) = if self.is_transposed {
            (0..columns, first_row..first_row + rows)
        } else {
            (first_row..first_row + rows, 0..columns)
        };
        let words = lines.flat_map(|line| along.clone().step_by(in_word).map(move |at| (line, at)));
        let addresses = words
            .clone()
            .map(|(line, at)| address(line as u64, (at / in_word / 2) as u64) + (at / in_word % 2 * 8) as u64);
        let loaded =
            context.gather(Access::of(8).on(Channel::MATRIX), addresses.clone().map(|address| (0, address)))?;
        bulk::count(context, Direction::Read, 8, addresses);
        let mut matrix = Matrix::zeros(self.ty, rows, columns);
        for ((line, at), word) in words.zip(loaded) {
            for index in 0..in_word {
                matrix.set(
                    if self.is_transposed { (at + index - first_row, line) } else { (line - first_row, at + index) },
                    word,
                    index,
                );
            }
        }
        Ok(matrix)
    }
}

pub(in crate::ptx::isa) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    match decoder.one_of(&["fence", "commit_group", "wait_group", "mma_async"]).ok_or_else(|| decoder.not_modelled())? {
        "fence" => decoder.whole_warp(|_, _| Ok(())),
        "commit_group" => decoder.whole_warp(|warp, context| {
            warp.pending.products.commit(context, Channel::MATRIX, ALL);
            warp.pending.committed_products = warp.pending.committed_products.saturating_add(1);
            Ok(())
        }),
        "wait_group" => {
            let left = decoder.immediate(0)?;
            decoder.whole_warp(move |warp, context| wait(warp, context, left));
        }
        _ => multiply(decoder)?,
    }
    Ok(())
}

/// The operations are the whole warpgroup's, so each warp waits for the others' parts too.
fn wait(warp: &mut Warp<'_>, context: &mut Context<'_>, left: u64) -> Result<()> {
    let pending = &mut warp.pending;
    let only = Some(pending.products.wait(context, ALL, left));
    pending.awaited_products = pending.awaited_products.max(pending.committed_products.saturating_sub(left as u32));
    let barrier = BARRIERS + warp.place.subgroup / WARPS;
    let ticket = context.arrive(Arrival { barrier, expected: Some(WARPS as usize), lanes: ALL, votes: 0, only })?;
    warp.block(context, ticket, Box::new(|_, context, passage| context.pass(ALL, passage)));
    Ok(())
}

fn multiply(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let is_sparse = decoder.has("sp");
    let Shape { m, n, k } = Shape::read(decoder)?;
    let [d_type, a_type, b_type] = [decoder.element_type()?, decoder.element_type()?, decoder.element_type()?];
    let mut product = Product::read(decoder, d_type)?;
    let a_columns = if is_sparse { k / 2 } else { k };
    decoder.require(m == 64 && n % 8 == 0 && a_type.bits == b_type.bits && a_columns * a_type.bits as usize == 256)?;
    decoder.require(a_type.bits <= 32 && (!is_sparse || a_type.bits >= 8))?;
    let count = registers_for(d_type, ROWS * n).ok_or_else(|| decoder.not_modelled())?;
    let (outputs, sums): (Vec<Output>, _) = (decoder.output_vector(0, count)?, decoder.input_vector(0, d_type, count)?);
    let sparsity =
        if is_sparse { Some((decoder.input(3, Type::U32)?, decoder.immediate(4)? as usize % 4)) } else { None };
    let position = if is_sparse { 5 } else { 3 };
    let accumulates = decoder.input(position, Type::PRED)?;

    // Then come the two factors' signs, and whether each one that is in memory is transposed.
    let flags: Vec<_> =
        (position + 1..decoder.operand_count()).map(|index| decoder.immediate(index)).collect::<Result<_>>()?;
    product.sign = flags.iter().take(2).map(|&sign| sign as i64 as f64).product();
    let a_is_in_registers = matches!(decoder.operand(1)?, Operand::Vector(_));
    let transposes = flags.get(2..).unwrap_or_default();
    decoder.require(transposes.is_empty() || a_type.bits == 16)?;
    let a_registers = if a_is_in_registers { decoder.input_vector(1, a_type, 4)? } else { Vec::new() };
    let a = if a_is_in_registers {
        None
    } else {
        Some(Described {
            descriptor: decoder.input(1, Type::U64)?,
            ty: a_type,
            is_transposed: transposes.first() == Some(&1),
        })
    };
    let b = Described {
        descriptor: decoder.input(2, Type::U64)?,
        ty: b_type,
        is_transposed: transposes.last() == Some(&1),
    };

    decoder.whole_warp(move |warp, context| {
        let a_values = warp.read_all(context, &a_registers, ALL)?;
        let mut left = match a {
            Some(a) => a.load(warp, context, ROWS * (warp.place.subgroup % WARPS) as usize, (ROWS, a_columns))?,
            None => Matrix::from_registers(a_type, (ROWS, a_columns), &a_values, &factor_layout(a_type, ROWS)),
        };
        if let Some((metadata, selector)) = sparsity {
            left = expand(context, &left, &warp.read(context, metadata, ALL)?.bits, selector)?;
        }
        let right = b.load(warp, context, 0, (n, k))?;
        // One product may go on from another that has not been waited for.
        let is_fresh = warp.control(context, accumulates, ALL)?[0] == 0;
        let sums = Vec::from_iter(sums.iter().filter(|_| !is_fresh).map(|&sum| warp.peek(sum, ALL)));
        let sum = product.compute(&left, &right, &Matrix::from_registers(d_type, (ROWS, n), &sums, &sum_layout));
        let source = source_among(&a_values).or(source_among(&sums)).unwrap_or(Source::Memory(context.instruction));
        let mut results = sum.to_registers(count, &sum_layout, source);
        for result in &mut results {
            result.ready_after = warp.pending.committed_products.saturating_add(1);
        }
        warp.write_all(&outputs, &results, ALL);
        warp.pending.last_product = context.instruction;
        Ok(())
    });
    Ok(())
}

//! `wgmma`. Each of a warpgroup's four warps computes its own 16 rows.

use std::ops::Range;

use super::descriptor::{Descriptor, Selection};
use super::mma::{expand, factor_layout, registers_for, sum_layout};
use super::{Matrix, Product, Shape};
use crate::engine::{Arrival, Context, Source};
use crate::ptx::decoder::Decoder;
use crate::ptx::isa::barrier::BARRIERS;
use crate::ptx::registers::{ALL, Input, Output, Value, source_among};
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
    fn load(&self, warp: &Warp<'_>, context: &mut Context<'_>, rows: Range<usize>, columns: usize) -> Result<Matrix> {
        let descriptor = Descriptor::of_wgmma(warp.uniform(context, self.descriptor, "descriptors")?);
        let selection = Selection { ty: self.ty, rows, columns, is_transposed: self.is_transposed };
        descriptor.load(context, 0, warp.place.rank.into(), selection)
    }
}

pub(in crate::ptx::isa) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    decoder.require_ability(|chip| chip.has_wgmma(), "sm_90a")?;
    match decoder.one_of(&["fence", "commit_group", "wait_group", "mma_async"]).ok_or_else(|| decoder.not_modelled())? {
        "fence" => decoder.whole_warp(|warp, _| {
            warp.pending.fenced_round = warp.pending.product_waits + 1;
            Ok(())
        }),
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
    pending.product_waits = (pending.product_waits + 1).min(u32::MAX - 1);
    let barrier = BARRIERS + warp.place.subgroup / WARPS;
    let ticket = context.arrive(Arrival { barrier, expected: Some(WARPS as usize), lanes: ALL, votes: 0, only })?;
    warp.block(context, ticket, Box::new(|_, context, passage| context.pass(ALL, passage)));
    Ok(())
}

/// A product must have a `wgmma.fence` between it and whatever else last wrote its `registers`. LLVM moves arithmetic
/// past such a fence and `ptxas` allows for that, so any fence since the wait before the write will do.
fn require_fence<'a>(warp: &Warp<'_>, context: &Context<'_>, registers: impl Iterator<Item = &'a Value>) -> Result<()> {
    let round = registers.map(|value| value.round).fold(1, u32::max);
    if round > warp.pending.fenced_round && context.checks.waits {
        let why = "missing fence: this product has no `wgmma.fence` since its registers were written";
        return Err(context.fault(Fault::MissingWait, 0, why));
    }
    Ok(())
}

fn multiply(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let is_sparse = decoder.has("sp");
    let Shape { m, n, k } = Shape::read(decoder)?;
    let [d_type, a_type, b_type] = [decoder.element_type()?, decoder.element_type()?, decoder.element_type()?];
    let mut product = Product::read(decoder, d_type, a_type)?;
    if is_sparse {
        product.make_sparse();
    }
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
    product.is_negated = flags.iter().take(2).filter(|&&sign| (sign as i64) < 0).count() == 1;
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
        let first_row = ROWS * (warp.place.subgroup % WARPS) as usize;
        let mut left = match a {
            Some(a) => a.load(warp, context, first_row..first_row + ROWS, a_columns)?,
            None => Matrix::from_registers(a_type, (ROWS, a_columns), &a_values, &factor_layout(a_type, ROWS)),
        };
        if let Some((metadata, selector)) = sparsity {
            left = expand(context, &left, &warp.read(context, metadata, ALL)?.bits, selector)?;
        }
        let right = b.load(warp, context, 0..n, k)?;
        // One product may go on from another that has not been waited for.
        let is_fresh = warp.control(context, accumulates, ALL)?[0] == 0;
        let sums = Vec::from_iter(sums.iter().filter(|_| !is_fresh).map(|&sum| warp.peek(sum, ALL)));
        require_fence(warp, context, a_values.iter().chain(&sums))?;
        let sum = product.compute(&left, &right, &Matrix::from_registers(d_type, (ROWS, n), &sums, &sum_layout));
        let source = source_among(&a_values).or(source_among(&sums)).unwrap_or(Source::Memory(context.instruction));
        let mut results = sum.to_registers(count, &sum_layout, source);
        for result in &mut results {
            result.ready_after = warp.pending.committed_products.saturating_add(1);
            result.round = 1;
        }
        warp.write_all(&outputs, &results, ALL);
        warp.pending.last_product = context.instruction;
        Ok(())
    });
    Ok(())
}

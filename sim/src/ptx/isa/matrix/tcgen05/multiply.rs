//! `tcgen05.mma`. Each quarter of a block's tensor memory has a unit of its own, which reads only its own lanes.

use std::ops::Range;

use gpu_opt_objects::nvidia::Chip;

use super::cells::{Cell, CellOperand, Group, PARTITION, Rectangle, descriptor};
use super::problem::{Family, Problem, Side};
use crate::engine::Context;
use crate::lanes;
use crate::ptx::decoder::Decoder;
use crate::ptx::isa::matrix::descriptor::Selection;
use crate::ptx::isa::matrix::mma::scales_in_row;
use crate::ptx::isa::matrix::product::Factor;
use crate::ptx::isa::matrix::{Matrix, Product, per_register};
use crate::ptx::registers::Input;
use crate::ptx::syntax::Operand;
use crate::ptx::types::Type;
use crate::ptx::warp::Warp;
use crate::{Fault, Result};

const KINDS: &[&str] =
    &["kind::tf32", "kind::f16", "kind::i8", "kind::f8f6f4", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"];

#[derive(Clone, Copy)]
enum Left {
    InWorkgroupMemory(Input),
    InTensorMemory(CellOperand),
}

#[derive(Clone, Copy)]
struct Scales {
    /// How many each row has.
    count: usize,
    of_a: CellOperand,
    of_b: CellOperand,
}

struct Multiplication {
    device: Chip,
    group: Group,
    family: Family,
    sums: CellOperand,
    a: Left,
    b: Input,
    problem: Input,
    scales: Option<Scales>,
    /// For each quarter of each block, the lanes to leave as they are. It may be empty.
    disabled_lanes: Vec<Input>,
    accumulates: Input,
    addend_scale: f64,
}

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    // A collector only saves the hardware from reading A again.
    decoder.take(|name| name.strip_prefix("collector::a::"));
    let is_variant = decoder.one_of(&["sp", "ws", "ashift"]).is_some();
    let kind = decoder.one_of(KINDS).filter(|_| !is_variant).ok_or_else(|| decoder.not_modelled())?;
    let family = match kind {
        "kind::tf32" => Family::Tf32,
        "kind::f16" => Family::Halves,
        "kind::i8" => Family::Integers,
        "kind::f8f6f4" | "kind::mxf8f6f4" => Family::Bytes,
        _ => Family::Nibbles,
    };
    if family == Family::Integers {
        decoder.require_ability(Chip::has_integer_tcgen05, "sm_100a or sm_110a")?;
    }
    let group = Group::read(decoder)?;
    let a = match decoder.operand(1)? {
        Operand::Address(_) => Left::InTensorMemory(CellOperand::read(decoder, 1)?),
        _ => Left::InWorkgroupMemory(decoder.input(1, Type::U64)?),
    };

    let mut position = 4;
    let mut scales = None;
    let mut disabled_lanes = Vec::new();
    if decoder.has("block_scale") || kind.starts_with("kind::mx") {
        let count = scales_in_row(decoder, kind)?;
        scales = Some(Scales { count, of_a: CellOperand::read(decoder, 4)?, of_b: CellOperand::read(decoder, 5)? });
        position += 2;
    } else if let Operand::Vector(_) = decoder.operand(4)? {
        disabled_lanes = decoder.input_vector(4, Type::U32, 4 * group.size())?;
        position += 1;
    }
    let halvings = if decoder.operand_count() > position + 1 { decoder.immediate(position + 1)? } else { 0 };
    decoder.require(halvings < 16)?;
    let multiplication = Multiplication {
        device: decoder.builder.linkage.device,
        group,
        family,
        sums: CellOperand::read(decoder, 0)?,
        a,
        b: decoder.input(2, Type::U64)?,
        problem: decoder.input(3, Type::U32)?,
        scales,
        disabled_lanes,
        accumulates: decoder.input(position, Type::PRED)?,
        addend_scale: 0.5_f64.powi(halvings as i32),
    };
    decoder.step(move |warp, context, lanes| {
        lanes::each(lanes).try_for_each(|issuer| multiplication.execute(warp, context, issuer))
    });
    Ok(())
}

/// The part of a product that one quarter of a block's tensor memory holds.
struct Part {
    issuer: usize,
    rank: u64,
    quarter: u64,
    /// Among the block's own rows.
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Part {
    fn new(issuer: usize, rank: u64, quarter: usize, problem: &Problem, group: Group) -> Self {
        let nth = |number: usize, size: usize| number * size..(number + 1) * size;
        let (rows, columns) = match (problem.m, group) {
            // Each block has 64 rows, whose right halves lie below their left ones.
            (128, Group::Pair) => (nth(quarter % 2, 32), nth(quarter / 2, problem.n / 2)),
            // With 64 rows, half of each quarter's lanes go unused.
            (m, _) => (nth(quarter, m / group.size() / 4), 0..problem.n),
        };
        Self { issuer, rank, quarter: quarter as u64, rows, columns }
    }

    /// Its own lanes of the rectangle whose first quarter starts at `corner`.
    fn rectangle(&self, corner: Cell, lanes: usize, columns: usize) -> Rectangle {
        let corner = corner.plus(self.quarter * PARTITION, 0);
        Rectangle { issuer: self.issuer, rank: self.rank, corner, lanes, columns }
    }

    /// The scales of some rows of A or columns of B. Each 32 of those have a column of cells, in every quarter.
    fn scales(
        &self,
        context: &mut Context<'_>,
        corner: Cell,
        rows: Range<usize>,
        first: usize,
        into: &mut Matrix,
    ) -> Result<()> {
        for start in rows.clone().step_by(32) {
            let cells = self.rectangle(corner.plus(0, start as u64 / 32), 32.min(rows.end - start), 1).load(context)?;
            for (row, cell) in (start - rows.start..).zip(cells) {
                for column in 0..into.columns {
                    into.set((row, column), cell, first + column);
                }
            }
        }
        Ok(())
    }
}

impl Multiplication {
    fn execute(&self, warp: &Warp<'_>, context: &mut Context<'_>, issuer: usize) -> Result<()> {
        let bits = warp.control(context, self.problem, 1 << issuer)?[issuer];
        let problem = Problem::read(bits, self.family, self.group, self.scales.map_or(0, |it| it.count));
        let problem = problem.map_err(|why| {
            context.fault(Fault::Misuse, issuer, format!("{bits:#010x} is no descriptor of this product: {why}"))
        })?;
        let ranks = self.group.ranks(warp, context, issuer)?;
        // Each block of a pair has half of B's columns.
        let mut right = Matrix::zeros(problem.b.ty, 0, problem.k);
        for rank in ranks.clone() {
            let rows = 0..problem.n / self.group.size();
            right.elements.extend(described(warp, context, (issuer, rank), self.b, problem.b, rows)?.elements);
        }
        for rank in ranks {
            for quarter in 0..4 {
                let part = Part::new(issuer, rank, quarter, &problem, self.group);
                self.compute(warp, context, &problem, &part, &right.band(part.columns.clone()))?;
            }
        }
        Ok(())
    }

    fn left(&self, warp: &Warp<'_>, context: &mut Context<'_>, problem: &Problem, part: &Part) -> Result<Matrix> {
        let corner = match self.a {
            Left::InWorkgroupMemory(input) => {
                return described(warp, context, (part.issuer, part.rank), input, problem.a, part.rows.clone());
            }
            Left::InTensorMemory(operand) => operand.evaluate(warp, context, part.issuer)?,
        };
        let in_cell = per_register(problem.a.ty);
        let cells = part.rectangle(corner, part.rows.len(), problem.k / in_cell).load(context)?;
        let mut left = Matrix::zeros(problem.a.ty, part.rows.len(), problem.k);
        for index in 0..left.elements.len() {
            left.set((index / problem.k, index % problem.k), cells[index / in_cell], index % in_cell);
        }
        Ok(left.without_padding())
    }

    fn compute(
        &self,
        warp: &Warp<'_>,
        context: &mut Context<'_>,
        problem: &Problem,
        part: &Part,
        right: &Matrix,
    ) -> Result<()> {
        let issuer = part.issuer;
        let mut left = Factor::of(&self.left(warp, context, problem, part)?);
        let mut right = Factor::of(right);
        if let Some(Scales { count, of_a, of_b }) = self.scales {
            let mut scales = Matrix::zeros(problem.scale, part.rows.len(), count);
            let corner = of_a.evaluate(warp, context, issuer)?;
            part.scales(context, corner, part.rows.clone(), problem.a.first_scale, &mut scales)?;
            left = left.scaled_by(&scales);
            let mut scales = Matrix::zeros(problem.scale, part.columns.len(), count);
            let corner = of_b.evaluate(warp, context, issuer)?;
            part.scales(context, corner, 0..part.columns.len(), problem.b.first_scale, &mut scales)?;
            right = right.scaled_by(&scales);
        }

        let corner = self.sums.evaluate(warp, context, issuer)?;
        let place = part.rectangle(corner, part.rows.len(), part.columns.len());
        let mut sums = Matrix::zeros(problem.sum, place.lanes, place.columns);
        if warp.control(context, self.accumulates, 1 << issuer)?[issuer] != 0 {
            sums.elements = place.load(context)?.into_iter().map(|cell| cell.field(0, problem.sum.bits)).collect();
        }
        let mut product = Product::new(self.device, problem.sum, problem.a.ty);
        product.is_negated = problem.is_negated;
        product.saturates = problem.saturates;
        product.addend_scale = self.addend_scale;
        let sums = product.multiply(left, &right, &sums);

        let in_group = part.rank % self.group.size() as u64;
        let disabled = match self.disabled_lanes.get((4 * in_group + part.quarter) as usize) {
            Some(&mask) => warp.control(context, mask, 1 << issuer)?[issuer] >> (corner.lane % PARTITION),
            None => 0,
        };
        place.store(context, |lane, column| {
            (disabled >> lane & 1 == 0).then(|| sums.elements[lane * sums.columns + column])
        })
    }
}

/// Reads some rows of a factor from the workgroup memory of the block `rank`.
fn described(
    warp: &Warp<'_>,
    context: &mut Context<'_>,
    (issuer, rank): (usize, u64),
    input: Input,
    side: Side,
    rows: Range<usize>,
) -> Result<Matrix> {
    let descriptor = descriptor(warp, context, input, issuer)?;
    if side.is_transposed && descriptor.has_wide_atoms != (side.ty.bits == 32) {
        let why = "of the transposed factors, those of tf32 and no others are swizzled in units of 32 bytes";
        return Err(context.fault(Fault::Misuse, issuer, why));
    }
    let selection =
        Selection { ty: side.ty, rows, columns: 256 / side.ty.bits as usize, is_transposed: side.is_transposed };
    descriptor.load(context, issuer, rank, selection)
}

//! `mma.sync`, dense and sparse, with the layouts that the manual gives.

use super::product::Factor;
use super::{Matrix, Product, Shape, per_register};
use crate::accumulation::Accumulation;
use crate::engine::Context;
use crate::float::Format;
use crate::lanes::low_bits;
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{ALL, Input, LANES, Lanes, source_among};
use crate::ptx::types::{Kind, Type};
use crate::ptx::warp::Warp;
use crate::unwritten::Word;
use crate::{Fault, Result};

/// A factor's layout. Four lanes share each row, and its registers go down in bands of eight rows before they go on.
pub(super) fn factor_layout(ty: Type, rows: usize) -> impl Fn(usize, usize) -> (usize, usize) {
    let count = per_register(ty);
    let bands = rows / 8;
    move |lane, element| {
        let register = element / count;
        (lane / 4 + 8 * (register % bands), (4 * (register / bands) + lane % 4) * count + element % count)
    }
}

/// An accumulator's layout, which `wgmma` has too.
pub(super) fn sum_layout(lane: usize, element: usize) -> (usize, usize) {
    (lane / 4 + 8 * (element / 2 % 2), 8 * (element / 4) + 2 * (lane % 4) + element % 2)
}

/// The registers that hold a lane's share of so many elements. `None` if that is no whole number.
pub(super) fn registers_for(ty: Type, elements: usize) -> Option<usize> {
    let in_each = LANES * per_register(ty);
    elements.is_multiple_of(in_each).then_some(elements / in_each)
}

/// Makes whole a 16-row matrix that has only half of its elements.
///
/// Each four bits of the metadata pick two of four units: elements, pairs of 4-bit ones, or halves of a `tf32`.
pub(super) fn expand(context: &Context<'_>, packed: &Matrix, metadata: &Lanes, selector: usize) -> Result<Matrix> {
    let ty = packed.ty;
    let mut whole = Matrix::zeros(packed.ty, 16, 2 * packed.columns);
    let kept = (if ty.bits >= 16 { 32 } else { 16 } / ty.bits) as usize;
    let chunks = packed.columns / kept;
    for row in 0..16 {
        for chunk in 0..chunks {
            let (thread, nibble) =
                if ty.bits >= 16 { (chunk / 4, row / 8 * 4 + chunk % 4) } else { (chunk / 8 * 2 + row / 8, chunk % 8) };
            let lane = row % 8 * 4 + (selector * (chunks / 4) + thread) % 4;
            let units = [0, 2].map(|shift| (metadata[lane] >> (4 * nibble + shift) & low_bits(2)) as usize);
            if units[0] == units[1] {
                return Err(context.fault(Fault::Misuse, lane, "a sparse matrix's metadata names one position twice"));
            }
            for index in 0..kept {
                let position =
                    if kept == 1 { units[0] / 2 } else { units[2 * index / kept] * kept / 2 + index % (kept / 2) };
                whole.set(
                    (row, 2 * kept * chunk + position),
                    packed.elements[row * packed.columns + kept * chunk + index],
                    0,
                );
            }
        }
    }
    Ok(whole)
}

/// The scales of one factor, of which each four lanes hold those for one row, or for two rows that are 8 apart.
#[derive(Clone, Copy)]
struct Scales {
    ty: Type,
    /// How many each row has.
    count: usize,
    register: Input,
    first_byte: Input,
    /// Which lane of the four has them, or which pair.
    holder: Input,
}

impl Scales {
    /// Those of A and of B, from the operand at `position` on.
    fn read(decoder: &mut Decoder<'_, '_, '_>, kind: &str, position: usize) -> Result<[Self; 2]> {
        let ty = decoder.ty()?;
        let count = scales_in_row(decoder, kind)?;
        let mut read_at = |position: usize| {
            let selectors = decoder.input_vector(position + 1, Type::U32, 2)?;
            let register = decoder.input(position, Type::U32)?;
            Result::<_>::Ok(Self { ty, count, register, first_byte: selectors[0], holder: selectors[1] })
        };
        Ok([read_at(position)?, read_at(position + 2)?])
    }

    fn gather(&self, warp: &Warp<'_>, context: &Context<'_>, rows: usize) -> Result<Matrix> {
        let register = warp.read(context, self.register, ALL)?;
        let first_byte = warp.uniform(context, self.first_byte, "selectors")? as usize;
        let holder = warp.uniform(context, self.holder, "selectors")? as usize;
        let bands = rows / 8;
        if !first_byte.is_multiple_of(self.count) || first_byte >= 4 || holder >= 4 / bands {
            let why = format!("{{{first_byte}, {holder}}} selects no scales for this product");
            return Err(context.fault(Fault::Misuse, 0, why));
        }
        let mut scales = Matrix::zeros(self.ty, rows, self.count);
        for row in 0..rows {
            for column in 0..self.count {
                scales.set((row, column), register.word(row % 8 * 4 + holder * bands + row / 8), first_byte + column);
            }
        }
        Ok(scales)
    }
}

/// How many scales each row of a block-scaled product of `kind` has.
pub(super) fn scales_in_row(decoder: &mut Decoder<'_, '_, '_>, kind: &str) -> Result<usize> {
    let size = decoder.one_of(&["scale_vec::1X", "scale_vec::2X", "scale_vec::4X", "block16", "block32"]);
    match (kind, size) {
        ("kind::mxf8f6f4", None | Some("scale_vec::1X" | "block32")) => Ok(1),
        ("kind::mxf4", None) | ("kind::mxf4" | "kind::mxf4nvf4", Some("scale_vec::2X" | "block32")) => Ok(2),
        ("kind::mxf4nvf4", Some("scale_vec::4X" | "block16")) => Ok(4),
        _ => Err(decoder.not_modelled()),
    }
}

pub(in crate::ptx::isa) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let is_sparse = decoder.one_of(&["sp", "sp::ordered_metadata"]).is_some();
    let shape = Shape::read(decoder)?;
    let by_rows = [(); 2].map(|()| decoder.one_of(&["row", "col"]) == Some("row"));
    let types = [decoder.element_type()?, decoder.element_type()?, decoder.element_type()?, decoder.element_type()?];
    let [d_type, mut a_type, mut b_type, c_type] = types;
    let kind = decoder.one_of(&["kind::f8f6f4", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"]);
    if kind.is_some() {
        decoder.require_ability(|chip| chip.has_scaled_warp_products(), "sm_120a or its family")?;
    }
    for ty in [&mut a_type, &mut b_type] {
        decoder.require(kind.is_some() || !matches!(ty.kind, Kind::Tiny(_)))?;
        if matches!(kind, Some("kind::f8f6f4" | "kind::mxf8f6f4")) {
            ty.bits = 8;
        }
    }
    let Shape { m, n, k } = shape;
    let mut product = Product::read(decoder, d_type, a_type)?;
    let device = decoder.builder.linkage.device;
    if a_type.bits == 8 && a_type.format().is_some() && device.widens_byte_products() {
        product.accumulation = Accumulation::Widened { fraction_bits: device.matrix_sums(16).fraction_bits };
    }
    if is_sparse {
        product.make_sparse();
    }
    if (m, n, k) == (8, 8, 4) && a_type == Type::float(Format::F16) && !is_sparse {
        return in_quarters(decoder, product, c_type, by_rows);
    }
    let a_columns = if is_sparse { k / 2 } else { k };
    let counts = [(d_type, m * n), (a_type, m * a_columns), (b_type, k * n), (c_type, m * n)]
        .map(|(ty, size)| registers_for(ty, size));
    let [Some(d_count), Some(a_count), Some(b_count), Some(c_count)] = counts else {
        return Err(decoder.not_modelled());
    };
    decoder.require(matches!(m, 8 | 16) && n == 8 && by_rows == [true, false] && a_count % (m / 8) == 0)?;
    decoder.require(!is_sparse || m == 16 && (4..=32).contains(&a_type.bits))?;
    let outputs = decoder.output_vector(0, d_count)?;
    let a = decoder.input_vector(1, a_type, a_count)?;
    let b = decoder.input_vector(2, b_type, b_count)?;
    let c = decoder.input_vector(3, c_type, c_count)?;
    let sparsity =
        if is_sparse { Some((decoder.input(4, Type::U32)?, decoder.immediate(5)? as usize % 4)) } else { None };
    let scales = match kind {
        Some(kind) if decoder.has("block_scale") => Some(Scales::read(decoder, kind, if is_sparse { 6 } else { 4 })?),
        _ => None,
    };
    decoder.require(scales.is_none() || k >= 32)?;
    decoder.whole_warp(move |warp, context| {
        let a = warp.read_all(context, &a, ALL)?;
        let b = warp.read_all(context, &b, ALL)?;
        let c = warp.read_all(context, &c, ALL)?;
        let mut left = Matrix::from_registers(a_type, (m, a_columns), &a, &factor_layout(a_type, m)).without_padding();
        if let Some((metadata, selector)) = sparsity {
            left = expand(context, &left, &warp.read(context, metadata, ALL)?.bits, selector)?;
        }
        let right = Matrix::from_registers(b_type, (n, k), &b, &factor_layout(b_type, n)).without_padding();
        let mut left = Factor::of(&left);
        let mut right = Factor::of(&right);
        if let Some([of_a, of_b]) = scales {
            left = left.scaled_by(&of_a.gather(warp, context, m)?);
            right = right.scaled_by(&of_b.gather(warp, context, n)?);
        }
        let sum = product.multiply(left, &right, &Matrix::from_registers(c_type, (m, n), &c, &sum_layout));
        let source = source_among(&a).or(source_among(&b)).or(source_among(&c)).unwrap_or_default();
        warp.write_all(&outputs, &sum.to_registers(d_count, &sum_layout, source), ALL);
        Ok(())
    });
    Ok(())
}

/// `m8n8k4` on halves makes four products, each by eight of the lanes. Here each matrix has them one below another.
fn in_quarters(decoder: &mut Decoder<'_, '_, '_>, product: Product, c_type: Type, by_rows: [bool; 2]) -> Result<()> {
    let half = Type::float(Format::F16);
    let first_row = |lane: usize| lane % 16 / 4 * 8 + lane / 16 * 4;
    let factor = move |runs_along_k: bool| {
        move |lane: usize, element: usize| {
            if runs_along_k { (first_row(lane) + lane % 4, element) } else { (first_row(lane) + element, lane % 4) }
        }
    };
    let sum = move |ty: Type| {
        move |lane: usize, element: usize| match ty.bits {
            16 => (first_row(lane) + lane % 4, element),
            _ => (first_row(lane) + (lane & 1) + (element & 2), (element & 5) + (lane & 2)),
        }
    };
    let d_count = 8 / per_register(product.result);
    let c_count = 8 / per_register(c_type);
    let outputs = decoder.output_vector(0, d_count)?;
    let a = decoder.input_vector(1, half, 2)?;
    let b = decoder.input_vector(2, half, 2)?;
    let c = decoder.input_vector(3, c_type, c_count)?;
    decoder.whole_warp(move |warp, context| {
        let a = warp.read_all(context, &a, ALL)?;
        let b = warp.read_all(context, &b, ALL)?;
        let c = warp.read_all(context, &c, ALL)?;
        let stacks = [
            Matrix::from_registers(half, (32, 4), &a, &factor(by_rows[0])),
            Matrix::from_registers(half, (32, 4), &b, &factor(!by_rows[1])),
            Matrix::from_registers(c_type, (32, 8), &c, &sum(c_type)),
        ];
        let quarter = |number: usize| {
            let part = |stack: &Matrix| stack.band(8 * number..8 * number + 8);
            product.compute(&part(&stacks[0]), &part(&stacks[1]), &part(&stacks[2])).elements
        };
        let elements: Vec<Word> = (0..4).flat_map(quarter).collect();
        let source = source_among(&a).or(source_among(&b)).or(source_among(&c)).unwrap_or_default();
        warp.write_all(
            &outputs,
            &Matrix { ty: product.result, columns: 8, elements }.to_registers(d_count, &sum(product.result), source),
            ALL,
        );
        Ok(())
    });
    Ok(())
}

//! Copies of a tensor's tiles (TMA), and the instructions that edit a tensor map.

use gpu_opt_objects::nvidia::{TensorElement, TensorMap};

use super::bulk::{Delivery, Piece, count};
use crate::engine::{Access, Context, Direction};
use crate::float::Format;
use crate::lanes;
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::Input;
use crate::ptx::syntax::Operand;
use crate::ptx::tensor_map::{self, Field, SIZE};
use crate::ptx::types::{Kind, Space, Type};
use crate::unwritten::Word;
use crate::{Fault, Result};

/// Exchanges the 16-byte chunks within each span of `width` bytes, by the number of the 128-byte row.
pub(super) fn swizzle(address: u64, width: u64, first_row: u64) -> u64 {
    address ^ ((address >> 7).wrapping_sub(first_row) & (width.max(16) / 16 - 1)) << 4
}

fn element_type(element: TensorElement) -> Type {
    match element {
        TensorElement::U8 | TensorElement::U16 | TensorElement::U32 | TensorElement::U64 => {
            Type::new(Kind::Unsigned, 8 * element.size() as u32)
        }
        TensorElement::I32 | TensorElement::I64 => Type::new(Kind::Signed, 8 * element.size() as u32),
        TensorElement::F16 => Type::float(Format::F16),
        TensorElement::BF16 => Type::float(Format::BF16),
        TensorElement::F64 => Type::float(Format::F64),
        _ => Type::float(Format::F32),
    }
}

fn read_words(context: &mut Context<'_>, lane: usize, address: u64) -> Result<Vec<Word>> {
    context.gather(Access::of(8), (0..SIZE as u64).step_by(8).map(|offset| (lane, address.wrapping_add(offset))))
}

fn read_map(context: &mut Context<'_>, lane: usize, address: u64, rank: usize) -> Result<TensorMap> {
    context.require_alignment(lane, address, 64)?;
    let bytes =
        Vec::from_iter(read_words(context, lane, address)?.into_iter().flat_map(|word| word.bits.to_le_bytes()));
    let map = tensor_map::decode(&bytes)
        .map_err(|why| context.fault(Fault::Misuse, lane, format!("this is given no valid tensor map: {why}")))?;
    if map.sizes.len() != rank {
        return Err(context.fault(
            Fault::Misuse,
            lane,
            format!("this has {rank} coordinates, and its tensor {} dimensions", map.sizes.len()),
        ));
    }
    Ok(map)
}

/// The bytes from one row of a tile to the next in workgroup memory.
fn pitch(map: &TensorMap) -> u64 {
    (u64::from(map.tile[0]) * map.element.size()).max(map.swizzle.into())
}

/// For each element of the tile at `corner`: its address in the `buffer` in workgroup memory, and its address in the
/// tensor unless it is outside that.
fn tile(map: &TensorMap, corner: &[i64], buffer: u64) -> Vec<(u64, Option<u64>)> {
    let size = map.element.size();
    let swizzle_width = u64::from(map.swizzle);
    // The start of each row, the outermost dimension first.
    let mut rows = vec![Some(map.address)];
    for axis in (1..corner.len()).rev() {
        let indices = (0..map.tile[axis]).step_by(map.steps[axis] as usize).map(|step| corner[axis] + i64::from(step));
        let offset = |index: i64| {
            u64::try_from(index)
                .ok()
                .filter(|&it| it < map.sizes[axis])
                .map(|it| it.wrapping_mul(map.strides[axis - 1]))
        };
        rows = rows
            .iter()
            .flat_map(|&row| indices.clone().map(move |index| Some(row?.wrapping_add(offset(index)?))))
            .collect();
    }
    let pitch = pitch(map);
    let mut elements = Vec::new();
    for (number, row) in (0..).zip(rows) {
        for step in 0..u64::from(map.tile[0]) {
            let index = step.checked_add_signed(corner[0]).filter(|&index| index < map.sizes[0]);
            let in_tensor = row.zip(index).map(|(row, index)| row.wrapping_add(index * size));
            elements.push((swizzle(buffer + number * pitch + step * size, swizzle_width, 0), in_tensor));
        }
    }
    elements
}

pub(super) fn decode_copy(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    // With four rows, the coordinates are a column and then the rows, which need not be neighbours.
    let has_four_rows = decoder.one_of(&["tile", "tile::gather4", "tile::scatter4"]).is_some_and(|it| it != "tile");
    let rank =
        decoder.take(|name| name.strip_suffix('d')?.parse::<usize>().ok()).ok_or_else(|| decoder.not_modelled())?;
    decoder.require(!has_four_rows || rank == 2)?;
    let coordinate_count = if has_four_rows { 5 } else { rank };
    let is_load = decoder.space() == Space::Shared;
    let _ = decoder.space();
    let delivery = Delivery::read(decoder, 2)?;
    let buffer = decoder.address(usize::from(!is_load), Space::Shared)?;
    let map = decoder.address(is_load.into(), Space::Generic)?;
    let coordinates = match decoder.operand(is_load.into())? {
        Operand::Address(parts)
            if let [_, Operand::Vector(list)] = &parts[..]
                && list.len() == coordinate_count =>
        {
            list
        }
        _ => return Err(decoder.malformed(&format!("needs a tensor map and {coordinate_count} coordinates"))),
    };
    let coordinates: Vec<Input> =
        coordinates.iter().map(|it| decoder.input_of(it, Type::S32)).collect::<Result<_>>()?;
    decoder.step(move |warp, context, lanes| {
        let buffers = warp.addresses(context, buffer, lanes)?;
        let maps = warp.addresses(context, map, lanes)?;
        let corners: Vec<_> = coordinates.iter().map(|&it| warp.control(context, it, lanes)).collect::<Result<_>>()?;
        for lane in lanes::each(lanes) {
            context.require_alignment(lane, buffers[lane], 128)?;
            let map = read_map(context, lane, maps[lane], rank)?;
            let corner = Vec::from_iter(corners.iter().map(|coordinate| i64::from(coordinate[lane] as i32)));
            if corner[0] * map.element.size() as i64 % 16 != 0 {
                let why = format!(
                    "misaligned: a tile must start on 16 bytes, and this one's innermost coordinate is {}",
                    corner[0]
                );
                return Err(context.fault(Fault::Misaligned, lane, why));
            }
            let element = element_type(map.element);
            let elements = if has_four_rows {
                let row =
                    |(number, &row): (u64, _)| tile(&map, &[corner[0], row], buffers[lane] + number * pitch(&map));
                Vec::from_iter((0..).zip(&corner[1..]).flat_map(row))
            } else {
                tile(&map, &corner, buffers[lane])
            };
            let sources = elements
                .iter()
                .filter_map(|&(in_buffer, in_tensor)| in_tensor.map(|it| if is_load { it } else { in_buffer }));
            let channel = delivery.completion(warp, context, lane)?.reads(context, lane)?;
            let mut words = context
                .gather(Access::of(element.size()).on(channel), sources.clone().map(|it| (lane, it)))?
                .into_iter();
            count(context, Direction::Read, element.size(), sources);
            let fill =
                Word::written(element.format().filter(|_| map.fills_with_nan).map_or(0, |it| it.magnitude(u64::MAX)));
            let pieces = elements.iter().filter_map(|&(in_buffer, in_tensor)| match in_tensor {
                Some(in_tensor) => Some(Piece { to: if is_load { in_buffer } else { in_tensor }, word: words.next()? }),
                None => is_load.then_some(Piece { to: in_buffer, word: fill }),
            });
            delivery.send(warp, context, lane, &Vec::from_iter(pieces), element)?;
        }
        Ok(())
    });
    Ok(())
}

pub(super) fn decode_edit(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    if decoder.has("cp_fenceproxy") {
        decoder.ignore_the_rest();
        let to = decoder.address(0, Space::Global)?;
        let from = decoder.address(1, Space::Shared)?;
        decoder.is_aligned = true;
        decoder.step(move |warp, context, lanes| {
            let lane = lanes::first(lanes);
            let targets = warp.addresses(context, to, lanes)?;
            let sources = warp.addresses(context, from, lanes)?;
            context.converge(lanes);
            // A map need not have every field set.
            let words = read_words(context, lane, sources[lane])?.into_iter().map(|word| Word::written(word.bits));
            context.store(
                Access::of(8),
                (0..).zip(words).map(|(index, word)| (lane, targets[lane].wrapping_add(8 * index), word)),
            )?;
            context.converge(lanes);
            Ok(())
        });
        return Ok(());
    }
    decoder.ignore(&["replace", "tile", "b1024"]);
    let field = decoder.take(Field::named).ok_or_else(|| decoder.not_modelled())?;
    let space = decoder.space();
    let ty = decoder.ty()?;
    let map = decoder.address(0, space)?;
    let value = decoder.input(decoder.operand_count().saturating_sub(1), ty)?;
    let index = if field.count > 1 { decoder.immediate(1)? as usize } else { 0 };
    decoder.require(index < field.count)?;
    decoder.step(move |warp, context, lanes| {
        let maps = warp.addresses(context, map, lanes)?;
        let values = warp.control(context, value, lanes)?;
        let store =
            |lane: usize| (lane, maps[lane].wrapping_add(field.range(index).start as u64), Word::written(values[lane]));
        context.store(Access::of(field.size), lanes::each(lanes).map(store))
    });
    Ok(())
}

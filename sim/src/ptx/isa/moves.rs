//! Moves, and conversions between the addresses of the state spaces.

use crate::Result;
use crate::engine::{rank_of, workgroup_address};
use crate::lanes::{self, low_bits};
use crate::memory::window;
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::{Input, Value};
use crate::ptx::types::{Kind, Space, Type};

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    match decoder.opcode() {
        "mov" => mov(decoder),
        "cvta" => {
            let leaves_generic = decoder.has("to");
            let space = decoder.space();
            let ty = decoder.ty()?;
            match decoder.window(space) {
                None => decoder.row([ty], |[address]| address),
                Some(start) if leaves_generic => decoder.row([ty], move |[address]| address.wrapping_sub(start)),
                Some(start) => decoder.row([ty], move |[address]| start + u64::from(address as u32)),
            }
        }
        "isspacep" => is_in_space(decoder),
        "mapa" => {
            let _ = decoder.space();
            let ty = decoder.ty()?;
            decoder.row([ty, Type::U32], |[address, rank]| workgroup_address(address, rank))
        }
        "getctarank" => {
            let _ = decoder.space();
            let ty = decoder.ty()?;
            let (output, [address]) = decoder.usual_operands([ty])?;
            decoder.step(move |warp, context, lanes| {
                let addresses = warp.control(context, address, lanes)?;
                warp.write(output, &Value::from_fn(|lane| rank_of(addresses[lane]) as u64), lanes);
                Ok(())
            });
            Ok(())
        }
        // Caches are not modelled, so any policy will do.
        _ => {
            decoder.ignore_the_rest();
            let output = decoder.output(0)?;
            decoder.compute(output, [], |[]| 0);
            Ok(())
        }
    }
}

fn mov(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let ty = decoder.ty()?;
    let targets = decoder.elements(0)?.len();
    let parts = decoder.elements(1)?.len();
    if ty.bits == 128 {
        for (output, input) in decoder.output_vector(0, 2)?.into_iter().zip(decoder.input_vector(1, Type::U64, 2)?) {
            decoder.compute(output, [input], |[half]| half);
        }
        return Ok(());
    }
    let count = targets.max(parts);
    decoder.require(count == 1 || matches!(count, 2 | 4) && ty.width() >= 8 * count as u32)?;
    let part = Type::new(Kind::Bits, ty.width() / count as u32);
    if targets > 1 {
        let whole = decoder.input(1, ty)?;
        for (index, output) in (0..).zip(decoder.output_vector(0, count)?) {
            decoder.compute(output, [whole], move |[whole]| part.extend(whole >> (index * part.bits)));
        }
    } else if parts > 1 {
        let output = decoder.output(0)?;
        let given = decoder.input_vector(1, part, count)?;
        let inputs = [0, 1, 2, 3].map(|index| given.get(index).copied().unwrap_or(Input::Constant(0)));
        decoder.compute(output, inputs, move |parts| {
            parts.iter().rev().fold(0, |all, it| all << part.bits | it & low_bits(part.bits))
        });
    } else {
        let (output, inputs) = decoder.usual_operands([ty])?;
        decoder.compute(output, inputs, |[value]| value);
    }
    Ok(())
}

fn is_in_space(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let in_any_block = decoder.syntax.modifiers.contains(&"shared::cluster");
    let space = decoder.space();
    let start = decoder.window(space);
    let constants = decoder.builder.linkage.variables.constant_addresses();
    let (output, [address]) = decoder.usual_operands([Type::U64])?;
    decoder.step(move |warp, context, lanes| {
        let addresses = warp.control(context, address, lanes)?;
        let holds = lanes::select(lanes, |lane| {
            let address = addresses[lane];
            let is_own = rank_of(addresses[lane]) == warp.place.rank as usize;
            match (space, start) {
                (Space::Const, _) => constants.contains(&address),
                (_, Some(start)) => window::of(address) == start && (space != Space::Shared || in_any_block || is_own),
                // A kernel's parameters lie within global memory.
                (_, None) => {
                    window::of(address) == window::ARGUMENTS
                        || window::is_global(address) && !constants.contains(&address)
                }
            }
        });
        warp.write(output, &Value::from_fn(|lane| holds >> lane & 1), lanes);
        Ok(())
    });
    Ok(())
}

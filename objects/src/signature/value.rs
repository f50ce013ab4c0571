//! The bytes of an argument that is passed by value.

use super::argument::Argument;
use super::dtype::Dtype;
use super::types::{Scalar, Type};
use crate::float::{self, Format};

/// Writes `argument` as a `ty` to `slot`, which is zero, or says why it cannot be one.
pub(super) fn write(ty: &Type, argument: &Argument, slot: &mut [u8]) -> Result<(), String> {
    let slot_bits = (8 * slot.len()).min(128) as u32;
    match (ty, argument) {
        (_, Argument::Bytes(bytes)) => copy(bytes, slot),
        (Type::Pointer | Type::Unknown, Argument::Null) => Ok(()),
        (Type::Scalar(scalar), _) => write_number(*scalar, argument, 0, slot),
        (Type::Vector(shape, scalar), Argument::List(_)) => write_vector(shape, *scalar, argument, slot),
        (Type::Vector(shape, scalar), _) if shape.is_empty() => write_number(*scalar, argument, 0, slot),
        (Type::Pointer, Argument::Integer(_) | Argument::Typed(Dtype::Signed(_) | Dtype::Unsigned(_), _)) => {
            write_number(Scalar::Integer(slot_bits), argument, 0, slot)
        }
        (Type::Pointer, _) => Err(format!("it must be an array, an address or null, and is {}", argument.describe())),
        (_, Argument::Typed(_, bytes)) => copy(bytes, slot),
        (Type::Unknown, Argument::Integer(_)) if slot_bits > 0 => {
            write_number(Scalar::Integer(slot_bits), argument, 0, slot)
        }
        (Type::Unknown, Argument::Float(_))
            if let Some(format) = [float::F16, float::F32, float::F64].iter().find(|it| it.bits == slot_bits) =>
        {
            write_number(Scalar::Float(*format), argument, 0, slot)
        }
        (Type::Vector(shape, _), _) => Err(needs_list(shape, argument)),
        _ => Err(format!("it must be given as {} bytes, and is {}", slot.len(), argument.describe())),
    }
}

fn copy(bytes: &[u8], slot: &mut [u8]) -> Result<(), String> {
    if bytes.len() != slot.len() {
        return Err(format!("it must have {} bytes, and has {}", slot.len(), bytes.len()));
    }
    slot.copy_from_slice(bytes);
    Ok(())
}

fn needs_list(shape: &[usize], argument: &Argument) -> String {
    let what = if shape.len() == 1 { "numbers" } else { "lists" };
    format!("it must be a list of {} {what}, and is {}", shape[0], argument.describe())
}

/// A row has its elements bit against bit. Several rows are an array, in which each is padded.
fn write_vector(shape: &[usize], scalar: Scalar, argument: &Argument, slot: &mut [u8]) -> Result<(), String> {
    let Some((&count, inner)) = shape.split_first() else { return write_number(scalar, argument, 0, slot) };
    let parts = match argument {
        Argument::List(parts) if parts.len() == count => parts,
        _ => return Err(needs_list(shape, argument)),
    };
    let row_size = slot.len() / count;
    for (position, part) in parts.iter().enumerate() {
        if inner.is_empty() {
            write_number(scalar, part, position * scalar.bits() as usize, slot)?;
        } else {
            write_vector(inner, scalar, part, &mut slot[position * row_size..][..row_size])?;
        }
    }
    Ok(())
}

/// `start` counts bits.
fn write_number(scalar: Scalar, argument: &Argument, start: usize, slot: &mut [u8]) -> Result<(), String> {
    let bits = bits_of(scalar, argument)?;
    let width = scalar.bits() as usize;
    if start + width > 8 * slot.len() {
        return Err(format!("its object gives it only {} bytes", slot.len()));
    }
    if start.is_multiple_of(8) && width.is_multiple_of(8) {
        slot[start / 8..][..width / 8].copy_from_slice(&bits.to_le_bytes()[..width / 8]);
        return Ok(());
    }
    for bit in 0..width {
        slot[(start + bit) / 8] |= ((bits >> bit & 1) as u8) << ((start + bit) % 8);
    }
    Ok(())
}

fn bits_of(scalar: Scalar, argument: &Argument) -> Result<u128, String> {
    match (scalar, argument) {
        (_, Argument::Typed(dtype, bytes)) if scalar.takes(*dtype) && bytes.len() == dtype.size() => {
            let mut padded = [0; 16];
            padded[..bytes.len()].copy_from_slice(bytes);
            let bits = u128::from_le_bytes(padded);
            let unused = 128 - 8 * bytes.len() as u32;
            match dtype {
                // The parameter may be narrower than the dtype, as an `i24` is.
                Dtype::Signed(8..) => fit(((bits << unused) as i128) >> unused, scalar.bits()),
                Dtype::Unsigned(8..) => fit(bits as i128, scalar.bits()),
                _ => Ok(bits),
            }
        }
        (_, Argument::Typed(dtype, _)) => Err(format!("it cannot be a number of type {dtype}")),
        (Scalar::Integer(_) | Scalar::Index(_), Argument::Integer(number)) => fit(*number, scalar.bits()),
        (Scalar::Integer(_) | Scalar::Index(_), _) => {
            Err(format!("it must be an integer, and is {}", argument.describe()))
        }
        (Scalar::Float(format) | Scalar::Complex(format), Argument::Integer(number)) => {
            round(format, to_float(*number, format))
        }
        (Scalar::Float(format) | Scalar::Complex(format), Argument::Float(number)) => round(format, *number),
        (Scalar::Complex(part), Argument::Complex(real, imaginary)) => {
            Ok(round(part, *real)? | round(part, *imaginary)? << (8 * part.size()))
        }
        _ => Err(format!("it must be a number, and is {}", argument.describe())),
    }
}

/// The bits of `number`, which may be taken with a sign or without.
fn fit(number: i128, bits: u32) -> Result<u128, String> {
    if bits < 127 && !(-(1 << bits) / 2..1 << bits).contains(&number) {
        return Err(format!("{number} does not fit in {bits} bits"));
    }
    Ok(number as u128)
}

fn round(format: Format, number: f64) -> Result<u128, String> {
    format.encode(number).map(u128::from).ok_or_else(|| format!("{number:?} does not fit in `{}`", format.name))
}

/// A double that rounds to `format` as `number` itself would. For a narrower format, the bits that a double has no
/// room for are gathered in its last.
fn to_float(number: i128, format: Format) -> f64 {
    if format == float::F64 {
        return number as f64;
    }
    let magnitude = number.unsigned_abs();
    let dropped = (128 - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let is_inexact = magnitude.trailing_zeros() < dropped;
    let kept = (magnitude >> dropped | u128::from(is_inexact)) << dropped;
    if number < 0 { -(kept as f64) } else { kept as f64 }
}

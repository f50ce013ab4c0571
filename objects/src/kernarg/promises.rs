//! Holds a launch's arguments against its kernel's promises. It complains only of what is sure to be broken.

use std::ops::Range;

use crate::{Argument, Field, Kernel, Promise};

/// How hard to look for buffers that overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scrutiny {
    /// For every launch.
    Quick,
    /// For the simulator: large strided views too, and plain pointers that are equal.
    Thorough,
}

/// The memory that one of the source's arguments stands for.
struct Buffer {
    /// The argument's number in the source.
    number: u32,
    /// The address of its first element, if that is known.
    first: Option<i128>,
    /// `None` for a plain pointer.
    shape: Option<Shape>,
}

/// In bytes.
struct Shape {
    /// The length of each stretch without gaps.
    run: i128,
    /// The count and the stride, which is positive, of each dimension over the stretches.
    dimensions: Vec<(i128, i128)>,
    /// How far the lowest stretch is below the first element.
    depth: i128,
}

/// Why a launch with the packed arguments `segment` breaks one of the kernel's promises, if it does.
pub fn broken_promise(kernel: &Kernel, segment: &[u8], scrutiny: Scrutiny) -> Option<String> {
    if kernel.promises.is_empty() {
        return None;
    }
    let buffers = buffers(kernel.args.as_deref()?, segment);
    if kernel.promises.contains(&Promise::Aligned) {
        for Buffer { number, first, .. } in &buffers {
            if let Some(excess @ 1..) = first.map(|first| first.rem_euclid(Promise::ALIGNMENT.into())) {
                return Some(format!(
                    "it is compiled with the promise `aligned`, and its argument {number} starts {excess} bytes past \
                     a multiple of {}",
                    Promise::ALIGNMENT
                ));
            }
        }
    }
    if kernel.promises.contains(&Promise::Noalias) {
        for (position, later) in buffers.iter().enumerate() {
            if let Some(earlier) = buffers[..position].iter().find(|earlier| overlap(earlier, later, scrutiny)) {
                return Some(format!(
                    "it is compiled with the promise `noalias`, and its arguments {} and {} overlap",
                    earlier.number, later.number
                ));
            }
        }
    }
    None
}

/// The buffers that the code may touch.
fn buffers(arguments: &[Argument], segment: &[u8]) -> Vec<Buffer> {
    let same_source = |a: &Argument, b: &Argument| {
        a.source.as_ref().zip(b.source.as_ref()).is_some_and(|(a, b)| a.argument == b.argument)
    };
    let groups = (0..).zip(arguments.chunk_by(same_source));
    groups.filter_map(|(number, fields)| buffer(number, fields, segment)).collect()
}

fn buffer(number: u32, fields: &[Argument], segment: &[u8]) -> Option<Buffer> {
    let field_of = |argument: &Argument| argument.source.as_ref().and_then(|source| source.field);
    let pointer = fields.iter().find(|argument| matches!(field_of(argument), None | Some(Field::Aligned)))?;
    let address = read(pointer, segment).filter(|_| pointer.is_pointer() && !pointer.unused)?;
    let address = i128::from(address as u64);
    let Some(memref) = pointer.source.as_ref().and_then(|source| source.memref.as_ref()) else {
        return Some(Buffer { number, first: Some(address), shape: None });
    };

    // The code goes by the type wherever that has a number.
    let complete = |known: &[Option<i64>], field: Field| {
        let mut given = fields.iter().filter(|argument| field_of(argument) == Some(field));
        let number = |known: &Option<i64>| known.or(given.next().and_then(|argument| read(argument, segment)));
        known.iter().map(number).collect::<Option<Vec<_>>>()
    };
    let sizes = complete(&memref.sizes, Field::Size)?;
    let strides = complete(&memref.strides, Field::Stride)?;
    let offset = complete(&[memref.offset], Field::Offset)?.pop()?;
    if sizes.iter().any(|&size| size <= 0) {
        return None;
    }
    let Some(element) = memref.element_size.and_then(|size| u32::try_from(size).ok()) else {
        return Some(Buffer { number, first: (offset == 0).then_some(address), shape: None });
    };
    let first = Some(address + i128::from(offset) * i128::from(element));
    Some(Buffer { number, first, shape: Shape::new(element.into(), &sizes, &strides) })
}

/// A signed integer of 4 or 8 bytes.
fn read(argument: &Argument, segment: &[u8]) -> Option<i64> {
    let bytes = segment.get(argument.offset as usize..)?;
    match argument.size {
        4 => Some(i32::from_le_bytes(*bytes.first_chunk()?).into()),
        8 => Some(i64::from_le_bytes(*bytes.first_chunk()?)),
        _ => None,
    }
}

impl Shape {
    /// `None` if it spans more than any memory.
    fn new(element: i128, sizes: &[i64], strides: &[i64]) -> Option<Self> {
        let mut steps = Vec::new();
        for (&size, &stride) in sizes.iter().zip(strides).filter(|&(&size, &stride)| size > 1 && stride != 0) {
            let stride = i128::from(stride) * element;
            i64::try_from(stride.checked_mul(size.into())?).ok()?;
            steps.push((i128::from(size), stride));
        }
        steps.sort_by_key(|(_, stride)| stride.abs());
        let mut shape = Self { run: element, dimensions: Vec::new(), depth: 0 };
        for (count, stride) in steps {
            shape.depth += (count - 1) * (-stride).max(0);
            if shape.dimensions.is_empty() && stride.abs() <= shape.run {
                shape.run += (count - 1) * stride.abs();
            } else {
                shape.dimensions.push((count, stride.abs()));
            }
        }
        Some(shape)
    }

    fn bounds(&self, first: i128) -> Range<i128> {
        let reach: i128 = self.dimensions.iter().map(|(count, stride)| (count - 1) * stride).sum();
        first - self.depth..first - self.depth + reach + self.run
    }

    /// Where the stretches start, in order. `None` if there are more than `limit`.
    fn starts(&self, first: i128, limit: i128) -> Option<Vec<i128>> {
        let mut starts = vec![first - self.depth];
        for &(count, stride) in &self.dimensions {
            if starts.len() as i128 * count > limit {
                return None;
            }
            starts = (0..count).flat_map(|step| starts.iter().map(move |start| start + step * stride)).collect();
        }
        starts.sort_unstable();
        Some(starts)
    }
}

fn overlap(a: &Buffer, b: &Buffer, scrutiny: Scrutiny) -> bool {
    let (Some(a_first), Some(b_first)) = (a.first, b.first) else { return false };
    let (Some(a_shape), Some(b_shape)) = (&a.shape, &b.shape) else {
        // A plain pointer may stand for no elements, as null does.
        return scrutiny == Scrutiny::Thorough && a_first == b_first && a_first >= 1 << 16;
    };
    let a_bounds = a_shape.bounds(a_first);
    let b_bounds = b_shape.bounds(b_first);
    if a_bounds.end <= b_bounds.start || b_bounds.end <= a_bounds.start {
        return false;
    }
    // Views whose bounds meet may still interleave, as two sets of a matrix's columns do.
    let limit = if scrutiny == Scrutiny::Quick { 1 << 8 } else { 1 << 22 };
    let (Some(a_starts), Some(b_starts)) = (a_shape.starts(a_first, limit), b_shape.starts(b_first, limit)) else {
        return a_first == b_first;
    };
    a_starts.into_iter().any(|start| {
        let next = b_starts.partition_point(|other| other + b_shape.run <= start);
        b_starts.get(next).is_some_and(|&other| other < start + a_shape.run)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// A random view of two dimensions, and the bytes that it has.
    fn view(rng: &mut fastrand::Rng) -> (Buffer, HashSet<i64>) {
        let element = 1 << rng.u32(0..3);
        let first = rng.i64(1000..1100);
        let sizes = [rng.i64(1..5), rng.i64(1..5)];
        let strides = [rng.i64(-12..12), rng.i64(-3..4)];
        let mut bytes = HashSet::new();
        for (row, column) in (0..sizes[0]).flat_map(|row| (0..sizes[1]).map(move |column| (row, column))) {
            let start = first + (row * strides[0] + column * strides[1]) * element;
            bytes.extend(start..start + element);
        }
        (Buffer { number: 0, first: Some(first.into()), shape: Shape::new(element.into(), &sizes, &strides) }, bytes)
    }

    #[test]
    fn views_overlap_exactly_when_they_share_a_byte() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let (a, a_bytes) = view(&mut rng);
            let (b, b_bytes) = view(&mut rng);
            assert_eq!(overlap(&a, &b, Scrutiny::Quick), !a_bytes.is_disjoint(&b_bytes));
        }
    }
}

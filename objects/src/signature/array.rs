//! An array in memory, whoever owns it.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::dtype::{Dtype, HasDtype};

/// A value for each dimension. The usual few need no allocation, which a launch has no time for.
pub type PerAxis<T> = SmallVec<[T; 4]>;

/// Which memory an array is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The host's. A call copies it to the device, and copies back what has changed.
    Host,
    /// The device's. A call uses it where it is.
    Device,
}

/// A view of elements. It does not own them, and does not keep them allocated.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Array {
    /// Which memory it is in.
    pub place: Place,
    /// The address of its first element.
    pub address: u64,
    /// The type of its elements.
    pub dtype: Dtype,
    /// Outermost first.
    pub shape: PerAxis<usize>,
    /// In bytes, for each dimension.
    pub strides: PerAxis<i64>,
    /// Whether a callee must leave it as it is.
    pub is_read_only: bool,
}

impl Array {
    /// One that is row-major, without gaps.
    pub fn new(place: Place, address: u64, dtype: Dtype, shape: &[usize]) -> Self {
        let strides = dense_strides(shape, dtype.size());
        Self { place, address, dtype, shape: shape.into(), strides, is_read_only: false }
    }

    /// `elements` in rows of `shape`. `None` if that is another number of them.
    pub fn of_slice<T: HasDtype>(elements: &[T], shape: &[usize]) -> Option<Self> {
        let array = Self::new(Place::Host, elements.as_ptr().expose_provenance() as u64, T::DTYPE, shape);
        (array.size() == Some(size_of_val(elements))).then_some(Self { is_read_only: true, ..array })
    }

    /// The same, for elements that the callee may change.
    pub fn of_slice_mut<T: HasDtype>(elements: &mut [T], shape: &[usize]) -> Option<Self> {
        let array = Self::new(Place::Host, elements.as_mut_ptr().expose_provenance() as u64, T::DTYPE, shape);
        (array.size() == Some(size_of_val(elements))).then_some(array)
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The bytes of all its elements; `None` if they are too many to count.
    pub fn size(&self) -> Option<usize> {
        if self.is_empty() {
            return Some(0);
        }
        self.shape.iter().try_fold(self.dtype.size(), |all, &size| all.checked_mul(size))
    }

    /// Whether it is row-major, without gaps.
    pub fn is_dense(&self) -> bool {
        let dense = dense_strides(&self.shape, self.dtype.size());
        self.is_empty() || (0..self.shape.len()).all(|axis| self.shape[axis] == 1 || self.strides[axis] == dense[axis])
    }

    /// From the address of its lowest byte to the one after its highest.
    pub fn span(&self) -> Range<i128> {
        let first = i128::from(self.address);
        if self.is_empty() {
            return first..first;
        }
        let mut span = first..first + self.dtype.size() as i128;
        for (&size, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = (size as i128 - 1) * i128::from(stride);
            span.start = span.start.saturating_add(reach.min(0));
            span.end = span.end.saturating_add(reach.max(0));
        }
        span
    }

    /// False if no two of its elements share a byte. It may be true of interleaved dimensions that share none either.
    pub fn may_repeat_elements(&self) -> bool {
        let dimensions = self.strides.iter().map(|stride| stride.unsigned_abs()).zip(self.shape.iter().copied());
        let mut dimensions: Vec<_> = dimensions.filter(|&(_, size)| size > 1).collect();
        dimensions.sort_unstable();
        let mut extent = self.dtype.size() as u64;
        for (stride, size) in dimensions {
            if stride < extent {
                return !self.is_empty();
            }
            extent = extent.saturating_add(stride.saturating_mul(size as u64 - 1));
        }
        false
    }
}

/// The strides of rows without gaps, in the unit in which an element takes `unit`.
pub(super) fn dense_strides(shape: &[usize], unit: usize) -> PerAxis<i64> {
    let mut strides = smallvec![0; shape.len()];
    let mut stride = unit as i64;
    for axis in (0..shape.len()).rev() {
        strides[axis] = stride;
        stride = stride.saturating_mul(shape[axis].max(1) as i64);
    }
    strides
}

/// A shape or strides, as numpy shows them.
pub(super) fn in_parentheses(numbers: impl IntoIterator<Item = impl ToString>) -> String {
    let numbers: Vec<_> = numbers.into_iter().map(|number| number.to_string()).collect();
    format!("({}{})", numbers.join(", "), if numbers.len() == 1 { "," } else { "" })
}

//! What a memref's type requires of an array, and the fields that the array becomes.

use super::array::{Array, PerAxis, Place, dense_strides, in_parentheses};
use super::types::Element;
use crate::Memref;

/// The arrays that a parameter takes. Numbers count elements, and one that only a call gives is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ArrayType {
    /// The type of its elements.
    pub element: Element,
    /// `None` if it takes any shape, as an unranked memref and a pointer do.
    pub sizes: Option<Vec<Option<usize>>>,
    /// `None` for the default layout, which is row-major without gaps.
    strides: Option<Vec<Option<i64>>>,
    offset: i64,
}

/// A memref's fields. Both of its pointers are the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    /// The address from which the offset counts.
    pub pointer: u64,
    /// The elements before the first.
    pub offset: i64,
    /// The size and the stride of each dimension, in elements.
    pub dimensions: PerAxis<(usize, i64)>,
}

impl Descriptor {
    /// That of rows without gaps.
    pub fn dense(address: u64, shape: &[usize]) -> Self {
        let dimensions = shape.iter().copied().zip(dense_strides(shape, 1)).collect();
        Self { pointer: address, offset: 0, dimensions }
    }

    /// The fields that follow the two pointers, in MLIR's order: the offset, the sizes and the strides.
    pub fn indices(&self) -> impl Iterator<Item = i64> {
        let sizes = self.dimensions.iter().map(|&(size, _)| size as i64);
        let strides = self.dimensions.iter().map(|&(_, stride)| stride);
        [self.offset].into_iter().chain(sizes).chain(strides)
    }
}

impl ArrayType {
    /// What a pointer takes.
    pub(super) const ANY: Self =
        Self::of_any_shape(Element { scalar: None, lanes: Vec::new(), size: None, is_unsigned: false });

    pub(super) const fn of_any_shape(element: Element) -> Self {
        Self { element, sizes: None, strides: None, offset: 0 }
    }

    /// `text` is the whole type, as MLIR prints it.
    pub(super) fn ranked(text: &str, memref: &Memref, index_size: Option<usize>) -> Self {
        let element_size = memref.element_size.map(|size| size as usize);
        // The table has strides for the default layout too, but they leave open what that layout fixes.
        let has_layout = text.contains("strided<") || text.contains("affine_map<");
        let stride = |axis: usize| memref.strides.get(axis).copied().flatten();
        Self {
            element: Element::parse(&memref.element_type, element_size, index_size),
            sizes: Some(memref.sizes.iter().map(|size| size.map(|size| size as usize)).collect()),
            strides: has_layout.then(|| (0..memref.sizes.len()).map(stride).collect()),
            offset: memref.offset.unwrap_or(0),
        }
    }

    /// Why the array's dtype or shape does not suit it, if either does not.
    pub fn check(&self, array: &Array) -> Result<(), String> {
        if array.strides.len() != array.shape.len() || array.dtype.size() == 0 || array.size().is_none() {
            return Err("its shape, its strides and its dtype describe no array".into());
        }
        self.element.check(array.dtype)?;
        let lanes = &self.element.lanes;
        let rank = self.sizes.as_ref().map_or(array.shape.len().saturating_sub(lanes.len()), Vec::len);
        if array.shape.len() != rank + lanes.len() {
            let shape = in_parentheses(&array.shape);
            return Err(format!(
                "its rank is {}, with shape {shape}, and must be {}",
                array.shape.len(),
                rank + lanes.len()
            ));
        }
        let wanted = |axis: usize| match &self.sizes {
            _ if axis >= rank => Some(lanes[axis - rank]),
            Some(sizes) => sizes[axis],
            None => None,
        };
        if array.shape.iter().enumerate().any(|(axis, &size)| wanted(axis).is_some_and(|wanted| wanted != size)) {
            let shown = (0..array.shape.len()).map(|axis| wanted(axis).map_or("any".into(), |size| size.to_string()));
            return Err(format!(
                "its shape is {}, and must be {}",
                in_parentheses(&array.shape),
                in_parentheses(shown)
            ));
        }
        Ok(())
    }

    /// The bytes of one element, with all its lanes.
    fn unit(&self, array: &Array) -> i64 {
        self.element.lanes.iter().fold(array.dtype.size() as i64, |all, &count| all.saturating_mul(count as i64))
    }

    /// The strides, in bytes, of the smallest copy of a checked array that it allows.
    pub fn tight_strides(&self, array: &Array) -> PerAxis<i64> {
        let mut tight = dense_strides(&array.shape, array.dtype.size());
        let Some(strides) = &self.strides else { return tight };
        let size = |axis: usize| array.shape[axis].max(1) as i64;
        // The dimensions whose strides are free go outside all that the others reach.
        let mut extent = 1_i64;
        for (axis, stride) in strides.iter().enumerate() {
            extent = extent.saturating_add((size(axis) - 1).saturating_mul(stride.unwrap_or(0).saturating_abs()));
        }
        for (axis, stride) in strides.iter().enumerate().rev() {
            tight[axis] = stride.unwrap_or(extent).saturating_mul(self.unit(array));
            if stride.is_none() {
                extent = extent.saturating_mul(size(axis));
            }
        }
        tight
    }

    /// The strides, in bytes, with which a callee can use a checked array where it is, if it allows that.
    pub fn own_strides(&self, array: &Array) -> Option<PerAxis<i64>> {
        let mut strides = self.tight_strides(array);
        if array.is_empty() {
            return Some(strides);
        }
        for (axis, stride) in strides.iter_mut().enumerate() {
            let actual = array.strides[axis];
            if array.shape[axis] == 1 || actual == *stride {
                continue;
            }
            let is_free = self.strides.as_ref().is_some_and(|strides| strides.get(axis) == Some(&None));
            if !is_free || actual % self.unit(array) != 0 {
                return None;
            }
            *stride = actual;
        }
        is_aligned(array).then_some(strides)
    }

    /// The array that a memref's fields describe: two pointers, an offset, the sizes and the strides.
    pub fn array_of(&self, place: Place, fields: &[i64]) -> Array {
        let (sizes, strides) = fields[3..].split_at((fields.len() - 3) / 2);
        let dtype = self.element.usual_dtype().unwrap_or(super::Dtype::Raw(1));
        let sizes = sizes.iter().map(|&size| size.max(0) as usize);
        let shape: PerAxis<_> = sizes.chain(self.element.lanes.iter().copied()).collect();
        let mut array = Array::new(place, 0, dtype, &shape);
        let unit = self.unit(&array);
        array.address = fields[1].wrapping_add(fields[2].wrapping_mul(unit)) as u64;
        for (in_bytes, stride) in array.strides.iter_mut().zip(strides) {
            *in_bytes = stride.wrapping_mul(unit);
        }
        array
    }

    /// The array behind a bare pointer.
    pub(super) fn static_array(&self, place: Place, address: u64) -> Array {
        let sizes: PerAxis<_> = self.sizes.iter().flatten().map(|size| size.unwrap_or(0)).collect();
        let mut fields = vec![0, address as i64, self.offset];
        fields.extend(sizes.iter().map(|&size| size as i64));
        match &self.strides {
            Some(strides) => fields.extend(strides.iter().map(|stride| stride.unwrap_or(0))),
            None => fields.extend(dense_strides(&sizes, 1)),
        }
        self.array_of(place, &fields)
    }

    /// The fields for an array that the callee is to use where it is.
    pub(super) fn describe(&self, array: &Array) -> Result<Descriptor, String> {
        self.check(array)?;
        let Some(strides) = self.own_strides(array) else { return Err(why_not_in_place(array)) };
        let unit = self.unit(array);
        let rank = array.shape.len() - self.element.lanes.len();
        Ok(Descriptor {
            pointer: array.address.wrapping_sub(self.offset.wrapping_mul(unit) as u64),
            offset: self.offset,
            dimensions: (0..rank).map(|axis| (array.shape[axis], strides[axis] / unit)).collect(),
        })
    }
}

/// A complex number needs only the alignment of its parts, and raw bytes none that is known.
fn is_aligned(array: &Array) -> bool {
    let alignment = match array.dtype {
        super::Dtype::Complex(part) => part.size(),
        super::Dtype::Raw(_) => 1,
        dtype => dtype.size(),
    };
    array.address.is_multiple_of(alignment as u64)
}

fn why_not_in_place(array: &Array) -> String {
    if !is_aligned(array) {
        return format!("its address, {:#x}, is not aligned for {}", array.address, array.dtype);
    }
    let strides = in_parentheses(array.strides.iter().map(|stride| stride / array.dtype.size() as i64));
    format!("its strides are {strides}, which the type does not allow, and a device's memory is not copied")
}

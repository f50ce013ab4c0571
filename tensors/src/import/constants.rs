//! Constant tensors. Their bytes are gathered in one block, which no compiler has to look at.

use std::collections::HashMap;

use gpu_opt_passes::mlir::{Attribute, AttributeExt, Op, ValueExt};
use gpu_opt_passes::{Result, bail};

use super::scalars::number;
use super::{Importer, declared_shape, element_type, unsupported};
use crate::expr::{Expr, Tensor, product};
use crate::graph::Definition;

/// Each constant starts at a multiple of this.
const ALIGNMENT: usize = 256;

#[derive(Default)]
pub struct Constants<'a> {
    pub bytes: Vec<u8>,
    offsets: HashMap<Attribute<'a>, usize>,
}

impl<'a> Constants<'a> {
    /// Where the elements of `attribute` are, each of which has `size` bytes.
    fn offset_of(&mut self, attribute: Attribute<'a>, elements: &[u8], count: usize, size: usize) -> usize {
        *self.offsets.entry(attribute).or_insert_with(|| {
            let offset = self.bytes.len().next_multiple_of(ALIGNMENT);
            self.bytes.resize(offset, 0);
            if elements.len() == count * size {
                self.bytes.extend_from_slice(elements);
            } else {
                // MLIR keeps an `i24` in three bytes.
                for element in elements.chunks(elements.len() / count) {
                    self.bytes.extend(element.iter().copied().chain(std::iter::repeat(0)).take(size));
                }
            }
            offset
        })
    }
}

impl<'a> Importer<'a, '_> {
    pub(super) fn constant(&mut self, op: Op<'a>) -> Result<Tensor> {
        let result = op.results()[0];
        let ty = element_type(op, result.ty())?;
        let shape: Vec<_> =
            declared_shape(op, result)?.into_iter().map(|size| Expr::from(size.unwrap_or(0) as i64)).collect();
        let count = product(&shape).as_index().unwrap_or(0) as usize;
        let Some(value) = op.attribute("value") else { bail!(unsupported(op, "it has no value")) };
        let splat =
            if count == 0 { Some(Expr::zero(ty)) } else { value.as_splat().and_then(|element| number(element, ty)) };
        if let Some(element) = splat {
            return self.map(shape, |_, _| Ok(element));
        }
        let least_size = ty.bits().div_ceil(8) as usize;
        let size = ty.size() as usize;
        let is_whole = |bytes: &[u8]| [size, count * size, count * least_size].contains(&bytes.len());
        let Some(elements) = value.as_elements().filter(|bytes| is_whole(bytes)) else {
            let error = unsupported(op, "its elements are not in the file, or are not dense");
            bail!(error.help("print the program with its constants, and without eliding large ones"));
        };
        let is_repeated = elements.len() == size;
        let offset = self.shared.constants.offset_of(value, &elements, if is_repeated { 1 } else { count }, size);
        if is_repeated {
            let one = self.define(Vec::new(), ty, Vec::new(), Definition::Constant(offset));
            return self.map(shape, |importer, _| Ok(importer.read(one, &[])));
        }
        Ok(self.define(shape, ty, Vec::new(), Definition::Constant(offset)))
    }
}

//! A `gpu.subgroup_reduce`, decoded and checked against the subgroup's size.

use super::words::Words;
use crate::build::Combining;
use crate::mlir::{AttributeExt, Op, Types, Value, ValueExt};
use crate::{Kind, Result, bail};

pub(crate) struct Reduction<'a> {
    pub value: Value<'a>,
    pub kind: Combining,
    /// How many lanes are reduced together.
    pub lanes: u32,
    /// The distance between the lanes of a cluster.
    pub stride: u32,
    pub words: Words<'a>,
}

impl<'a> Reduction<'a> {
    pub fn of(types: Types<'a>, op: Op<'a>, subgroup_size: u32) -> Result<Self> {
        let number = |name| op.attribute(name).and_then(AttributeExt::as_integer);
        let lanes = number("cluster_size").unwrap_or(subgroup_size.into());
        let stride = number("cluster_stride").unwrap_or(1);
        if lanes < 1 || stride < 1 || lanes * stride > subgroup_size.into() {
            let message = format!(
                "a cluster of {lanes} lanes with stride {stride} does not fit in a subgroup of {subgroup_size}"
            );
            bail!(op.error(Kind::Unsupported, message).help(super::subgroup::WIDER_SUBGROUPS));
        }
        let value = op.operands()[0];
        let words = Words::of(types, op, value.ty())?;
        Ok(Self { value, kind: Combining::of(op, "op"), lanes: lanes as u32, stride: stride as u32, words })
    }

    /// The distances of a butterfly, at each of which every lane combines its value with one other lane's.
    pub fn distances(&self) -> impl Iterator<Item = u32> + use<> {
        let stride = self.stride;
        (0..self.lanes.ilog2()).map(move |step| stride << step)
    }
}

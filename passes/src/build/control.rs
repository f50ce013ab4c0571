//! Branches, loops, and a thread's place in its launch.

use super::Builder;
use crate::Result;
use crate::mlir::{NewOp, NewRegion, Op, Type, Value, ValueExt};

impl<'a> Builder<'a> {
    /// An operation with one block in each region. Returns it, and each block's terminator, which has no operands yet.
    pub fn op_with_regions(self, new: NewOp<'a, '_>, regions: &[NewRegion<'a, '_>]) -> (Op<'a>, Vec<Op<'a>>) {
        let op = self.ir.insert_with_regions(self.anchor, new, &Vec::from_iter(regions.iter().copied().map(Some)));
        (op, op.blocks().into_iter().flatten().collect())
    }

    fn branch(self, condition: Value<'a>, results: &[Type<'a>]) -> (Op<'a>, Vec<Op<'a>>) {
        let arm = NewRegion { arguments: &[], terminator: "scf.yield" };
        self.op_with_regions(NewOp { name: "scf.if", operands: &[condition], results, attributes: &[] }, &[arm, arm])
    }

    /// A builder of what runs only if `condition` holds, or always if there is none.
    pub fn when(self, condition: impl Into<Option<Value<'a>>>) -> Self {
        match condition.into() {
            Some(condition) => Self::before(self.ir, self.branch(condition, &[]).1[0]),
            None => self,
        }
    }

    /// Builders of what runs if `condition` holds, and of what runs if it does not.
    pub fn arms(self, condition: Value<'a>) -> [Self; 2] {
        let (_, ends) = self.branch(condition, &[]);
        [ends[0], ends[1]].map(|end| Self::before(self.ir, end))
    }

    /// The value that `then` builds if `condition` holds, and else the one that `otherwise` builds.
    pub fn if_else(
        self,
        condition: Value<'a>,
        ty: Type<'a>,
        then: impl FnOnce(Self) -> Value<'a>,
        otherwise: impl FnOnce(Self) -> Value<'a>,
    ) -> Value<'a> {
        let (op, ends) = self.branch(condition, &[ty]);
        ends[0].set_operands(&[then(Self::before(self.ir, ends[0]))]);
        ends[1].set_operands(&[otherwise(Self::before(self.ir, ends[1]))]);
        op.results()[0]
    }

    /// The value that `compute` builds, or `fallback` without computing it if there is a `condition` and it fails.
    pub fn guarded(
        self,
        condition: Option<Value<'a>>,
        fallback: Value<'a>,
        compute: impl FnOnce(Self) -> Value<'a>,
    ) -> Value<'a> {
        match condition {
            Some(condition) => self.if_else(condition, fallback.ty(), compute, |_| fallback),
            None => compute(self),
        }
    }

    /// A loop from `start` up to `end`. `body` is given the index and the carried values, and returns the next ones.
    pub fn count(
        self,
        start: Value<'a>,
        end: Value<'a>,
        carried: &[Value<'a>],
        body: impl FnOnce(Self, Value<'a>, &[Value<'a>]) -> Vec<Value<'a>>,
    ) -> Vec<Value<'a>> {
        let operands = [&[start, end, self.integer(start.ty(), 1)], carried].concat();
        let types: Vec<_> = [start].iter().chain(carried).map(|value| value.ty()).collect();
        let (op, ends) = self.op_with_regions(
            NewOp { name: "scf.for", operands: &operands, results: &types[1..], attributes: &[] },
            &[NewRegion { arguments: &types, terminator: "scf.yield" }],
        );
        let arguments = op.arguments();
        ends[0].set_operands(&body(Self::before(self.ir, ends[0]), arguments[0], &arguments[1..]));
        op.results()
    }

    /// A loop that runs at least once. `step` is given a value, and returns the next one and whether to go on.
    pub fn repeat(self, first: Value<'a>, step: impl FnOnce(Self, Value<'a>) -> (Value<'a>, Value<'a>)) -> Value<'a> {
        let types = [first.ty()];
        let (op, ends) = self.op_with_regions(
            NewOp { name: "scf.while", operands: &[first], results: &types, attributes: &[] },
            &["scf.condition", "scf.yield"].map(|terminator| NewRegion { arguments: &types, terminator }),
        );
        let (next, goes_on) = step(Self::before(self.ir, ends[0]), op.arguments()[0]);
        ends[0].set_operands(&[goes_on, next]);
        ends[1].set_operands(&ends[1].arguments_of_its_block());
        op.results()[0]
    }

    /// `gpu.thread_id`, `gpu.block_dim` or one of their kin, along x, y or z.
    pub fn launch_index(self, name: &str, dimension: usize) -> Result<Value<'a>> {
        let dimension = self.attributes().parse(&format!("#gpu<dim {}>", ["x", "y", "z"][dimension]))?;
        Ok(self.value(name, &[], self.types().index(), &[("dimension", dimension)]))
    }

    /// The thread's number in its subgroup.
    pub fn lane_id(self) -> Value<'a> {
        self.resize_unsigned(self.value("gpu.lane_id", &[], self.types().index(), &[]), self.types().integer(32))
    }

    pub fn barrier(self) {
        self.op("gpu.barrier", &[], &[], &[]);
    }
}

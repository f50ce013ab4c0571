//! Taking a slice out of a tensor, and putting one in.

use gpu_opt_passes::Result;
use gpu_opt_passes::mlir::{self, DYNAMIC, Op};

use super::{Importer, axes_for, declared_shape, integers, used};
use crate::expr::{Expr, Tensor, product};
use crate::graph::{Cost, Definition, Update};

/// A tensor that is put together from more parts than this is written part by part.
pub(super) const MOST_PARTS: usize = 8;

pub(super) struct Slice {
    pub offsets: Vec<Expr>,
    pub sizes: Vec<Expr>,
    pub steps: Vec<Expr>,
}

impl Slice {
    pub fn of_element(indices: Vec<Expr>) -> Self {
        let ones = vec![Expr::from(1); indices.len()];
        Self { offsets: indices, sizes: ones.clone(), steps: ones }
    }

    pub fn of_whole(sizes: Vec<Expr>) -> Self {
        Self { offsets: vec![0.into(); sizes.len()], steps: vec![1.into(); sizes.len()], sizes }
    }

    /// Where its element at `indices` is in the whole tensor.
    fn place_of(&self, indices: &[Expr]) -> Vec<Expr> {
        (0..indices.len()).map(|axis| self.offsets[axis] + indices[axis] * self.steps[axis]).collect()
    }

    /// Whether the whole tensor's element at `indices` is in it, and its indices there.
    fn find(&self, indices: &[Expr]) -> (Expr, Vec<Expr>) {
        let mut is_inside = Expr::from(true);
        let mut inner = Vec::new();
        for (axis, &index) in indices.iter().enumerate() {
            let mut distance = index - self.offsets[axis];
            let mut step = self.steps[axis];
            if step.range().0 < 1 {
                let sign = step.at_least(0).select(1.into(), (-1).into());
                distance = distance * sign;
                step = (step * sign).greatest(1);
            }
            let is_on_a_step = distance.modulo(step).below(1);
            is_inside =
                is_inside.and(distance.at_least(0)).and(distance.below(self.sizes[axis] * step)).and(is_on_a_step);
            inner.push(if self.sizes[axis] == 1.into() { 0.into() } else { distance.over(step) });
        }
        (is_inside, inner)
    }
}

/// The axes of a slice of `sizes` that a tensor of the shape `reduced` has. It lacks some whose size is 1.
fn kept_axes(sizes: &[i64], reduced: &[Option<u64>]) -> Vec<usize> {
    let mut kept = Vec::new();
    for (axis, &size) in sizes.iter().enumerate() {
        let must_keep = sizes.len() - axis == reduced.len() - kept.len();
        let matches = |wanted: &Option<u64>| wanted.map_or(DYNAMIC, |wanted| wanted as i64) == size || size != 1;
        if must_keep || reduced.get(kept.len()).is_some_and(matches) {
            kept.push(axis);
        }
    }
    kept
}

impl<'a> Importer<'a, '_> {
    /// `groups` has the offsets, the sizes and the strides that are operands.
    fn slice(&mut self, op: Op<'a>, groups: &[Vec<mlir::Value<'a>>]) -> Result<Slice> {
        let offsets = self.mixed(op, "static_offsets", &groups[0])?;
        let sizes = self.mixed(op, "static_sizes", &groups[1])?.into_iter().map(|size| self.size(size)).collect();
        let steps = self.mixed(op, "static_strides", &groups[2])?;
        Ok(Slice { offsets, sizes, steps })
    }

    /// Checks that a slice with any elements lies within `shape`. An offset that is on the device stays there if it is
    /// known to be right, as it is once a front end has clamped it.
    fn check_slice(&mut self, slice: &Slice, shape: &[Expr]) {
        let lasts = slice.place_of(&Vec::from_iter(slice.sizes.iter().map(|&size| size - 1)));
        let ends = slice.offsets.iter().chain(&lasts).zip(shape.iter().cycle());
        let doubtful = ends.filter(|(end, size)| !end.is_within(**size));
        let fits = Expr::all(doubtful.map(|(end, size)| end.compare("ult", *size)));
        self.assert(product(&slice.sizes).below(1).or(fits), "the slice is not within its tensor");
    }

    pub(super) fn extract_slice(&mut self, op: Op<'a>) -> Result<Tensor> {
        let groups = op.operand_groups();
        let source = self.tensor(groups[0][0])?;
        let slice = self.slice(op, &groups[1..])?;
        self.check_slice(&slice, &self.shape(source));
        let kept = kept_axes(&integers(op, "static_sizes"), &declared_shape(op, op.results()[0])?);
        self.map(kept.iter().map(|&axis| slice.sizes[axis]).collect(), |importer, indices| {
            let mut all = vec![Expr::from(0); slice.sizes.len()];
            for (&axis, &index) in kept.iter().zip(indices) {
                all[axis] = index;
            }
            Ok(importer.read(source, &slice.place_of(&all)))
        })
    }

    pub(super) fn insert_slice(&mut self, op: Op<'a>) -> Result<Tensor> {
        let groups = op.operand_groups();
        let source = self.tensor(groups[0][0])?;
        let slice = self.slice(op, &groups[2..])?;
        let kept = kept_axes(&integers(op, "static_sizes"), &declared_shape(op, groups[0][0])?);
        for (&axis, size) in kept.iter().zip(self.shape(source)) {
            self.same_size(slice.sizes[axis], size);
        }
        self.insert(self.tensor(groups[1][0])?, &slice, |importer, guard, indices| {
            importer.read_if(guard, source, &Vec::from_iter(kept.iter().map(|&axis| indices[axis])))
        })
    }

    /// `base` with what `element` gives, under a guard and for indices within `slice`, in that slice.
    pub(super) fn insert(
        &mut self,
        base: Tensor,
        slice: &Slice,
        element: impl Fn(&Self, Expr, &[Expr]) -> Expr,
    ) -> Result<Tensor> {
        let node = self.graph[base].clone();
        self.check_slice(slice, &node.shape);
        // A loop that fills a tensor slice by slice must not copy the whole of it in each iteration.
        let is_in_place = match node.definition {
            Definition::Given => node.region != 0 && node.region == self.open.number,
            Definition::Update(_) => node.region == self.open.number,
            Definition::Map(body) => {
                body.accesses().len() >= MOST_PARTS || Cost::of(&[body]).size > 4 * super::LARGEST_VIEW
            }
            _ => false,
        };
        if is_in_place {
            let axes = axes_for(&slice.sizes);
            let indices = used(&axes, &slice.sizes);
            let value = element(self, true.into(), &indices);
            let update = Update {
                base: self.require(base),
                value,
                indices: slice.place_of(&indices),
                axes,
                sizes: slice.sizes.clone(),
            };
            return Ok(self.define(node.shape, node.ty, Vec::new(), Definition::Update(update)));
        }
        self.map(node.shape, |importer, indices| {
            let (is_inside, inner) = slice.find(indices);
            Ok(is_inside
                .select(element(importer, is_inside, &inner), importer.read_if(is_inside.negated(), base, indices)))
        })
    }
}

//! The `linalg` dialect. Upstream has made a `linalg.generic` of each named operation that is one.

use gpu_opt_passes::mlir::{self, AffineExpr, AttributeExt, Op};
use gpu_opt_passes::{Result, bail};

use super::reductions::Folding;
use super::scalars::affine;
use super::{Importer, axes_for, is_tensor, unsupported, used};
use crate::combiner::Combiner;
use crate::expr::{Expr, Tensor, product};
use crate::graph::Value;
use crate::requests;

/// One operand of a `linalg.generic`, with the formulas for its indices.
struct Operand {
    value: Value,
    map: Vec<AffineExpr>,
}

impl<'a> Importer<'a, '_> {
    pub(super) fn linalg(&mut self, op: Op<'a>) -> Result<Vec<Tensor>> {
        match op.name() {
            "linalg.generic" | "linalg.map" if op.results().iter().any(is_tensor) => {
                let values = op.operands().into_iter().map(|name| self.operand(name)).collect::<Result<Vec<_>>>()?;
                self.generic(op, &values, op.results().len())
            }
            "linalg.generic" if requests::is_for_the_device(op) => self.generic_on_memrefs(op).map(|()| Vec::new()),
            "linalg.softmax" => Ok(vec![self.softmax(op)?]),
            "linalg.pack" => Ok(vec![self.pack(op)?]),
            "linalg.unpack" => Ok(vec![self.unpack(op)?]),
            _ => bail!(unsupported(op, "it is not among the operations on tensors")),
        }
    }

    pub(super) fn operand(&self, name: mlir::Value<'a>) -> Result<Value> {
        if is_tensor(&name) { self.value(name) } else { Ok(Value::Scalar(self.scalar(name)?)) }
    }

    fn operands_of_generic(&self, op: Op<'a>, values: &[Value]) -> (Vec<Operand>, usize) {
        let maps = op.attribute("indexing_maps").and_then(AttributeExt::as_array);
        let mut operands = Vec::new();
        for (position, &value) in values.iter().enumerate() {
            let map = match (&maps, value) {
                (Some(maps), _) => maps[position].as_affine_map().unwrap_or_default(),
                (None, Value::Tensor(tensor)) => (0..self.shape(tensor).len()).map(AffineExpr::Operand).collect(),
                (None, Value::Scalar(_)) => Vec::new(),
            };
            operands.push(Operand { value, map });
        }
        let iterators = op.attribute("iterator_types").and_then(AttributeExt::as_array);
        let dimensions = iterators.map_or_else(|| operands[0].map.len(), |iterators| iterators.len());
        (operands, dimensions)
    }

    /// The size of each loop. Every operand that has it as a dimension must agree, and the others must be large enough.
    fn loop_sizes(&mut self, op: Op<'a>, operands: &[Operand], dimensions: usize) -> Result<Vec<Expr>> {
        let mut sizes = vec![None; dimensions];
        let mut others = Vec::new();
        for operand in operands {
            let Value::Tensor(tensor) = operand.value else { continue };
            for (formula, size) in operand.map.iter().zip(self.shape(tensor)) {
                match formula {
                    AffineExpr::Operand(dimension) if *dimension < dimensions => {
                        sizes[*dimension] = Some(sizes[*dimension].map_or(size, |known| self.same_size(known, size)));
                    }
                    _ => others.push((formula, size)),
                }
            }
        }
        let Some(sizes) = sizes.into_iter().collect::<Option<Vec<_>>>() else {
            bail!(unsupported(op, "no operand gives the size of one of its loops"))
        };
        if others.iter().any(|(formula, _)| formula.operand_count() > dimensions) {
            bail!(unsupported(op, "its maps have symbols"));
        }
        let axes = axes_for(&sizes);
        for (formula, size) in others {
            let (least, most) = affine(formula, &axes).extremes();
            let fits = least.at_least(0).and(most.below(size));
            self.assert(
                product(&sizes).below(1).or(fits),
                "an operand is too small for the indices that its map gives",
            );
        }
        Ok(sizes)
    }

    /// `values` stand for the operands of `op`, of which the last `results` are its results' first values.
    pub(super) fn generic(&mut self, op: Op<'a>, values: &[Value], results: usize) -> Result<Vec<Tensor>> {
        let (operands, dimensions) = self.operands_of_generic(op, values);
        let sizes = self.loop_sizes(op, &operands, dimensions)?;
        let axes = axes_for(&sizes);
        let indices = used(&axes, &sizes);
        let (inputs, outputs) = operands.split_at(operands.len() - results);
        let mut arguments = Vec::new();
        for input in inputs {
            arguments.push(match input.value {
                Value::Tensor(tensor) => {
                    self.read(tensor, &Vec::from_iter(input.map.iter().map(|it| affine(it, &indices))))
                }
                Value::Scalar(scalar) => scalar,
            });
        }
        let bases: Vec<_> = outputs.iter().filter_map(|output| output.value.as_tensor()).collect();
        let olds: Vec<_> = bases.iter().map(|&base| Expr::variable(self.graph[base].ty)).collect();
        let (steps, assertions) = self.element_body(op, &[&arguments[..], &olds].concat(), &indices)?;

        let mut results = vec![Tensor(0); outputs.len()];
        for (number, output) in outputs.iter().enumerate() {
            // Results with one map are computed together, since each may use the others' old values.
            let together: Vec<_> = (0..outputs.len()).filter(|&other| outputs[other].map == output.map).collect();
            if together[0] != number {
                continue;
            }
            let foreign: Vec<_> =
                (0..olds.len()).filter(|other| !together.contains(other)).map(|other| olds[other]).collect();
            let mut own_steps: Vec<_> = together.iter().map(|&own| steps[own]).collect();
            if assertions.depend_on(&foreign)
                || own_steps.iter().any(|step| foreign.iter().any(|&old| step.depends_on(old)))
            {
                bail!(unsupported(op, "one result depends on the old value of another that has a different map"));
            }

            // A dimension that the map names alone is an axis of the result. Any other formula is a condition.
            let mut shape = self.shape(bases[number]);
            let mut result_axes = Vec::new();
            let mut is_written = Expr::from(true);
            for (formula, size) in output.map.iter().zip(&mut shape) {
                match *formula {
                    AffineExpr::Operand(dimension) if !result_axes.contains(&axes[dimension]) => {
                        *size = sizes[dimension];
                        result_axes.push(axes[dimension]);
                    }
                    _ => {
                        result_axes.push(Expr::axis(*size));
                        is_written = is_written.and(
                            used(&result_axes[result_axes.len() - 1..], &[*size])[0].equals(affine(formula, &indices)),
                        );
                    }
                }
            }
            let carried: Vec<_> = together.iter().map(|&own| olds[own]).collect();
            for (step, &old) in own_steps.iter_mut().zip(&carried) {
                *step = is_written.select(*step, old);
            }
            let looped: Vec<_> =
                (0..dimensions).filter(|&it| !result_axes.contains(&axes[it]) && sizes[it] != 1.into()).collect();
            let folding = Folding {
                firsts: together.iter().map(|&own| self.read(bases[own], &used(&result_axes, &shape))).collect(),
                shape,
                result_axes,
                axes: looped.iter().map(|&dimension| axes[dimension]).collect(),
                sizes: looped.iter().map(|&dimension| sizes[dimension]).collect(),
                carried,
                steps: own_steps,
                assertions: &assertions,
                tile: requests::tile_of(op, &self.callers)?,
            };
            for (&own, tensor) in together.iter().zip(self.fold(&folding)) {
                results[own] = tensor;
            }
        }
        Ok(results)
    }

    fn softmax(&mut self, op: Op<'a>) -> Result<Tensor> {
        let source = self.tensor(op.operands()[0])?;
        let axis = op.attribute("dimension").and_then(AttributeExt::as_integer).unwrap_or(0) as usize;
        let shape = self.shape(source);
        let ty = self.graph[source].ty;
        if !ty.is_float() {
            bail!(unsupported(op, "its elements must be floats"));
        }
        let wide = Combiner::FLOAT_SUM.working_type(ty);
        let row = |indices: &[Expr]| [&indices[..axis], &indices[axis + 1..]].concat();
        let widened =
            self.map(shape.clone(), |importer, indices| Ok(importer.read(source, indices).resized(wide, true)))?;
        let greatest = self.reduce_axis(widened, axis, Combiner::FLOAT_MAXIMUM);
        let powers = self.map(shape.clone(), |importer, indices| {
            let difference =
                importer.read(widened, indices).combined("arith.subf", importer.read(greatest, &row(indices)));
            Ok(Expr::operation("math.exp", &[difference], wide))
        })?;
        let total = self.reduce_axis(powers, axis, Combiner::FLOAT_SUM);
        self.map(shape, |importer, indices| {
            Ok(importer
                .read(powers, indices)
                .combined("arith.divf", importer.read(total, &row(indices)))
                .resized(ty, true))
        })
    }
}

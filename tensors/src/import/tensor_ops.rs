//! The `tensor` dialect.

use gpu_opt_passes::mlir::{self, AttributeExt, DYNAMIC, Op, TypeExt, ValueExt};
use gpu_opt_passes::{Result, bail};

use super::slices::Slice;
use super::{Importer, declared_shape, element_type, integers, unsupported};
use crate::expr::{Expr, Loop, Tensor, delinearize, linearize, product};
use crate::graph::Value;
use crate::ty::Ty;

/// The one of `choices` at `position`, where `starts` has the first position of each.
fn choose(position: Expr, starts: &[Expr], guard: Expr, choice: &impl Fn(usize, Expr) -> Expr, first: usize) -> Expr {
    if starts.len() == 1 {
        return choice(first, guard);
    }
    let (low, high) = starts.split_at(starts.len() / 2);
    let is_high = position.at_least(high[0]);
    let is_low = position.below(high[0]);
    is_high.select(
        choose(position, high, guard.and(is_high), choice, first + low.len()),
        choose(position, low, guard.and(is_low), choice, first),
    )
}

fn groups_of(op: Op<'_>) -> Vec<Vec<usize>> {
    let groups = op.attribute("reassociation").and_then(AttributeExt::as_array).unwrap_or_default();
    let axes = |group: mlir::Attribute<'_>| {
        group.as_array().into_iter().flatten().filter_map(|it| Some(it.as_integer()? as usize)).collect()
    };
    groups.into_iter().map(axes).collect()
}

fn pick(all: &[Expr], positions: &[usize]) -> Vec<Expr> {
    positions.iter().map(|&position| all[position]).collect()
}

impl<'a> Importer<'a, '_> {
    /// The numbers in the attribute `name`, with the next of `dynamic` for each that is left open.
    pub(super) fn mixed(&self, op: Op<'a>, name: &str, dynamic: &[mlir::Value<'a>]) -> Result<Vec<Expr>> {
        let mut given = self.scalars(dynamic)?.into_iter();
        let number = |number: i64| if number == DYNAMIC { given.next().unwrap_or(0.into()) } else { number.into() };
        Ok(integers(op, name).into_iter().map(number).collect())
    }

    /// The shape of the result of `op`, with the next of `dynamic` for each size that its type leaves open.
    fn result_shape(&mut self, op: Op<'a>, dynamic: &[mlir::Value<'a>]) -> Result<Vec<Expr>> {
        let mut given = self.scalars(dynamic)?.into_iter();
        let declared = declared_shape(op, op.results()[0])?;
        let size = |size: Option<u64>| {
            size.map_or_else(|| self.size(given.next().unwrap_or(0.into())), |size| (size as i64).into())
        };
        Ok(declared.into_iter().map(size).collect())
    }

    /// `shape`, checked against the sizes that the type of the result of `op` gives.
    pub(super) fn as_declared(&mut self, op: Op<'a>, shape: Vec<Expr>) -> Result<Vec<Expr>> {
        let declared = declared_shape(op, op.results()[0])?;
        if declared.len() != shape.len() {
            bail!(unsupported(op, format!("its tensor has the rank {}, and not {}", shape.len(), declared.len())));
        }
        let agreed = |(size, fixed): (Expr, Option<u64>)| {
            fixed.map_or(size, |fixed| self.same_size(size, (fixed as i64).into()))
        };
        Ok(shape.into_iter().zip(declared).map(agreed).collect())
    }

    /// Its elements are 0, so that every run gives the same bits.
    pub(super) fn empty(&mut self, op: Op<'a>, sizes: &[mlir::Value<'a>]) -> Result<Tensor> {
        let zero = Expr::zero(element_type(op, op.results()[0].ty())?);
        let shape = self.result_shape(op, sizes)?;
        self.map(shape, |_, _| Ok(zero))
    }

    /// Whether each of `indices` is within its size, after an assertion that it is wherever `guard` is true.
    pub(super) fn in_range(&mut self, guard: Expr, indices: &[Expr], shape: &[Expr]) -> Expr {
        let doubtful = indices.iter().zip(shape).filter(|(index, size)| !index.is_within(**size));
        let holds = Expr::all(doubtful.map(|(index, size)| index.compare("ult", *size)));
        let message = "an index is out of range";
        if self.element.is_none() && !holds.reads_memory() && !holds.has_variables() {
            self.assert(holds, message);
            return true.into();
        }
        holds.checked(guard.negated().or(holds), &self.located(message))
    }

    /// An element at indices that must be checked.
    pub(super) fn extract(&mut self, guard: Expr, tensor: Tensor, indices: &[Expr]) -> Expr {
        let is_there = self.in_range(guard, indices, &self.shape(tensor));
        // A view may have no read to carry the assertion.
        is_there.select(self.read_if(guard.and(is_there), tensor, indices), Expr::zero(self.graph[tensor].ty))
    }

    fn reshape(&mut self, source: Tensor, shape: Vec<Expr>) -> Result<Tensor> {
        let old = self.shape(source);
        self.assert(product(&old).compare("eq", product(&shape)), "the new shape has another number of elements");
        self.map(shape.clone(), |importer, indices| {
            Ok(importer.read(source, &delinearize(linearize(indices, &shape), &old)))
        })
    }

    pub(super) fn tensor_operation(&mut self, op: Op<'a>) -> Result<Value> {
        let operands = op.operands();
        let source = || self.tensor(operands[0]);
        let tensor = match op.name() {
            "tensor.rank" => return Ok(Value::Scalar((self.shape(source()?).len() as i64).into())),
            "tensor.dim" => return self.dimension(source()?, self.scalar(operands[1])?).map(Value::Scalar),
            "tensor.extract" => {
                return Ok(Value::Scalar(self.extract(true.into(), source()?, &self.scalars(&operands[1..])?)));
            }
            "tensor.empty" => self.empty(op, &operands)?,
            "tensor.splat" => {
                let element = self.scalar(operands[0])?;
                let shape = self.result_shape(op, &operands[1..])?;
                self.map(shape, |_, _| Ok(element))?
            }
            "tensor.from_elements" => {
                let elements = self.scalars(&operands)?;
                let starts: Vec<_> = (0..elements.len() as i64).map(Expr::from).collect();
                let shape = self.result_shape(op, &[])?;
                if elements.is_empty() {
                    return self.empty(op, &[]).map(Value::Tensor);
                }
                let element = |number: usize, _| elements[number];
                self.map(shape.clone(), |_, indices| {
                    Ok(choose(linearize(indices, &shape), &starts, true.into(), &element, 0))
                })?
            }
            "tensor.generate" => {
                let shape = self.result_shape(op, &operands)?;
                self.map(shape, |importer, indices| importer.yielded(op, indices))?
            }
            "tensor.cast" if op.results()[0].ty().shape().is_none() => source()?,
            "tensor.cast" => {
                let source = source()?;
                let shape = self.as_declared(op, self.shape(source))?;
                if shape == self.shape(source) {
                    source
                } else {
                    self.map(shape, |importer, indices| Ok(importer.read(source, indices)))?
                }
            }
            "tensor.bitcast" => {
                let source = source()?;
                let ty = element_type(op, op.results()[0].ty())?;
                self.map(self.shape(source), |importer, indices| {
                    Ok(importer.read(source, indices).cast("arith.bitcast", ty))
                })?
            }
            "tensor.collapse_shape" => self.collapse(op, source()?)?,
            "tensor.expand_shape" => self.expand(op, source()?)?,
            "tensor.reshape" => {
                let source = source()?;
                let sizes = self.tensor(operands[1])?;
                let rank = declared_shape(op, op.results()[0])?.len() as i64;
                let size = |axis: i64| self.size(self.read(sizes, &[axis.into()]).resized(Ty::INDEX, true));
                let shape = (0..rank).map(size).collect();
                let shape = self.as_declared(op, shape)?;
                self.reshape(source, shape)?
            }
            "tensor.extract_slice" => self.extract_slice(op)?,
            "tensor.insert_slice" => self.insert_slice(op)?,
            "tensor.insert" => {
                let element = self.scalar(operands[0])?;
                let slice = Slice::of_element(self.scalars(&operands[2..])?);
                self.insert(self.tensor(operands[1])?, &slice, |_, _, _| element)?
            }
            "tensor.pad" => self.pad(op, source()?)?,
            "tensor.concat" => self.concatenate(op)?,
            "tensor.gather" => self.gather(op, source()?)?,
            "tensor.scatter" => self.scatter(op, source()?)?,
            _ => bail!(unsupported(op, "it is not among the operations on tensors")),
        };
        Ok(Value::Tensor(tensor))
    }

    fn dimension(&mut self, tensor: Tensor, axis: Expr) -> Result<Expr> {
        let shape = self.shape(tensor);
        let guard = self.element.as_ref().map_or(true.into(), |element| element.guard);
        let is_there = self.in_range(guard, &[axis], &[(shape.len() as i64).into()]);
        let sizes = (0..).zip(shape);
        Ok(sizes.fold(0.into(), |others, (number, size): (i64, _)| {
            is_there.and(axis.equals(number.into())).select(size, others)
        }))
    }

    /// What the body of `op` yields for `indices`.
    fn yielded(&mut self, op: Op<'a>, indices: &[Expr]) -> Result<Expr> {
        let (results, assertions) = self.element_body(op, indices, &[])?;
        Ok(assertions.guarding(results[0]))
    }

    fn collapse(&mut self, op: Op<'a>, source: Tensor) -> Result<Tensor> {
        let old = self.shape(source);
        let groups = groups_of(op);
        let shape = self.as_declared(op, groups.iter().map(|group| product(&pick(&old, group))).collect())?;
        self.map(shape, |importer, indices| {
            let mut inner: Vec<_> =
                groups.iter().zip(indices).flat_map(|(group, &index)| delinearize(index, &pick(&old, group))).collect();
            inner.resize(old.len(), 0.into());
            Ok(importer.read(source, &inner))
        })
    }

    fn expand(&mut self, op: Op<'a>, source: Tensor) -> Result<Tensor> {
        let groups = groups_of(op);
        let shape = self.mixed(op, "static_output_shape", &op.operands()[1..])?;
        let shape: Vec<_> = shape.into_iter().map(|size| self.size(size)).collect();
        for (group, size) in groups.iter().zip(self.shape(source)) {
            self.same_size(size, product(&pick(&shape, group)));
        }
        self.map(shape.clone(), |importer, indices| {
            let inner: Vec<_> =
                groups.iter().map(|group| linearize(&pick(indices, group), &pick(&shape, group))).collect();
            Ok(importer.read(source, &inner))
        })
    }

    fn pad(&mut self, op: Op<'a>, source: Tensor) -> Result<Tensor> {
        let groups = op.operand_groups();
        let old = self.shape(source);
        let low = self.mixed(op, "static_low", &groups[1])?;
        let low: Vec<_> = low.into_iter().map(|count| self.on_host(count)).collect();
        let high = self.mixed(op, "static_high", &groups[2])?;
        let shape = (0..old.len()).map(|axis| self.size(low[axis] + old[axis] + high[axis])).collect();
        let shape = self.as_declared(op, shape)?;
        self.map(shape, |importer, indices| {
            let inner: Vec<_> = indices.iter().zip(&low).map(|(&index, &low)| index - low).collect();
            let is_inside =
                Expr::all(inner.iter().zip(&old).map(|(index, &size)| index.at_least(0).and(index.below(size))));
            let padding = importer.yielded(op, indices)?.at(&[], &[], is_inside.negated());
            Ok(is_inside.select(importer.read_if(is_inside, source, &inner), padding))
        })
    }

    fn concatenate(&mut self, op: Op<'a>) -> Result<Tensor> {
        let axis = op.attribute("dim").and_then(AttributeExt::as_integer).unwrap_or(0) as usize;
        let parts = op.operands().into_iter().map(|operand| self.tensor(operand)).collect::<Result<Vec<_>>>()?;
        let mut shape = self.shape(parts[0]);
        shape[axis] = 0.into();
        let mut starts = Vec::new();
        for &part in &parts {
            starts.push(shape[axis]);
            for (other, size) in self.shape(part).into_iter().enumerate() {
                shape[other] = if other == axis { shape[axis] + size } else { self.same_size(shape[other], size) };
            }
        }
        let shape = self.as_declared(op, shape)?;
        if parts.len() > super::slices::MOST_PARTS {
            let mut whole = self.map(shape.clone(), |importer, _| Ok(Expr::zero(importer.graph[parts[0]].ty)))?;
            for (&part, &start) in parts.iter().zip(&starts) {
                let mut slice = Slice::of_whole(self.shape(part));
                slice.offsets[axis] = start;
                whole =
                    self.insert(whole, &slice, |importer, guard, indices| importer.read_if(guard, part, indices))?;
            }
            return Ok(whole);
        }
        self.map(shape, |importer, indices| {
            let element = |number: usize, guard| {
                let mut inner = indices.to_vec();
                inner[axis] = inner[axis] - starts[number];
                importer.read_if(guard, parts[number], &inner)
            };
            Ok(choose(indices[axis], &starts, true.into(), &element, 0))
        })
    }

    /// The coordinates that the tensor `list` has at `position`.
    fn coordinates(&self, list: Tensor, position: &[Expr], count: usize) -> Vec<Expr> {
        let coordinate = |number: i64| self.read(list, &[position, &[number.into()]].concat()).resized(Ty::INDEX, true);
        (0..count as i64).map(coordinate).collect()
    }

    fn gather(&mut self, op: Op<'a>, source: Tensor) -> Result<Tensor> {
        let list = self.tensor(op.operands()[1])?;
        let gathered: Vec<_> = integers(op, "gather_dims").into_iter().map(|axis| axis as usize).collect();
        let old = self.shape(source);
        let outer = self.shape(list).len() - 1;
        let keeps_ones = declared_shape(op, op.results()[0])?.len() == outer + old.len();
        let kept: Vec<_> = (0..old.len()).filter(|axis| keeps_ones || !gathered.contains(axis)).collect();
        let mut shape = self.shape(list)[..outer].to_vec();
        shape.extend(kept.iter().map(|axis| if gathered.contains(axis) { 1.into() } else { old[*axis] }));
        self.map(shape, |importer, indices| {
            let mut inner = vec![Expr::from(0); old.len()];
            let coordinates = importer.coordinates(list, &indices[..outer], gathered.len());
            for (&axis, &index) in kept.iter().zip(&indices[outer..]).chain(gathered.iter().zip(&coordinates)) {
                inner[axis] = index;
            }
            Ok(importer.extract(true.into(), source, &inner))
        })
    }

    /// Each element looks through all the coordinates for its own.
    fn scatter(&mut self, op: Op<'a>, source: Tensor) -> Result<Tensor> {
        let base = self.tensor(op.operands()[1])?;
        let list = self.tensor(op.operands()[2])?;
        let scattered: Vec<_> = integers(op, "scatter_dims").into_iter().map(|axis| axis as usize).collect();
        let shape = self.shape(base);
        let mut outer = self.shape(list);
        outer.pop();
        let keeps_ones = self.shape(source).len() == outer.len() + shape.len();
        let kept: Vec<_> = (0..shape.len()).filter(|axis| keeps_ones || !scattered.contains(axis)).collect();
        let sizes = kept.iter().map(|axis| if scattered.contains(axis) { 1.into() } else { shape[*axis] });
        for (wanted, given) in outer.iter().copied().chain(sizes).zip(self.shape(source)) {
            self.same_size(wanted, given);
        }
        self.map(shape.clone(), |importer, indices| {
            let count = product(&outer);
            let counter = Expr::axis(count);
            let mut position = delinearize(counter, &outer);
            let coordinates = importer.coordinates(list, &position, scattered.len());
            let is_there = importer.in_range(true.into(), &coordinates, &pick(&shape, &scattered));
            let is_own =
                is_there.and(Expr::all(coordinates.iter().zip(&scattered).map(|(at, &axis)| at.equals(indices[axis]))));
            position.extend(kept.iter().map(|axis| if scattered.contains(axis) { 0.into() } else { indices[*axis] }));
            let first = importer.read(base, indices);
            let old = Expr::variable(first.ty());
            let step = is_own.select(importer.read_if(is_own, source, &position), old);
            Ok(Expr::looped(Loop { counter, count, carried: vec![old], firsts: vec![first], steps: vec![step] })[0])
        })
    }
}

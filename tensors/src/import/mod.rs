//! Reads a function on tensors into a [`Graph`]. Calls are inlined, and whatever moves no data becomes an index map.

mod buffers;
mod constants;
mod control;
mod linalg;
mod packing;
mod reductions;
mod scalars;
mod selections;
mod slices;
mod tensor_ops;

use std::collections::HashMap;
use std::rc::Rc;

use gpu_opt_passes::analysis::symbols::Symbols;
use gpu_opt_passes::mlir::{self, AttributeExt, Op, TypeExt, ValueExt};
use gpu_opt_passes::{Diagnostic, Kind as ErrorKind, Result, bail};
use melior::ir::{TypeLike, ValueLike};

pub use self::constants::Constants;
pub use self::reductions::nested_loops;
use crate::expr::{self, Expr, Kind, Place, Tensor};
use crate::graph::{Cost, Definition, Graph, Node, Region, Statement, Typed, Value};
use crate::requests;
use crate::ty::Ty;

/// Past this many expressions, a program is refused. Calls that each make two more can reach any number.
const MOST_EXPRESSIONS: usize = 20_000_000;
const MOST_OPERATIONS: usize = 2_000_000;
/// A tensor that is defined by no more parts than this, and computes next to nothing, is replaced by its definition.
const LARGEST_VIEW: usize = 96;
/// No tensor has more elements.
const MOST_ELEMENTS: u128 = 1 << 48;

/// One of the source's operations that the host runs as it is, with the values that it takes from outside.
pub struct KeptOperation<'a> {
    pub op: Op<'a>,
    pub captured: Vec<mlir::Value<'a>>,
}

/// What the functions of one module share.
pub struct Shared<'a> {
    pub symbols: Symbols<'a>,
    pub constants: Constants<'a>,
    pub kept: Vec<KeptOperation<'a>>,
}

pub struct Function {
    pub graph: Graph,
    pub body: Region,
    /// Sizes that are checked, before anything else is done, to equal others.
    pub equal_sizes: Vec<(Expr, Expr)>,
}

/// A region that is being read.
#[derive(Default)]
struct Open {
    number: usize,
    statements: Vec<(Statement, Place)>,
    /// The tensors since the last statement that the host must wait for.
    pending: Vec<Tensor>,
    /// The values on the device that the host has waited for.
    fetched: HashMap<Expr, Expr>,
}

/// The body of an operation on elements that is being read.
struct Element {
    /// What `linalg.index` gives.
    indices: Vec<Expr>,
    /// Whether the operations that are being read are reached.
    guard: Expr,
    assertions: Vec<(Expr, Rc<str>, Place)>,
}

pub struct Importer<'a, 's> {
    shared: &'s mut Shared<'a>,
    graph: Graph,
    /// By their addresses.
    values: HashMap<usize, Value>,
    open: Open,
    /// The regions around that one.
    outer: Vec<Open>,
    regions: usize,
    element: Option<Element>,
    /// The functions that are being inlined.
    callers: Vec<Op<'a>>,
    place: Place,
    operations: usize,
    equal_sizes: Vec<(Expr, Expr)>,
}

pub fn is_tensor(value: &mlir::Value<'_>) -> bool {
    value.ty().is_tensor()
}

/// Whether `op`, or anything in it, takes or makes a tensor, or is to be compiled as if it did.
pub fn has_tensors(op: Op<'_>) -> bool {
    let has_own = |op: Op<'_>| op.operands().iter().chain(&op.results()).chain(&op.arguments()).any(is_tensor);
    op.walk().into_iter().any(|op| has_own(op) || requests::is_for_the_device(op))
}

/// The type that stands for `ty` in host code.
pub fn host_type(ty: mlir::Type<'_>) -> String {
    let text = ty.to_text();
    if ty.is_tensor() { text.replacen("tensor", "memref", 1) } else { text }
}

fn unsupported(op: Op<'_>, why: impl std::fmt::Display) -> Diagnostic {
    op.error(ErrorKind::Unsupported, format!("cannot compile this `{}`: {why}", op.name()))
}

fn element_type(op: Op<'_>, ty: mlir::Type<'_>) -> Result<Ty> {
    let text = ty.element().to_text();
    if ty.is_tensor() && ty.to_text().contains(',') {
        bail!(unsupported(op, "a tensor with an encoding, such as a sparse one, is not supported"));
    }
    match Ty::parse(&text) {
        Ty::Other => bail!(unsupported(op, format!("a tensor cannot have elements of `{text}`"))),
        known => Ok(known),
    }
}

/// The sizes that the type of `value` gives.
fn declared_shape(op: Op<'_>, value: mlir::Value<'_>) -> Result<Vec<Option<u64>>> {
    let Some(shape) = value.ty().shape() else { bail!(unsupported(op, "a tensor's rank must be known")) };
    if shape.iter().flatten().fold(1, |all: u128, &size| all.saturating_mul(size.max(1).into())) > MOST_ELEMENTS {
        bail!(unsupported(op, format!("`{}` is past the limit of 2^48 elements", value.ty().to_text())));
    }
    Ok(shape)
}

fn integers(op: Op<'_>, name: &str) -> Vec<i64> {
    op.attribute(name).and_then(AttributeExt::as_integers).unwrap_or_default()
}

impl<'a, 's> Importer<'a, 's> {
    pub fn import(function: Op<'a>, shared: &'s mut Shared<'a>) -> Result<Function> {
        let mut importer = Self {
            shared,
            graph: Graph::default(),
            values: HashMap::new(),
            open: Open::default(),
            outer: Vec::new(),
            regions: 0,
            element: None,
            callers: vec![function],
            place: function.location().map(Rc::new),
            operations: 0,
            equal_sizes: Vec::new(),
        };
        let block = control::only_block(function)?;
        let arguments = importer.receive_all(function, &function.arguments())?;
        let results = importer.block(&block)?;
        let results = importer.pass_all(&results)?;
        importer.flush();
        let body = Region { arguments, statements: importer.open.statements, results };
        Ok(Function { graph: importer.graph, body, equal_sizes: importer.equal_sizes })
    }

    /// Reads a block, and returns its terminator's operands.
    fn block(&mut self, ops: &[Op<'a>]) -> Result<Vec<mlir::Value<'a>>> {
        let Some((end, ops)) = ops.split_last() else { return Ok(Vec::new()) };
        let outer_place = self.place.clone();
        for &op in ops {
            self.operations += 1;
            if self.operations > MOST_OPERATIONS || expr::count() > MOST_EXPRESSIONS {
                bail!(unsupported(
                    op,
                    format!("with its calls inlined, the function is past the limit of {MOST_OPERATIONS} operations")
                ));
            }
            self.set_place(op.location().map(Rc::new).or(outer_place.clone()));
            self.operation(op)?;
        }
        self.set_place(outer_place);
        Ok(end.operands())
    }

    fn set_place(&mut self, place: Place) {
        expr::set_place(place.clone());
        self.place = place;
    }

    fn operation(&mut self, op: Op<'a>) -> Result<()> {
        let results = match op.dialect() {
            _ if self.element.is_some() => self.in_element(op)?,
            _ if !has_tensors(op) => match self.scalar_operation(op)? {
                Some(results) => results.into_iter().map(Value::Scalar).collect(),
                None => self.keep(op)?,
            },
            "arith" if op.name() == "arith.constant" => vec![Value::Tensor(self.constant(op)?)],
            "arith" | "math" | "complex" | "builtin" => self.elementwise(op)?,
            "bufferization" => self.bufferization(op)?,
            "func" => self.call(op)?,
            "linalg" => self.linalg(op)?.into_iter().map(Value::Tensor).collect(),
            "scf" => self.control_flow(op)?,
            "vector" if op.name() == "vector.transfer_read" => self.with_memrefs(op)?,
            "tensor" => vec![self.tensor_operation(op)?],
            _ => bail!(crate::converters::advise(
                unsupported(op, "it is not among the operations on tensors"),
                op.name()
            )),
        };
        for (result, value) in op.results().into_iter().zip(results) {
            self.bind(result, value);
        }
        Ok(())
    }

    fn bind(&mut self, name: mlir::Value<'a>, value: Value) {
        self.values.insert(name.to_raw().ptr.addr(), value);
    }

    fn value(&self, name: mlir::Value<'a>) -> Result<Value> {
        let lost = || {
            Diagnostic::error(ErrorKind::Internal, "a value is used before it is defined")
                .at(self.place.as_deref().cloned())
        };
        Ok(self.values.get(&name.to_raw().ptr.addr()).copied().ok_or_else(lost)?)
    }

    fn misplaced(&self, name: mlir::Value<'a>) -> Diagnostic {
        let message = format!("a `{}` cannot be used here, in a function on tensors", name.ty().to_text());
        Diagnostic::error(ErrorKind::Unsupported, message).at(self.place.as_deref().cloned())
    }

    fn tensor(&self, name: mlir::Value<'a>) -> Result<Tensor> {
        if let Value::Tensor(tensor) = self.value(name)? { Ok(tensor) } else { bail!(self.misplaced(name)) }
    }

    fn scalar(&self, name: mlir::Value<'a>) -> Result<Expr> {
        match self.value(name)? {
            Value::Scalar(scalar) if scalar.ty() != Ty::Other => Ok(scalar),
            _ => bail!(self.misplaced(name)),
        }
    }

    fn scalars(&self, names: &[mlir::Value<'a>]) -> Result<Vec<Expr>> {
        names.iter().map(|&name| self.scalar(name)).collect()
    }

    fn shape(&self, tensor: Tensor) -> Vec<Expr> {
        self.graph[tensor].shape.clone()
    }

    fn define(&mut self, shape: Vec<Expr>, ty: Ty, axes: Vec<Expr>, definition: Definition) -> Tensor {
        let place = self.place.clone();
        let tensor =
            self.graph.add(Node { shape, ty, axes, definition, place, region: self.open.number, is_required: false });
        self.open.pending.push(tensor);
        tensor
    }

    /// A tensor whose element at any indices is what `element` makes of them.
    fn map(&mut self, shape: Vec<Expr>, element: impl FnOnce(&mut Self, &[Expr]) -> Result<Expr>) -> Result<Tensor> {
        let axes = axes_for(&shape);
        let body = element(self, &used(&axes, &shape))?;
        Ok(self.define(shape, body.ty(), axes, Definition::Map(body)))
    }

    fn read(&self, tensor: Tensor, indices: &[Expr]) -> Expr {
        self.read_if(true.into(), tensor, indices)
    }

    /// An element, which need be there only where `guard` is true.
    fn read_if(&self, guard: Expr, tensor: Tensor, indices: &[Expr]) -> Expr {
        let node = &self.graph[tensor];
        match node.definition {
            _ if node.count() == 0.into() => Expr::zero(node.ty),
            Definition::Map(body) if is_view(body) => body.at(&node.axes, indices, guard),
            _ => Expr::read(tensor, node.ty, indices.into(), if indices.is_empty() { true.into() } else { guard }),
        }
    }

    /// Ends the kernels so far, since the host is about to do something that may need them.
    fn flush(&mut self) {
        let pending = std::mem::take(&mut self.open.pending);
        if !pending.is_empty() {
            self.open.statements.push((Statement::Compute(pending), self.place.clone()));
        }
    }

    fn state(&mut self, statement: Statement) {
        self.flush();
        self.open.statements.push((statement, self.place.clone()));
    }

    fn require(&mut self, tensor: Tensor) -> Tensor {
        self.graph[tensor].is_required = true;
        tensor
    }

    /// `value` as the host knows it, after a wait if it is computed from a tensor.
    fn on_host(&mut self, value: Expr) -> Expr {
        if !value.reads_memory() {
            return value;
        }
        if let Some(known) = [&self.open].into_iter().chain(&self.outer).find_map(|open| open.fetched.get(&value)) {
            return *known;
        }
        let tensor = match value.tensor() {
            Some(tensor) if self.graph[tensor].shape.is_empty() => tensor,
            _ => self.define(Vec::new(), value.ty(), Vec::new(), Definition::Map(value)),
        };
        let fetched = if value.ty() == Ty::INDEX { Expr::host_index(value.range()) } else { Expr::host(value.ty()) };
        self.require(tensor);
        self.state(Statement::Fetch { tensor, value: fetched });
        self.open.fetched.insert(value, fetched);
        fetched
    }

    /// Has the host check `holds` before the kernels that have not been launched yet.
    fn assert(&mut self, holds: Expr, message: &str) {
        let holds = self.on_host(holds);
        if holds != true.into() {
            self.open.statements.push((Statement::Assert { holds, message: message.into() }, self.place.clone()));
        }
    }

    /// `value`, checked to be fit for a tensor's size.
    fn size(&mut self, value: Expr) -> Expr {
        let size = self.on_host(value);
        if size.range().0 < 0 || size.range().1 == i64::MAX {
            self.assert(
                size.compare("ule", (MOST_ELEMENTS as i64).into()),
                "a tensor's size is negative, or too large",
            );
        }
        size
    }

    /// Checks that two sizes agree, and returns the plainer.
    fn same_size(&mut self, one: Expr, other: Expr) -> Expr {
        self.assert(one.compare("eq", other), "the sizes of these tensors do not agree");
        let (kept, dropped) = if other.as_index().is_some() || one.as_index().is_none() && other < one {
            (other, one)
        } else {
            (one, other)
        };
        let is_first =
            self.outer.is_empty() && self.open.statements.iter().all(|(it, _)| matches!(it, Statement::Assert { .. }));
        if is_first && kept != dropped && dropped.is_host_value() && !kept.depends_on(dropped) {
            self.equal_sizes.push((dropped, kept));
        }
        kept
    }

    /// A tensor of the shape and the elements of `name`, which a statement or a caller gives.
    fn given(&mut self, op: Op<'a>, name: mlir::Value<'a>) -> Result<Tensor> {
        let size = |size: Option<u64>| size.map_or_else(Expr::host_size, |size| (size as i64).into());
        let shape: Vec<_> = declared_shape(op, name)?.into_iter().map(size).collect();
        Ok(self.define(shape, element_type(op, name.ty())?, Vec::new(), Definition::Given))
    }

    /// What stands for `name`, which a statement or a caller gives.
    fn receive(&mut self, op: Op<'a>, name: mlir::Value<'a>) -> Result<Typed> {
        let value = if is_tensor(&name) {
            Value::Tensor(self.given(op, name)?)
        } else {
            Value::Scalar(Expr::host(Ty::parse(&name.ty().to_text())))
        };
        self.bind(name, value);
        Ok(Typed { value, ty: host_type(name.ty()) })
    }

    fn receive_all(&mut self, op: Op<'a>, names: &[mlir::Value<'a>]) -> Result<Vec<Typed>> {
        names.iter().map(|&name| self.receive(op, name)).collect()
    }

    /// `names` as a statement takes them: tensors in memory, and numbers on the host.
    fn pass_all(&mut self, names: &[mlir::Value<'a>]) -> Result<Vec<Typed>> {
        let mut passed = Vec::new();
        for &name in names {
            let value = match self.value(name)? {
                Value::Tensor(tensor) => {
                    let own = self.defined_here(tensor);
                    Value::Tensor(self.require(own))
                }
                Value::Scalar(scalar) => Value::Scalar(self.on_host(scalar)),
            };
            passed.push(Typed { value, ty: host_type(name.ty()) });
        }
        Ok(passed)
    }

    /// A view from an outer region is computed where it is needed, since whoever takes it needs a copy of its own.
    fn defined_here(&mut self, tensor: Tensor) -> Tensor {
        match self.graph[tensor].clone() {
            Node { definition: Definition::Map(body), shape, ty, axes, region, .. }
                if is_view(body) && region != self.open.number =>
            {
                self.define(shape, ty, axes, Definition::Map(body))
            }
            _ => tensor,
        }
    }
}

fn axes_for(shape: &[Expr]) -> Vec<Expr> {
    shape.iter().map(|&size| Expr::axis(size)).collect()
}

/// `axes`, with 0 for each that can be nothing else.
fn used(axes: &[Expr], shape: &[Expr]) -> Vec<Expr> {
    axes.iter().zip(shape).map(|(&axis, &size)| if size == 1.into() { 0.into() } else { axis }).collect()
}

/// Whether `body` only moves data, or makes something simple of its indices.
fn is_view(body: Expr) -> bool {
    let cost = Cost::of(&[body]);
    let is_checked = || body.parts().into_iter().any(|part| matches!(*part.kind(), Kind::Checked { .. }));
    cost.size <= LARGEST_VIEW && cost.work <= if cost.reads == 0 { 8 } else { 0 } && !is_checked()
}

//! A function as tensors that are defined by expressions, and the statements that the host runs around them.

use std::rc::Rc;

use indexmap::IndexSet;

use crate::combiner::Combiner;
use crate::expr::{Expr, Kind, Place, Tensor, product};
use crate::kernel::Kernel;
use crate::requests::TileRequest;
use crate::ty::Ty;

#[derive(Clone)]
pub struct Node {
    /// The host knows each size.
    pub shape: Vec<Expr>,
    pub ty: Ty,
    /// The variables by which its definition names an element's indices.
    pub axes: Vec<Expr>,
    pub definition: Definition,
    pub place: Place,
    /// The region in which it is defined.
    pub region: usize,
    /// Whether a statement needs it in memory.
    pub is_required: bool,
}

#[derive(Clone)]
pub enum Definition {
    /// A statement gives it, or it is an argument of the function or of a region.
    Given,
    /// It is this many bytes into the program's constants.
    Constant(usize),
    /// Each element by itself.
    Map(Expr),
    Reduction(Reduction),
    /// A reduction that is to be computed in tiles.
    Product(Product),
    Attention(Box<Attention>),
    /// Each element combines `term` over the indices along `axis` up to its own, or from its own on if `is_reversed`.
    Scan {
        term: Expr,
        combiner: Combiner,
        axis: usize,
        is_reversed: bool,
    },
    /// Another tensor with some elements replaced, in place if that one is not needed again.
    Update(Update),
}

/// Each element combines `term` over all the values of `axes`, in any order.
#[derive(Clone)]
pub struct Reduction {
    pub term: Expr,
    pub combiner: Combiner,
    pub axes: Vec<Expr>,
    pub sizes: Vec<Expr>,
    /// What the source asks for, should it be a product.
    pub tile: Option<TileRequest>,
}

impl Reduction {
    pub fn new(term: Expr, combiner: Combiner, axes: Vec<Expr>, sizes: Vec<Expr>) -> Self {
        Self { term, combiner, axes, sizes, tile: None }
    }
}

/// What a dimension of a product's result is. Only the left factor depends on a row, and only the right one on a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Batch,
    Row,
    Column,
}

/// Each element sums the product of `factors` over the `depth` values of `step`.
#[derive(Clone)]
pub struct Product {
    /// In the type of the sum.
    pub factors: [Expr; 2],
    /// For each dimension.
    pub sides: Vec<Side>,
    pub step: Expr,
    pub depth: Expr,
    pub tile: Option<TileRequest>,
}

/// Each element sums `value` over the `length` values of `position`, weighted by the softmax of `score`.
#[derive(Clone)]
pub struct Attention {
    pub query: Expr,
    pub key: Expr,
    pub value: Expr,
    /// In terms of `dot`, which stands for the sum of `query` times `key` over the `features` values of `feature`.
    pub score: Expr,
    pub dot: Expr,
    /// The type that the weights are rounded to.
    pub weight: Ty,
    /// For each dimension. A row is a query.
    pub sides: Vec<Side>,
    pub position: Expr,
    pub length: Expr,
    pub feature: Expr,
    pub features: Expr,
    /// Whether a row whose scores are all minus infinity has weights of 0, and not NaN.
    pub masked_rows_are_zero: bool,
}

/// For all the values of `axes`, `value` goes to `indices`.
#[derive(Clone)]
pub struct Update {
    pub base: Tensor,
    pub value: Expr,
    pub indices: Vec<Expr>,
    pub axes: Vec<Expr>,
    pub sizes: Vec<Expr>,
}

impl Node {
    pub fn count(&self) -> Expr {
        product(&self.shape)
    }

    pub fn bytes(&self) -> Expr {
        self.count() * self.ty.size()
    }

    /// The expressions in its definition, other than sizes.
    pub fn expressions(&self) -> Vec<Expr> {
        match &self.definition {
            Definition::Given | Definition::Constant(_) => Vec::new(),
            Definition::Map(term) | Definition::Scan { term, .. } | Definition::Reduction(Reduction { term, .. }) => {
                vec![*term]
            }
            Definition::Product(product) => product.factors.into(),
            Definition::Attention(attention) => vec![attention.query, attention.key, attention.value, attention.score],
            Definition::Update(update) => [&[update.value], &update.indices[..]].concat(),
        }
    }

    /// Replaces what [`Node::expressions`] gives.
    pub fn set_expressions(&mut self, new: &[Expr]) {
        match &mut self.definition {
            Definition::Given | Definition::Constant(_) => {}
            Definition::Map(term) | Definition::Scan { term, .. } | Definition::Reduction(Reduction { term, .. }) => {
                *term = new[0]
            }
            Definition::Product(product) => product.factors = [new[0], new[1]],
            Definition::Attention(attention) => {
                [attention.query, attention.key, attention.value, attention.score] = [new[0], new[1], new[2], new[3]];
            }
            Definition::Update(update) => {
                update.value = new[0];
                update.indices = new[1..].into();
            }
        }
    }

    /// The variables over which its expressions are computed, and their sizes.
    pub fn iteration_space(&self) -> (Vec<Expr>, Vec<Expr>) {
        match &self.definition {
            Definition::Reduction(Reduction { axes, sizes, .. }) => {
                ([&self.axes[..], axes].concat(), [&self.shape[..], sizes].concat())
            }
            Definition::Product(Product { step, depth, .. }) => {
                ([&self.axes[..], &[*step]].concat(), [&self.shape[..], &[*depth]].concat())
            }
            Definition::Attention(attention) => {
                let Attention { position, feature, length, features, .. } = **attention;
                ([&self.axes[..], &[position, feature]].concat(), [&self.shape[..], &[length, features]].concat())
            }
            Definition::Update(Update { axes, sizes, .. }) => (axes.clone(), sizes.clone()),
            _ => (self.axes.clone(), self.shape.clone()),
        }
    }
}

/// What passes into or out of a region, or a function.
#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Tensor(Tensor),
    Scalar(Expr),
}

impl Value {
    pub fn as_tensor(self) -> Option<Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }
}

/// A value with its type as the source has it, but with `memref` for `tensor`.
#[derive(Clone)]
pub struct Typed {
    pub value: Value,
    pub ty: String,
}

#[derive(Default)]
pub struct Region {
    pub arguments: Vec<Typed>,
    pub statements: Vec<(Statement, Place)>,
    pub results: Vec<Typed>,
}

pub enum Statement {
    /// Kernels compute those of these tensors that must be in memory.
    Compute(Vec<Tensor>),
    /// What fusion makes of those.
    Launch(Box<Kernel>),
    Assert {
        holds: Expr,
        message: Rc<str>,
    },
    /// The host waits for the one element of `tensor`.
    Fetch {
        tensor: Tensor,
        value: Expr,
    },
    /// One of the source's own operations, by its number among those that are kept.
    Kept {
        number: usize,
        operands: Vec<Typed>,
        results: Vec<Typed>,
    },
    /// A tensor becomes a copy of a memref.
    FromMemref {
        memref: Typed,
        tensor: Tensor,
    },
    /// A memref that the host can read becomes a copy of a tensor. It is new unless `is_given`.
    ToMemref {
        tensor: Tensor,
        memref: Typed,
        is_given: bool,
    },
    /// The body's first argument counts from `bounds[0]` up to `bounds[1]`, in steps of `bounds[2]`.
    For {
        bounds: [Expr; 3],
        is_unsigned: bool,
        firsts: Vec<Typed>,
        body: Region,
        results: Vec<Typed>,
    },
    /// The first of `test`'s results says whether to go on.
    While {
        firsts: Vec<Typed>,
        test: Region,
        body: Region,
        results: Vec<Typed>,
    },
    If {
        condition: Expr,
        branches: [Region; 2],
        results: Vec<Typed>,
    },
}

impl Statement {
    pub fn regions(&self) -> Vec<&Region> {
        match self {
            Self::For { body, .. } => vec![body],
            Self::While { test, body, .. } => vec![test, body],
            Self::If { branches, .. } => branches.iter().collect(),
            _ => Vec::new(),
        }
    }

    pub fn regions_mut(&mut self) -> Vec<&mut Region> {
        match self {
            Self::For { body, .. } => vec![body],
            Self::While { test, body, .. } => vec![test, body],
            Self::If { branches, .. } => branches.iter_mut().collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
}

impl Graph {
    pub fn add(&mut self, node: Node) -> Tensor {
        self.nodes.push(node);
        Tensor(self.nodes.len() - 1)
    }

    pub fn tensors(&self) -> impl DoubleEndedIterator<Item = Tensor> + use<> {
        (0..self.nodes.len()).map(Tensor)
    }

    /// The tensors that one is computed from.
    pub fn inputs_of(&self, tensor: Tensor) -> IndexSet<Tensor> {
        let mut inputs = Expr::tensors_in(&self[tensor].expressions());
        if let Definition::Update(update) = &self[tensor].definition {
            inputs.insert(update.base);
        }
        inputs
    }

    /// `expr` with a load in place of each read.
    pub fn with_loads(&self, expr: Expr) -> Expr {
        expr.rewrite(|_, part| match &*part.kind() {
            Kind::Read { tensor, indices, guard } => {
                Expr::load(*tensor, part.ty(), crate::expr::linearize(indices, &self[*tensor].shape), *guard)
            }
            _ => part,
        })
    }
}

impl std::ops::Index<Tensor> for Graph {
    type Output = Node;

    fn index(&self, tensor: Tensor) -> &Node {
        &self.nodes[tensor.0]
    }
}

impl std::ops::IndexMut<Tensor> for Graph {
    fn index_mut(&mut self, tensor: Tensor) -> &mut Node {
        &mut self.nodes[tensor.0]
    }
}

/// What it takes to compute some expressions once.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub reads: usize,
    /// In plain operations on numbers, without those on indices and the choices that they make.
    pub work: usize,
    /// All its parts.
    pub size: usize,
}

impl Cost {
    const OF_A_LOOP: usize = 200;
    const OF_A_FUNCTION: usize = 12;

    pub fn of(roots: &[Expr]) -> Self {
        let mut cost = Self::default();
        for part in Expr::parts_of(roots) {
            cost.size += 1;
            match &*part.kind() {
                Kind::Read { indices, .. } => cost.reads += usize::from(!indices.is_empty()),
                Kind::Load { .. } => cost.reads += 1,
                Kind::Loop(..) => cost.work += Self::OF_A_LOOP,
                Kind::Operation(operation) if operation.operands.first().is_some_and(|&first| is_on_indices(first)) => {
                }
                Kind::Operation(operation) => {
                    let is_long =
                        ["math.", "complex.", "arith.div", "arith.rem"].iter().any(|it| operation.name.starts_with(it));
                    cost.work += if is_long { Self::OF_A_FUNCTION } else { 1 };
                }
                _ => {}
            }
        }
        cost
    }
}

/// Whether it is a condition that a pad or a concatenation makes.
fn is_on_indices(condition: Expr) -> bool {
    match &*condition.kind() {
        Kind::IsNotNegative(_) => true,
        Kind::Operation(operation) if matches!(&*operation.name, "arith.andi" | "arith.xori") => {
            is_on_indices(operation.operands[0])
        }
        _ => false,
    }
}

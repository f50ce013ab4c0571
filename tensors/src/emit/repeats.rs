//! Recognizes a tiled kernel that is an earlier one on other tensors. A model's layers repeat, and writing such a kernel
//! takes far longer than this does.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;

use super::Launch;
use super::threads::Grid;
use super::vectors::Store;
use crate::expr::{Expr, Kind, Operation, Place, Tensor, Term};
use crate::graph::{Attention, Definition, Graph, Product};
use crate::kernel::Kernel;

/// Everything that a tiled kernel is written from.
pub struct Outline {
    /// It has each expression and each tensor by its position here, so it is the same for kernels that are alike.
    text: String,
    parts: IndexSet<Expr>,
    tensors: IndexSet<Tensor>,
    place: Place,
}

impl Outline {
    /// `None` if the kernel is of a rare kind that is always written anew.
    pub fn of(graph: &Graph, kernel: &Kernel, stores: &[Store]) -> Option<Self> {
        let first = &kernel.members[0];
        let node = &graph[first.tensor];
        let mut outline =
            Self { text: String::new(), parts: IndexSet::new(), tensors: IndexSet::new(), place: node.place.clone() };
        // No field is passed over, so that a new one cannot be forgotten here.
        let (heading, own) = match &node.definition {
            Definition::Product(Product { factors: [left, right], sides, step, depth, tile }) => {
                (format!("product {sides:?} {tile:?}"), vec![*left, *right, *step, *depth])
            }
            Definition::Attention(attention) => {
                let Attention {
                    query,
                    key,
                    value,
                    score,
                    dot,
                    weight,
                    ref sides,
                    position,
                    length,
                    feature,
                    features,
                    masked_rows_are_zero,
                } = **attention;
                let own = vec![query, key, value, score, dot, position, length, feature, features];
                (format!("attention {sides:?} {weight:?} {masked_rows_are_zero}"), own)
            }
            _ => return None,
        };
        let roots = [&own[..], &node.shape, &node.axes, &[kernel.space.row, first.value], &Store::expressions(stores)];
        let numbers = outline.add_all(graph, &roots.concat())?;
        let stored = Vec::from_iter(stores.iter().map(|store| outline.tensors.insert_full(store.tensor).0));
        outline.text += &format!("{heading} {:?} {numbers:?} {stored:?}", node.ty);
        Some(outline)
    }

    /// Describes `roots` and all that they are made of, and gives their positions.
    fn add_all(&mut self, graph: &Graph, roots: &[Expr]) -> Option<Vec<usize>> {
        for part in Expr::parts_of(roots) {
            if !self.parts.contains(&part) {
                let line = self.describe(graph, part)?;
                self.text += &line;
                self.parts.insert(part);
            }
        }
        roots.iter().map(|root| self.parts.get_index_of(root)).collect()
    }

    /// Its operands must have been added.
    fn describe(&mut self, graph: &Graph, part: Expr) -> Option<String> {
        let kind = part.kind();
        let details = match &*kind {
            Kind::Sum(terms, constant) => {
                let form = |Term { factors, coefficient }: &Term| (factors.len(), *coefficient);
                format!("{:?} {constant}", Vec::from_iter(terms.iter().map(form)))
            }
            Kind::Integer(_) | Kind::Float(_) => format!("{kind:?}"),
            Kind::Variable { number: _, bound } => format!("{:?}", self.add_all(graph, bound.as_slice())?),
            Kind::Operation(Operation { name, attributes, operands: _, results, result }) => {
                format!("{name} {attributes:?} {results:?} {result}")
            }
            Kind::Read { tensor, .. } => {
                let shape = self.add_all(graph, &graph[*tensor].shape)?;
                format!("{} {shape:?}", self.tensors.insert_full(*tensor).0)
            }
            Kind::Load { tensor, .. } => self.tensors.insert_full(*tensor).0.to_string(),
            Kind::Quotient(..)
            | Kind::Remainder(..)
            | Kind::Least(..)
            | Kind::Greatest(..)
            | Kind::IsNotNegative(_)
            | Kind::Host(_) => String::new(),
            Kind::Checked { .. } | Kind::Loop(..) => return None,
        };
        let operands = Vec::from_iter(kind.operands().iter().map(|operand| self.parts.get_index_of(operand)));
        let variant = std::mem::discriminant(&*kind);
        Some(format!("{variant:?} {details} {operands:?} {:?} {:?}\n", part.ty(), part.range()))
    }
}

/// The tiled kernels that have been written for one function.
#[derive(Default)]
pub struct Repeats(HashMap<String, (Outline, Launch)>);

impl Repeats {
    pub fn remember(&mut self, outline: Outline, launch: &Launch) {
        self.0.insert(outline.text.clone(), (outline, launch.clone()));
    }

    /// The launch of an earlier kernel that is like `new`, with the tensors, the sizes and the lines of `new`.
    pub fn launch_for(&self, new: &Outline) -> Option<Launch> {
        let (old, launch) = self.0.get(&new.text)?;
        let pairs = || old.parts.iter().copied().zip(new.parts.iter().copied());
        let sizes = Vec::from_iter(pairs().filter(|(part, _)| part.is_host_value()));

        let mut tensors = Vec::new();
        for (tensor, is_written) in &launch.tensors {
            tensors.push((new.tensors[old.tensors.get_index_of(tensor)?], *is_written));
        }
        let mut lines = BTreeSet::from_iter(new.place.iter().map(|place| place.line));
        for (old_part, new_part) in pairs() {
            let has_own_line = matches!(*old_part.kind(), Kind::Operation(_) | Kind::Read { .. } | Kind::Load { .. });
            if has_own_line && old_part.place().is_some_and(|place| launch.lines.contains(&place.line)) {
                lines.extend(new_part.place().map(|place| place.line));
            }
        }
        Some(Launch {
            grid: Grid { blocks: launch.grid.blocks.substitute(&sizes), ..launch.grid },
            scalars: Expr::substitute_all(&launch.scalars, &sizes),
            tensors,
            lines,
            ..launch.clone()
        })
    }
}

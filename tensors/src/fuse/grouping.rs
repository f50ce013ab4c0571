//! Puts each tensor in a kernel: one that computes its inputs, one that reads the same data, or a new one.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::reductions::{space_of, term_in};
use crate::expr::{Expr, Tensor, delinearize, linearize, product};
use crate::graph::{Cost, Definition, Graph, Node};
use crate::kernel::{Kernel, Member, Obstacle, Role, Schedule, Space};
use crate::ty::Ty;

/// These keep a kernel within a chip's registers and its limit on arguments.
const MOST_PARTS: usize = 1500;
const MOST_TENSORS: usize = 48;
const MOST_REDUCTIONS: usize = 8;
/// How many of the newest kernels are asked to take a tensor that needs nothing of theirs.
const SIBLINGS_TRIED: usize = 8;
/// Work on this few elements costs less than its launch, so it is done beside any other of its size.
const TINY: i64 = 1024;

struct Group {
    kernel: Kernel,
    /// Kernels are launched in the order of these.
    turn: usize,
    /// Whether another kernel reads its results. If none does, it may still take a later turn.
    has_readers: bool,
}

#[derive(Default)]
pub struct Grouping {
    groups: Vec<Group>,
    /// The number of each tensor's group.
    homes: HashMap<Tensor, usize>,
    turns: usize,
}

impl Grouping {
    pub fn into_kernels(mut self) -> Vec<Kernel> {
        self.groups.sort_by_key(|group| group.turn);
        self.groups.into_iter().map(|group| group.kernel).collect()
    }

    fn next_turn(&mut self) -> usize {
        self.turns += 1;
        self.turns
    }

    pub fn place(&mut self, graph: &mut Graph, tensor: Tensor) {
        let inputs = graph.inputs_of(tensor);
        let mut producers = self.homes_of(&inputs);
        producers.sort_by_key(|&number| std::cmp::Reverse(self.groups[number].turn));

        let joined = self
            .join_a_producer(graph, tensor, &producers)
            .or_else(|| self.join_a_sibling(graph, tensor, &inputs, &producers));
        let home = joined.unwrap_or_else(|| {
            let turn = self.next_turn();
            self.groups.push(Group { kernel: alone(graph, tensor), turn, has_readers: false });
            self.groups.len() - 1
        });
        self.homes.insert(tensor, home);
        for input in inputs {
            let source = self.homes.get(&input).copied();
            if source != Some(home) {
                graph[input].is_required = true;
                if let Some(source) = source {
                    self.groups[source].has_readers = true;
                }
            }
        }
    }

    fn homes_of<'t>(&self, tensors: impl IntoIterator<Item = &'t Tensor>) -> Vec<usize> {
        let homes: IndexSet<_> = tensors.into_iter().filter_map(|tensor| self.homes.get(tensor).copied()).collect();
        homes.into_iter().collect()
    }

    /// `producers` start with the one that is launched last.
    fn join_a_producer(&mut self, graph: &Graph, tensor: Tensor, producers: &[usize]) -> Option<usize> {
        for &number in producers {
            let must_move = number != producers[0];
            let group = &mut self.groups[number];
            let joined = if must_move && group.has_readers {
                Err(Obstacle::LaterKernel)
            } else {
                with_member(graph, &group.kernel, tensor)
            };
            match joined {
                Ok(kernel) => {
                    group.kernel = kernel;
                    if must_move {
                        self.groups[number].turn = self.next_turn();
                    }
                    return Some(number);
                }
                Err(obstacle) => _ = group.kernel.left_out.get_or_insert((tensor, obstacle)),
            }
        }
        None
    }

    fn join_a_sibling(
        &mut self,
        graph: &Graph,
        tensor: Tensor,
        inputs: &IndexSet<Tensor>,
        producers: &[usize],
    ) -> Option<usize> {
        let earliest = producers.first().map_or(0, |&latest| self.groups[latest].turn + 1);
        let (_, sizes) = graph[tensor].iteration_space();
        let is_tiny = product(&sizes).as_index().is_some_and(|count| count <= TINY);
        for number in (0..self.groups.len()).rev().take(SIBLINGS_TRIED) {
            let Group { kernel, turn, .. } = &self.groups[number];
            let is_related = !kernel.inputs.is_disjoint(inputs)
                || self.homes_of(&kernel.inputs).iter().any(|home| producers.contains(home));
            if *turn >= earliest
                && kernel.schedule != Schedule::Tiles
                && (is_tiny || is_related)
                && kernel.space.count() == product(&sizes)
                && let Ok(kernel) = with_member(graph, kernel, tensor)
            {
                self.groups[number].kernel = kernel;
                return Some(number);
            }
        }
        None
    }
}

/// The element of `node` at `offset`, of which `body` gives the value, with loads for its reads.
fn element_at(graph: &Graph, node: &Node, body: Expr, offset: Expr) -> Expr {
    graph.with_loads(body.at(&node.axes, &delinearize(offset, &node.shape), true.into()))
}

/// A kernel that computes only `tensor`.
fn alone(graph: &Graph, tensor: Tensor) -> Kernel {
    let node = &graph[tensor];
    let mut space = Space::new(node.count(), 1.into());
    let (schedule, role, value) = match &node.definition {
        Definition::Reduction(reduction) => {
            space = space_of(graph, node, reduction);
            (Schedule::Reduction, Role::Reduce(reduction.combiner), term_in(graph, node, reduction, &space))
        }
        &Definition::Scan { term, combiner, axis, is_reversed } => {
            let mut others = node.shape.clone();
            let length = others.remove(axis);
            space = Space { stride: product(&others[axis..]), ..Space::new(product(&others), length) };
            space.is_across = space.stride != 1.into();
            let mut indices = delinearize(space.row, &others);
            indices.insert(axis, space.column);
            (
                Schedule::Scan { is_reversed },
                Role::Scan(combiner),
                graph.with_loads(term.at(&node.axes, &indices, true.into())),
            )
        }
        Definition::Product(product) => return in_tiles(graph, tensor, product.factors[0].ty()),
        Definition::Attention(_) => return in_tiles(graph, tensor, node.ty),
        Definition::Update(update) => {
            space = Space::new(product(&update.sizes), 1.into());
            let indices = delinearize(space.row, &update.sizes);
            let at_row = |expr: Expr| graph.with_loads(expr.at(&update.axes, &indices, true.into()));
            let offset = at_row(linearize(&update.indices, &node.shape));
            (Schedule::Update { base: update.base, offset }, Role::Row, at_row(update.value))
        }
        _ => (Schedule::Elementwise, Role::Row, element_at(graph, node, node.expressions()[0], space.row)),
    };
    let mut kernel = Kernel { schedule, space, members: Vec::new(), inputs: IndexSet::new(), left_out: None };
    kernel.inputs = Expr::tensors_in(&[value, kernel.offset_of(role)]);
    kernel.members.push(new_member(tensor, role, value));
    kernel
}

/// The same for a product or attention, whose sums have the type `sum`.
fn in_tiles(graph: &Graph, tensor: Tensor, sum: Ty) -> Kernel {
    let value = Expr::variable(sum);
    Kernel {
        schedule: Schedule::Tiles,
        space: Space::new(graph[tensor].count(), 1.into()),
        members: vec![Member {
            tensor,
            role: Role::Row,
            value,
            result: value.resized(graph[tensor].ty, true),
            permuted: None,
        }],
        inputs: graph.inputs_of(tensor),
        left_out: None,
    }
}

fn new_member(tensor: Tensor, role: Role, value: Expr) -> Member {
    let result = if matches!(role, Role::Row | Role::Full) { value } else { Expr::variable(value.ty()) };
    Member { tensor, role, value, result, permuted: None }
}

/// `kernel`, which is elementwise, as the start of one that reduces over `space`.
fn as_reduction(kernel: &Kernel, space: Space) -> Result<Kernel, Obstacle> {
    let role = role_in(&space, kernel.space.rows)?;
    if kernel.values().into_iter().any(Expr::has_loop) {
        return Err(Obstacle::Loops);
    }
    let mut wider = Kernel { schedule: Schedule::Reduction, space, ..kernel.clone() };
    let values = Expr::substitute_all(&kernel.values(), &[(kernel.space.row, wider.offset_of(role))]);
    for (member, value) in wider.members.iter_mut().zip(values) {
        *member = new_member(member.tensor, role, value);
    }
    Ok(wider)
}

/// The role that a tensor of `count` elements could have in a kernel over `space`.
fn role_in(space: &Space, count: Expr) -> Result<Role, Obstacle> {
    let stores_in_order = !space.is_across || space.stride != 1.into();
    if count == space.rows {
        Ok(Role::Row)
    } else if count == space.count() && stores_in_order {
        Ok(Role::Full)
    } else {
        Err(Obstacle::OtherShape)
    }
}

/// `kernel`, computing `tensor` too.
fn with_member(graph: &Graph, kernel: &Kernel, tensor: Tensor) -> Result<Kernel, Obstacle> {
    let node = &graph[tensor];
    let mut permuted = None;
    let (mut kernel, role, value) = match (&node.definition, kernel.schedule) {
        (
            &Definition::Map(body),
            Schedule::Elementwise | Schedule::Reduction | Schedule::Scan { .. } | Schedule::Tiles,
        ) => {
            let role = role_in(&kernel.space, node.count())?;
            if (role == Role::Full || kernel.schedule == Schedule::Tiles) && body.has_loop() {
                return Err(Obstacle::Loops);
            }
            if role == Role::Row && matches!(kernel.schedule, Schedule::Scan { .. }) {
                return Err(Obstacle::OtherShape);
            }
            let indices = permutation_in(graph, kernel, node, body);
            permuted = indices.as_ref().map(|indices| linearize(indices, &node.shape));
            let indices = indices.unwrap_or_else(|| delinearize(kernel.offset_of(role), &node.shape));
            (kernel.clone(), role, graph.with_loads(body.at(&node.axes, &indices, true.into())))
        }
        (Definition::Reduction(reduction), Schedule::Elementwise | Schedule::Reduction) => {
            let space = space_of(graph, node, reduction);
            let kernel = match kernel.schedule {
                Schedule::Elementwise => as_reduction(kernel, space)?,
                _ if space.is_like(&kernel.space) => kernel.clone(),
                _ => return Err(Obstacle::OtherShape),
            };
            let term = term_in(graph, node, reduction, &kernel.space);
            (kernel, Role::Reduce(reduction.combiner), term)
        }
        _ => return Err(Obstacle::OtherShape),
    };

    let mut inputs = kernel.inputs.clone();
    for load in value.accesses() {
        let Some(source) = load.tensor() else { continue };
        match kernel.member(source) {
            Some(member) if is_own_element(&kernel, member, role, load) => {}
            Some(_) => return Err(Obstacle::OtherThreads),
            None => _ = inputs.insert(source),
        }
    }
    let value = value
        .rewrite(|_, part| part.tensor().and_then(|source| kernel.member(source)).map_or(part, |member| member.result));
    kernel.inputs = inputs;
    kernel.members.push(Member { permuted, ..new_member(tensor, role, value) });

    let reductions = kernel.members.iter().filter(|member| matches!(member.role, Role::Reduce(_))).count();
    let is_too_large = kernel.inputs.len() + kernel.members.len() > MOST_TENSORS
        || reductions > MOST_REDUCTIONS
        || Cost::of(&kernel.values()).size > MOST_PARTS;
    if is_too_large { Err(Obstacle::Size) } else { Ok(kernel) }
}

/// If `kernel` is in tiles, and `body` reads its results with their outer dimensions in another order: the indices in
/// `node` of what is made of each. Heads are put back after attention in this way.
fn permutation_in(graph: &Graph, kernel: &Kernel, node: &Node, body: Expr) -> Option<Vec<Expr>> {
    let is_of_a_member = |read: &Expr| read.tensor().is_some_and(|tensor| kernel.member(tensor).is_some());
    let read = body.accesses().into_iter().find(is_of_a_member).filter(|_| kernel.schedule == Schedule::Tiles)?;
    let source = kernel.offset_in(kernel.member(read.tensor()?)?);
    let offset = graph.with_loads(read).offset()?;
    let strides = node.axes.iter().map(|&axis| offset.stride_along(axis)).collect::<Option<Vec<_>>>()?;
    // It is a permutation if each stride is the product of the sizes that have smaller ones.
    let mut unplaced: Vec<_> = (0..strides.len()).filter(|&axis| node.shape[axis] != 1.into()).collect();
    let innermost = *unplaced.last()?;
    let mut indices = vec![Expr::from(0); strides.len()];
    let mut stride = Expr::from(1);
    let mut is_in_order = true;
    while let Some(position) = unplaced.iter().rposition(|&axis| strides[axis] == stride) {
        let axis = unplaced.remove(position);
        is_in_order &= position == unplaced.len();
        indices[axis] =
            if unplaced.is_empty() { source.over(stride) } else { source.over(stride).modulo(node.shape[axis]) };
        stride = stride * node.shape[axis];
    }
    let is_plain = is_in_order && source == kernel.space.row;
    (unplaced.is_empty() && strides[innermost] == 1.into() && !is_plain).then_some(indices)
}

/// Whether `load`, in a tensor with the role `role`, is of the element of `member` that the same thread computes.
fn is_own_element(kernel: &Kernel, member: &Member, role: Role, load: Expr) -> bool {
    let is_the_only_one = !member.role.has_columns() && kernel.space.rows == 1.into();
    let is_in_reach = role != Role::Row || !member.role.has_columns();
    is_the_only_one || is_in_reach && load.offset() == Some(kernel.offset_in(member))
}

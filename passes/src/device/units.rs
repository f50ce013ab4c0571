//! Cuts a `gpu.module` into units that can each be lowered and compiled alone.
//!
//! A unit is a kernel with what it uses. Kernels that share something of which there may be only one, such as a mutable
//! global, are one unit. What a unit holds never depends on the size of another.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use melior::ir::attribute::AttributeLike;

use crate::Result;
use crate::analysis::groups::Groups;
use crate::analysis::symbols::{is_constant, is_function, references_within};
use crate::device::is_kernel;
use crate::mlir::{AttributeExt, Context, Ir, Op, TypeExt};
use crate::pipeline::matches;

/// A helper that has more operations than this, with all that it calls, is not compiled again for each kernel.
const MAX_COPIED_OPERATIONS: usize = 2000;
/// A table with more elements than this is compiled in one unit, and only declared in the others.
const MAX_COPIED_ELEMENTS: u64 = 1024;
const WORKGROUP: u32 = 3;

/// How a unit holds a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Holding {
    /// It is this unit's to define, and to export if the module does.
    Own,
    /// The same, for a constant of which other units may have copies or declarations.
    OwnTable,
    /// It is a copy that nothing outside the unit may see.
    Copy,
    /// It is a copy of a constant, of which the object is to keep one.
    TableCopy,
    /// It is a constant that another unit defines.
    ForeignTable,
}

/// Some of a module's symbols.
#[non_exhaustive]
pub struct Unit<'a> {
    /// In the module's order.
    pub members: Vec<(Op<'a>, Holding)>,
}

/// Whether several units may have a symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nature {
    Unique,
    Copyable,
    SmallTable,
    LargeTable,
}

/// A module's symbols, each known by its position.
struct Graph<'a> {
    symbols: Vec<Op<'a>>,
    /// The symbols that each refers to.
    edges: Vec<Vec<usize>>,
    /// The operations in each.
    sizes: Vec<usize>,
    /// The symbols that are referred to by anything but a call.
    address_taken: HashSet<usize>,
}

/// The units of `module`, in the order in which they are to be linked, or `None` if it stays whole. It does if it defines
/// one of the names `implied`, which lowering or a library may come to refer to. One that ends in `*` is a prefix.
pub fn cut<'a>(module: Op<'a>, implied: &[&str]) -> Option<Vec<Unit<'a>>> {
    let symbols = module.children();
    let is_plain = |op: &Op<'_>| (is_function(*op) || is_variable(*op)) && !op.has_debug_scope();
    let is_implied = |op: &Op<'_>| op.symbol().is_none_or(|name| implied.iter().any(|it| matches(it, &name)));
    if symbols.iter().filter(|op| is_kernel(**op)).count() < 2
        || !symbols.iter().all(is_plain)
        || symbols.iter().any(|op| !is_declaration(*op) && is_implied(op))
    {
        return None;
    }
    let graph = Graph::of(symbols)?;
    // Any kernel could be handed such a function and call it, and the back end lays out workgroup memory and counts
    // registers for the callees that it can see.
    if graph.address_taken.iter().any(|&symbol| is_function(graph.symbols[symbol])) {
        return None;
    }
    let natures = Vec::from_iter((0..graph.symbols.len()).map(|symbol| graph.nature(symbol)));
    let units = Vec::from_iter(graph.group_owners(&natures).iter().map(|owned| graph.unit(owned, &natures)));
    (units.len() > 1).then_some(units)
}

fn is_variable(op: Op<'_>) -> bool {
    matches!(op.name(), "memref.global" | "llvm.mlir.global")
}

fn is_declaration(op: Op<'_>) -> bool {
    !op.has_body() && !op.has("initial_value") && !op.has("value")
}

fn is_exported(op: Op<'_>) -> bool {
    let is_private = op.attribute("sym_visibility").and_then(AttributeExt::as_string).is_some_and(|it| it == "private");
    match op.attribute("linkage") {
        Some(linkage) => !matches!(&*linkage.keyword(), "private" | "internal"),
        None => !is_private,
    }
}

fn is_in_workgroup_memory(variable: Op<'_>) -> bool {
    match variable.attribute("addr_space") {
        Some(space) => space.as_integer() == Some(WORKGROUP.into()),
        None => variable.attribute("type").and_then(AttributeExt::as_type).is_some_and(|ty| {
            ty.memory_space().is_some_and(|it| it.as_integer() == Some(WORKGROUP.into()) || it.keyword() == "workgroup")
        }),
    }
}

/// `None` if its value is no plain list of numbers.
fn element_count(table: Op<'_>) -> Option<u64> {
    let value = table.attribute("initial_value").or(table.attribute("value"))?;
    if let Some(text) = value.as_bytes() {
        return Some(text.len() as u64);
    }
    if value.is_integer() || value.is_float() {
        return Some(1);
    }
    let sizes = value.is_elements().then(|| value.r#type().shape())??;
    sizes.into_iter().try_fold(1_u64, |count, size| Some(count.saturating_mul(size?)))
}

impl<'a> Graph<'a> {
    /// `None` if something refers to a symbol that is not among `symbols`.
    fn of(symbols: Vec<Op<'a>>) -> Option<Self> {
        let positions: HashMap<_, _> = symbols.iter().map(|op| op.symbol()).zip(0..).collect();
        let mut edges = Vec::new();
        let mut address_taken = HashSet::new();
        for &symbol in &symbols {
            let mut used = IndexSet::new();
            for (user, name) in references_within(symbol) {
                let position = *positions.get(&Some(name))?;
                used.insert(position);
                if !matches!(user.name(), "func.call" | "llvm.call") {
                    address_taken.insert(position);
                }
            }
            edges.push(Vec::from_iter(used));
        }
        let sizes = symbols.iter().map(|symbol| symbol.walk().len()).collect();
        Some(Self { symbols, edges, sizes, address_taken })
    }

    fn nature(&self, symbol: usize) -> Nature {
        let op = self.symbols[symbol];
        if is_function(op) {
            let is_helper = !is_kernel(op) && self.is_small(symbol);
            return if is_helper || is_declaration(op) { Nature::Copyable } else { Nature::Unique };
        }
        // Workgroup memory belongs to one launch of one kernel.
        if is_in_workgroup_memory(op) {
            return Nature::Copyable;
        }
        match element_count(op).filter(|_| is_constant(op) && !op.has("externally_initialized")) {
            Some(count) if count <= MAX_COPIED_ELEMENTS => Nature::SmallTable,
            Some(_) => Nature::LargeTable,
            None => Nature::Unique,
        }
    }

    fn is_small(&self, helper: usize) -> bool {
        let mut reached = IndexSet::from([helper]);
        let mut next = 0;
        let mut total = 0;
        while let Some(&symbol) = reached.get_index(next) {
            total += self.sizes[symbol];
            if total > MAX_COPIED_OPERATIONS {
                return false;
            }
            reached.extend(&self.edges[symbol]);
            next += 1;
        }
        true
    }

    /// What `starts` refer to, directly or through what may be copied.
    fn used_by(&self, starts: &[usize], natures: &[Nature]) -> IndexSet<usize> {
        let mut reached = IndexSet::<usize>::from_iter(starts.iter().copied());
        let mut next = 0;
        while let Some(&symbol) = reached.get_index(next) {
            if next < starts.len() || natures[symbol] != Nature::Unique {
                reached.extend(&self.edges[symbol]);
            }
            next += 1;
        }
        reached
    }

    /// The symbols that each unit owns. Those that no kernel is tied to are in one unit, which is first, because the linker
    /// keeps the first copy of a table.
    fn group_owners(&self, natures: &[Nature]) -> Vec<Vec<usize>> {
        let used: HashSet<_> = self.edges.iter().flatten().collect();
        let needs_owner = |&symbol: &usize| {
            let op = self.symbols[symbol];
            let is_kept = !is_declaration(op) && (is_exported(op) || !used.contains(&symbol));
            is_kept || matches!(natures[symbol], Nature::Unique | Nature::LargeTable)
        };
        let owned = Vec::from_iter((0..self.symbols.len()).filter(needs_owner));
        let mut groups = Groups::new(self.symbols.len());
        for &symbol in &owned {
            for other in self.used_by(&[symbol], natures).into_iter().filter(|&it| natures[it] == Nature::Unique) {
                groups.join(symbol, other);
            }
        }
        let has_kernel = |group: &Vec<usize>| group.iter().any(|&symbol| is_kernel(self.symbols[symbol]));
        let (mut units, rest): (Vec<_>, Vec<_>) = groups.among(owned).into_iter().partition(has_kernel);
        if !rest.is_empty() {
            units.insert(0, rest.concat());
        }
        units
    }

    fn unit(&self, owned: &[usize], natures: &[Nature]) -> Unit<'a> {
        let holding = |(number, symbol): (usize, usize)| match (natures[symbol], number < owned.len()) {
            (Nature::SmallTable | Nature::LargeTable, true) => (symbol, Holding::OwnTable),
            (_, true) => (symbol, Holding::Own),
            (Nature::SmallTable, false) => (symbol, Holding::TableCopy),
            (Nature::LargeTable, false) => (symbol, Holding::ForeignTable),
            (_, false) => (symbol, Holding::Copy),
        };
        let mut members = Vec::from_iter(self.used_by(owned, natures).into_iter().enumerate().map(holding));
        members.sort_by_key(|(symbol, _)| *symbol);
        Unit { members: members.into_iter().map(|(symbol, holding)| (self.symbols[symbol], holding)).collect() }
    }
}

impl Unit<'_> {
    /// A `gpu.module` like `whole`, which it was cut from, with only its members.
    pub fn to_bytecode(&self, context: &Context, whole: Op<'_>) -> Result<Vec<u8>> {
        let ir = Ir::parse(context, "", b"gpu.module @unit { ^entry: }")?;
        let module = ir.root().children().pop().unwrap_or(ir.root());
        for (name, value) in whole.attributes() {
            module.set(&name, value);
        }
        if let Some(location) = whole.location() {
            module.set_location(&location);
        }
        for &(member, holding) in &self.members {
            let Some(copy) = ir.copy_into(member, module).filter(|_| holding == Holding::ForeignTable) else {
                continue;
            };
            for name in ["initial_value", "value", "sym_visibility"] {
                copy.remove(name);
            }
            if copy.has("linkage") {
                copy.set("linkage", ir.attributes().parse("#llvm.linkage<external>")?);
            }
        }
        Ok(module.to_bytecode())
    }
}

//! Writes the kernels that work on tiles in workgroup memory: products and attention.
//!
//! These alone differ from chip to chip. A kernel has a region for each method, and each target's lowering keeps its own.

mod attention;
mod cores;
mod epilogue;
mod memory;
mod product;
mod staging;

use gpu_opt_passes::device::interface::DYNAMIC_SHARED_MEMORY;
use gpu_opt_passes::device::variants::TARGETS;
use gpu_opt_passes::mlir::quote;
use gpu_opt_passes::{Diagnostic, Kind};

use self::epilogue::Epilogue;
use self::memory::Memory;
use super::Written;
use super::text::list;
use super::vectors::Store;
use super::writer::Writer;
use crate::chip::Chip;
use crate::combiner::Combiner;
use crate::expr::Expr;
use crate::graph::{Definition, Graph, Side};
use crate::kernel::Kernel;
use crate::tiling::Results;
use crate::tiling::attention::Heads;
use crate::tiling::product::Matrices;

/// The first member of `kernel` is the product or the attention, and `stores` are what is made of it.
pub fn write(
    writer: &mut Writer,
    graph: &Graph,
    kernel: &Kernel,
    stores: &[Store],
    chips: &[Chip],
) -> Result<Written, Diagnostic> {
    writer.forbids_unrolling = true;
    let first = &kernel.members[0];
    let node = &graph[first.tensor];
    let epilogue = |results: Results, sides: &[Side]| {
        let mut pairs = vec![(kernel.space.row, results.offset(node, sides))];
        pairs.extend(without_added_zero(first.value));
        let stores = Store::substitute_all(stores, &pairs);
        Epilogue { results, stores, sum: first.value }
    };
    let written = match &node.definition {
        Definition::Product(product) => {
            let matrices = Matrices::new(graph, node, product);
            Some(product::write(writer, chips, &matrices, product.tile, &epilogue(matrices.results, &product.sides))?)
        }
        Definition::Attention(attention) => {
            let heads = Heads::new(graph, node, attention);
            let epilogue = epilogue(heads.results, &attention.sides);
            attention::write(writer, chips, &heads, attention.masked_rows_are_zero, &epilogue)
        }
        _ => None,
    };
    written.ok_or_else(|| Diagnostic::error(Kind::Internal, "no tiles were found for this operation"))
}

/// The substitution that drops the zero which a source adds to a product's `sum`. Sums start from that zero here.
fn without_added_zero(sum: Expr) -> Option<(Expr, Expr)> {
    sum.ty().is_float().then(|| (Combiner::FLOAT_SUM.apply(Expr::zero(sum.ty()), sum), sum))
}

/// What a kernel is on one chip.
#[derive(PartialEq)]
struct Variant<M> {
    method: M,
    memory: Memory,
    description: String,
}

/// Writes a region with `body` for each distinct one of `variants`, which are in the order of `chips`. Returns their
/// descriptions, with the chips' names.
fn for_each_chip<M: PartialEq>(
    writer: &mut Writer,
    chips: &[Chip],
    variants: Vec<Variant<M>>,
    body: impl Fn(&mut Writer, &M),
) -> Vec<String> {
    let mut choices = Vec::new();
    for (position, variant) in variants.iter().enumerate() {
        if variants[..position].contains(variant) {
            continue;
        }
        let Variant { method, memory, description } = variant;
        let served = chips.iter().zip(&variants).filter(|(_, own)| *own == variant);
        let names: Vec<_> = served.filter_map(|(chip, _)| chip.name.as_deref()).collect();
        if names.is_empty() {
            memory.declare(writer);
            body(writer, method);
            choices.push(description.clone());
            continue;
        }
        writer.region("scf.execute_region {", |writer| {
            memory.declare(writer);
            body(writer, method);
            writer.line("scf.yield");
        });
        let mut attributes = vec![format!("{TARGETS} = [{}]", list(names.iter().map(quote)))];
        if let Memory::Dynamic(bytes) = memory {
            attributes.push(format!("{DYNAMIC_SHARED_MEMORY} = {bytes}"));
        }
        writer.line(format!("}} {{{}}}", list(attributes)));
        choices.push(format!("{}: {description}", list(names)));
    }
    choices
}

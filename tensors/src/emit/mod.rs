//! Writes kernels as MLIR. Each schedule has a file, and only those in `tiles` depend on the chip.

mod elementwise;
mod indices;
mod intrinsics;
mod memory;
mod reduction;
mod repeats;
mod rows;
mod scan;
mod text;
mod threads;
mod tiles;
mod transpose;
mod vectors;
mod writer;

use std::collections::{BTreeSet, HashMap};

use gpu_opt_passes::Diagnostic;
use gpu_opt_passes::device::interface::GENERATED;
use indexmap::IndexSet;

use self::repeats::{Outline, Repeats};
pub use self::text::{Text, assigning, list};
use self::threads::Grid;
use self::transpose::Transposition;
use self::vectors::Store;
pub use self::writer::{Name, Writer};
use crate::chip::Chip;
use crate::expr::{Expr, Tensor, set_place};
use crate::graph::Graph;
use crate::kernel::{Kernel, Role, Schedule};

/// How to launch a kernel that has been written.
#[derive(Clone)]
pub struct Launch {
    pub name: String,
    pub kind: String,
    pub choices: Vec<String>,
    pub grid: Grid,
    /// Its first arguments, each with whether it is written.
    pub tensors: Vec<(Tensor, bool)>,
    /// The rest.
    pub scalars: Vec<Expr>,
    /// The lines of the source that it does the work of.
    pub lines: BTreeSet<u32>,
}

/// What a schedule has made of a kernel's body.
struct Written {
    kind: &'static str,
    grid: Grid,
    /// What it chose for each chip, if that differs.
    choices: Vec<String>,
}

/// The contents of a `gpu.module`. Kernels with the same code are one.
#[derive(Default)]
pub struct Kernels {
    pub text: Text,
    /// Why the first kernel that could not be written was left out.
    pub refusal: Option<Diagnostic>,
    chips: Vec<Chip>,
    /// By their code.
    names: HashMap<String, String>,
    globals: IndexSet<String>,
    repeats: Repeats,
}

impl Kernels {
    pub fn new(chips: &[Chip]) -> Self {
        Self { chips: chips.into(), ..Self::default() }
    }

    /// Forgets the last function's expressions, which are no longer valid.
    pub fn start_function(&mut self) {
        self.repeats = Repeats::default();
    }

    /// `None` if `kernel` has nothing to do.
    pub fn add(&mut self, graph: &Graph, kernel: &Kernel) -> Option<Launch> {
        set_place(graph[kernel.members[0].tensor].place.clone());
        let is_tiled = kernel.schedule == Schedule::Tiles;
        let outline = is_tiled.then(|| Outline::of(graph, kernel, &stores_of(graph, kernel, false))).flatten();
        let Some(outline) = outline else { return self.write(graph, kernel) };
        if let Some(launch) = self.repeats.launch_for(&outline) {
            return Some(launch);
        }
        let launch = self.write(graph, kernel)?;
        self.repeats.remember(outline, &launch);
        Some(launch)
    }

    fn write(&mut self, graph: &Graph, kernel: &Kernel) -> Option<Launch> {
        let mut writer = Writer::default();
        writer.place = graph[kernel.members[0].tensor].place.clone();
        let Written { kind, grid, choices } = match write_body(&mut writer, graph, kernel, &self.chips)? {
            Ok(written) => written,
            Err(refusal) => {
                self.refusal.get_or_insert(refusal.at(writer.place.as_deref().cloned()));
                return None;
            }
        };
        for global in &writer.globals {
            if self.globals.insert(global.clone()) {
                self.text.push(global, &writer.place);
            }
        }
        writer.line("gpu.return");
        writer.line("}");

        let mut parameters = Vec::new();
        for (number, &is_written) in writer.tensors.values().enumerate() {
            let access = if is_written { "" } else { ", llvm.readonly" };
            parameters.push(format!("%t{number}: !llvm.ptr {{llvm.noalias{access}}}"));
        }
        parameters.extend(
            writer
                .parameters
                .iter()
                .enumerate()
                .map(|(number, value)| format!("%h{number}: {}", value.ty().stored_as())),
        );
        let mut signature = format!("({})", list(parameters));
        if !writer.arrays.is_empty() {
            let arrays = writer.arrays.iter().enumerate().map(|(number, ty)| format!("%w{number} : {ty}"));
            signature += &format!(" workgroup({})", list(arrays));
        }
        let block = format!("known_block_size = array<i32: {}, 1, 1>", grid.threads);
        signature += &format!(" kernel attributes {{{GENERATED} = \"tensors\", {block}}} {{");

        let lines = writer.text.places().map(|place| place.line).collect();
        let number = self.names.len();
        let name = self.names.entry(format!("{signature}{}", writer.text.without_places())).or_insert_with(|| {
            let name = format!("{}_{number}", kind.replace(' ', "_"));
            self.text.push_opening(format!("gpu.func @{name}{signature}"));
            self.text.append(writer.text);
            name
        });
        let tensors = writer.tensors.into_iter().collect();
        Some(Launch {
            name: name.clone(),
            kind: kind.into(),
            choices,
            grid,
            tensors,
            scalars: writer.parameters.into_iter().collect(),
            lines,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }
}

/// What `kernel` stores for each row and column, or else for each row.
fn stores_of(graph: &Graph, kernel: &Kernel, has_columns: bool) -> Vec<Store> {
    let mut stores = Vec::new();
    for member in &kernel.members {
        if graph[member.tensor].is_required && member.role.has_columns() == has_columns {
            stores.push(Store { tensor: member.tensor, offset: kernel.offset_in(member), value: member.result });
        }
    }
    stores
}

/// `None` if there is nothing to write.
fn write_body(
    writer: &mut Writer,
    graph: &Graph,
    kernel: &Kernel,
    chips: &[Chip],
) -> Option<Result<Written, Diagnostic>> {
    let space = &kernel.space;
    let row_stores = stores_of(graph, kernel, false);
    let stores = if space.columns == 0.into() { Vec::new() } else { stores_of(graph, kernel, true) };
    if space.rows == 0.into() || row_stores.is_empty() && stores.is_empty() {
        return None;
    }
    let first = &kernel.members[0];
    let (kind, grid) = match (kernel.schedule, first.role) {
        (Schedule::Tiles, _) => return Some(tiles::write(writer, graph, kernel, &row_stores, chips)),
        (Schedule::Scan { is_reversed }, Role::Scan(combiner)) => {
            ("scan", scan::write(writer, graph, *space, (first, combiner), is_reversed, &stores))
        }
        (Schedule::Reduction, _) => {
            let kind = if space.is_across { "column reduction" } else { "row reduction" };
            (kind, reduction::write(writer, graph, kernel, &stores, &row_stores))
        }
        (Schedule::Update { .. }, _) => ("update", elementwise::write(writer, graph, space, &row_stores)),
        _ => match Transposition::find(space, &row_stores) {
            Some(transposition) => ("transpose", transposition.write(writer, space, &row_stores)),
            None => {
                let has_loop = row_stores.iter().any(|store| store.value.has_loop());
                (if has_loop { "loop" } else { "elementwise" }, elementwise::write(writer, graph, space, &row_stores))
            }
        },
    };
    Some(Ok(Written { kind, grid, choices: Vec::new() }))
}

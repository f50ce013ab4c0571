//! Writes the host function that stands for a function on tensors: it takes and returns memrefs in the device's memory,
//! plans the memory in between, and launches the kernels on one stream. It never writes to an argument.

mod arena;
mod boundary;
mod lifetimes;
mod memory;
mod statements;

use std::collections::{HashMap, HashSet};

use gpu_opt_passes::host::functions::TENSOR;
use gpu_opt_passes::mlir::quote;
use indexmap::IndexSet;

use self::arena::Arena;
use self::memory::Home;
use crate::emit::{Kernels, Name, Text, Writer, list};
use crate::expr::{Expr, Place, Tensor, product};
use crate::graph::{Graph, Region, Value};
use crate::plan::{Plan, PlannedLaunch};

/// The attribute with the number of the source's operation that a cast stands for.
pub const KEPT: &str = "gpu_opt.kept";
/// The function that gives the address of the constants on the device.
pub const FIND_CONSTANTS: &str = "gpu_opt.find_constants";

const STREAM: &str = "%stream";
const ARENA: &str = "%arena";
const CONSTANTS: &str = "%constants";
/// Where the host gets a value from the device.
const SLOT: &str = "%slot";

/// The runtime's functions that the code calls, with their types.
pub const RUNTIME: [(&str, &str); 9] = [
    ("mgpuStreamCreate", "() -> !llvm.ptr"),
    ("mgpuStreamDestroy", "(!llvm.ptr)"),
    ("mgpuStreamSynchronize", "(!llvm.ptr)"),
    ("mgpuMemAlloc", "(i64, !llvm.ptr, i8) -> !llvm.ptr"),
    ("mgpuMemFree", "(!llvm.ptr, !llvm.ptr)"),
    ("mgpuMemAllocAsync", "(i64, !llvm.ptr) -> !llvm.ptr"),
    ("mgpuMemFreeAsync", "(!llvm.ptr, !llvm.ptr)"),
    ("mgpuMemcpy", "(!llvm.ptr, !llvm.ptr, i64, !llvm.ptr)"),
    ("mgpuMemConstants", "(!llvm.ptr, i64) -> !llvm.ptr"),
];

/// What the source says of a function besides its body.
pub struct Heading {
    pub name: String,
    pub visibility: String,
    pub place: Place,
    /// Each tensor argument's sizes, as the caller gives them. The graph may have others for those that are equal.
    pub given_shapes: HashMap<Tensor, Vec<Expr>>,
}

struct Host<'g> {
    graph: &'g Graph,
    kernels: &'g mut Kernels,
    /// The name of the `gpu.module`.
    module: &'g str,
    writer: Writer,
    homes: HashMap<Tensor, Home>,
    /// The tensors that the region which is being written has yet to release.
    live: IndexSet<Tensor>,
    handed_on: HashSet<Tensor>,
    arena: Arena,
    slot_size: i64,
    uses_constants: bool,
    launches: Vec<PlannedLaunch>,
}

/// Writes the function, and adds its kernels to those of the `gpu.module` named `module`.
pub fn write_function(
    heading: &Heading,
    graph: &Graph,
    body: &Region,
    kernels: &mut Kernels,
    module: &str,
) -> (Text, Plan) {
    let mut host = Host {
        graph,
        kernels,
        module,
        writer: Writer::default(),
        homes: HashMap::new(),
        live: IndexSet::new(),
        handed_on: lifetimes::handed_on(body),
        arena: Arena::default(),
        slot_size: 0,
        uses_constants: false,
        launches: Vec::new(),
    };
    host.writer.place = heading.place.clone();
    let parameters = host.receive_arguments(heading, body);
    let results = host.statements(body, |host| host.give_results(body));
    let result_types = list(body.results.iter().map(|result| &result.ty));
    if host.arena.size > 0 {
        host.free(ARENA);
    }
    host.wait();
    host.writer.line(format!("llvm.call @mgpuStreamDestroy({STREAM}) : (!llvm.ptr) -> ()"));
    host.writer.line(if results.is_empty() {
        "return".into()
    } else {
        format!("return {} : {result_types}", list(results))
    });
    host.writer.line("}");

    let mut text = Text::default();
    let signature = format!("@{}({}) -> ({result_types})", quote(&heading.name), list(parameters));
    text.push_opening(format!(
        "func.func {} {signature} attributes {{{TENSOR}, llvm.emit_c_interface}} {{",
        heading.visibility
    ));
    for line in host.first_lines() {
        text.push(line, &heading.place);
    }
    text.append(host.writer.text);
    (text, Plan { function: heading.name.clone(), launches: host.launches, temporary_bytes: host.arena.size })
}

impl Host<'_> {
    /// Returns the parameters as the function declares them.
    fn receive_arguments(&mut self, heading: &Heading, body: &Region) -> Vec<String> {
        let mut parameters = Vec::new();
        for (position, argument) in body.arguments.iter().enumerate() {
            let name = format!("%arg{position}");
            match argument.value {
                Value::Scalar(scalar) => {
                    parameters.push(format!("{name}: {}", argument.ty));
                    self.receive_scalar(scalar, name, &argument.ty);
                }
                Value::Tensor(tensor) => {
                    parameters.push(format!("{name}: {} {{{TENSOR}}}", argument.ty));
                    let shape = &heading.given_shapes[&tensor];
                    let pointer = self.open_memref(&name, &argument.ty, shape);
                    let bytes = self.writer.value(product(shape) * self.graph[tensor].ty.size());
                    self.borrow(tensor, &pointer, &bytes);
                }
            }
        }
        parameters
    }

    /// Each tensor is an allocation of its own, which the caller frees.
    fn give_results(&mut self, body: &Region) -> Vec<Name> {
        let mut names = Vec::new();
        for result in &body.results {
            names.push(match result.value {
                Value::Scalar(scalar) => self.give_scalar(scalar, &result.ty),
                Value::Tensor(tensor) => {
                    let pointer = self.take(tensor, true);
                    self.make_memref(&pointer, &self.graph[tensor].shape, &result.ty)
                }
            });
        }
        names
    }

    /// What the rest of the function has turned out to need.
    fn first_lines(&self) -> Vec<String> {
        let mut lines = vec![format!("{STREAM} = llvm.call @mgpuStreamCreate() : () -> !llvm.ptr")];
        if self.uses_constants {
            lines.push(format!("{CONSTANTS} = llvm.call @{FIND_CONSTANTS}() : () -> !llvm.ptr"));
        }
        if self.arena.size > 0 {
            lines.push(format!("%arena_size = arith.constant {} : i64", self.arena.size));
            lines.push(format!(
                "{ARENA} = llvm.call @mgpuMemAllocAsync(%arena_size, {STREAM}) : (i64, !llvm.ptr) -> !llvm.ptr"
            ));
        }
        if self.slot_size > 0 {
            lines.push(format!("%slot_size = arith.constant {} : i64", self.slot_size));
            lines.push(format!("{SLOT} = llvm.alloca %slot_size x i8 {{alignment = 16 : i64}} : (i64) -> !llvm.ptr"));
        }
        lines
    }
}

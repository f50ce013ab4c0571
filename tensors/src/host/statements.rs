//! Writes the host's code for each kind of statement.

use std::collections::HashMap;

use super::lifetimes::{last_uses, read_by};
use super::memory::Owner;
use super::{Host, KEPT, SLOT, STREAM};
use crate::emit::{Name, assigning, list};
use crate::expr::{Expr, Tensor, set_place};
use crate::graph::{Region, Statement, Typed, Value};
use crate::kernel::{Kernel, Schedule};
use crate::plan::PlannedLaunch;
use crate::ty::Ty;

impl Host<'_> {
    /// Writes the statements of `region`, whose arguments have been received. Returns what `finish` makes of its results.
    pub(super) fn statements(&mut self, region: &Region, finish: impl FnOnce(&mut Self) -> Vec<Name>) -> Vec<Name> {
        let last = last_uses(region);
        let outer_place = self.writer.place.clone();
        let mut shared = Vec::new();
        for (number, (statement, place)) in region.statements.iter().enumerate() {
            self.writer.place = place.clone();
            set_place(place.clone());
            let read = read_by(statement);
            self.statement(statement, &mut shared, |tensor| {
                last.get(&tensor) == Some(&number) && !read.contains(&tensor)
            });
            self.release_unneeded(&last, number);
        }
        self.writer.place = outer_place;
        let results = finish(self);
        self.release_unneeded(&last, usize::MAX);
        // A memref that is passed on may be a view of one of these.
        if !region
            .results
            .iter()
            .any(|result| matches!(result.value, Value::Scalar(scalar) if scalar.ty() == Ty::Other))
        {
            for pointer in shared {
                self.writer.line(format!("llvm.call @mgpuMemFree({pointer}, {STREAM}) : (!llvm.ptr, !llvm.ptr) -> ()"));
            }
        }
        results
    }

    fn release_unneeded(&mut self, last: &HashMap<Tensor, usize>, done: usize) {
        let unneeded: Vec<_> =
            self.live.iter().copied().filter(|tensor| last.get(tensor).is_none_or(|&last| last <= done)).collect();
        for tensor in unneeded {
            self.release(tensor);
        }
    }

    /// Writes `opening` and then `region`, whose arguments `names` carry. Returns what carries its results. The caller
    /// writes the terminator, and closes it.
    fn region(&mut self, opening: String, region: &Region, names: &[Name]) -> Vec<Name> {
        let outer_live = std::mem::take(&mut self.live);
        self.writer.open_region(opening);
        self.receive(&region.arguments, names);
        let results = self.statements(region, |host| host.carry(&region.results, |_| true));
        self.writer.leave_region();
        self.live = outer_live;
        results
    }

    /// `shared` gets each allocation that the host can read. `may_take` says whose memory the statement may keep.
    fn statement(&mut self, statement: &Statement, shared: &mut Vec<Name>, may_take: impl Fn(Tensor) -> bool) {
        match statement {
            Statement::Compute(_) => {}
            Statement::Launch(kernel) => self.launch(kernel, may_take),
            Statement::Assert { holds, message } => self.writer.assert(*holds, message),
            Statement::Fetch { tensor, value } => self.fetch(*tensor, *value),
            Statement::Kept { number, operands, results } => self.keep(*number, operands, results),
            Statement::FromMemref { memref, tensor } => {
                let name = self.give_plain(memref);
                let from = self.open_memref(&name, &memref.ty, &self.graph[*tensor].shape);
                let to = self.make_room(*tensor);
                self.copy_and_wait(&to, &from, *tensor);
            }
            Statement::ToMemref { tensor, memref, is_given } => {
                let to = if *is_given { self.given_memref(memref, *tensor) } else { self.new_memref(memref, *tensor) };
                let from = self.pointer_to(*tensor);
                self.copy_and_wait(&to, &from, *tensor);
                shared.extend((!is_given).then_some(to));
            }
            Statement::For { bounds, is_unsigned, firsts, body, results } => {
                let firsts = self.carry(firsts, may_take);
                self.count(bounds, *is_unsigned, &firsts, body, results);
            }
            Statement::While { firsts, test, body, results } => {
                let firsts = self.carry(firsts, may_take);
                self.repeat(&firsts, test, body, results);
            }
            Statement::If { condition, branches, results } => self.branch(*condition, branches, results),
        }
    }

    fn launch(&mut self, kernel: &Kernel, may_take: impl Fn(Tensor) -> bool) {
        for member in kernel.members.iter().filter(|member| self.graph[member.tensor].is_required) {
            if let Schedule::Update { base, .. } = kernel.schedule {
                let pointer = self.take(base, may_take(base));
                self.settle(member.tensor, pointer, Owner::Itself);
            } else {
                self.make_room(member.tensor);
            }
        }
        let Some(launch) = self.kernels.add(self.graph, kernel) else { return };
        let mut arguments = Vec::new();
        for &(tensor, _) in &launch.tensors {
            arguments.push(format!("{} : !llvm.ptr", self.pointer_to(tensor)));
        }
        for scalar in &launch.scalars {
            arguments.push(format!("{} : {}", self.writer.value(scalar.stored()), scalar.ty().stored_as()));
        }
        let [width, height] = launch.grid.sides();
        let [x, y, threads, one] =
            [width, height, launch.grid.threads.into(), 1.into()].map(|size| self.writer.value(size));
        let planned = PlannedLaunch::new(self.graph, kernel, &launch);
        self.writer.line(format!(
            "gpu.launch_func <{STREAM} : !llvm.ptr> @{}::@{} blocks in ({x}, {y}, {one}) threads in ({threads}, {one}, {one}) : i64 \
             args({}) {}",
            self.module,
            launch.name,
            list(arguments),
            planned.as_attribute()
        ));
        self.launches.push(planned);
    }

    fn copy_and_wait(&mut self, to: &str, from: &str, tensor: Tensor) {
        let bytes = self.size_of(tensor);
        self.copy(to, from, &bytes);
        self.wait();
    }

    fn fetch(&mut self, tensor: Tensor, value: Expr) {
        let ty = value.ty();
        self.slot_size = self.slot_size.max(ty.size());
        let from = self.pointer_to(tensor);
        self.copy_and_wait(SLOT, &from, tensor);
        let stored = self.writer.assign(format!("llvm.load {SLOT} : !llvm.ptr -> {}", ty.stored_as()));
        let restored = self.writer.named(stored, ty.stored_as()).restored(ty);
        let name = self.writer.value(restored);
        self.writer.bind(value, name);
    }

    /// Writes a cast that stands for the source's operation until that is put in its place.
    fn keep(&mut self, number: usize, operands: &[Typed], results: &[Typed]) {
        let given: Vec<_> = operands.iter().map(|operand| self.give_plain(operand)).collect();
        let names = self.writer.new_names(results.len());
        let [from, to] = [operands, results].map(|values| list(values.iter().map(|typed| &typed.ty)));
        let cast = format!("\"builtin.unrealized_conversion_cast\"({}) {{{KEPT} = {number}}}", list(given));
        self.writer.line(format!("{}{cast} : ({from}) -> ({to})", assigning(&names)));
        self.receive(results, &names);
    }

    /// The address of `memref`, once its sizes are known to be those of `tensor`.
    fn given_memref(&mut self, memref: &Typed, tensor: Tensor) -> Name {
        let shape = &self.graph[tensor].shape;
        let given: Vec<_> = shape.iter().map(|_| Expr::host_size()).collect();
        let name = self.give_plain(memref);
        let pointer = self.open_memref(&name, &memref.ty, &given);
        let agree = Expr::all(given.iter().zip(shape).map(|(given, &size)| given.compare("eq", size)));
        self.writer.assert(agree, "the sizes of the tensor and the memref do not agree");
        pointer
    }

    /// Both the host and the source's own kernels can use it.
    fn new_memref(&mut self, memref: &Typed, tensor: Tensor) -> Name {
        let bytes = self.size_of(tensor);
        let is_shared = self.writer.value(Expr::integer(Ty::Integer(8), 1));
        let call =
            format!("llvm.call @mgpuMemAlloc({bytes}, {STREAM}, {is_shared}) : (i64, !llvm.ptr, i8) -> !llvm.ptr");
        let pointer = self.writer.assign(call);
        let name = self.make_memref(&pointer, &self.graph[tensor].shape, &memref.ty);
        self.receive(std::slice::from_ref(memref), &[name]);
        pointer
    }

    /// Writes the last line of a statement whose `results` have `names`.
    fn close(&mut self, results: &[Typed], names: &[Name]) {
        self.writer.line("}");
        self.receive(results, names);
    }

    fn count(&mut self, bounds: &[Expr; 3], is_unsigned: bool, firsts: &[Name], body: &Region, results: &[Typed]) {
        let ty = &body.arguments[0].ty;
        let [start, end, step] = bounds.map(|bound| self.give_scalar(bound, ty));
        let types = list(self.carried_types(results));
        let arguments = self.writer.new_names(1 + firsts.len());
        let names = self.writer.new_names(firsts.len());
        let sign = if is_unsigned { " unsigned" } else { "" };
        let mut opening = format!("{}scf.for{sign} {} = {start} to {end} step {step}", assigning(&names), arguments[0]);
        if !firsts.is_empty() {
            opening += &format!(" iter_args({}) -> ({types})", starting(&arguments[1..], firsts));
        }
        let nexts = self.region(format!("{opening} : {ty} {{"), body, &arguments);
        self.writer.yield_values(&nexts, &types);
        self.close(results, &names);
    }

    fn repeat(&mut self, firsts: &[Name], test: &Region, body: &Region, results: &[Typed]) {
        let tested_types = list(self.carried_types(&test.arguments));
        let types = self.carried_types(results);
        let tested = self.writer.new_names(firsts.len());
        let names = self.writer.new_names(types.len());
        let signature = format!("({}) : ({tested_types}) -> ({})", starting(&tested, firsts), list(&types));
        let passed = self.region(format!("{}scf.while {signature} {{", assigning(&names)), test, &tested);
        let rest = if types.is_empty() { String::new() } else { format!(" {} : {}", list(&passed[1..]), list(&types)) };
        self.writer.line(format!("scf.condition({}){rest}", passed[0]));

        let arguments = self.writer.new_names(types.len());
        let declared = list(arguments.iter().zip(&types).map(|(name, ty)| format!("{name}: {ty}")));
        let nexts = self.region(format!("}} do {{\n^body({declared}):"), body, &arguments);
        self.writer.yield_values(&nexts, &tested_types);
        self.close(results, &names);
    }

    fn branch(&mut self, condition: Expr, branches: &[Region; 2], results: &[Typed]) {
        let condition = self.writer.value(condition);
        let types = self.carried_types(results);
        let names = self.writer.new_names(types.len());
        let openings = [format!("{}scf.if {condition} -> ({}) {{", assigning(&names), list(&types)), "} else {".into()];
        for (opening, branch) in openings.into_iter().zip(branches) {
            let given = self.region(opening, branch, &[]);
            self.writer.yield_values(&given, &list(&types));
        }
        self.close(results, &names);
    }
}

/// A loop's variables, each with its first value.
fn starting(variables: &[Name], firsts: &[Name]) -> String {
    list(variables.iter().zip(firsts).map(|(variable, first)| format!("{variable} = {first}")))
}

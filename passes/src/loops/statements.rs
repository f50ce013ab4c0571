//! The statements of a block's loop that stand beside its threads' loops. Each must happen once, and in order.
//!
//! Every thread computes values and reads memory for itself. Anything else is done by the block's first thread, which
//! hands the results to the others through workgroup memory. Barriers keep the order.

use melior::ir::TypeLike;

use super::mapping::{Axis, Level};
use super::nest::Nest;
use crate::analysis::aliases::{follow, is_terminator, never_writes};
use crate::build::{Builder, IntegerTest};
use crate::device::memory_spaces::{Space, space_of};
use crate::mlir::{Effect, Ir, Op, Type, TypeExt, Value, ValueExt};
use crate::{Kind, Result, bail};

/// The bytes of workgroup memory that one nest's plain allocations may take. Further ones go on the heap.
const WORKGROUP_BUDGET: u64 = 16 << 10;

/// Operations that tell threads apart, or that several must run together.
const PER_THREAD: &[&str] = &[
    "gpu.all_reduce",
    "gpu.global_id",
    "gpu.lane_id",
    "gpu.rotate",
    "gpu.shuffle",
    "gpu.subgroup_*",
    "gpu.thread_id",
    "amdgpu.*",
    "nvgpu.*",
    "nvvm.*",
    "rocdl.*",
];

/// The operations outside `scf` and `affine` that do nothing but run their body.
const HOLDERS: &[&str] = &["memref.alloca_scope", "vector.mask"];

/// Who touches memory in a statement.
#[derive(Clone, Copy, PartialEq)]
enum Actor {
    /// Every thread, to read or to write what is its own.
    Readers,
    FirstThread,
    /// The threads of a loop.
    Threads,
}

/// Whether the program itself says what each thread does beside the threads' loops, which is then left as it is.
pub(super) fn is_per_thread(nest: &Nest<'_>) -> bool {
    let root = nest.root().op;
    let in_threads_loop =
        |op: Op<'_>| nest.loops.iter().any(|mapped| mapped.uses(Level::Thread) && op.is_within(mapped.op));
    let mut statements = root.walk().into_iter().filter(|op| !in_threads_loop(*op));
    !nest.is_on_host
        && statements.any(|op| tells_threads_apart(op) || op.operands().into_iter().any(|it| varies_outside(root, it)))
}

fn tells_threads_apart(op: Op<'_>) -> bool {
    PER_THREAD.iter().any(|pattern| crate::pipeline::matches(pattern, op.name()))
}

/// Whether `value` comes from outside `root`, and is computed from a thread's index.
fn varies_outside<'a>(root: Op<'a>, value: Value<'a>) -> bool {
    let mut pending = vec![value];
    let mut seen = std::collections::HashSet::new();
    while let Some(value) = pending.pop() {
        match value.owner().filter(|owner| !owner.is_within(root)) {
            Some(launch) if launch.name() == "gpu.launch" => {
                let thread_ids = &launch.arguments()[3..6];
                if thread_ids.contains(&value) {
                    return true;
                }
            }
            Some(source) if tells_threads_apart(source) => return true,
            Some(source) if seen.insert(source) => pending.extend(source.operands()),
            _ => {}
        }
    }
    false
}

pub(super) fn run_once<'a>(ir: &'a Ir<'_>, nest: &Nest<'a>) -> Result<()> {
    let root = nest.root();
    if root.uses(Level::Thread) {
        if !nest.is_on_host {
            Builder::after(ir, root.op).barrier();
        }
        return Ok(());
    }
    if !nest.spreads_within(root.op, Level::Thread) {
        return Ok(());
    }
    let mut block = Block { ir, nest, is_per_thread: is_per_thread(nest), budget: WORKGROUP_BUDGET };
    // What follows the nest in the program's own launch must see what it wrote.
    block.visit(root.op, !nest.is_on_host)
}

struct Block<'a, 'n> {
    ir: &'a Ir<'a>,
    nest: &'n Nest<'a>,
    is_per_thread: bool,
    budget: u64,
}

impl<'a> Block<'a, '_> {
    /// Goes through the bodies of `holder`, which all the block's threads enter together. If `is_awaited`, whatever
    /// follows a body may depend on it.
    fn visit(&mut self, holder: Op<'a>, is_awaited: bool) -> Result<()> {
        for body in holder.blocks() {
            let [statements @ .., end] = &body[..] else { continue };
            let mut actors = Vec::new();
            for &statement in statements {
                actors.extend(self.actor(statement)?.map(|actor| (statement, actor)));
            }
            // The turns of a mapped loop are independent, unless they reuse the memory that they allocate.
            let is_awaited = is_awaited || !super::MAPPABLE.contains(&holder.name()) || actors.len() > 1;
            let mut pending = None;
            for (statement, actor) in actors {
                // Dropping an allocation's `dealloc` can take a later statement away.
                if statement.parent().is_none() {
                    continue;
                }
                if pending.is_some_and(|earlier| earlier != actor || actor == Actor::Threads) {
                    Builder::before(self.ir, statement).barrier();
                }
                pending = Some(actor);
                if actor == Actor::FirstThread {
                    pending = Some(self.run_on_first_thread(statement)?);
                } else if actor == Actor::Threads && !self.is_threads_loop(statement) {
                    self.visit(statement, is_awaited)?;
                    pending = None;
                }
            }
            if pending.is_some() && is_awaited {
                Builder::before(self.ir, *end).barrier();
            }
        }
        Ok(())
    }

    fn is_threads_loop(&self, op: Op<'a>) -> bool {
        self.nest.loops.iter().any(|mapped| mapped.op == op && mapped.uses(Level::Thread))
    }

    /// `None` for a statement that every thread can run at any time. Allocations that can be placed are placed.
    fn actor(&mut self, statement: Op<'a>) -> Result<Option<Actor>> {
        let holds_barrier = statement.has_body() && !statement.find("gpu.barrier").is_empty();
        if self.nest.spreads_within(statement, Level::Thread) || holds_barrier {
            return Ok(Some(Actor::Threads));
        }
        if statement.name() == "gpu.barrier" || statement.parent().is_none() {
            return Ok(None);
        }
        Ok(match statement.effect() {
            Effect::None => None,
            _ if self.is_per_thread => Some(Actor::Readers),
            Effect::Reads => Some(Actor::Readers),
            Effect::Any if matches!(statement.name(), "memref.alloc" | "memref.alloca") => self.share(statement)?,
            Effect::Any if self.changes_only_private_memory(statement)? => Some(Actor::Readers),
            Effect::Any => Some(Actor::FirstThread),
        })
    }

    /// Whether every thread must run it, each on its own copy of a buffer.
    fn changes_only_private_memory(&self, statement: Op<'a>) -> Result<bool> {
        let is_private = |value: &Value<'_>| space_of(value.ty()) == Some(Space::Private);
        let mut writers = statement.walk();
        // The effect of a branch or a loop is only that of what it holds.
        let only_holds =
            |op: &Op<'_>| op.has_body() && (matches!(op.dialect(), "scf" | "affine") || HOLDERS.contains(&op.name()));
        writers.retain(|op| op.effect() == Effect::Any && !only_holds(op));
        // Of the buffers that an operation takes, it writes the last.
        let writes_private = |op: &Op<'a>| {
            op.operands()
                .into_iter()
                .chain(op.results())
                .rfind(|it| it.ty().is_mem_ref())
                .is_some_and(|it| is_private(&it))
        };
        let uses_outer_buffer = |op: &Op<'a>| {
            op.operands().iter().any(|it| is_private(it) && it.owner().is_some_and(|owner| !owner.is_within(statement)))
        };
        if writers.iter().all(writes_private) {
            return Ok(true);
        }
        if writers.iter().any(|op| writes_private(op) && uses_outer_buffer(op)) {
            let error =
                statement.error(Kind::Unsupported, "this writes both private and shared memory for a whole block");
            bail!(error.help("allocate the private buffer in workgroup memory, or in the default space"));
        }
        Ok(false)
    }

    /// Makes an allocation one that all the block's threads share.
    fn share(&mut self, allocation: Op<'a>) -> Result<Option<Actor>> {
        let build = Builder::before(self.ir, allocation);
        let buffer = allocation.results()[0];
        let ty = buffer.ty();
        let users = follow(buffer).1;
        match space_of(ty) {
            Some(Space::Workgroup) => return Ok(None),
            Some(Space::Private) => return self.check_stays_private(allocation, &users).map(|()| None),
            _ => {}
        }
        let is_confined = !users.iter().any(|user| is_terminator(*user) || user.name() == "func.call");
        let size = bytes_of(ty).filter(|&size| size <= self.budget && is_confined && ty.memory_space().is_none());
        if let Some((size, placed)) = size.zip(ty.with_memory_space(Space::Workgroup.attribute(build.attributes())?)) {
            self.budget -= size;
            let placed = build.like(allocation, &[], &[placed]).results()[0];
            self.ir.replace(allocation, &[build.cast("memref.memory_space_cast", placed, ty)]);
            for user in users.into_iter().filter(|user| user.name() == "memref.dealloc") {
                self.ir.erase(user);
            }
            return Ok(None);
        }
        Ok(Some(Actor::FirstThread))
    }

    /// Each thread has its own copy of a private buffer, so what one writes in a loop no other can see after it.
    fn check_stays_private(&self, allocation: Op<'a>, users: &[Op<'a>]) -> Result<()> {
        for mapped in self.nest.loops.iter().filter(|mapped| mapped.uses(Level::Thread)) {
            let is_written = users.iter().any(|user| user.is_within(mapped.op) && !never_writes(*user));
            let is_other_use = |user: &&Op<'a>| {
                !user.is_within(mapped.op) && user.effect() != Effect::None && user.name() != "memref.dealloc"
            };
            if let Some(user) = users.iter().find(is_other_use).filter(|_| is_written) {
                let error = allocation.error(Kind::Unsupported, "threads cannot share this private buffer");
                let error = error.note_at("they write it in this loop", mapped.op.location());
                bail!(
                    error
                        .note_at("and it is used outside that", user.location())
                        .help("allocate it in workgroup memory")
                );
            }
        }
        Ok(())
    }

    /// Returns who touches memory last.
    fn run_on_first_thread(&self, mut statement: Op<'a>) -> Result<Actor> {
        let ir = self.ir;
        if statement.name() == "memref.alloca" {
            statement = self.move_to_heap(statement)?;
        }
        let before = Builder::before(ir, statement);
        let after = Builder::after(ir, statement);
        let first = only_first_thread(before)?;
        let mut used = statement.results();
        used.retain(|result| !result.users().is_empty());
        first.adopt(statement);
        if used.is_empty() {
            return Ok(Actor::FirstThread);
        }
        let workgroup = Space::Workgroup.attribute(ir.attributes())?;
        let cells: Vec<_> =
            used.iter().map(|it| after.allocate(ir.types().memref(&[], it.ty(), None, Some(workgroup)))).collect();
        after.barrier();
        for (result, cell) in used.into_iter().zip(cells) {
            // The cell must exist before the branch that fills it.
            if let (Some(branch), Some(cell)) = (statement.parent(), cell.definition()) {
                ir.move_before(cell, branch);
            }
            result.replace_with(after.load(cell, &[]));
            first.store(result, cell, &[]);
        }
        Ok(Actor::Readers)
    }

    /// One thread's stack is out of the others' reach. The buffer is freed where its block ends.
    fn move_to_heap(&self, alloca: Op<'a>) -> Result<Op<'a>> {
        let buffer = alloca.results()[0];
        let allocation =
            Builder::before(self.ir, alloca).renamed(alloca, "memref.alloc", &alloca.operands(), &[buffer.ty()]);
        self.ir.replace(alloca, &allocation.results());
        let build = Builder::before(self.ir, allocation.end_of_its_block());
        build.barrier();
        only_first_thread(build)?.op("memref.dealloc", &allocation.results(), &[], &[]);
        Ok(allocation)
    }
}

/// A builder of what only the block's first thread runs.
fn only_first_thread(build: Builder<'_>) -> Result<Builder<'_>> {
    let is_zero = |axis: Axis| Ok(build.compare_with(IntegerTest::Equal, axis.id(build)?, 0));
    Ok(build.when(build.all(Axis::all_of(Level::Thread).into_iter().map(is_zero).collect::<Result<Vec<_>>>()?)))
}

/// The size of a memref of scalars, if it is static.
fn bytes_of(ty: Type<'_>) -> Option<u64> {
    let bits =
        ty.element().bit_width().or(ty.element().is_index().then_some(64)).filter(|_| ty.has_identity_layout())?;
    ty.shape()?
        .into_iter()
        .try_fold(u64::from(bits).div_ceil(8).next_power_of_two(), |size, side| size.checked_mul(side?))
}

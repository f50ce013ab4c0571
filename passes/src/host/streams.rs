//! Puts host-side `gpu` operations in the one form that `gpu-to-llvm` lowers correctly.
//!
//! That pass takes a token to be a stream. It wants exactly one dependency on each operation, destroys a stream at
//! each blocking wait, and mistakes a token that arrives by any other route than a `gpu` operation for an event.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::Result;
use crate::analysis::symbols::{enclosing_function, is_function, references_within};
use crate::build::Builder;
use crate::mlir::{AttributeExt, Ir, NewOp, Op, Type, Value, ValueExt};
use crate::pipeline::PassOptions;

const WAIT: &str = "gpu.wait";
const LAUNCH: &str = "gpu.launch_func";
/// The operations that are lowered only in their `async` form.
const NEED_A_STREAM: [&str; 4] = ["gpu.alloc", "gpu.dealloc", "gpu.memcpy", "gpu.memset"];

struct Streams<'a, 'c> {
    ir: &'a Ir<'c>,
    token: Type<'a>,
}

pub(crate) fn sequence_async(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let mut ops = ir.root().walk();
    ops.retain(|op| op.dialect() == "gpu" && !op.has_body());
    if ops.is_empty() {
        return Ok(());
    }
    let streams = Streams { ir, token: ir.attributes().parse_type("!gpu.async.token")? };
    ops.retain(|op| {
        NEED_A_STREAM.contains(&op.name()) || streams.result(*op).is_some() || !streams.dependencies(*op).is_empty()
    });
    let all = ops.len();
    let ops = streams.without_callers_streams(ops);
    let has_callers_streams = ops.len() < all;
    let stays_local = |op: &Op<'_>| {
        let users = streams.result(*op).into_iter().flat_map(ValueExt::users);
        let is_ours = |other: Op<'_>| other.dialect() == "gpu" && other.shares_block_with(*op);
        users.into_iter().all(is_ours)
            && streams.dependencies(*op).iter().all(|token| token.definition().is_some_and(is_ours))
    };
    if ops.iter().all(stays_local) {
        streams.keep_concurrent(ops)
    } else {
        streams.make_blocking(ops, has_callers_streams)
    }
    Ok(())
}

impl<'a> Streams<'a, '_> {
    fn dependencies(&self, op: Op<'a>) -> Vec<Value<'a>> {
        op.operands().into_iter().take_while(|operand| operand.ty() == self.token).collect()
    }

    fn result(&self, op: Op<'a>) -> Option<Value<'a>> {
        op.results().pop().filter(|result| result.ty() == self.token)
    }

    /// Leaves out the operations on a stream that the program's caller owns: one that was cast from a pointer, or
    /// passed to a function that nothing here calls.
    fn without_callers_streams(&self, mut ops: Vec<Op<'a>>) -> Vec<Op<'a>> {
        let called: HashSet<_> = references_within(self.ir.root()).into_iter().map(|(_, name)| name).collect();
        let is_entry =
            |function: &Op<'_>| is_function(*function) && function.symbol().is_some_and(|name| !called.contains(&name));
        let mut foreign = HashSet::new();
        ops.retain(|&op| {
            let is_foreign = self.dependencies(op).iter().any(|token| match token.definition() {
                Some(source) => source.name() == "builtin.unrealized_conversion_cast" || foreign.contains(&source),
                None => {
                    enclosing_function(op).filter(is_entry).is_some_and(|function| function.arguments().contains(token))
                }
            });
            !(is_foreign && foreign.insert(op))
        });
        ops
    }

    /// A new stream that waits for `dependencies`.
    fn fork(&self, anchor: Op<'a>, dependencies: &[Value<'a>]) -> Value<'a> {
        self.ir
            .insert_before(
                anchor,
                NewOp { name: WAIT, operands: dependencies, results: &[self.token], attributes: &[] },
            )
            .results()[0]
    }

    fn block_on(&self, anchor: Op<'a>, tokens: &[Value<'a>]) {
        if !tokens.is_empty() {
            self.ir.insert_before(anchor, NewOp { name: WAIT, operands: tokens, ..NewOp::default() });
        }
    }

    /// Puts a copy of `op` in front of it that runs on `stream`, or blocks if there is none. The copy takes over
    /// the results other than the token.
    fn reissue(&self, op: Op<'a>, stream: Option<Value<'a>>) -> Op<'a> {
        let operands: Vec<_> =
            stream.into_iter().chain(op.operands().into_iter().skip(self.dependencies(op).len())).collect();
        let values: Vec<_> = op.results().into_iter().filter(|result| result.ty() != self.token).collect();
        let results: Vec<_> = values.iter().map(|value| value.ty()).chain(stream.map(|_| self.token)).collect();
        let attributes = op.attributes();
        let attributes = attributes.iter().map(|(name, value)| match value.as_integers() {
            Some(sizes) if name == "operandSegmentSizes" => {
                let sizes: Vec<_> = [stream.is_some().into()]
                    .into_iter()
                    .chain(sizes.into_iter().skip(1).map(|size| size as i32))
                    .collect();
                (name.as_str(), self.ir.attributes().i32s(&sizes))
            }
            _ => (name.as_str(), *value),
        });
        let attributes: Vec<_> = attributes.collect();
        let copy = self.ir.insert_before(
            op,
            NewOp { name: op.name(), operands: &operands, results: &results, attributes: &attributes },
        );
        for (old, new) in values.into_iter().zip(copy.results()) {
            old.replace_with(new);
        }
        copy
    }

    /// Replaces `op`, which has no token, with a copy that has finished before the next operation starts.
    fn replace_with_blocking(&self, op: Op<'a>) {
        let stream = (op.name() != LAUNCH && !op.has("hostShared")).then(|| self.fork(op, &[]));
        self.block_on(op, self.result(self.reissue(op, stream)).as_slice());
        self.ir.erase(op);
    }

    /// For programs whose tokens cross loops, calls or `async.execute`. If everything blocks, every dependency
    /// holds, and a token need carry nothing.
    fn make_blocking(&self, ops: Vec<Op<'a>>, keep_token_type: bool) {
        let mut blocking = Vec::new();
        for op in ops {
            blocking.extend((op.name() != WAIT).then(|| self.reissue(op, None)));
            if let Some(token) = self.result(op) {
                let build = Builder::before(self.ir, op);
                token.replace_with(build.relabel(build.null(), self.token));
            }
            self.ir.erase(op);
        }
        // The `async` dialect's conversion cannot store a token.
        let pointer = self.ir.types().pointer(0);
        self.ir.replace_types(|ty| (ty == self.token && !keep_token_type).then_some(pointer));
        for op in blocking {
            self.replace_with_blocking(op);
        }
    }

    /// Gives each operation a stream that nothing else carries on with.
    fn keep_concurrent(&self, ops: Vec<Op<'a>>) {
        let is_fork = |op: Op<'a>| op.name() == WAIT && self.result(op).is_some();
        let heirs = |token: Value<'a>| token.users().into_iter().filter(|user| !is_fork(*user)).count();
        // Tokens are replaced as the operations are, so the shared ones are tracked through their definitions.
        let mut shared: HashSet<_> =
            ops.iter().filter(|op| self.result(**op).is_some_and(|token| heirs(token) > 1)).copied().collect();
        let mut blocking_waits = Vec::new();
        for op in ops.into_iter().filter(|op| !is_fork(*op)) {
            let dependencies = self.dependencies(op);
            let is_own = |token: &Value<'a>| token.definition().is_some_and(|source| !shared.contains(&source));
            let own = |token: Value<'a>| if is_own(&token) { token } else { self.fork(op, &[token]) };
            if op.name() == WAIT {
                op.set_operands(&dependencies.into_iter().map(own).collect::<Vec<_>>());
                blocking_waits.push(op);
                continue;
            }
            let Some(old_token) = self.result(op) else {
                self.block_on(op, &dependencies.into_iter().map(own).collect::<Vec<_>>());
                self.replace_with_blocking(op);
                continue;
            };
            let stream = if let [token] = dependencies[..] { own(token) } else { self.fork(op, &dependencies) };
            let token = self
                .result(self.reissue(op, Some(stream).filter(|_| !op.has("hostShared"))))
                .unwrap_or_else(|| self.fork(op, &[stream]));
            if shared.contains(&op) {
                shared.extend(token.definition());
            }
            old_token.replace_with(token);
            self.ir.erase(op);
        }
        for wait in blocking_waits {
            let mut finished =
                IndexSet::<Op<'_>>::from_iter(wait.operands().iter().filter_map(|token| token.definition()));
            let mut next = 0;
            while let Some(&op) = finished.get_index(next) {
                finished.extend(self.dependencies(op).iter().filter_map(|token| token.definition()));
                next += 1;
            }
            // A stream that only others waited for is idle by now. Waiting for it here costs nothing and frees it.
            let idle = finished.into_iter().filter_map(|op| self.result(op)).filter(|token| heirs(*token) == 0);
            wait.set_operands(&wait.operands().into_iter().chain(idle).collect::<Vec<_>>());
        }
    }
}

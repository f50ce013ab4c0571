//! Calls, loops and branches around tensors, and the operations that the host runs as they are.

use gpu_opt_passes::mlir::{self, Op, ValueExt};
use gpu_opt_passes::{Result, bail};
use indexmap::IndexMap;
use melior::ir::ValueLike;

use super::{Importer, KeptOperation, Open, unsupported};
use crate::expr::Expr;
use crate::graph::{Region, Statement, Typed, Value};
use crate::ty::Ty;

/// Calls are inlined no deeper.
const MOST_CALLERS: usize = 256;

pub(super) fn only_block(op: Op<'_>) -> Result<Vec<Op<'_>>> {
    match <[_; 1]>::try_from(op.blocks()) {
        Ok([block]) => Ok(block),
        Err(_) => bail!(
            unsupported(op, "it has tensors and several blocks").help("make loops of them with `--lift-cf-to-scf`")
        ),
    }
}

fn values_of(typed: &[Typed]) -> Vec<Value> {
    typed.iter().map(|typed| typed.value).collect()
}

impl<'a> Importer<'a, '_> {
    pub(super) fn call(&mut self, op: Op<'a>) -> Result<Vec<Value>> {
        let name = op.symbol_references().into_iter().flatten().next().filter(|_| op.name() == "func.call");
        let Some(callee) = name.and_then(|name| self.shared.symbols.get(&name)) else {
            bail!(unsupported(op, "a function on tensors must be called by its name"));
        };
        if !callee.has_body() {
            return self.with_memrefs(op);
        }
        if self.callers.contains(&callee) || self.callers.len() > MOST_CALLERS {
            bail!(unsupported(op, format!("calls on tensors cannot recur, nor be over {MOST_CALLERS} deep")));
        }
        let arguments = op.operands().into_iter().map(|operand| self.value(operand)).collect::<Result<Vec<_>>>()?;
        for (parameter, argument) in callee.arguments().into_iter().zip(arguments) {
            self.bind(parameter, argument);
        }
        self.callers.push(callee);
        let results = self.block(&only_block(callee)?)?;
        self.callers.pop();
        results.into_iter().map(|result| self.value(result)).collect()
    }

    /// Has the host run `op`, which has nothing to do with tensors.
    pub(super) fn keep(&mut self, op: Op<'a>) -> Result<Vec<Value>> {
        let is_outside =
            |value: &mlir::Value<'a>| value.owner().is_none_or(|owner| owner != op && !owner.is_within(op));
        let used = op.walk().into_iter().flat_map(Op::operands).filter(is_outside);
        let captured: IndexMap<_, _> = used.map(|value| (value.to_raw().ptr.addr(), value)).collect();
        let captured: Vec<_> = captured.into_values().collect();
        let operands = self.pass_all(&captured)?;
        // Sizes are checked this way, and the kernels around need not wait for it.
        if let ("cf.assert", [Typed { value: Value::Scalar(holds), .. }]) = (op.name(), &operands[..]) {
            let message = op.attribute("msg").and_then(mlir::AttributeExt::as_string).unwrap_or_default();
            self.assert(*holds, &message);
            return Ok(Vec::new());
        }
        self.state_kept(op, captured, operands)
    }

    pub(super) fn state_kept(
        &mut self,
        op: Op<'a>,
        captured: Vec<mlir::Value<'a>>,
        operands: Vec<Typed>,
    ) -> Result<Vec<Value>> {
        let results = self.receive_all(op, &op.results())?;
        let values = values_of(&results);
        self.state(Statement::Kept { number: self.shared.kept.len(), operands, results });
        self.shared.kept.push(KeptOperation { op, captured });
        Ok(values)
    }

    /// Reads the block `ops` of `op`. `counter` stands for its first argument, if it is given.
    fn region(&mut self, op: Op<'a>, ops: &[Op<'a>], counter: Option<Expr>) -> Result<Region> {
        self.regions += 1;
        let inner = Open { number: self.regions, ..Open::default() };
        self.outer.push(std::mem::replace(&mut self.open, inner));
        let names = ops.first().map_or(Vec::new(), |first| first.arguments_of_its_block());
        let mut arguments = self.receive_all(op, &names)?;
        if let Some(counter) = counter {
            arguments[0].value = Value::Scalar(counter);
            self.bind(names[0], arguments[0].value);
        }
        let results = self.block(ops)?;
        let results = self.pass_all(&results)?;
        self.flush();
        let inner = std::mem::replace(&mut self.open, self.outer.pop().unwrap_or_default());
        Ok(Region { arguments, statements: inner.statements, results })
    }

    pub(super) fn control_flow(&mut self, op: Op<'a>) -> Result<Vec<Value>> {
        if op.name() == "scf.execute_region" {
            return self.block(&only_block(op)?)?.into_iter().map(|result| self.value(result)).collect();
        }
        if !matches!(op.name(), "scf.for" | "scf.while" | "scf.if") {
            bail!(unsupported(op, "the control flow around tensors is `scf.for`, `scf.while` and `scf.if`"));
        }
        let mut operands = self.pass_all(&op.operands())?;
        self.flush();
        let blocks = op.blocks();
        let scalar = |typed: &Typed| if let Value::Scalar(scalar) = typed.value { scalar } else { false.into() };
        let make: Box<dyn FnOnce(Vec<Typed>) -> Statement> = match op.name() {
            "scf.for" => {
                let firsts = operands.split_off(3);
                let bounds = [0, 1, 2].map(|position| scalar(&operands[position]));
                let is_unsigned = op.has("unsignedCmp");
                let range = (bounds[0].range().0, bounds[1].range().1.saturating_sub(1));
                let counter = (bounds[0].ty() == Ty::INDEX && !is_unsigned && range.0 <= range.1)
                    .then(|| Expr::host_index(range));
                let body = self.region(op, &blocks[0], counter)?;
                Box::new(move |results| Statement::For { bounds, is_unsigned, firsts, body, results })
            }
            "scf.while" => {
                let test = self.region(op, &blocks[0], None)?;
                let body = self.region(op, &blocks[1], None)?;
                Box::new(move |results| Statement::While { firsts: operands, test, body, results })
            }
            _ => {
                let then = self.region(op, &blocks[0], None)?;
                let otherwise = self.region(op, blocks.get(1).map_or(&[], Vec::as_slice), None)?;
                let condition = scalar(&operands[0]);
                Box::new(move |results| Statement::If { condition, branches: [then, otherwise], results })
            }
        };
        let results = self.receive_all(op, &op.results())?;
        // They are given by the statement, and so are none of the kernels' before it.
        self.open.pending.clear();
        let values = values_of(&results);
        self.state(make(results));
        Ok(values)
    }
}

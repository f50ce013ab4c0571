//! What becomes of a buffer's memory in all the functions and kernels that it reaches.

use std::collections::HashSet;

use melior::ir::TypeLike;

use super::aliases::{follow, is_terminator, never_writes};
use super::symbols::{Symbols, enclosing_function, is_function};
use crate::mlir::{Effect, Op, Value, ValueExt};

/// In `gpu.launch_func`'s groups of operands.
pub(crate) const LAUNCH_ARGUMENTS: usize = 11;

/// One operation's use of a buffer, or of a view of it.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub user: Op<'a>,
    pub view: Value<'a>,
}

/// The function or the kernel that `user` enters, if its body is at hand, and the operands for its parameters.
fn entered_by<'a>(user: Op<'a>, symbols: &Symbols<'a>) -> Option<(Op<'a>, Vec<Value<'a>>)> {
    let operands = match user.name() {
        "func.call" => user.operands(),
        "gpu.launch_func" => user.operand_groups().into_iter().nth(LAUNCH_ARGUMENTS)?,
        _ => return None,
    };
    let callee = match &user.symbol_references().pop()?[..] {
        [function] => symbols.get(function)?,
        [module, kernel] => {
            symbols.get(module)?.children().into_iter().find(|op| op.symbol().as_ref() == Some(kernel))?
        }
        _ => return None,
    };
    callee.has_body().then_some((callee, operands))
}

/// Every use of `buffer`, other than by the calls and the launches that are followed. `symbols` are those of the module
/// around its function. Launches are followed only if `enters_kernels`.
pub(crate) fn all_uses<'a>(buffer: Value<'a>, symbols: &Symbols<'a>, enters_kernels: bool) -> Vec<Use<'a>> {
    let mut uses = Vec::new();
    let mut pending = vec![buffer];
    let mut entered = HashSet::new();
    let mut left = HashSet::new();
    while let Some(start) = pending.pop() {
        for view in follow(start).0 {
            for user in view.users() {
                let is_followed = enters_kernels || user.name() != "gpu.launch_func";
                let Some((callee, operands)) = entered_by(user, symbols).filter(|_| is_followed) else {
                    uses.push(Use { user, view });
                    let function = enclosing_function(user).filter(|_| user.name() == "func.return");
                    if let Some(function) = function.filter(|function| left.insert(*function)) {
                        pending.extend(returned_memrefs(function));
                    }
                    continue;
                };
                for (position, (operand, parameter)) in operands.into_iter().zip(callee.arguments()).enumerate() {
                    if operand == view && entered.insert((callee, position)) {
                        pending.push(parameter);
                    }
                }
            }
        }
    }
    uses
}

/// The memrefs that the calls of `function` give.
fn returned_memrefs(function: Op<'_>) -> Vec<Value<'_>> {
    let name = vec![Vec::from_iter(function.symbol())];
    let calls = function.parent().map_or(Vec::new(), |module| module.find("func.call"));
    let results = calls.into_iter().filter(|call| call.symbol_references() == name).flat_map(Op::results);
    results.filter(|result| result.ty().is_mem_ref() || result.ty().is_unranked_mem_ref()).collect()
}

impl Use<'_> {
    fn only_passes_on(self) -> bool {
        let returns = is_terminator(self.user) && self.user.parent().is_some_and(is_function);
        returns
            || self.user.dialect() == "cf"
            || matches!(self.user.name(), "gpu.host_register" | "gpu.host_unregister")
    }

    pub fn may_write(self) -> bool {
        let operands = self.user.operands();
        let is_only_at = |position: usize| {
            operands.iter().enumerate().all(|(at, operand)| (*operand == self.view) == (at == position))
        };
        let only_reads = match self.user.name() {
            "memref.copy" => is_only_at(0),
            "gpu.memcpy" => is_only_at(operands.len() - 1),
            "nvgpu.device_async_copy" => operands[0] != self.view,
            _ if self.user.dialect() == "linalg" => {
                self.user.operand_groups().get(1).is_some_and(|outputs| !outputs.contains(&self.view))
            }
            _ => never_writes(self.user),
        };
        !only_reads && !self.only_passes_on()
    }

    /// For a use in host code: whether the host itself may read or write the memory.
    pub fn needs_host_access(self) -> bool {
        let is_by_device = self.user.dialect() == "gpu" || self.user.name() == "nvgpu.tma.create.descriptor";
        let is_view = never_writes(self.user) && (self.user.effect() == Effect::None || self.user.dialect() == "scf");
        !is_by_device && !is_view && !self.only_passes_on()
    }
}

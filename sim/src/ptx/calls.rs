//! Calls and returns. Parameters and local variables are on each lane's stack. A function's registers are its own, and
//! are saved only when it is entered again before it has returned.

use super::function::Function;
use super::instruction::{Action, Call, Slot};
use super::registers::Register;
use super::warp::{Path, Warp};
use crate::engine::{Context, Source};
use crate::lanes;
use crate::memory::window;
use crate::unwritten::Word;
use crate::{Fault, Result};

/// What a call takes from the stack for its return address.
const LINK_SIZE: u64 = 16;

/// Where a lane's current function has its parameters and its local variables.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    pub parameters: u64,
    pub locals: u64,
}

/// A call that one lane has made.
pub(super) struct Activation {
    callee: usize,
    /// The call's instruction, and what its function had.
    site: u32,
    first_register: usize,
    frame: Frame,
    stack_top: u64,
    /// The callee's registers, if an outer call was using them.
    saved: Vec<Word>,
}

impl Frame {
    /// Makes room for `function` on the stack, after `reserved` bytes.
    pub fn push(context: &mut Context<'_>, lane: usize, function: &Function, reserved: u64) -> Result<Self> {
        let parameters = (context.stack_top(lane) + reserved).next_multiple_of(function.frame_alignment);
        let locals = (parameters + function.parameters_size).next_multiple_of(function.frame_alignment);
        context.set_stack_top(lane, locals + function.locals_size)?;
        Ok(Self { parameters, locals })
    }
}

/// Copies each parameter from its slot in one frame to its slot in another.
fn pass(context: &mut Context<'_>, lane: usize, to: (Frame, &[Slot]), from: (Frame, &[Slot])) -> Result<()> {
    for (target, source) in to.1.iter().zip(from.1) {
        let size = target.size.min(source.size) as usize;
        context.copy_private(lane, to.0.parameters + target.offset, from.0.parameters + source.offset, size)?;
    }
    Ok(())
}

impl Warp<'_> {
    fn registers_of(&mut self, first: usize, function: &Function) -> &mut [Register] {
        &mut self.registers[first..][..function.registers as usize]
    }

    pub fn call(&mut self, context: &mut Context<'_>, path: Path, call: &Call) -> Result<()> {
        let addresses = *self.read(context, call.callee, path.lanes)?.known(context, path.lanes, "called")?;
        for (address, lanes) in lanes::group_by(path.lanes, |lane| addresses[lane]) {
            let entry = self.entry;
            let callee = address.wrapping_sub(window::CODE) as usize;
            let misuse = |why: String| context.fault(Fault::Misuse, lanes::first(lanes), why);
            let found =
                entry.first_registers.get(&callee).zip(entry.program.functions.get(callee).filter(|it| !it.is_kernel));
            let (&first_register, function) =
                found.ok_or_else(|| misuse(format!("this calls {address:#x}, which is no function")))?;
            if call.arguments.len() != function.arguments.len() || call.results.len() > function.results.len() {
                return Err(misuse(format!("this call does not have the parameters of `{}`", function.name)));
            }
            for lane in lanes::each(lanes) {
                let mut saved = Vec::new();
                if self.calls[lane].iter().rev().any(|outer| outer.callee == callee) {
                    saved.extend(self.registers_of(first_register, function).iter().map(|it| it.value.word(lane)));
                }
                let stack_top = context.stack_top(lane);
                let frame = self.frames[lane];
                // A GPU keeps far fewer registers than PTX names.
                self.frames[lane] = Frame::push(context, lane, function, LINK_SIZE + saved.len() as u64)?;
                pass(context, lane, (self.frames[lane], &function.arguments), (frame, &call.arguments))?;
                let site = path.next;
                let first_register = path.first_register;
                self.calls[lane].push(Activation { callee, site, first_register, frame, stack_top, saved });
            }
            self.go_on(Path { depth: path.depth + 1, first_register, ..path }, lanes, function.start);
        }
        Ok(())
    }

    pub fn go_back(&mut self, context: &mut Context<'_>, path: Path) -> Result<()> {
        for lane in lanes::each(path.lanes) {
            let Some(Activation { callee, site, first_register, frame, stack_top, saved }) = self.calls[lane].pop()
            else {
                continue;
            };
            let function = &self.entry.program.functions[callee];
            if let Action::Call(call) = &self.code[site as usize].action {
                pass(context, lane, (frame, &call.results), (self.frames[lane], &function.results))?;
            }
            for (register, word) in self.registers_of(path.first_register, function).iter_mut().zip(saved) {
                register.value.set(lane, word, Source::Nowhere);
            }
            self.frames[lane] = frame;
            context.set_stack_top(lane, stack_top)?;
            self.go_on(Path { depth: path.depth - 1, first_register, ..path }, 1 << lane, site + 1);
        }
        Ok(())
    }
}

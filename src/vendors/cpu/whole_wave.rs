//! AMD's whole-wave mode, in which lanes that are inactive, or do not exist, take part in a computation.
//!
//! No thread stands for such a lane. So each computation is copied into a function of its own, which the runtime runs
//! on a full subgroup. A real lane passes that its inputs in a record, and finds its result at the record's start.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::llvm::{Builder, Instruction, LlvmModule, Value};

const START: &str = "llvm.amdgcn.set.inactive.";
const ENDS: [&str; 2] = ["llvm.amdgcn.strict.wwm.", "llvm.amdgcn.wwm."];

pub(super) fn is_handled(intrinsic: &str) -> bool {
    ENDS.iter().chain([&START]).any(|prefix| intrinsic.starts_with(prefix))
}

fn callee_name(instruction: Instruction<'_>) -> String {
    instruction.callee().and_then(Value::as_global).map_or(String::new(), |callee| callee.name())
}

#[derive(Default)]
struct Computation<'m> {
    /// Each after those that it uses.
    steps: IndexSet<Instruction<'m>>,
    inputs: IndexSet<Value<'m>>,
}

impl<'m> Computation<'m> {
    fn gather(&mut self, value: Value<'m>) {
        let is_step = |it: &Instruction<'_>| {
            let name = callee_name(*it);
            it.is_arithmetic() || name.starts_with("llvm.") && !ENDS.iter().any(|end| name.starts_with(end))
        };
        match value.as_instruction().filter(is_step) {
            Some(step) if self.steps.contains(&step) => {}
            Some(step) => {
                let is_start = callee_name(step).starts_with(START);
                for it in step.operands() {
                    if is_start {
                        self.take(it)
                    } else {
                        self.gather(it)
                    };
                }
                self.steps.insert(step);
            }
            None => self.take(value),
        }
    }

    fn take(&mut self, input: Value<'m>) {
        self.inputs.extend((!input.is_constant()).then_some(input));
    }
}

/// Returns whether there was any. The instructions that were copied are left unused.
pub(super) fn outline(module: &mut LlvmModule) -> bool {
    Builder::edit(module, |module, builder| {
        let is_end = |name: &str| ENDS.iter().any(|end| name.starts_with(end));
        let ends: Vec<_> =
            module.functions().into_iter().filter(|it| is_end(&it.name())).flat_map(|it| it.calls()).collect();
        for end in &ends {
            outline_one(module, builder, *end);
        }
        // Outside such a computation, nothing can see an inactive lane's value.
        for start in module.functions().into_iter().filter(|it| it.name().starts_with(START)).flat_map(|it| it.calls())
        {
            builder.replace(start, |_| start.operands()[0]);
        }
        !ends.is_empty()
    })
}

fn outline_one<'m>(module: &'m LlvmModule, builder: &mut Builder<'m>, end: Instruction<'m>) {
    let result = end.operands()[0];
    let mut computation = Computation::default();
    let Some(first) = end.function().and_then(|it| it.blocks().first()?.instructions().first().copied()) else {
        return;
    };
    computation.gather(result);
    let mut size = module.layout_of(result.ty()).0;
    let place = |&input: &Value<'m>| {
        let offset = size;
        size += module.layout_of(input.ty()).0;
        (input, offset)
    };
    let inputs: Vec<_> = computation.inputs.iter().map(place).collect();

    let function = builder.function("whole.wave", |builder, [thread, records]| {
        builder.call("cpu.enter", &[thread], builder.void());
        let is_active = builder.call("cpu.lane.is.active", &[records], builder.integer(1));
        let record = builder.call("cpu.lane.record", &[records], builder.pointer(0));
        let mut copies: HashMap<_, _> =
            inputs.iter().map(|&(it, at)| (it, builder.load(it.ty(), record, at))).collect();
        for &step in &computation.steps {
            let operands: Vec<_> =
                step.operands().into_iter().map(|it| copies.get(&it).copied().unwrap_or(it)).collect();
            let copy = match operands[..] {
                [active, inactive] if callee_name(step).starts_with(START) => {
                    builder.select(is_active, active, inactive)
                }
                _ => builder.copy(step, &operands),
            };
            copies.insert(step.value(), copy);
        }
        let destination = builder.select(is_active, record, builder.stack_bytes(size));
        builder.store(copies.get(&result).copied().unwrap_or(result), destination, 0);
    });
    let record = builder.before(first, |builder| builder.stack_bytes(size));
    builder.replace(end, |builder| {
        for &(input, offset) in &inputs {
            builder.store(input, record, offset);
        }
        builder.call("cpu.whole.wave", &[function, record], builder.void());
        builder.load(result.ty(), record, 0)
    });
}

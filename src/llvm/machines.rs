//! Idle target machines. One that has compiled before has its subtarget's tables built, which for AMD takes longer than
//! compiling a small kernel.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use gpu_opt_passes::switches::Switches;

use super::{EmitPlan, Failure, LlvmModule, Machine, MachineSpec};

/// Enough for a few chips on each of many threads.
const MAX_IDLE_MACHINES: usize = 128;

struct Idle {
    machine: Machine,
    /// The thread that used it last, whose processor has its tables nearest.
    thread: ThreadId,
}

#[derive(Default)]
pub(crate) struct Machines {
    idle: Mutex<Vec<Idle>>,
    /// The kinds of which one has been primed. This is held while that goes on.
    primed: Mutex<HashSet<MachineSpec>>,
    /// The data layout of each kind of which one has been made.
    layouts: Mutex<HashMap<MachineSpec, String>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Machines {
    /// Has a machine compile the IR `sample`, unless one of its kind has compiled before. A failure will recur in the real job.
    pub fn prime(&self, spec: &MachineSpec, sample: &str, plan: EmitPlan) {
        let mut primed = lock(&self.primed);
        if !primed.insert(spec.clone()) {
            return;
        }
        let _ = self.lend(spec, |machine| {
            if !machine.has_emitted.get() {
                let mut module = LlvmModule::parse(sample.as_bytes())?;
                module.set_machine(machine);
                module.emit(machine, plan, &Switches::default())?;
            }
            Ok(())
        });
    }

    /// That of a machine made from `spec`. This does not wait for one that is busy.
    pub fn data_layout(&self, spec: &MachineSpec) -> Result<String, Failure> {
        if let Some(known) = lock(&self.layouts).get(spec) {
            return Ok(known.clone());
        }
        self.lend(spec, |machine| Ok(machine.data_layout.clone()))
    }

    /// Lends a machine to `work`. One that was lent to a failure is not used again, and after a fault is not freed.
    pub fn with<T>(&self, spec: &MachineSpec, work: impl FnOnce(&Machine) -> Result<T, Failure>) -> Result<T, Failure> {
        // A machine that is being primed will be ready sooner than one that starts now.
        drop(lock(&self.primed));
        self.lend(spec, work)
    }

    fn lend<T>(&self, spec: &MachineSpec, work: impl FnOnce(&Machine) -> Result<T, Failure>) -> Result<T, Failure> {
        let machine = match self.take_idle(spec) {
            Some(machine) => machine,
            None => self.make(spec)?,
        };
        let value = match work(&machine) {
            Err(failure) if failure.is_fault => {
                std::mem::forget(machine);
                return Err(failure);
            }
            outcome => outcome?,
        };
        let mut idle = lock(&self.idle);
        if idle.len() == MAX_IDLE_MACHINES {
            idle.remove(0);
        }
        idle.push(Idle { machine, thread: thread::current().id() });
        Ok(value)
    }

    fn take_idle(&self, spec: &MachineSpec) -> Option<Machine> {
        let this_thread = thread::current().id();
        let mut idle = lock(&self.idle);
        let suitable = idle.iter().enumerate().filter(|(_, it)| it.machine.spec == *spec);
        let (position, _) = suitable.max_by_key(|(_, it)| (it.machine.has_emitted.get(), it.thread == this_thread))?;
        Some(idle.remove(position).machine)
    }

    fn make(&self, spec: &MachineSpec) -> Result<Machine, Failure> {
        let machine = Machine::new(spec)?;
        lock(&self.layouts).insert(spec.clone(), machine.data_layout.clone());
        Ok(machine)
    }
}

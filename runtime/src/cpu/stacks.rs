//! The fibers' stacks.

use std::cell::RefCell;
use std::sync::Mutex;

use corosensei::stack::DefaultStack;

use crate::driver::lock;

/// NVIDIA's limit on a thread's local memory, and room for the calls that a kernel makes.
pub(super) const STACK_SIZE: usize = (512 + 128) << 10;
const MAX_IDLE_STACKS: usize = 4096;

/// A worker's idle stacks. They are kept between launches, since mapping one costs more than most threads do.
pub(super) struct Stacks(RefCell<Vec<DefaultStack>>);

static IDLE_STACKS: Mutex<Vec<Vec<DefaultStack>>> = Mutex::new(Vec::new());

impl Stacks {
    pub fn new() -> Self {
        Self(lock(&IDLE_STACKS).pop().unwrap_or_default().into())
    }

    pub fn take(&self) -> std::io::Result<DefaultStack> {
        self.0.borrow_mut().pop().map_or_else(|| DefaultStack::new(STACK_SIZE), Ok)
    }

    pub fn give_back(&self, stack: DefaultStack) {
        self.0.borrow_mut().push(stack);
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let own = self.0.take();
        let mut idle = lock(&IDLE_STACKS);
        if idle.iter().map(Vec::len).sum::<usize>() + own.len() <= MAX_IDLE_STACKS {
            idle.push(own);
        }
    }
}

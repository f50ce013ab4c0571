//! A module in the form in which it goes to another thread, with a guess at how long it will take there.

use gpu_opt_passes::mlir::Op;

/// Most math becomes a routine of some 40 operations.
const EFFORT_OF_MATH: usize = 1 << 10;
/// Up to this, which is some 300 operations, a compile is too short to warm the processor's caches by itself.
const SMALL_EFFORT: usize = 8 << 10;

pub(super) struct Portable {
    pub bytecode: Vec<u8>,
    /// In bytes of plain arithmetic's bytecode.
    pub effort: usize,
}

impl Portable {
    /// `contents` are the operations that `bytecode` was written from.
    pub fn new<'a>(bytecode: Vec<u8>, contents: impl IntoIterator<Item = Op<'a>>) -> Self {
        let is_routine = |op: &Op<'_>| op.dialect() == "math" && op.name() != "math.fma";
        let routines = contents.into_iter().flat_map(Op::walk).filter(is_routine).count();
        Self { effort: bytecode.len() + routines * EFFORT_OF_MATH, bytecode }
    }

    pub fn is_small(&self) -> bool {
        self.effort <= SMALL_EFFORT
    }
}

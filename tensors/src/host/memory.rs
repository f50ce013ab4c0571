//! Gives each tensor its memory on the device, and takes it back. All of that is ordered on the function's one stream.

use super::{CONSTANTS, Host, STREAM};
use crate::emit::Name;
use crate::expr::{Expr, Tensor, product};
use crate::graph::Definition;
use crate::ty::{Ty, WIDEST};

/// No allocation is larger, so that no offset in one overflows.
const MOST_BYTES: f64 = (1_u64 << 56) as f64;

#[derive(Clone)]
pub struct Home {
    pub pointer: Name,
    pub owner: Owner,
}

#[derive(Clone)]
pub enum Owner {
    /// Someone else frees it.
    Other,
    /// It is at this offset in the arena.
    Arena(u64),
    /// It is an allocation of its own.
    Itself,
    /// It is an argument. This points to its copy, or is null if it needed none.
    Caller(Name),
}

impl Host<'_> {
    /// Calls the runtime's `function` with `arguments`, each of which has its type, and then the stream.
    fn on_stream(&mut self, function: &str, arguments: &[(&str, &str)], result: &str) -> String {
        let names: String = arguments.iter().map(|(name, _)| format!("{name}, ")).collect();
        let types: String = arguments.iter().map(|(_, ty)| format!("{ty}, ")).collect();
        format!("llvm.call @{function}({names}{STREAM}) : ({types}!llvm.ptr) -> ({result})")
    }

    pub(super) fn bytes_of(&mut self, shape: &[Expr], ty: Ty) -> Name {
        let bytes = product(shape) * ty.size();
        if bytes.range().1 as f64 > MOST_BYTES {
            let real = |size: Expr| size.cast("arith.uitofp", Ty::F64);
            let total = shape.iter().fold(real(ty.size().into()), |all, &size| all.combined("arith.mulf", real(size)));
            self.writer.assert(total.compare("ole", Expr::float(Ty::F64, MOST_BYTES)), "a tensor is too large");
        }
        self.writer.value(bytes)
    }

    pub(super) fn size_of(&mut self, tensor: Tensor) -> Name {
        self.bytes_of(&self.graph[tensor].shape, self.graph[tensor].ty)
    }

    fn allocate(&mut self, bytes: &str) -> Name {
        let call = self.on_stream("mgpuMemAllocAsync", &[(bytes, "i64")], "!llvm.ptr");
        self.writer.assign(call)
    }

    pub(super) fn free(&mut self, pointer: &str) {
        let call = self.on_stream("mgpuMemFreeAsync", &[(pointer, "!llvm.ptr")], "");
        self.writer.line(call);
    }

    pub(super) fn copy(&mut self, to: &str, from: &str, bytes: &str) {
        let call = self.on_stream("mgpuMemcpy", &[(to, "!llvm.ptr"), (from, "!llvm.ptr"), (bytes, "i64")], "");
        self.writer.line(call);
    }

    pub(super) fn wait(&mut self) {
        let call = self.on_stream("mgpuStreamSynchronize", &[], "");
        self.writer.line(call);
    }

    fn advance(&mut self, pointer: &str, bytes: u64) -> Name {
        let bytes = self.writer.value((bytes as i64).into());
        self.writer.assign(format!("llvm.getelementptr {pointer}[{bytes}] : (!llvm.ptr, i64) -> !llvm.ptr, i8"))
    }

    pub(super) fn settle(&mut self, tensor: Tensor, pointer: Name, owner: Owner) {
        self.homes.insert(tensor, Home { pointer, owner });
        self.live.insert(tensor);
    }

    /// Gives `tensor` new memory.
    pub(super) fn make_room(&mut self, tensor: Tensor) -> Name {
        let fixed = self.graph[tensor].bytes().as_index().filter(|_| !self.handed_on.contains(&tensor));
        let (pointer, owner) = match fixed.filter(|&bytes| (0..1 << 48).contains(&bytes)) {
            Some(bytes) => {
                let offset = self.arena.take(bytes as u64);
                (self.advance(super::ARENA, offset), Owner::Arena(offset))
            }
            None => {
                let bytes = self.size_of(tensor);
                (self.allocate(&bytes), Owner::Itself)
            }
        };
        self.settle(tensor, pointer.clone(), owner);
        pointer
    }

    pub(super) fn pointer_to(&mut self, tensor: Tensor) -> Name {
        if let Definition::Constant(offset) = self.graph[tensor].definition {
            self.uses_constants = true;
            return self.advance(CONSTANTS, offset as u64);
        }
        // The parser reports this name, which nothing defines.
        self.homes.get(&tensor).map_or("%homeless".into(), |home| home.pointer.clone())
    }

    /// An allocation that holds `tensor`, and that the caller may change and must free. It is the tensor's own if
    /// `is_last_use` and this region has it to give.
    pub(super) fn take(&mut self, tensor: Tensor, is_last_use: bool) -> Name {
        let original = self.pointer_to(tensor);
        if let Some(Home { owner: owner @ Owner::Itself, .. }) = self.homes.get_mut(&tensor)
            && is_last_use
            && self.live.contains(&tensor)
        {
            *owner = Owner::Other;
            return original;
        }
        let bytes = self.size_of(tensor);
        let copy = self.allocate(&bytes);
        self.copy(&copy, &original, &bytes);
        copy
    }

    pub(super) fn release(&mut self, tensor: Tensor) {
        self.live.swap_remove(&tensor);
        match self.homes.remove(&tensor) {
            Some(Home { pointer, owner: Owner::Itself } | Home { owner: Owner::Caller(pointer), .. }) => {
                self.free(&pointer)
            }
            Some(Home { owner: Owner::Arena(offset), .. }) => self.arena.give_back(offset),
            _ => {}
        }
    }

    /// Takes the argument `tensor` from `pointer`. A slice of a caller's array may not start where wide loads can, and is
    /// then copied.
    pub(super) fn borrow(&mut self, tensor: Tensor, pointer: &str, bytes: &str) {
        let address = self.writer.assign(format!("llvm.ptrtoint {pointer} : !llvm.ptr to i64"));
        let is_aligned = self.writer.named(address, Ty::INDEX).and((WIDEST - 1).into()).compare("eq", 0.into());
        let is_aligned = self.writer.value(is_aligned);
        let null = self.writer.assign("llvm.mlir.zero : !llvm.ptr");
        let [usable, copy] = [self.writer.new_name(), self.writer.new_name()];
        let types = "!llvm.ptr, !llvm.ptr";
        self.writer.region(format!("{usable}, {copy} = scf.if {is_aligned} -> ({types}) {{"), |writer| {
            writer.yield_values(&[pointer.into(), null], types);
        });
        self.writer.open_region("} else {");
        let own = self.allocate(bytes);
        self.copy(&own, pointer, bytes);
        self.writer.yield_values(&[own.clone(), own], types);
        self.writer.leave_region();
        self.writer.line("}");
        self.settle(tensor, usable, Owner::Caller(copy));
    }
}

//! A tree of operations, and the edits that can be made to it.

use std::cell::RefCell;
use std::ffi::c_void;

use melior::ir::attribute::AttributeLike;
use melior::ir::{TypeLike, ValueLike};
use mlir_sys::*;

use super::ffi::{self, bytes};
use super::pass_manager::PassManager;
use super::{Attribute, Attributes, Context, Nesting, Op, PrintOptions, Type, Types, Value, ValueExt};
use crate::{Kind, Result};

/// An operation with everything inside it: the whole input, or the part that one pass works on.
pub struct Ir<'c> {
    context: &'c Context,
    root: MlirOperation,
    owns_root: bool,
    /// Operations that were erased. They stay allocated until no handle to them can exist.
    erased: RefCell<Vec<MlirOperation>>,
}

impl<'c> Ir<'c> {
    /// Parses text or bytecode into a `builtin.module`. The result is not verified yet.
    pub fn parse(context: &'c Context, name: &str, source: &[u8]) -> Result<Self> {
        context.take_in(source);
        let parse = || {
            // SAFETY: the context is live, and the name and the source are copied.
            let root = ffi::with_switches(context.mends(), |switches| unsafe {
                ffi::gpuOptParseMended(context.raw(), bytes(name), bytes(source), switches)
            });
            (!root.ptr.is_null()).then(|| Self { context, root, owns_root: true, erased: RefCell::default() })
        };
        context.call("parsing", Kind::Input, parse)
    }

    /// Its context.
    pub fn context(&self) -> &'c Context {
        self.context
    }

    /// Whether the workaround `name` is on.
    pub fn mends(&self, name: &str) -> bool {
        self.context.mends().is_on(name)
    }

    /// Makes attributes and types in its context.
    pub fn attributes(&self) -> Attributes<'c> {
        Attributes(self.context)
    }

    /// Makes types in its context.
    pub fn types(&self) -> Types<'c> {
        Types(self.context)
    }

    /// The outermost operation.
    pub fn root(&self) -> Op<'_> {
        // SAFETY: the root is freed only when `self` is.
        unsafe { Op::from_raw(self.root) }
    }

    /// Calls `edit` on each operation that `select` picks among the root's children, as an `Ir` of its own.
    pub fn for_each_child(
        &mut self,
        select: impl Fn(Op<'_>) -> bool,
        mut edit: impl FnMut(&mut Ir<'c>) -> Result<()>,
    ) -> Result<()> {
        let roots: Vec<_> = self.root().children().into_iter().filter(|op| select(*op)).map(Op::raw).collect();
        let context = self.context;
        roots
            .into_iter()
            .try_for_each(|root| edit(&mut Self { context, root, owns_root: false, erased: RefCell::default() }))
    }

    /// Checks it with MLIR's verifier.
    pub fn verify(&self) -> Result<()> {
        // SAFETY: the root is live.
        self.context.call("verifying", Kind::Input, || unsafe { mlirOperationVerify(self.root) }.then_some(()))
    }

    /// The first operation with a type or an attribute that, with its aliases written out, has more than `parts`
    /// compound parts or is nested more than `depth` deep. This needs no verifying first.
    pub fn find_oversized(&self, parts: usize, depth: u32) -> Option<Op<'_>> {
        // SAFETY: the root is live, and the result is null or inside it.
        unsafe { Op::new(ffi::gpuOptOperationFindOversized(self.root, parts, depth)) }
    }

    /// Whether MLIR could take a sum for a remainder if it composed the affine maps in it. It must be valid.
    pub(crate) fn may_compose_wrongly(&self) -> Result<bool> {
        // SAFETY: the root is live.
        let test = || Some(unsafe { ffi::gpuOptOperationMayComposeWrongly(self.root) });
        self.context.call("composing affine maps", Kind::Internal, test)
    }

    /// Its text. It must have been verified.
    pub fn print(&self, options: PrintOptions) -> Result<Vec<u8>> {
        self.context
            .call("printing", Kind::Internal, || Some(super::payloads::print(self.root(), self.attributes(), options)))
    }

    /// Runs upstream passes, given as comma-separated pipeline text. `verify` checks the IR after each.
    pub fn run_upstream(&mut self, pipeline: &str, nesting: Nesting, verify: bool) -> Result<()> {
        let root = self.root();
        // SAFETY: the root is live, and `&mut self` shows that no other handle into it exists.
        unsafe { PassManager::run(self.context, self.root, root.name(), pipeline, nesting, verify) }
    }

    /// Applies sets of upstream's rewrite patterns, by their names in `shim/patterns.cpp`.
    pub fn apply_patterns(&mut self, dialects: &[&str], sets: &[&str]) -> Result<()> {
        for dialect in dialects {
            self.context.melior().get_or_load_dialect(dialect);
        }
        let names: Vec<_> = sets.iter().map(|name| bytes(*name)).collect();
        // SAFETY: the root is live, and `&mut self` shows that no other handle into it exists.
        let apply = || unsafe { ffi::gpuOptApplyPatterns(self.root, names.as_ptr(), names.len()) }.then_some(());
        self.context.call("rewriting", Kind::Unsupported, apply)
    }

    /// Replaces types everywhere, inside other types and attributes too. `replace` gives `None` to keep a type.
    pub fn replace_types<'a, F: FnMut(Type<'a>) -> Option<Type<'a>>>(&'a self, mut replace: F) {
        unsafe extern "C" fn call<'a, F: FnMut(Type<'a>) -> Option<Type<'a>>>(
            ty: MlirType,
            state: *mut c_void,
        ) -> MlirType {
            // SAFETY: `state` is `replace` below, and the type belongs to the borrowed context.
            let replacement = unsafe { (*state.cast::<F>())(Type::from_raw(ty)) };
            replacement.map_or(MlirType { ptr: std::ptr::null() }, |ty| ty.to_raw())
        }
        // SAFETY: the root is live, and no operation or value is freed.
        unsafe { ffi::gpuOptOperationReplaceTypes(self.root, call::<F>, (&raw mut replace).cast()) }
    }

    /// Takes `op` out of the tree. Its results must have no uses left once the pass is over.
    pub fn erase(&self, op: Op<'_>) {
        if op.parent().is_some() && op != self.root() {
            // SAFETY: the operation is in a block, so it has not been erased before, and `erased` now owns it.
            unsafe {
                mlirOperationRemoveFromParent(op.raw());
                ffi::gpuOptOperationDropAllReferences(op.raw());
            }
            self.erased.borrow_mut().push(op.raw());
        }
    }

    /// Empties `op`'s first region, as when making a function a declaration.
    pub fn erase_body(&self, op: Op<'_>) {
        if !op.has_body() {
            return;
        }
        // SAFETY: the operation has a region, whose blocks move to a new operation that `erased` owns.
        let holder = unsafe {
            let region = mlirRegionCreate();
            mlirRegionTakeBody(region, mlirOperationGetFirstRegion(op.raw()));
            let mut state = mlirOperationStateGet(bytes("builtin.module"), mlirOperationGetLocation(op.raw()));
            mlirOperationStateAddOwnedRegions(&raw mut state, 1, &raw const region);
            let holder = mlirOperationCreate(&raw mut state);
            ffi::gpuOptOperationDropAllReferences(holder);
            holder
        };
        self.erased.borrow_mut().push(holder);
    }

    /// Makes the uses of `op`'s results uses of `values`, and erases it.
    pub fn replace<'a>(&'a self, op: Op<'a>, values: &[Value<'a>]) {
        for (old, new) in op.results().into_iter().zip(values) {
            old.replace_with(*new);
        }
        self.erase(op);
    }

    /// Moves `op` in front of `anchor`.
    pub fn move_before(&self, op: Op<'_>, anchor: Op<'_>) {
        if op.parent().is_some() && anchor.parent().is_some() {
            // SAFETY: both are live and in blocks.
            unsafe { mlirOperationMoveBefore(op.raw(), anchor.raw()) }
        }
    }

    /// Puts a copy of `op` at the end of `parent`'s first block.
    pub fn copy_into<'a>(&'a self, op: Op<'_>, parent: Op<'a>) -> Option<Op<'a>> {
        let block = parent.entry_block()?;
        // SAFETY: both are live, and the block takes ownership of the clone.
        unsafe {
            let copy = mlirOperationClone(op.raw());
            mlirBlockAppendOwnedOperation(block, copy);
            Op::new(copy)
        }
    }

    /// Makes an operation without regions in front of `anchor`, which must be in a block, at `anchor`'s location.
    pub fn insert_before<'a>(&'a self, anchor: Op<'a>, new: NewOp<'a, '_>) -> Op<'a> {
        self.insert_with_regions(anchor, new, &[])
    }

    /// [`Ir::insert_before`] for an operation with regions. `None` makes an empty one.
    pub fn insert_with_regions<'a>(
        &'a self,
        anchor: Op<'a>,
        new: NewOp<'a, '_>,
        regions: &[Option<NewRegion<'a, '_>>],
    ) -> Op<'a> {
        // SAFETY: the anchor is live, and its block takes ownership of the new operation.
        unsafe {
            let op = self.create(new, regions, mlirOperationGetLocation(anchor.raw()));
            mlirBlockInsertOwnedOperationBefore(mlirOperationGetBlock(anchor.raw()), anchor.raw(), op);
            Op::from_raw(op)
        }
    }

    /// An operation that is in no block, and that the caller owns.
    fn create(
        &self,
        new: NewOp<'_, '_>,
        regions: &[Option<NewRegion<'_, '_>>],
        location: MlirLocation,
    ) -> MlirOperation {
        self.context.melior().get_or_load_dialect(new.name.split('.').next().unwrap_or_default());
        let operands: Vec<_> = new.operands.iter().map(ValueLike::to_raw).collect();
        let results: Vec<_> = new.results.iter().map(TypeLike::to_raw).collect();
        // SAFETY: every handle is live, the arrays are copied, and each new part is owned by the one that holds it.
        unsafe {
            let named = |(name, value): &(&str, Attribute<'_>)| {
                mlirNamedAttributeGet(mlirIdentifierGet(self.context.raw(), bytes(*name)), value.to_raw())
            };
            let attributes: Vec<_> = new.attributes.iter().map(named).collect();
            let mut state = mlirOperationStateGet(bytes(new.name), location);
            mlirOperationStateAddOperands(&raw mut state, operands.len() as isize, operands.as_ptr());
            mlirOperationStateAddResults(&raw mut state, results.len() as isize, results.as_ptr());
            mlirOperationStateAddAttributes(&raw mut state, attributes.len() as isize, attributes.as_ptr());
            for contents in regions {
                let region = mlirRegionCreate();
                if let Some(NewRegion { arguments, terminator }) = contents {
                    let types: Vec<_> = arguments.iter().map(TypeLike::to_raw).collect();
                    let block =
                        mlirBlockCreate(types.len() as isize, types.as_ptr(), vec![location; types.len()].as_ptr());
                    let terminator = self.create(NewOp { name: terminator, ..NewOp::default() }, &[], location);
                    mlirBlockAppendOwnedOperation(block, terminator);
                    mlirRegionAppendOwnedBlock(region, block);
                }
                mlirOperationStateAddOwnedRegions(&raw mut state, 1, &raw const region);
            }
            mlirOperationCreate(&raw mut state)
        }
    }

    /// Puts a copy of `op` in front of `anchor`. The copy uses the same values from outside as `op` does.
    pub fn copy_before<'a>(&'a self, op: Op<'a>, anchor: Op<'a>) -> Op<'a> {
        // SAFETY: both are live, and the anchor's block takes ownership of the clone.
        unsafe {
            let copy = mlirOperationClone(op.raw());
            mlirBlockInsertOwnedOperationBefore(mlirOperationGetBlock(anchor.raw()), anchor.raw(), copy);
            Op::from_raw(copy)
        }
    }
}

/// An operation to be made.
#[derive(Clone, Copy, Default)]
pub struct NewOp<'a, 'b> {
    /// Its name.
    pub name: &'b str,
    /// Its operands.
    pub operands: &'b [Value<'a>],
    /// Its results' types.
    pub results: &'b [Type<'a>],
    /// Its attributes.
    pub attributes: &'b [(&'b str, Attribute<'a>)],
}

/// A region to be made, of one block.
#[derive(Clone, Copy)]
pub struct NewRegion<'a, 'b> {
    /// The types of the block's arguments.
    pub arguments: &'b [Type<'a>],
    /// The name of the operation that ends the block, which is all that it holds at first.
    pub terminator: &'b str,
}

impl Drop for Ir<'_> {
    fn drop(&mut self) {
        if self.context.has_crashed() {
            return;
        }
        for op in self.owns_root.then_some(self.root).into_iter().chain(self.erased.take()) {
            // SAFETY: each is in no block and has no other owner. The root goes first, because a pass that failed
            // may have left it using an erased operation's results.
            unsafe { mlirOperationDestroy(op) }
        }
    }
}

//! Handles for operations and values.

use std::ffi::c_void;
use std::iter::successors;
use std::marker::PhantomData;

use melior::ir::attribute::AttributeLike;
use melior::ir::{OperationRef, TypeLike, ValueLike};
use mlir_sys::*;

use super::context::file_location;
use super::ffi::{self, Sink, bytes, slice, text, visited, written};
use super::{Attribute, AttributeExt, PrintOptions, Type};
use crate::{Diagnostic, Kind, Location};

/// An SSA value.
pub type Value<'a> = melior::ir::Value<'a, 'a>;

/// The most that an operation, with those inside it, may do to memory or to anything else outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing.
    None,
    /// It only reads.
    Reads,
    /// It writes, allocates or frees, or what it does is not known.
    Any,
}

/// An operation in an [`Ir`](super::Ir) that is borrowed for `'a`.
#[derive(Clone, Copy)]
pub struct Op<'a> {
    raw: MlirOperation,
    ir: PhantomData<&'a ()>,
}

impl PartialEq for Op<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw.ptr == other.raw.ptr
    }
}

impl Eq for Op<'_> {}

impl std::hash::Hash for Op<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.raw.ptr.hash(state);
    }
}

impl<'a> Op<'a> {
    /// # Safety
    /// `raw` must be null, or stay allocated for `'a`.
    pub(super) unsafe fn new(raw: MlirOperation) -> Option<Self> {
        (!raw.ptr.is_null()).then_some(Self { raw, ir: PhantomData })
    }

    /// # Safety
    /// `raw` must stay allocated for `'a`.
    pub(super) unsafe fn from_raw(raw: MlirOperation) -> Self {
        Self { raw, ir: PhantomData }
    }

    /// The C API's handle.
    pub fn raw(self) -> MlirOperation {
        self.raw
    }

    /// The same operation, for melior's API.
    pub fn melior(self) -> OperationRef<'a, 'a> {
        // SAFETY: the operation is live for `'a`.
        unsafe { OperationRef::from_raw(self.raw) }
    }

    /// Its name, such as `gpu.func`.
    pub fn name(self) -> &'a str {
        // SAFETY: the operation is live, and its context owns the name.
        std::str::from_utf8(unsafe { slice(mlirIdentifierStr(mlirOperationGetName(self.raw))) }).unwrap_or("?")
    }

    /// The part of its name before the first dot.
    pub fn dialect(self) -> &'a str {
        self.name().split('.').next().unwrap_or_default()
    }

    /// Its position in a file, or that of the nearest operation around it that has one.
    pub fn location(self) -> Option<Location> {
        // SAFETY: each operation is live.
        successors(Some(self), |op| op.parent())
            .find_map(|op| unsafe { file_location(mlirOperationGetLocation(op.raw)) })
    }

    /// The name in its location, with which a front end says what function it came from.
    pub(crate) fn location_name(self) -> Option<String> {
        // SAFETY: the operation is live, and each accessor follows the test for its kind of location.
        unsafe {
            let mut location = mlirOperationGetLocation(self.raw);
            while mlirLocationIsACallSite(location) {
                location = mlirLocationCallSiteGetCallee(location);
            }
            mlirLocationIsAName(location).then(|| text(slice(mlirIdentifierStr(mlirLocationNameGetName(location)))))
        }
    }

    /// Gives it the position `file:line:column`.
    pub fn set_location(self, at: &Location) {
        // SAFETY: the operation is live and the file name is copied.
        unsafe {
            let context = mlirOperationGetContext(self.raw);
            mlirOperationSetLocation(
                self.raw,
                mlirLocationFileLineColGet(context, bytes(&at.file), at.line, at.column),
            );
        }
    }

    /// An error at this operation.
    pub fn error(self, kind: Kind, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(kind, message).at(self.location())
    }

    /// The inherent or discardable attribute `name`.
    pub fn attribute(self, name: &str) -> Option<Attribute<'a>> {
        // SAFETY: the operation is live; a missing attribute is null.
        unsafe { Attribute::from_option_raw(mlirOperationGetAttributeByName(self.raw, bytes(name))) }
    }

    /// Whether it has the attribute `name`.
    pub fn has(self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    /// All its attributes, by name.
    pub fn attributes(self) -> Vec<(String, Attribute<'a>)> {
        // SAFETY: the operation is live, and its context owns the dictionary.
        let dictionary = unsafe { Attribute::from_raw(ffi::gpuOptOperationGetAttributes(self.raw)) };
        dictionary.as_dictionary().unwrap_or_default()
    }

    /// Adds or replaces an attribute.
    pub fn set(self, name: &str, value: Attribute<'a>) {
        // SAFETY: the operation is live and the name is copied.
        unsafe { mlirOperationSetAttributeByName(self.raw, bytes(name), value.to_raw()) }
    }

    /// Removes an attribute, and returns it if it was there.
    pub fn remove(self, name: &str) -> Option<Attribute<'a>> {
        let old = self.attribute(name);
        // SAFETY: the operation is live.
        unsafe { mlirOperationRemoveAttributeByName(self.raw, bytes(name)) };
        old
    }

    /// The name of the symbol that it defines.
    pub fn symbol(self) -> Option<String> {
        self.attribute("sym_name")?.as_string()
    }

    /// The symbols that its own attributes refer to, each as a path such as `["kernels", "fill"]`.
    pub fn symbol_references(self) -> Vec<Vec<String>> {
        // SAFETY: the operation is live, and its context owns the attributes.
        unsafe {
            let references = visited(|visit, state| ffi::gpuOptOperationVisitSymbolRefs(self.raw, visit, state));
            references.into_iter().filter_map(|raw| Attribute::from_raw(raw).as_symbol_path()).collect()
        }
    }

    /// Its operands. One that has been erased has none.
    pub fn operands(self) -> Vec<Value<'a>> {
        // SAFETY: the operation is live and each index is in range.
        unsafe {
            let raw = (0..mlirOperationGetNumOperands(self.raw)).map(|n| mlirOperationGetOperand(self.raw, n));
            raw.filter(|value| !value.ptr.is_null()).map(|value| Value::from_raw(value)).collect()
        }
    }

    /// Its operands in the groups that `operandSegmentSizes` gives, or as one group.
    pub fn operand_groups(self) -> Vec<Vec<Value<'a>>> {
        let Some(sizes) = self.attribute("operandSegmentSizes").and_then(AttributeExt::as_integers) else {
            return vec![self.operands()];
        };
        let mut operands = self.operands().into_iter();
        sizes.into_iter().map(|size| operands.by_ref().take(size as usize).collect()).collect()
    }

    /// Replaces all its operands.
    pub fn set_operands(self, operands: &[Value<'a>]) {
        let raw: Vec<_> = operands.iter().map(ValueLike::to_raw).collect();
        // SAFETY: the operation and the values are live, and the array is copied.
        unsafe { mlirOperationSetOperands(self.raw, raw.len() as isize, raw.as_ptr()) }
    }

    /// Its results.
    pub fn results(self) -> Vec<Value<'a>> {
        // SAFETY: the operation is live and each index is in range.
        unsafe {
            (0..mlirOperationGetNumResults(self.raw))
                .map(|n| Value::from_raw(mlirOperationGetResult(self.raw, n)))
                .collect()
        }
    }

    /// The operation that holds it.
    pub fn parent(self) -> Option<Self> {
        // SAFETY: a parent lives as long as its child.
        unsafe { Self::new(mlirOperationGetParentOperation(self.raw)) }
    }

    /// The operations around it, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |op| op.parent())
    }

    /// The operation after it in its block.
    pub fn next(self) -> Option<Self> {
        // SAFETY: the operation is live, and MLIR is asked only while it is in a block.
        unsafe { self.parent().and_then(|_| Self::new(mlirOperationGetNextInBlock(self.raw))) }
    }

    /// Whether both are directly in the same block.
    pub fn shares_block_with(self, other: Self) -> bool {
        // SAFETY: both operations are live.
        unsafe { mlirOperationGetBlock(self.raw).ptr == mlirOperationGetBlock(other.raw).ptr }
    }

    pub(super) fn entry_block(self) -> Option<MlirBlock> {
        // SAFETY: the operation is live, and each handle is tested before it is used.
        unsafe {
            let region = Some(mlirOperationGetFirstRegion(self.raw)).filter(|region| !region.ptr.is_null())?;
            Some(mlirRegionGetFirstBlock(region)).filter(|block| !block.ptr.is_null())
        }
    }

    /// Whether its first region has a block. A function without one is a declaration.
    pub fn has_body(self) -> bool {
        self.entry_block().is_some()
    }

    /// The arguments of its first block.
    pub fn arguments(self) -> Vec<Value<'a>> {
        // SAFETY: the block is live.
        self.entry_block().map_or(Vec::new(), |block| unsafe { block_arguments(block) })
    }

    /// The operations directly in its first block.
    pub fn children(self) -> Vec<Self> {
        // SAFETY: the block is live.
        let first = self.entry_block().and_then(|block| unsafe { Self::new(mlirBlockGetFirstOperation(block)) });
        successors(first, |op| op.next()).collect()
    }

    /// The operations of each block of each of its regions.
    pub fn blocks(self) -> Vec<Vec<Self>> {
        let present = |block: MlirBlock| (!block.ptr.is_null()).then_some(block);
        // SAFETY: the operation is live, each index is in range, and each list ends in null.
        unsafe {
            let regions = (0..mlirOperationGetNumRegions(self.raw)).map(|n| mlirOperationGetRegion(self.raw, n));
            let blocks = regions.flat_map(|region| {
                successors(present(mlirRegionGetFirstBlock(region)), |block| present(mlirBlockGetNextInRegion(*block)))
            });
            blocks
                .map(|block| successors(Self::new(mlirBlockGetFirstOperation(block)), |op| op.next()).collect())
                .collect()
        }
    }

    /// The arguments of the block that it is in.
    pub fn arguments_of_its_block(self) -> Vec<Value<'a>> {
        // SAFETY: an operation with a parent is in a live block.
        self.parent().map_or(Vec::new(), |_| unsafe { block_arguments(mlirOperationGetBlock(self.raw)) })
    }

    /// Adds an argument to the block that it is in. Each branch to that block must then be given one more operand.
    pub(crate) fn add_argument_to_its_block(self, ty: Type<'a>) -> Option<Value<'a>> {
        // SAFETY: an operation with a parent is in a live block, which owns the new argument.
        self.parent().map(|_| unsafe {
            let block = mlirOperationGetBlock(self.raw);
            Value::from_raw(mlirBlockAddArgument(block, ty.to_raw(), mlirOperationGetLocation(self.raw)))
        })
    }

    /// The first operation of each block that it branches to.
    pub(crate) fn destinations(self) -> Vec<Self> {
        // SAFETY: the operation is live, each index is in range, and an empty block gives null.
        unsafe {
            let blocks = (0..mlirOperationGetNumSuccessors(self.raw)).map(|n| mlirOperationGetSuccessor(self.raw, n));
            blocks.filter_map(|block| Self::new(mlirBlockGetFirstOperation(block))).collect()
        }
    }

    /// The operations that branch to the block that it is in.
    pub(crate) fn branches_to_its_block(self) -> Vec<Self> {
        // SAFETY: an operation with a parent is in a live block, whose predecessors end in terminators.
        self.parent().map_or(Vec::new(), |_| unsafe {
            let block = mlirOperationGetBlock(self.raw);
            let sources = (0..mlirBlockGetNumPredecessors(block)).map(|n| mlirBlockGetPredecessor(block, n));
            sources.filter_map(|source| Self::new(mlirBlockGetTerminator(source))).collect()
        })
    }

    /// Whether it branches to other blocks.
    pub fn has_successors(self) -> bool {
        // SAFETY: the operation is live.
        unsafe { mlirOperationGetNumSuccessors(self.raw) > 0 }
    }

    /// The last operation of its block.
    pub fn end_of_its_block(self) -> Self {
        successors(Some(self), |op| op.next()).last().unwrap_or(self)
    }

    /// Whether a path of branches leads from its block back to that.
    pub fn is_in_a_cycle_of_blocks(self) -> bool {
        let mut pending = vec![self.end_of_its_block()];
        let mut seen = std::collections::HashSet::new();
        while let Some(branch) = pending.pop() {
            // SAFETY: the operation is live, each index is in range, and a block without a terminator gives null.
            let ends = unsafe {
                (0..mlirOperationGetNumSuccessors(branch.raw))
                    .filter_map(|n| Self::new(mlirBlockGetTerminator(mlirOperationGetSuccessor(branch.raw, n))))
            };
            pending.extend(ends.filter(|end| seen.insert(*end)));
        }
        seen.contains(&self.end_of_its_block())
    }

    /// Whether it is `other`, or inside that.
    pub fn is_within(self, other: Self) -> bool {
        self == other || self.ancestors().any(|ancestor| ancestor == other)
    }

    /// What running it may do, besides giving its results.
    pub fn effect(self) -> Effect {
        // SAFETY: the operation is live.
        match unsafe { ffi::gpuOptOperationEffect(self.raw) } {
            0 => Effect::None,
            1 => Effect::Reads,
            _ => Effect::Any,
        }
    }

    /// It and every operation inside it, each before what it holds.
    pub fn walk(self) -> Vec<Self> {
        unsafe extern "C" fn push(op: MlirOperation, state: *mut c_void) -> MlirWalkResult {
            // SAFETY: `state` is `found` below, and the operation lives as long as the one being walked.
            unsafe { (*state.cast::<Vec<Op<'_>>>()).push(Op::from_raw(op)) };
            MlirWalkResult_MlirWalkResultAdvance
        }
        let mut found = Vec::new();
        // SAFETY: the operation is live, and the callback changes no IR.
        unsafe { mlirOperationWalk(self.raw, Some(push), (&raw mut found).cast(), MlirWalkOrder_MlirWalkPreOrder) };
        found
    }

    /// The operations called `name` that are it or inside it.
    pub fn find(self, name: &str) -> Vec<Self> {
        let mut found = self.walk();
        found.retain(|op| op.name() == name);
        found
    }

    /// Whether its location carries debug information, as opposed to a bare position.
    pub fn has_debug_scope(self) -> bool {
        // SAFETY: the operation is live, and the location is tested to be fused.
        unsafe {
            let location = mlirOperationGetLocation(self.raw);
            mlirLocationIsAFused(location) && !mlirLocationFusedGetMetadata(location).ptr.is_null()
        }
    }

    /// Its text. Unless the form is generic, it must have been verified.
    pub fn print(self, options: PrintOptions) -> Vec<u8> {
        let flags = options.to_flags();
        let mut printed = Vec::new();
        // SAFETY: the operation and the flags are live.
        unsafe {
            mlirOpPrintingFlagsAssumeVerified(flags.0);
            ffi::gpuOptOperationPrint(self.raw, flags.0, Sink::append_to(&mut printed));
        }
        printed
    }

    /// It and all inside it as MLIR bytecode.
    pub fn to_bytecode(self) -> Vec<u8> {
        // SAFETY: the operation is live.
        written(|write, state| unsafe { mlirOperationWriteBytecode(self.raw, write, state) })
    }
}

/// # Safety
/// `block` must stay allocated for `'a`.
unsafe fn block_arguments<'a>(block: MlirBlock) -> Vec<Value<'a>> {
    // SAFETY: the caller's promise, and each index is in range.
    unsafe { (0..mlirBlockGetNumArguments(block)).map(|n| Value::from_raw(mlirBlockGetArgument(block, n))).collect() }
}

/// The integer that MLIR's own folding makes of `value`, with an `index` of 64 bits.
pub(crate) fn fold_to_integer(value: Value<'_>) -> Option<i64> {
    /// Longer chains of operations are not followed.
    const DEPTH: u32 = 32;
    // SAFETY: the value is live, and the result is null or owned by its context.
    unsafe { Attribute::from_option_raw(ffi::gpuOptValueFold(value.to_raw(), DEPTH)) }?.as_integer()
}

/// What melior lacks for values.
pub trait ValueExt<'a>: Copy {
    /// Its type.
    fn ty(self) -> Type<'a>;
    /// The operation whose result it is.
    fn definition(self) -> Option<Op<'a>>;
    /// The operation whose result it is, or that holds the block whose argument it is.
    fn owner(self) -> Option<Op<'a>>;
    /// The operation of each use.
    fn users(self) -> Vec<Op<'a>>;
    /// Makes every use a use of `other`.
    fn replace_with(self, other: Value<'a>);
    /// Its value, if it is an integer constant or a cast of one.
    fn constant(self) -> Option<i64>;
}

impl<'a> ValueExt<'a> for Value<'a> {
    fn ty(self) -> Type<'a> {
        self.r#type()
    }

    fn definition(self) -> Option<Op<'a>> {
        // SAFETY: the value is live, and it is tested to be a result.
        self.is_operation_result().then(|| unsafe { Op::from_raw(mlirOpResultGetOwner(self.to_raw())) })
    }

    fn owner(self) -> Option<Op<'a>> {
        // SAFETY: the value is live, and one that is no result is a block's argument.
        self.definition()
            .or_else(|| unsafe { Op::new(mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(self.to_raw()))) })
    }

    fn users(self) -> Vec<Op<'a>> {
        let present = |operand: MlirOpOperand| (!operand.ptr.is_null()).then_some(operand);
        // SAFETY: the value is live, and the list does not change while it is read.
        unsafe {
            let uses =
                successors(present(mlirValueGetFirstUse(self.to_raw())), |it| present(mlirOpOperandGetNextUse(*it)));
            uses.map(|operand| Op::from_raw(mlirOpOperandGetOwner(operand))).collect()
        }
    }

    fn replace_with(self, other: Value<'a>) {
        // SAFETY: both values are live.
        unsafe { mlirValueReplaceAllUsesOfWith(self.to_raw(), other.to_raw()) }
    }

    fn constant(self) -> Option<i64> {
        let through_casts = |op: &Op<'a>| match (op.name(), &op.operands()[..]) {
            ("builtin.unrealized_conversion_cast" | "arith.index_cast" | "arith.index_castui", [source]) => {
                source.definition()
            }
            _ => None,
        };
        // Casts can form a cycle in a graph region.
        let source = successors(self.definition(), through_casts).take(8).last()?;
        let is_constant = matches!(source.name(), "arith.constant" | "index.constant" | "llvm.mlir.constant");
        source.attribute("value").filter(|_| is_constant)?.as_integer()
    }
}

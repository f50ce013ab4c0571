//! The shim's declarations, and the conversions that every call into C++ needs.

use std::ffi::c_void;
use std::marker::PhantomData;

use mlir_sys::{
    MlirAttribute, MlirContext, MlirExecutionEngine, MlirModule, MlirOpPrintingFlags, MlirOperation, MlirPassManager,
    MlirStringRef, MlirType,
};

use crate::switches::Switches;

/// Borrowed bytes, as C++ takes them.
pub type Bytes = MlirStringRef;

/// Lends `data` to C++. The result must not be used after `data` is gone.
pub fn bytes(data: &(impl AsRef<[u8]> + ?Sized)) -> Bytes {
    let data = data.as_ref();
    Bytes { data: data.as_ptr().cast(), length: data.len() }
}

/// Borrows bytes from C++. melior 0.27 panics on empty and on non-UTF-8 strings, so its accessors are not used.
///
/// # Safety
/// `raw` must be empty or stay valid for `'a`.
pub unsafe fn slice<'a>(raw: Bytes) -> &'a [u8] {
    // SAFETY: the caller's promise; an empty string may have a null pointer, so it is not touched.
    if raw.length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(raw.data.cast(), raw.length) } }
}

/// Bytes as text, with anything that is not UTF-8 replaced.
pub fn text(data: &[u8]) -> String {
    String::from_utf8_lossy(data).into_owned()
}

/// A closure that C++ calls with bytes.
#[repr(C)]
pub struct Sink<'a> {
    pub(super) call: unsafe extern "C" fn(Bytes, *mut c_void),
    pub(super) state: *mut c_void,
    borrow: PhantomData<&'a mut ()>,
}

impl<'a> Sink<'a> {
    /// Calls `receive` with each piece.
    pub fn new<F: FnMut(&[u8])>(receive: &'a mut F) -> Self {
        unsafe extern "C" fn call<F: FnMut(&[u8])>(piece: Bytes, state: *mut c_void) {
            // SAFETY: `state` is the `&mut F` below, and C++ keeps `piece` alive during the call.
            unsafe { (*state.cast::<F>())(slice(piece)) }
        }
        Self { call: call::<F>, state: std::ptr::from_mut(receive).cast(), borrow: PhantomData }
    }

    /// Appends each piece to `buffer`.
    pub fn append_to(buffer: &'a mut Vec<u8>) -> Self {
        unsafe extern "C" fn call(piece: Bytes, state: *mut c_void) {
            // SAFETY: `state` is the `&mut Vec` below, and C++ keeps `piece` alive during the call.
            unsafe { (*state.cast::<Vec<u8>>()).extend_from_slice(slice(piece)) }
        }
        Self { call, state: std::ptr::from_mut(buffer).cast(), borrow: PhantomData }
    }
}

/// The names of the mends that are off, as C++ takes them.
#[repr(C)]
pub struct RawSwitches<'a> {
    off: *const Bytes,
    count: usize,
    borrow: PhantomData<&'a [Bytes]>,
}

/// Lends `switches` to a call into C++.
pub fn with_switches<T>(switches: &Switches, call: impl FnOnce(RawSwitches<'_>) -> T) -> T {
    let names = Vec::from_iter(switches.off().map(bytes));
    call(RawSwitches { off: names.as_ptr(), count: names.len(), borrow: PhantomData })
}

/// What a C function writes through MLIR's string callback.
pub(super) fn written(write: impl FnOnce(mlir_sys::MlirStringCallback, *mut c_void)) -> Vec<u8> {
    let mut buffer = Vec::new();
    let sink = Sink::append_to(&mut buffer);
    write(Some(sink.call), sink.state);
    buffer
}

pub(super) type Visitor<T> = unsafe extern "C" fn(T, *mut c_void);

/// The handles that a C function passes to a visitor.
pub(super) fn visited<T>(visit: impl FnOnce(Visitor<T>, *mut c_void)) -> Vec<T> {
    unsafe extern "C" fn push<T>(item: T, state: *mut c_void) {
        // SAFETY: `state` is the `Vec` below, which outlives the visit.
        unsafe { (*state.cast::<Vec<T>>()).push(item) }
    }
    let mut items = Vec::new();
    visit(push::<T>, (&raw mut items).cast());
    items
}

unsafe extern "C" {
    pub(super) fn gpuOptUseFaultHandlers(starts: bool);
    pub(super) fn gpuOptCreateEngine(module: MlirModule, level: u32) -> MlirExecutionEngine;
    pub(super) fn gpuOptGuard(
        body: unsafe extern "C" fn(*mut c_void),
        state: *mut c_void,
        cause: Sink<'_>,
        activity: Sink<'_>,
    ) -> bool;
    pub(super) fn gpuOptContextHideOperationsInDiagnostics(context: MlirContext);
    pub(super) fn gpuOptContextGetResource(context: MlirContext, name: Bytes, sink: Sink<'_>) -> bool;
    pub(super) fn gpuOptParse(context: MlirContext, name: Bytes, source: Bytes) -> MlirOperation;
    pub(super) fn gpuOptParseMended(
        context: MlirContext,
        name: Bytes,
        source: Bytes,
        switches: RawSwitches<'_>,
    ) -> MlirOperation;
    pub(super) fn gpuOptContextGuardFolds(context: MlirContext, switches: RawSwitches<'_>);
    pub(super) fn gpuOptOperationMayComposeWrongly(root: MlirOperation) -> bool;
    pub(super) fn gpuOptOperationPrint(op: MlirOperation, flags: MlirOpPrintingFlags, sink: Sink<'_>);
    pub(super) fn gpuOptOperationFindOversized(root: MlirOperation, parts: usize, depth: u32) -> MlirOperation;
    pub(super) fn gpuOptOperationDropAllReferences(op: MlirOperation);
    pub(super) fn gpuOptOperationEffect(op: MlirOperation) -> std::ffi::c_int;
    pub(super) fn gpuOptOperationVisitSymbolRefs(op: MlirOperation, visit: Visitor<MlirAttribute>, state: *mut c_void);
    pub(super) fn gpuOptOperationReplaceTypes(
        op: MlirOperation,
        replace: unsafe extern "C" fn(MlirType, *mut c_void) -> MlirType,
        state: *mut c_void,
    );
    pub(super) fn gpuOptAttributeVisitParts(
        attribute: MlirAttribute,
        visit: Visitor<MlirAttribute>,
        state: *mut c_void,
    );
    pub(super) fn gpuOptOperationGetAttributes(op: MlirOperation) -> MlirAttribute;
    pub(super) fn gpuOptAttributeGetStorage(attribute: MlirAttribute) -> Bytes;
    pub(super) fn gpuOptValueFold(value: mlir_sys::MlirValue, depth: u32) -> MlirAttribute;
    pub(super) fn gpuOptIsRegisteredPass(name: Bytes) -> bool;
    pub(super) fn gpuOptPassManagerCreateImplicit(context: MlirContext, anchor: Bytes) -> MlirPassManager;
    pub(super) fn gpuOptPassManagerAddNamed(
        manager: MlirPassManager,
        name: Bytes,
        options: Bytes,
        complaint: Sink<'_>,
    ) -> bool;
    pub(super) fn gpuOptPrintRegisteredPasses();
    pub(super) fn gpuOptPassManagerEnableDumps(
        manager: MlirPassManager,
        wants: unsafe extern "C" fn(Bytes, bool, *mut c_void) -> bool,
        write: unsafe extern "C" fn(Bytes, *mut c_void),
        state: *mut c_void,
        flags: MlirOpPrintingFlags,
    );
    pub(super) fn gpuOptApplyPatterns(op: MlirOperation, names: *const Bytes, count: usize) -> bool;
}

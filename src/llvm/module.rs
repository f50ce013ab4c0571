//! An LLVM module with a context of its own, so that nothing that one compile does can affect another's bytes.

use std::cell::RefCell;
use std::ffi::{CString, c_void};
use std::iter::successors;
use std::marker::PhantomData;

use gpu_opt_passes::mlir::{Context, Op, guard};
use gpu_opt_passes::switches::Switches;
use gpu_opt_passes::{Kind, Result};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyFunction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMDiagnosticSeverity, LLVMModuleFlagBehavior};

use super::ffi::{self, Sink, bytes, take_message, text};
use super::{EmitPlan, Failure, Global, Machine, Value};

#[derive(Default)]
struct Reports {
    errors: Vec<String>,
    warnings: Vec<String>,
}

extern "C" fn record(report: LLVMDiagnosticInfoRef, state: *mut c_void) {
    // SAFETY: the report is live during the callback, and `state` is the module's boxed `reports`.
    unsafe {
        let Ok(mut reports) = (*state.cast::<RefCell<Reports>>()).try_borrow_mut() else { return };
        let list = match LLVMGetDiagInfoSeverity(report) {
            LLVMDiagnosticSeverity::LLVMDSError => &mut reports.errors,
            LLVMDiagnosticSeverity::LLVMDSWarning => &mut reports.warnings,
            _ => return,
        };
        list.push(take_message(LLVMGetDiagInfoDescription(report)));
    }
}

/// The forms of line tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LineTables {
    /// DWARF's.
    Sections,
    /// Only `.file` and `.loc`, of which an assembler makes the tables.
    Directives,
}

/// A module of LLVM IR, between translation and code generation.
pub struct LlvmModule {
    /// Null once a crash has freed it or left it in an unknown state.
    context: LLVMContextRef,
    raw: LLVMModuleRef,
    reports: Box<RefCell<Reports>>,
}

// SAFETY: it is the only owner of its context, which has no tie to a thread.
unsafe impl Send for LlvmModule {}

impl Drop for LlvmModule {
    fn drop(&mut self) {
        if !self.context.is_null() {
            // SAFETY: this is the only owner. The context frees the modules in it.
            unsafe { LLVMContextDispose(self.context) }
        }
    }
}

impl std::fmt::Debug for LlvmModule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LlvmModule").finish_non_exhaustive()
    }
}

impl LlvmModule {
    /// A context whose module is yet to be made.
    fn pending() -> Self {
        let reports = Box::<RefCell<Reports>>::default();
        // SAFETY: `reports` is boxed, and dropped after the context.
        let context = unsafe {
            let context = LLVMContextCreate();
            LLVMContextSetDiagnosticHandler(context, Some(record), (&raw const *reports).cast_mut().cast());
            context
        };
        Self { context, raw: std::ptr::null_mut(), reports }
    }

    /// Translates a module in the LLVM dialect. The result is not verified.
    pub(crate) fn translate(mlir: &Context, module: Op<'_>) -> Result<Self> {
        let mut this = Self::pending();
        let context = std::mem::take(&mut this.context);
        // SAFETY: the operation and the context are live.
        let translate = || Some(unsafe { ffi::gpuOptTranslate(module.raw(), context) }).filter(|raw| !raw.is_null());
        let outcome = mlir.call("translation to LLVM IR", Kind::Unsupported, translate);
        if !mlir.has_crashed() {
            this.context = context;
        }
        this.raw = outcome?;
        Ok(this)
    }

    /// The same, with each instruction at its operation's position. That changes no generated code.
    pub(crate) fn translate_with_positions(mlir: &Context, module: Op<'_>) -> Result<Self> {
        // SAFETY: the operation is live.
        mlir.call("translation to LLVM IR", Kind::Unsupported, || unsafe {
            ffi::gpuOptTrackPositions(module.raw());
            Some(())
        })?;
        Self::translate(mlir, module)
    }

    /// Has the generated code say which line each instruction is from, and nothing more about the source.
    pub(crate) fn keep_line_tables(&mut self, form: LineTables) {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleKeepLineTables(self.raw, form == LineTables::Directives) }
    }

    /// Undoes what [`Self::translate_with_positions`] added.
    pub(crate) fn forget_positions(&mut self) {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleForgetPositions(self.raw) }
    }

    /// Whether it has any besides those positions.
    pub(crate) fn has_debug_info(&self) -> bool {
        // SAFETY: the module is live.
        unsafe { ffi::gpuOptModuleHasDebugInfo(self.raw) }
    }

    /// Parses bitcode or textual IR. The result is not verified.
    pub(crate) fn parse(source: &[u8]) -> Result<Self, Failure> {
        let mut this = Self::pending();
        let mut raw = std::ptr::null_mut();
        let mut message = std::ptr::null_mut();
        // SAFETY: the parser takes ownership of the buffer, and sets either the module or the message.
        let failed = this.call(|context, _| unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(source.as_ptr().cast(), source.len(), c"".as_ptr());
            #[allow(deprecated)]
            llvm_sys::ir_reader::LLVMParseIRInContext(context, buffer, &raw mut raw, &raw mut message)
        })?;
        if failed != 0 {
            // SAFETY: the parser allocated the message.
            return Err(Failure::new(
                unsafe { take_message(message) }.trim_start_matches([':', ' ']).replacen("error: ", "", 1),
            ));
        }
        this.raw = raw;
        Ok(this)
    }

    /// The bitcode of a module that has only the functions and variables with these names, and declares what else those
    /// refer to, none of which may be an alias.
    pub(crate) fn extract(&mut self, names: &[String]) -> Result<Vec<u8>, Failure> {
        let names = Vec::from_iter(names.iter().map(bytes));
        let mut bitcode = Vec::new();
        // SAFETY: the module is live, and the names outlive the call.
        self.call(|_, module| unsafe {
            ffi::gpuOptModuleExtract(module, names.as_ptr(), names.len(), Sink::append_to(&mut bitcode))
        })?;
        Ok(bitcode)
    }

    /// Shows `inspect` the symbols of `bitcode` without reading any function's body.
    pub(crate) fn inspect<T>(bitcode: &[u8], inspect: impl FnOnce(&LazyModule<'_>) -> T) -> Result<T, Failure> {
        let mut scratch = Self::pending();
        Ok(inspect(&scratch.load_lazily(bitcode, true)?))
    }

    /// Whether this LLVM can read `bitcode`. What an older release wrote is taken on trust, which is much quicker.
    pub(crate) fn can_read(bitcode: &[u8]) -> bool {
        // SAFETY: the bytes outlive the call.
        let is_older = guard(|| unsafe { ffi::gpuOptIsOlderBitcode(bytes(bitcode)) });
        is_older.unwrap_or(false) || Self::inspect(bitcode, |_| ()).is_ok()
    }

    /// [`Self::inspect`] without its flags, which saves reading its debug information.
    pub(crate) fn inspect_symbols<T>(bitcode: &[u8], inspect: impl FnOnce(&LazyModule<'_>) -> T) -> Result<T, Failure> {
        let mut scratch = Self::pending();
        Ok(inspect(&scratch.load_lazily(bitcode, false)?))
    }

    /// Runs a call into LLVM under a guard, and fails if LLVM reported an error during it.
    fn call<T>(&mut self, body: impl FnOnce(LLVMContextRef, LLVMModuleRef) -> T) -> Result<T, Failure> {
        if self.context.is_null() {
            return Err(Failure::new("the module was lost in an earlier failure"));
        }
        let outcome = guard(|| body(self.context, self.raw));
        if outcome.is_err() {
            self.context = std::ptr::null_mut();
            self.raw = std::ptr::null_mut();
        }
        // What LLVM reported first is the cause of any crash that followed.
        match std::mem::take(&mut self.reports.borrow_mut().errors).into_iter().next() {
            Some(error) => Err(Failure {
                has_crashed: outcome.is_err(),
                is_fault: outcome.is_err_and(|crash| crash.is_fault),
                ..Failure::new(error)
            }),
            None => Ok(outcome?),
        }
    }

    /// The result lives in this module's context, which frees it if it is not linked.
    fn load_lazily<'a>(&mut self, bitcode: &'a [u8], with_metadata: bool) -> Result<LazyModule<'a>, Failure> {
        let mut complaint = Vec::new();
        // SAFETY: the context is live, and the result's lifetime keeps `bitcode` alive while it can be read.
        let raw = self.call(|context, _| unsafe {
            ffi::gpuOptModuleLoadLazily(context, bytes(bitcode), with_metadata, Sink::append_to(&mut complaint))
        })?;
        if raw.is_null() { Err(Failure::new(text(&complaint))) } else { Ok(LazyModule { raw, bitcode: PhantomData }) }
    }

    /// Imports the definitions of `bitcode`, or those that this module lacks, if `accept` finds no fault with the two.
    pub(crate) fn link<E>(
        &mut self,
        bitcode: &[u8],
        only_needed: bool,
        accept: impl FnOnce(&Self, &LazyModule<'_>) -> Result<(), E>,
    ) -> Result<Result<(), E>, Failure> {
        let library = self.load_lazily(bitcode, true)?;
        if let Err(fault) = accept(self, &library) {
            return Ok(Err(fault));
        }
        // SAFETY: both modules are in this context, and the linker frees the library.
        let linked = self.call(|_, module| unsafe {
            // Without these the linker warns about harmless differences, and the identifications pile up.
            LLVMSetTarget(library.raw, LLVMGetTarget(module));
            LLVMSetDataLayout(library.raw, LLVMGetDataLayoutStr(module));
            for name in ["llvm.ident", "opencl.ocl.version"] {
                ffi::gpuOptModuleEraseNamedMetadata(library.raw, bytes(name));
            }
            ffi::gpuOptModuleLink(module, library.raw, only_needed)
        })?;
        if linked { Ok(Ok(())) } else { Err(Failure::new("LLVM's linker failed")) }
    }

    pub(crate) fn set_machine(&mut self, machine: &Machine) {
        self.set_target(&machine.spec.triple, &machine.data_layout);
    }

    pub(crate) fn set_target(&mut self, triple: &str, data_layout: &str) {
        let [triple, layout] = [triple, data_layout].map(|text| CString::new(text).unwrap_or_default());
        // SAFETY: the module is live and the strings are copied.
        unsafe {
            LLVMSetTarget(self.raw, triple.as_ptr());
            LLVMSetDataLayout(self.raw, layout.as_ptr());
        }
    }

    /// Changes the triple, and keeps the data layout.
    pub(crate) fn set_triple(&mut self, triple: &str) {
        let triple = CString::new(triple).unwrap_or_default();
        // SAFETY: the module is live and the string is copied.
        unsafe { LLVMSetTarget(self.raw, triple.as_ptr()) }
    }

    /// Runs a pipeline in `opt`'s syntax.
    pub(crate) fn run_passes(&mut self, machine: &Machine, pipeline: &str) -> Result<(), Failure> {
        let mut complaint = Vec::new();
        // SAFETY: the machine and the module are live, and `&mut self` shows that no handle into the module exists.
        let parsed = self.call(|_, module| unsafe {
            ffi::gpuOptRunPasses(machine.raw, module, bytes(pipeline), Sink::append_to(&mut complaint))
        })?;
        if parsed { Ok(()) } else { Err(Failure::new(text(&complaint))) }
    }

    /// Generates code. This rewrites the module, which is of no further use.
    pub(crate) fn emit(&mut self, machine: &Machine, plan: EmitPlan, mends: &Switches) -> Result<Vec<u8>, Failure> {
        let mut output = Vec::new();
        machine.with_emitter(plan, |emitter| {
            ffi::with_switches(mends, |mends| {
                // SAFETY: as for `run_passes`, and the emitter is live and not in use.
                self.call(|_, module| unsafe {
                    ffi::gpuOptEmitterRun(emitter, module, mends, Sink::append_to(&mut output))
                })
            })
        })?;
        Ok(output)
    }

    /// Cuts optimized host code's long runs of calls into blocks, for which the back end's time grows in step.
    pub(crate) fn cut_long_blocks(&mut self) {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleCutLongBlocks(self.raw) }
    }

    /// Keeps each load that a loop makes for its next iteration in the iteration before.
    pub(crate) fn keep_prefetches(&mut self) {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleKeepPrefetches(self.raw) }
    }

    /// Has the last iteration of such a loop, once that is optimized, leave those loads out.
    pub(crate) fn skip_last_prefetches(&mut self) {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleSkipLastPrefetches(self.raw) }
    }

    /// Keeps the optimizer from splitting the loads that [`Self::take_whole_accesses`] could make whole.
    pub(crate) fn keep_loads_whole(&mut self) {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleKeepLoadsWhole(self.raw) }
    }

    /// Keeps every read of an array on the stack or in workgroup memory, and tests each access against its bounds.
    pub(crate) fn guard_arrays(&mut self) {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleGuardArrays(self.raw) }
    }

    /// Has short kernels compute their indices in 32 bits where a test allows. Returns whether any do.
    pub(crate) fn narrow_indices(&mut self) -> bool {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleNarrowIndices(self.raw) }
    }

    /// Has each vector access be whole where its mask is full and, if the chip `needs_alignment`, its address allows.
    pub(crate) fn take_whole_accesses(&mut self, needs_alignment: bool) {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleTakeWholeAccesses(self.raw, needs_alignment) }
    }

    /// Has each atomic addition of f32 take a loop where NVIDIA's instruction would flush a denormal.
    pub(crate) fn keep_atomic_denormals(&mut self) {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleKeepAtomicDenormals(self.raw) }
    }

    /// Passes integers whose width is no whole power of two of bytes, and vectors of them, as plain integers. Returns
    /// whether there were any.
    pub(crate) fn widen_signatures(&mut self) -> bool {
        // SAFETY: the module is live, and `&mut self` shows that no handle into it exists.
        unsafe { ffi::gpuOptModuleWidenSignatures(self.raw) }
    }

    /// The verifier's complaint, and the name of the function that it is about if there is one.
    pub(crate) fn verify(&mut self) -> Result<(), (Failure, Option<String>)> {
        use LLVMVerifierFailureAction::LLVMReturnStatusAction as Quietly;
        let mut message = std::ptr::null_mut();
        // SAFETY: the module is live.
        let status = self.call(|_, module| unsafe { LLVMVerifyModule(module, Quietly, &raw mut message) });
        // SAFETY: LLVM has allocated the message, or left it null.
        let message = unsafe { take_message(message) };
        if status.map_err(|failure| (failure, None))? == 0 {
            return Ok(());
        }
        let is_broken = |function: &Global<'_>| {
            // SAFETY: the function is live and has a body, which the verifier has just been through without a crash.
            !function.is_declaration() && unsafe { LLVMVerifyFunction(function.raw(), Quietly) } != 0
        };
        Err((Failure::new(message), self.functions().into_iter().find(is_broken).map(Global::name)))
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.reports.borrow_mut().warnings)
    }

    /// The module as bitcode.
    pub fn to_bitcode(&self) -> Vec<u8> {
        let mut bitcode = Vec::new();
        if !self.raw.is_null() {
            // SAFETY: the module is live.
            unsafe { ffi::gpuOptModuleWriteBitcode(self.raw, Sink::append_to(&mut bitcode)) }
        }
        bitcode
    }

    /// The module as textual IR.
    pub fn to_text(&self) -> String {
        // SAFETY: the module is live, and LLVM allocates the text.
        if self.raw.is_null() { String::new() } else { unsafe { take_message(LLVMPrintModuleToString(self.raw)) } }
    }

    /// The `LLVMModuleRef`, for use with LLVM 22's C API. It stays owned by `self`, and is null after a step failed
    /// fatally.
    pub fn as_raw(&mut self) -> *mut c_void {
        self.raw.cast()
    }

    pub(super) fn raw(&self) -> LLVMModuleRef {
        self.raw
    }

    pub(crate) fn symbols(&self) -> LazyModule<'_> {
        LazyModule { raw: self.raw, bitcode: PhantomData }
    }

    pub(crate) fn functions(&self) -> Vec<Global<'_>> {
        self.symbols().list(LLVMGetFirstFunction, LLVMGetNextFunction)
    }

    /// Its functions, variables and aliases.
    pub(crate) fn globals(&self) -> Vec<Global<'_>> {
        self.symbols().all()
    }

    /// The symbols that it uses and does not define.
    pub(crate) fn undefined(&self) -> Vec<Global<'_>> {
        let mut globals = self.globals();
        globals.retain(|global| global.is_declaration() && !global.is_reserved() && global.is_used());
        globals
    }

    pub(crate) fn global(&self, name: &str) -> Option<Global<'_>> {
        self.symbols().find(name)
    }

    /// Whether it has assembly outside any function, or debug information.
    pub(crate) fn has_module_level_state(&self) -> bool {
        // SAFETY: the module is live, and owns the string.
        let assembly = unsafe { ffi::counted(|length| LLVMGetModuleInlineAsm(self.raw, length)) };
        !assembly.is_empty() || self.has_debug_info()
    }

    pub(crate) fn has_named_metadata(&self, name: &str) -> bool {
        // SAFETY: the module is live, and the name outlives the call.
        !unsafe { LLVMGetNamedMetadata(self.raw, name.as_ptr().cast(), name.len()) }.is_null()
    }

    /// The value of an integer module flag.
    pub(crate) fn flag(&self, name: &str) -> Option<u64> {
        self.symbols().flag(name)
    }

    /// Adds an integer module flag that everything linked in must agree with.
    pub(crate) fn add_flag(&self, name: &str, value: u32) {
        // SAFETY: the module is live and the name is copied.
        unsafe {
            let value = LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(self.context), value.into(), 0));
            LLVMAddModuleFlag(
                self.raw,
                LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorError,
                name.as_ptr().cast(),
                name.len(),
                value,
            );
        }
    }
}

/// A module whose symbols can be read, though its functions' bodies may not have been.
pub(crate) struct LazyModule<'a> {
    raw: LLVMModuleRef,
    bitcode: PhantomData<&'a [u8]>,
}

impl<'a> LazyModule<'a> {
    fn list(
        &self,
        first: unsafe extern "C" fn(LLVMModuleRef) -> LLVMValueRef,
        next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
    ) -> Vec<Global<'a>> {
        // SAFETY: the module is live, `next` suits what `first` gives, and each list ends in null.
        unsafe { successors(Global::new(first(self.raw)), |global| Global::new(next(global.raw()))).collect() }
    }

    fn all(&self) -> Vec<Global<'a>> {
        let functions = self.list(LLVMGetFirstFunction, LLVMGetNextFunction);
        [
            functions,
            self.list(LLVMGetFirstGlobal, LLVMGetNextGlobal),
            self.list(LLVMGetFirstGlobalAlias, LLVMGetNextGlobalAlias),
        ]
        .concat()
    }

    fn find(&self, name: &str) -> Option<Global<'a>> {
        let data = name.as_ptr().cast();
        let length = name.len();
        // SAFETY: the module is live; a missing symbol is null.
        unsafe {
            Global::new(LLVMGetNamedFunctionWithLength(self.raw, data, length))
                .or_else(|| Global::new(LLVMGetNamedGlobalWithLength(self.raw, data, length)))
                .or_else(|| Global::new(LLVMGetNamedGlobalAlias(self.raw, data, length)))
        }
    }

    pub fn triple(&self) -> String {
        // SAFETY: the module is live, and owns the string.
        text(unsafe { std::ffi::CStr::from_ptr(LLVMGetTarget(self.raw)) }.to_bytes())
    }

    pub fn globals(&self) -> Vec<Global<'_>> {
        self.all()
    }

    pub fn global(&self, name: &str) -> Option<Global<'_>> {
        self.find(name)
    }

    pub fn flag(&self, name: &str) -> Option<u64> {
        // SAFETY: the module is live; a flag that is a constant is wrapped in metadata with one operand.
        unsafe {
            let flag =
                Some(LLVMGetModuleFlag(self.raw, name.as_ptr().cast(), name.len())).filter(|flag| !flag.is_null())?;
            let wrapped = LLVMMetadataAsValue(LLVMGetModuleContext(self.raw), flag);
            Value::new(LLVMIsAValueAsMetadata(wrapped))?;
            Value::new(LLVMGetOperand(wrapped, 0))?.as_integer()
        }
    }
}

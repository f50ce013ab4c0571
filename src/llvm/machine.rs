//! Back ends and target machines.

use std::cell::Cell;
use std::sync::Once;

use gpu_opt_passes::mlir::guard;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;

use super::Failure;
use super::emitter::{EmitPlan, Emitter};
use super::ffi::{self, RawEmitter, Sink, bytes, gpuOptInitializeAllTargetInfos, take_message, text};

/// Registers the GPU back ends and the host's. They are registered together because LLVM's registry has no lock.
fn initialize() {
    macro_rules! register {
        ($($function:ident)*) => {
            // SAFETY: these take no arguments, and `Once` keeps any reader of the registry out meanwhile.
            unsafe { $($function();)* }
        };
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // lld would add the other back ends' names on its first run, while other threads may be reading the list.
        register!(gpuOptInitializeAllTargetInfos);
        register!(LLVMInitializeAMDGPUTargetInfo LLVMInitializeAMDGPUTarget LLVMInitializeAMDGPUTargetMC);
        register!(LLVMInitializeAMDGPUAsmPrinter LLVMInitializeAMDGPUAsmParser);
        register!(LLVMInitializeNVPTXTargetInfo LLVMInitializeNVPTXTarget LLVMInitializeNVPTXTargetMC);
        register!(LLVMInitializeNVPTXAsmPrinter);
        #[cfg(target_arch = "x86_64")]
        register!(LLVMInitializeX86TargetInfo LLVMInitializeX86Target LLVMInitializeX86TargetMC LLVMInitializeX86AsmPrinter LLVMInitializeX86AsmParser);
        #[cfg(target_arch = "aarch64")]
        register!(LLVMInitializeAArch64TargetInfo LLVMInitializeAArch64Target LLVMInitializeAArch64TargetMC LLVMInitializeAArch64AsmPrinter LLVMInitializeAArch64AsmParser);
    });
}

/// What LLVM knows about one triple's chips.
#[derive(Default)]
pub(crate) struct BackEnd {
    pub chips: Vec<String>,
    pub features: Vec<String>,
    /// The features that the chip in question has.
    pub enabled: Vec<String>,
}

impl BackEnd {
    /// `chip` and the features in `changes` must be empty or the back end's own, or LLVM prints a complaint.
    pub fn describe(triple: &str, chip: &str, changes: &str) -> Self {
        initialize();
        let mut found = Self::default();
        let [mut chips, mut features, mut enabled] =
            [&mut found.chips, &mut found.features, &mut found.enabled].map(|list| |name: &[u8]| list.push(text(name)));
        // SAFETY: the arguments outlive the call.
        unsafe {
            ffi::gpuOptDescribeBackEnd(
                bytes(triple),
                bytes(chip),
                bytes(changes),
                Sink::new(&mut chips),
                Sink::new(&mut features),
                Sink::new(&mut enabled),
            )
        };
        found
    }
}

/// The `gfx` name of the AMD chip `name`, which may be a code name such as `fiji`.
pub(crate) fn canonical_amd_chip(name: &str) -> Option<String> {
    let mut canonical = Vec::new();
    // SAFETY: the arguments outlive the call.
    unsafe { ffi::gpuOptCanonicalAmdChip(bytes(name), Sink::append_to(&mut canonical)) };
    (!canonical.is_empty()).then(|| text(&canonical))
}

/// Everything that a target machine is made from. The chip and the features must have been validated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MachineSpec {
    pub triple: String,
    pub chip: String,
    pub features: String,
    pub level: u8,
    pub position_independent: bool,
}

impl MachineSpec {
    /// Any machine of this process's architecture.
    pub fn host(level: u8) -> Self {
        // SAFETY: LLVM allocates the string.
        let triple = unsafe { take_message(LLVMGetDefaultTargetTriple()) };
        Self { triple, chip: String::new(), features: String::new(), level, position_independent: true }
    }
}

pub(crate) struct Machine {
    pub(super) raw: LLVMTargetMachineRef,
    pub spec: MachineSpec,
    pub data_layout: String,
    pub(super) has_emitted: Cell<bool>,
    /// The passes that are kept for the next module.
    emitter: Cell<Option<Emitter>>,
}

// SAFETY: a target machine has no tie to a thread, and this is its only owner.
unsafe impl Send for Machine {}

impl Drop for Machine {
    fn drop(&mut self) {
        self.emitter.take();
        // SAFETY: this is the only owner, and the passes that refer to it are gone.
        unsafe { LLVMDisposeTargetMachine(self.raw) }
    }
}

impl Machine {
    pub(super) fn new(spec: &MachineSpec) -> Result<Self, Failure> {
        initialize();
        let MachineSpec { triple, chip, features, level, position_independent } = spec;
        // SAFETY: the strings are copied.
        let raw = guard(|| unsafe {
            ffi::gpuOptMachineCreate(
                bytes(triple),
                bytes(chip),
                bytes(features),
                (*level).min(3).into(),
                *position_independent,
            )
        })?;
        if raw.is_null() {
            return Err(Failure::new(format!("LLVM has no back end for {triple}")));
        }
        // SAFETY: the machine is live, and the layout and its text are freed after their last use.
        let data_layout = unsafe {
            let layout = LLVMCreateTargetDataLayout(raw);
            let data_layout = take_message(LLVMCopyStringRepOfTargetData(layout));
            LLVMDisposeTargetData(layout);
            data_layout
        };
        Ok(Self { raw, spec: spec.clone(), data_layout, has_emitted: Cell::new(false), emitter: Cell::new(None) })
    }

    /// Lends `work` the passes for `plan`. Those that were lent to a failure are not used again.
    pub(super) fn with_emitter(
        &self,
        plan: EmitPlan,
        work: impl FnOnce(*mut RawEmitter) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.has_emitted.set(true);
        let kept = if plan.is_reusable { self.emitter.take() } else { None };
        let emitter = match kept {
            Some(emitter) if emitter.plan == plan => emitter,
            _ => Emitter::new(self, plan)?,
        };
        if let Err(failure) = work(emitter.raw) {
            // A crash has freed it, or left it in an unknown state.
            if failure.has_crashed {
                std::mem::forget(emitter);
            }
            return Err(failure);
        }
        if plan.is_reusable {
            self.emitter.set(Some(emitter));
        }
        Ok(())
    }

    /// Assembles text into a relocatable object.
    pub fn assemble(&self, assembly: &[u8]) -> Result<Vec<u8>, Failure> {
        let mut object = Vec::new();
        let mut log = Vec::new();
        // SAFETY: the machine is live and the arguments outlive the call.
        let done = guard(|| unsafe {
            ffi::gpuOptMachineAssemble(
                self.raw,
                bytes(assembly),
                Sink::append_to(&mut object),
                Sink::append_to(&mut log),
            )
        })?;
        if done { Ok(object) } else { Err(Failure::new(text(&log))) }
    }
}

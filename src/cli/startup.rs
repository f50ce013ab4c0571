//! What shortens a short run. None of it belongs in a library, which does not own its process.

#![allow(unsafe_code)]

/// This also replaces `malloc`, in which LLVM spends much of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Ends the process without running LLVM's static destructors. Everything must have been flushed.
pub fn exit(status: i32) -> ! {
    // SAFETY: this takes no pointers.
    unsafe { libc::_exit(status) }
}

/// lld registers every back end that LLVM was built with. Defining the entry points of those that are never used
/// keeps them, and their static constructors, out of the executable.
macro_rules! omit_back_ends {
    ($($name:literal)*) => {
        $(omit_back_ends!(@each $name: "TargetInfo" "Target" "TargetMC" "AsmPrinter" "AsmParser");)*
    };
    (@each $name:literal: $($part:literal)*) => {
        $(const _: () = {
            // SAFETY: LLVM declares the symbol with this signature, and its own definition is then not linked.
            #[unsafe(export_name = concat!("LLVMInitialize", $name, $part))]
            extern "C" fn omitted() {}
        };)*
    };
}

omit_back_ends!("ARM" "AVR" "BPF" "Hexagon" "Lanai" "LoongArch" "M68k" "Mips" "MSP430" "PowerPC" "RISCV" "Sparc");
omit_back_ends!("SystemZ" "VE" "WebAssembly" "XCore" "Xtensa");
#[cfg(not(target_arch = "aarch64"))]
omit_back_ends!("AArch64");
#[cfg(not(target_arch = "x86_64"))]
omit_back_ends!("X86");

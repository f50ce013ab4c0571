//! Keeps the back ends that are never used, and their static constructors, out of an executable or a library.

/// lld registers every back end that LLVM was built with, so this defines the entry points of the unused ones. It is for
/// the crate that is linked last, and only if nothing else in that uses LLVM.
#[doc(hidden)]
#[macro_export]
macro_rules! omit_unused_back_ends {
    () => {
        $crate::omit_unused_back_ends!("ARM" "AVR" "BPF" "Hexagon" "Lanai" "LoongArch" "M68k" "Mips" "MSP430");
        $crate::omit_unused_back_ends!("PowerPC" "RISCV" "Sparc" "SystemZ" "VE" "WebAssembly" "XCore" "Xtensa");
        #[cfg(not(target_arch = "aarch64"))]
        $crate::omit_unused_back_ends!("AArch64");
        #[cfg(not(target_arch = "x86_64"))]
        $crate::omit_unused_back_ends!("X86");
    };
    ($($name:literal)*) => {
        $($crate::omit_unused_back_ends!(@each $name: "TargetInfo" "Target" "TargetMC" "AsmPrinter" "AsmParser");)*
    };
    (@each $name:literal: $($part:literal)*) => {$(
        const _: () = {
            // SAFETY: LLVM declares the symbol with this signature, and its own definition is then not linked.
            #[unsafe(export_name = concat!("LLVMInitialize", $name, $part))]
            extern "C" fn omitted() {}
        };
        // A shared library must not offer it to another LLVM in the same process.
        std::arch::global_asm!(concat!(".hidden LLVMInitialize", $name, $part));
    )*};
}

//! The `gpu-opt` executable: the library's commands, and what shortens a short run but needs to own the process.

/// This also replaces `malloc`, in which LLVM spends much of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

gpu_opt::omit_unused_back_ends!();

fn main() {
    gpu_opt::cli::main(std::env::args_os())
}

//! Many compiles that must leak nothing. The whole process's resources are counted, so this runs in one of its own.
//! The long form is `cargo test --workspace long_soak -- --ignored --nocapture`.

use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_opt::{Compiler, Options, Source};

use crate::support::{FATAL_IN_LLVM, kernel};

const THREADS: usize = 8;
/// Set in the process that runs a soak alone.
const IS_ALONE: &str = "GPU_OPT_SOAK_ALONE";

fn entries(folder: impl AsRef<std::path::Path>) -> usize {
    std::fs::read_dir(folder).unwrap().count()
}

fn resident_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kib =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    kib.unwrap() / 1024.0
}

/// What the allocator has handed out. Resident memory adds the free space in its arenas.
#[allow(unsafe_code)]
fn heap_mib() -> f64 {
    // SAFETY: this only reads the allocator's counters.
    let counters = unsafe { libc::mallinfo2() };
    (counters.uordblks + counters.hblkhd) as f64 / f64::from(1 << 20)
}

/// One in ten fails: by turns fatally in LLVM, at a missing symbol, in the parser, in a lowering, and in ptxas.
fn compile_one(compiler: &Compiler, number: usize) {
    let module = |target: &str, prologue: &str| {
        format!("gpu.module @m [{target}] {{ func.func private @absent()\n{} }}", kernel("k", number, 2, prologue))
    };
    let amd = "#rocdl.target<chip = \"gfx1100\">";
    let nvidia = "#nvvm.target<chip = \"sm_80\">";
    let text = match number % 50 {
        9 => FATAL_IN_LLVM.into(),
        19 => module(amd, "func.call @absent() : () -> ()"),
        29 => module(amd, "nonsense"),
        39 => module(amd, "%m = memref.alloc(%i) : memref<?xf32, 3>"),
        49 => module(nvidia, "llvm.inline_asm has_side_effects \"nonsense;\", \"\" : () -> ()"),
        other => module(if other % 4 == 0 { nvidia } else { amd }, ""),
    };
    let outcome = compiler.compile(&Source::new("soak.mlir", text));
    assert_eq!(outcome.is_err(), number % 10 == 9, "{number}: {:?}", outcome.err());
}

#[test]
fn short_soak() {
    if std::env::var_os(IS_ALONE).is_some() {
        nothing_outlives_a_compiler();
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
    alone.args(["--exact", "soak::short_soak"]).env(IS_ALONE, "1").env("TMPDIR", folder.path());
    let output = alone.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
}

/// A compiler keeps a context of several MiB for each compile that ran at once, which is up to the scheduler. So each
/// round has its own compiler, and the heap is measured once that is gone.
fn nothing_outlives_a_compiler() {
    let before = open_resources();
    let mut heap = Vec::new();
    for _ in 0..4 {
        compile_in_parallel(&Compiler::new(Options::new()), 100);
        heap.push(heap_mib());
    }
    println!("{heap:.1?} MiB in use");
    assert_eq!(open_resources(), before);
    // One module or context that was never freed for each compile would be many times this.
    assert!(heap[3] < heap[1] + 2.0, "{heap:?}");
}

#[test]
#[ignore = "takes minutes, and must be the only test in its process"]
fn long_soak() {
    let compiler = Compiler::new(Options::new());
    let before = open_resources();
    let mut resident = Vec::new();
    for round in 0..20 {
        compile_in_parallel(&compiler, 1000);
        resident.push(resident_mib());
        println!("round {round}: {:.0} MiB resident, {:.1} in use", resident[round], heap_mib());
    }
    assert_eq!(open_resources(), before);
    // It takes about half of the rounds for each of glibc's arenas to grow to hold the largest compile.
    assert!(resident[19] < 1.15 * resident[9], "{resident:?}");
}

/// The numbers of descriptors, temporary files and threads.
fn open_resources() -> [usize; 3] {
    [entries("/proc/self/fd"), entries(std::env::temp_dir()), entries("/proc/self/task")]
}

fn compile_in_parallel(compiler: &Compiler, compiles: usize) {
    let next = AtomicUsize::new(0);
    let work = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for number in numbers.take_while(|&number| number < compiles) {
            compile_one(compiler, number);
        }
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|_| scope.spawn(work)).collect();
        for thread in threads {
            thread.join().unwrap();
        }
    });
}

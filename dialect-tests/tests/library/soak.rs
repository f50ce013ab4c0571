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
    let (amd, nvidia) = ("#rocdl.target<chip = \"gfx1100\">", "#nvvm.target<chip = \"sm_80\">");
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
        soak(4, 100);
        return;
    }
    let (folder, mut alone) =
        (tempfile::tempdir().unwrap(), std::process::Command::new(std::env::current_exe().unwrap()));
    let output =
        alone.args(["--exact", "soak::short_soak"]).env(IS_ALONE, "1").env("TMPDIR", folder.path()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
}

#[test]
#[ignore = "takes minutes, and must be the only test in its process"]
fn long_soak() {
    let resident = soak(20, 1000);
    // It takes about half of the rounds for each of glibc's arenas to grow to hold the largest compile.
    assert!(resident[19] < 1.15 * resident[9], "{resident:?}");
}

/// Returns the resident memory after each round.
fn soak(rounds: usize, compiles_per_round: usize) -> Vec<f64> {
    let compiler = Compiler::new(Options::new());
    let counts = || [entries("/proc/self/fd"), entries(std::env::temp_dir()), entries("/proc/self/task")];
    let (before, start, mut memory) = (counts(), std::time::Instant::now(), Vec::new());
    for round in 0..rounds {
        let next = AtomicUsize::new(round * compiles_per_round);
        let numbers = || {
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|number| number / compiles_per_round == round)
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..THREADS)
                .map(|_| scope.spawn(|| numbers().for_each(|number| compile_one(&compiler, number))))
                .collect();
            threads.into_iter().for_each(|thread| thread.join().unwrap());
        });
        let (resident, heap) = (resident_mib(), heap_mib());
        memory.push((resident, heap));
        println!(
            "{} compiles in {:.0?}: {resident:.0} MiB resident, {heap:.1} in use, [descriptors, files, threads] {:?}",
            next.into_inner() - THREADS,
            start.elapsed(),
            counts()
        );
    }
    assert_eq!(counts(), before);
    let (resident, heap): (Vec<_>, Vec<_>) = memory.into_iter().unzip();
    // One module or context that was never freed for each compile would be many times this.
    assert!(heap[rounds - 1] < heap[rounds / 2 - 1] + 10.0, "{heap:?}");
    resident
}

//! A long run that must leak nothing. It counts the whole process's resources, so it runs alone:
//! `cargo test --workspace soak -- --ignored --nocapture`.

use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_opt::{Compiler, Options, Pipeline, Source};

use crate::support::{FATAL_IN_LLVM, FATAL_IN_MLIR, kernel};

const THREADS: usize = 8;
const ROUNDS: usize = 20;
const COMPILES_PER_ROUND: usize = 1000;
/// The rounds in which each of glibc's arenas grows to hold the largest compile.
const WARM_UP: usize = 10;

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

/// One in ten fails: by turns fatally in LLVM, at a missing symbol, in the parser, by a fault in a pass, and in ptxas.
fn compile_one(compiler: &Compiler, number: usize) {
    let module = |target: &str, prologue: &str| {
        format!("gpu.module @m [{target}] {{ func.func private @absent()\n{} }}", kernel("k", number, 2, prologue))
    };
    let (amd, nvidia) = ("#rocdl.target<chip = \"gfx1100\">", "#nvvm.target<chip = \"sm_80\">");
    let (text, pass) = match number % 50 {
        9 => (FATAL_IN_LLVM.into(), "gpu-compile"),
        19 => (module(amd, "func.call @absent() : () -> ()"), "gpu-compile"),
        29 => (module(amd, "nonsense"), "gpu-compile"),
        39 => (FATAL_IN_MLIR.into(), "math-expand-ops"),
        49 => (module(nvidia, "llvm.inline_asm has_side_effects \"nonsense;\", \"\" : () -> ()"), "gpu-compile"),
        other => (module(if other % 4 == 0 { nvidia } else { amd }, ""), "gpu-compile"),
    };
    let outcome = compiler.run(&Source::new("soak.mlir", text), &Pipeline::new().pass(pass, ""));
    assert_eq!(outcome.is_err(), number % 10 == 9, "{number}: {:?}", outcome.err());
}

#[test]
#[ignore = "takes minutes, and must be the only test in its process"]
fn ten_thousand_compiles_leak_nothing() {
    let compiler = Compiler::new(Options::new());
    let counts = || [entries("/proc/self/fd"), entries(std::env::temp_dir()), entries("/proc/self/task")];
    let (before, start, mut memory) = (counts(), std::time::Instant::now(), Vec::new());
    for round in 0..ROUNDS {
        let next = AtomicUsize::new(round * COMPILES_PER_ROUND);
        let numbers = || {
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|number| number / COMPILES_PER_ROUND == round)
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
    let (warm, last) = (memory[WARM_UP - 1], memory[ROUNDS - 1]);
    assert!(last.0 < 1.15 * warm.0 && last.1 < warm.1 + 10.0, "{memory:?}");
}

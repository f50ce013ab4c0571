//! The simulator as a device: what only a caller of the library can see. Its checks are tested in `lit/simulator`.

#![allow(unsafe_code)]

use std::time::Duration;

use gpu_opt_runtime::sim::{Fault, limits};
use gpu_opt_runtime::{Device, Dispatch, Error, Result, Simulator, Value};

const HEADER: &str = ".version 8.0\n.target sm_90a\n.address_size 64\n";

/// A kernel `k` that has its one argument in `%p`.
fn kernel(body: &str) -> String {
    format!(
        "{HEADER}.visible .entry k(.param .u64 p) {{ .reg .b64 %p; .reg .b32 %r<4>; ld.param.u64 %p, [p]; {body} }}"
    )
}

fn simulator() -> Device {
    Simulator::new("sm_90a").stats(true).open().unwrap()
}

/// Runs `k` in two warps, and interrupts it if that takes longer than `patience`.
fn run(device: &Device, text: &str, argument: Value, patience: Duration) -> Result<()> {
    let kernel = device.load(text.as_bytes())?.kernel("k")?;
    let stream = device.stream()?;
    // SAFETY: a launch on the simulator is always sound.
    unsafe { kernel.launch(&stream, &Dispatch::new([1, 1, 1], [64, 1, 1]), &[argument]) }?;
    let (done, is_done) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || is_done.recv_timeout(patience).is_err_and(|_| device.interrupt()));
        let outcome = stream.synchronize();
        _ = done.send(());
        outcome
    })
}

fn fault_of(outcome: Result<()>) -> Option<Fault> {
    match outcome {
        Err(Error::Report(report)) => Some(report.fault),
        _ => None,
    }
}

#[test]
fn a_kernel_cannot_touch_the_host() {
    let mut own = Box::new(7_u32);
    let address = Value::pointer(&raw mut *own as u64);
    let outcome = run(&simulator(), &kernel("st.u32 [%p], 1; ret;"), address, Duration::MAX);
    assert_eq!((fault_of(outcome), *own), (Some(Fault::UnknownMemory), 7));
}

#[test]
fn an_endless_kernel_is_interrupted_and_the_device_goes_on() {
    let device = simulator();
    let outcome = run(&device, &kernel("again: bra again;"), Value::pointer(0), Duration::from_millis(20));
    assert_eq!(fault_of(outcome), Some(Fault::Interrupted));

    let stream = device.stream().unwrap();
    let counter = stream.upload(&[0_u32]).unwrap();
    run(&device, &kernel("red.add.u32 [%p], 2; ret;"), counter.pointer(), Duration::MAX).unwrap();
    assert_eq!(stream.read::<u32>(&counter).unwrap(), [128]);
}

#[test]
fn the_heap_is_checked_as_other_memory_is() {
    let device = simulator();
    let with_heap = |uses: &str| {
        let allocate = "{ .param .b64 size; .param .b64 start; st.param.b64 [size], 8;
            call (start), malloc, (size); ld.param.b64 %p, [start]; }";
        let declarations = ".extern .func (.param .b64 start) malloc(.param .b64 size);
            .extern .func free(.param .b64 start);\n.visible";
        let text = kernel(&format!("{allocate} {uses} ret;")).replace(".visible", declarations);
        run(&device, &text, Value::pointer(0), Duration::MAX)
    };
    let free = "{ .param .b64 start; st.param.b64 [start], %p; call free, (start); }";
    with_heap(&format!("st.u32 [%p+4], 1; {free}")).unwrap();
    assert_eq!(fault_of(with_heap("st.u32 [%p+8], 1;")), Some(Fault::OutOfBounds));
    assert_eq!(fault_of(with_heap(&format!("{free} st.u32 [%p], 1;"))), Some(Fault::UseAfterFree));
    assert_eq!(fault_of(with_heap(&free.repeat(2))), Some(Fault::UseAfterFree));
}

#[test]
fn named_barriers_that_wait_for_each_other_are_a_deadlock() {
    let with_barriers = |first: &str, second: &str| {
        let body = format!(
            ".reg .pred %low; mov.u32 %r0, %tid.x; setp.lt.u32 %low, %r0, 32;
            @%low {first} 1, 64; @!%low {second} 2, 64; @%low bar.sync 2, 64; @!%low bar.sync 1, 64; ret;"
        );
        run(&simulator(), &kernel(&body), Value::pointer(0), Duration::MAX)
    };
    with_barriers("bar.arrive", "bar.sync").unwrap();
    assert_eq!(fault_of(with_barriers("bar.sync", "bar.sync")), Some(Fault::Deadlock));
}

#[test]
fn a_lock_orders_its_holders_only_if_it_acquires_and_releases() {
    let with_lock = |acquire: &str, release: &str| {
        let body = format!(
            ".reg .pred %taken;
            again: atom.{acquire}.gpu.cas.b32 %r0, [%p], 0, 1; setp.ne.u32 %taken, %r0, 0; @%taken bra again;
            ld.u32 %r1, [%p+4]; add.u32 %r1, %r1, 1; st.u32 [%p+4], %r1;
            st.{release}.gpu.u32 [%p], 0; ret;"
        );
        let device = simulator();
        let stream = device.stream()?;
        let words = stream.upload(&[0_u32; 2])?;
        run(&device, &kernel(&body), words.pointer(), Duration::MAX)?;
        assert_eq!(stream.read::<u32>(&words)?, [0, 64]);
        Ok(())
    };
    with_lock("acquire", "release").unwrap();
    assert_eq!(fault_of(with_lock("relaxed", "release")), Some(Fault::Race));
    assert_eq!(fault_of(with_lock("acquire", "relaxed")), Some(Fault::Race));
}

#[test]
fn text_past_a_limit_is_refused() {
    let nested = format!("{}{}", "{".repeat(limits::MAX_NESTING + 1), "}".repeat(limits::MAX_NESTING + 1));
    let huge = format!(".global .b8 all[{}];\n.visible", limits::MAX_VARIABLES_SIZE + 1);
    for text in [kernel(&nested), kernel("ret;").replace(".visible", &huge)] {
        assert_eq!(fault_of(simulator().load(text.as_bytes()).map(drop)), Some(Fault::Refused));
    }
    let deep = format!(".local .b8 stack[{}]; ret;", limits::MAX_STACK_SIZE + 1);
    assert!(fault_of(run(&simulator(), &kernel(&deep), Value::pointer(0), Duration::MAX)).is_some());
}

/// Swaps, drops and replaces the words of a module that has every family of instruction.
#[test]
fn no_mutant_breaks_the_simulator() {
    let original = include_str!("../../sim/fuzz/seed.ptx");
    let words = Vec::from_iter(original.split_inclusive([' ', '.', ',', ';', '\n', '[', '+']));
    let extremes = ["0,", "-1;", "0xffffffffffffffff,", "4294967296]", "b128 ", "v8.", "{", "}", "_,", "pred "];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut survivors = 0;
    for round in 0..1500 {
        let mut mutant = words.clone();
        for _ in 0..round.min(1 + round % 2) {
            let choices = [words[rng.usize(..words.len())], extremes[rng.usize(..extremes.len())], ""];
            mutant[rng.usize(..words.len())] = choices[rng.usize(..3)];
        }
        let device = simulator();
        let text = mutant.concat();
        let buffer = device.allocate_shared(4096).unwrap();
        let outcome =
            run(&device, &text, buffer.pointer(), Duration::from_millis(if round == 0 { 60_000 } else { 50 }));
        assert!(round > 0 || outcome.is_ok(), "{outcome:?}");
        survivors += usize::from(outcome.is_ok());
        assert_ne!(fault_of(outcome), Some(Fault::Host), "{text}");
    }
    assert!((50..1000).contains(&survivors), "{survivors}");
}

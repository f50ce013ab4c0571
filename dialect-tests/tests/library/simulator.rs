//! The simulator on damaged code objects. Whatever they make it do, it must refuse them or report it.

#![allow(unsafe_code)]

use std::time::Duration;

use gpu_opt::runtime::sim::Fault;
use gpu_opt::runtime::{Device, Dispatch, Error, Result, Simulator};
use gpu_opt::{Compiler, Options, Payload, Source};

const KERNEL: &str = r#"gpu.module @kernels {
  gpu.func @k(%buffer: memref<256xf32>) workgroup(%tile: memref<64xf32, 3>) private(%own: memref<99xf32, 5>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %buffer[%i] : memref<256xf32>
    %y = math.sin %x : f32
    memref.store %y, %tile[%i] : memref<64xf32, 3>
    memref.store %x, %own[%i] : memref<99xf32, 5>
    gpu.barrier
    %lane = gpu.lane_id
    %mine = memref.load %tile[%lane] : memref<64xf32, 3>
    %sum = gpu.subgroup_reduce add %mine : (f32) -> f32
    %old = memref.atomic_rmw addf %sum, %buffer[%i] : (f32, memref<256xf32>) -> f32
    gpu.return
  }
}"#;

fn run(device: &Device, object: &[u8], patience: Duration) -> Result<()> {
    let kernel = device.load(object)?.kernel("k")?;
    let stream = device.stream()?;
    let buffer = stream.upload(&[1.5_f32; 256])?;
    // SAFETY: a launch on the simulator is always sound.
    unsafe { kernel.launch(&stream, &Dispatch::new([1, 1, 1], [64, 1, 1]), &[buffer.pointer()]) }?;
    let (done, is_done) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || is_done.recv_timeout(patience).is_err_and(|_| device.interrupt()));
        let outcome = stream.synchronize();
        _ = done.send(());
        outcome
    })
}

#[test]
fn no_damaged_code_object_breaks_the_simulator() {
    let rounds = std::env::var("GPU_OPT_DAMAGE").map_or(150, |rounds| rounds.parse().unwrap());
    let mut rng = fastrand::Rng::with_seed(6);
    for chip in ["gfx90a", "gfx950", "gfx1030", "gfx1201"] {
        let options = Options::new().target(chip).bare_pointers(true).line_tables(true).payload(Payload::Bin);
        let object = Compiler::new(options).compile(&Source::new("k.mlir", KERNEL)).unwrap().objects.remove(0).bytes;
        let open = || Simulator::new(chip).stats(true).checks("races".parse().unwrap()).open().unwrap();
        run(&open(), &object, Duration::MAX).unwrap();
        let mut reports = 0;
        for round in 0..rounds {
            let mut damaged = object.to_vec();
            for _ in 0..3 {
                damaged[rng.usize(..object.len())] ^= rng.u8(..);
            }
            if let Err(Error::Report(report)) = run(&open(), &damaged, Duration::from_millis(50)) {
                assert_ne!(report.fault, Fault::Host, "{chip}, round {round}: {report}");
                reports += 1;
            }
        }
        assert!(reports > rounds / 20, "{reports}");
    }
}

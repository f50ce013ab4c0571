//! The tuning options, as a program that embeds the compiler sets them.

#![allow(unsafe_code)]

use gpu_opt::runtime::{Device, Dispatch};
use gpu_opt::{FpContract, Options, Promise, Session, Source};

const KERNEL: &str = "gpu.module @m { gpu.func @k(%in: memref<3xf32>, %out: memref<3xf32>) kernel {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = memref.load %in[%c0] : memref<3xf32>
  %y = memref.load %in[%c1] : memref<3xf32>
  %square = arith.mulf %x, %x : f32
  %sum = arith.addf %square, %y : f32
  memref.store %sum, %out[%c0] : memref<3xf32>
  gpu.return
} }";

fn session(chip: &str, options: Options) -> Session {
    Session::new(Device::named(&format!("sim:{chip}")).unwrap(), options.bare_pointers(true))
}

#[test]
fn a_multiply_and_an_add_round_once_only_if_that_is_allowed() {
    let x = 1.0 + 0.5_f32.powi(12);
    let y = -1.0_f32;
    assert_ne!(x * x + y, x.mul_add(x, y));
    for chip in ["sm_80", "gfx942"] {
        for (contract, expected) in [(FpContract::Off, x * x + y), (FpContract::Fast, x.mul_add(x, y))] {
            let session = session(chip, Options::new().fp_contract(contract));
            let kernel = session.add(&Source::new("k.mlir", KERNEL)).unwrap().kernel("k").unwrap();
            let stream = session.device().stream().unwrap();
            let input = stream.upload(&[x, y, 0.0]).unwrap();
            let out = stream.upload(&[0.0_f32; 3]).unwrap();
            // SAFETY: a launch on the simulator is always sound.
            unsafe { kernel.launch(&stream, &Dispatch::new([1; 3], [1; 3]), &[input.pointer(), out.pointer()]) }
                .unwrap();
            assert_eq!(stream.read::<f32>(&out).unwrap()[0], expected, "{chip}, {contract:?}");
        }
    }
}

#[test]
fn a_kernel_remembers_its_promises_and_refuses_a_launch_that_breaks_one() {
    for chip in ["sm_80", "gfx942"] {
        let session = session(chip, Options::new().assume(Promise::Noalias).max_registers(48));
        let kernel = session.add(&Source::new("k.mlir", KERNEL)).unwrap().kernel("k").unwrap();
        assert_eq!((&*kernel.info().promises, kernel.info().register_limit), (&[Promise::Noalias][..], Some(48)));
        let stream = session.device().stream().unwrap();
        let both = stream.upload(&[0.0_f32; 3]).unwrap();
        // SAFETY: a launch on the simulator is always sound.
        let outcome =
            unsafe { kernel.launch(&stream, &Dispatch::new([1; 3], [1; 3]), &[both.pointer(), both.pointer()]) };
        assert!(outcome.unwrap_err().to_string().contains("noalias"), "{chip}");
    }
}

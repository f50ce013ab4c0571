// RUN: gpu-opt %s --target=gfx942,sm_80 --emit=host-object -o %t.o && %run-host | FileCheck %s
// RUN: gpu-opt %s --gpu-distribute-loops | FileCheck %s --check-prefix=FORALL

func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c512 = arith.constant 512 : index
  %x = arith.constant 1.0 : f32
  %m = gpu.alloc () : memref<8x512xf32>
  // CHECK: launch {{.*}} 8x512
  scf.parallel (%i, %j) = (%c0, %c0) to (%c8, %c512) step (%c1, %c1) {
    memref.store %x, %m[%i, %j] : memref<8x512xf32>
  } {mapping = [#gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>,
                #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>]}
  // CHECK: launch {{.*}} 4x512
  // FORALL-COUNT-2: gpu.launch
  // FORALL: %[[BLOCKS:.*]] = gpu.grid_dim x
  // FORALL: %[[STEP:.*]] = arith.muli %c2{{.*}}, %[[BLOCKS]]
  // FORALL: scf.forall {{.*}} step (%[[STEP]])
  // FORALL: gpu.thread_id x
  // FORALL: scf.forall
  // FORALL-NOT: {{mapping|gpu.barrier}}
  scf.forall (%i) = (0) to (8) step (2) {
    scf.forall (%j) in (512) {
      memref.store %x, %m[%i, %j] : memref<8x512xf32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  %status = arith.constant 0 : i32
  return %status : i32
}

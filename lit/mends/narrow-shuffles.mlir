// In a group of four, each lane but the first gets the number of the lane below.
// RUN: %check-mend run --device=sim:sm_80 --gpu-kernel-outlining --convert-gpu-to-nvvm
// RUN: %check-mend run --device=sim:gfx942 --gpu-kernel-outlining --convert-gpu-to-rocdl
// CHECK: ( 5, 5, 6, 7 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 4 : index
  %xs = gpu.alloc host_shared () : memref<4xi32>
  %x_values = arith.constant dense<[5, 6, 7, 8]> : vector<4xi32>
  vector.store %x_values, %xs[%c0] : memref<4xi32>, vector<4xi32>
  %results = gpu.alloc host_shared () : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<4xi32>
    %offset = arith.constant 1 : i32
    %width = arith.constant 4 : i32
    %result, %is_valid = gpu.shuffle up %x, %offset, %width : i32
    memref.store %result, %results[%tx] : memref<4xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %all : vector<4xi32>
  return
}

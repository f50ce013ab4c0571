// -1 times -1 is 1, and 0 times 0 is 0. The high half of neither is set.
// RUN: %check-mend run --device=sim:gfx942 -O0
// CHECK: ( 4, 4 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[1, 0]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %ys = gpu.alloc host_shared () : memref<2xi32>
  %y_values = arith.constant dense<[1, 0]> : vector<2xi32>
  vector.store %y_values, %ys[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %y = memref.load %ys[%tx] : memref<2xi32>
    %a = arith.trunci %x : i32 to i1
    %b = arith.trunci %y : i32 to i1
    %low, %high = arith.mulsi_extended %a, %b : i1
    %three = arith.constant 3 : i32
    %four = arith.constant 4 : i32
    %result = arith.select %high, %three, %four : i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}

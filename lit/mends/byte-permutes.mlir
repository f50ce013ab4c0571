// The copies of a negative `x`'s sign fill the top byte, whatever `y` puts there.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( -2, 33554433 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[-512, 256]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %ys = gpu.alloc host_shared () : memref<2xi32>
  %y_values = arith.constant dense<[131072, 131072]> : vector<2xi32>
  vector.store %y_values, %ys[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %y = memref.load %ys[%tx] : memref<2xi32>
    %8 = arith.constant 8 : i32
    %16 = arith.constant 16 : i32
    %24 = arith.constant 24 : i32
    %low = arith.shrsi %x, %8 : i32
    %third = arith.shrui %y, %16 : i32
    %high = arith.shli %third, %24 : i32
    %result = arith.ori %low, %high : i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}

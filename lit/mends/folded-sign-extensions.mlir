// The upper half of each product, with its sign extended to 16 bits only, is an unsigned factor.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 999, 45 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi64>
  %x_values = arith.constant dense<[200, 100]> : vector<2xi64>
  vector.store %x_values, %xs[%c0] : memref<2xi64>, vector<2xi64>
  %ys = gpu.alloc host_shared () : memref<2xi64>
  %y_values = arith.constant dense<[1000, 30000]> : vector<2xi64>
  vector.store %y_values, %ys[%c0] : memref<2xi64>, vector<2xi64>
  %results = gpu.alloc host_shared () : memref<2xi16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi64>
    %y = memref.load %ys[%tx] : memref<2xi64>
    %a = arith.trunci %x : i64 to i16
    %b = arith.trunci %y : i64 to i16
    %factor = arith.constant 255 : i16
    %eight = arith.constant 8 : i16
    %scaled = arith.muli %a, %factor : i16
    %shifted = arith.shrsi %scaled, %eight : i16
    %low, %result = arith.mului_extended %shifted, %b : i16
    memref.store %result, %results[%tx] : memref<2xi16>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi16>, vector<2xi16>
  vector.print %all : vector<2xi16>
  return
}

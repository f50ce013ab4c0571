// Half of -2^63 is -2^62.
// RUN: %check-mend run --device=sim:sm_80 --convert-index-to-llvm
// CHECK: ( -4611686018427387904, -3 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi64>
  %x_values = arith.constant dense<[-9223372036854775808, -7]> : vector<2xi64>
  vector.store %x_values, %xs[%c0] : memref<2xi64>, vector<2xi64>
  %results = gpu.alloc host_shared () : memref<2xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi64>
    %dividend = arith.index_cast %x : i64 to index
    %two = arith.constant 2 : index
    %half = index.ceildivs %dividend, %two
    %result = arith.index_cast %half : index to i64
    memref.store %result, %results[%tx] : memref<2xi64>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi64>, vector<2xi64>
  vector.print %all : vector<2xi64>
  return
}

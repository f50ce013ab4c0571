// Only the low byte of 0x105 and of 0x27 is kept.
// RUN: %check-mend run --device=sim:sm_80 --canonicalize
// CHECK: ( 5, 39 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xindex>
  %x_values = arith.constant dense<[261, 39]> : vector<2xindex>
  vector.store %x_values, %xs[%c0] : memref<2xindex>, vector<2xindex>
  %results = gpu.alloc host_shared () : memref<2xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xindex>
    %byte = arith.index_cast %x : index to i8
    %result = arith.index_cast %byte : i8 to index
    memref.store %result, %results[%tx] : memref<2xindex>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xindex>, vector<2xindex>
  vector.print %all : vector<2xindex>
  return
}

// Half of the lanes that a shuffle names never reach it.
// RUN: %check-fault
// MENDED: ( 16, 17 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc host_shared () : memref<128xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %takes_part = arith.cmpi ult, %t, %c16 : index // breaks
    %takes_part = arith.cmpi ult, %t, %c32 : index // mends
    scf.if %takes_part {
      %own = arith.index_cast %t : index to i32
      %offset = arith.constant 16 : i32
      %width = arith.constant 32 : i32
      // CHECK: .mlir:[[#@LINE+1]]:{{.*}} {{error: .*shfl|error: .*shuffle|this shuffle took it from a lane}}
      %other, %valid = gpu.shuffle xor %own, %offset, %width : i32
      %value = arith.index_cast %other : i32 to index
      memref.store %value, %out[%t] : memref<128xindex>
    }
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<128xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}

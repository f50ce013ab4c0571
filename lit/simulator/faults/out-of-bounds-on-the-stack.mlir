// A helper writes past an array that the optimizer would keep in registers.
// RUN: %check-fault
// MENDED: ( 0, 1 )
func.func private @set(%array: memref<2xindex>, %place: index, %value: index) {
  // CHECK: .mlir:[[#@LINE+1]]:{{.*}} error: out of bounds: this writes at offset 16 of an array of 16 bytes on the thread's stack
  memref.store %value, %array[%place] : memref<2xindex>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %out = gpu.alloc host_shared () : memref<64xindex>
  %zeros = arith.constant dense<0> : vector<64xindex>
  vector.store %zeros, %out[%c0] : memref<64xindex>, vector<64xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %pair = memref.alloca() : memref<2xindex>
    func.call @set(%pair, %c0, %t) : (memref<2xindex>, index, index) -> ()
    %place = arith.addi %t, %c1 : index // breaks
    %place = arith.addi %c0, %c1 : index // mends
    func.call @set(%pair, %place, %c1) : (memref<2xindex>, index, index) -> ()
    %value = memref.load %pair[%c0] : memref<2xindex>
    memref.store %value, %out[%t] : memref<64xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<64xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}

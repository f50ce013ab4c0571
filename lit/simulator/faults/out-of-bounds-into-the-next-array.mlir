// On AMD the arrays lie side by side, so an overrun of the first lands in the second.
// RUN: %check-fault
// MENDED: ( 2, 4 )
!tile = memref<32xindex, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %out = gpu.alloc host_shared () : memref<64xindex>
  %zeros = arith.constant dense<0> : vector<64xindex>
  vector.store %zeros, %out[%c0] : memref<64xindex>, vector<64xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)
             workgroup(%first: !tile, %second: !tile) {
    memref.store %t, %first[%t] : !tile
    memref.store %t, %second[%t] : !tile
    gpu.barrier
    %next = arith.addi %t, %c1 : index
    %is_last = arith.cmpi eq, %next, %threads : index
    %place = arith.select %is_last, %c0, %next : index
    %stray = arith.maxui %next, %c0 : index // breaks
    %stray = arith.maxui %place, %c0 : index // mends
    // CHECK: .mlir:[[#@LINE+1]]:{{.*}} error: out of bounds: this reads {{.*}}offset 256 of {{.*}}256 bytes
    %x = memref.load %first[%stray] : !tile
    %y = memref.load %second[%place] : !tile
    %sum = arith.addi %x, %y : index
    memref.store %sum, %out[%t] : memref<64xindex>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<64xindex>, vector<2xindex>
  vector.print %shown : vector<2xindex>
  return
}

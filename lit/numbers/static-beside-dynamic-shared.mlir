// RUN: %check-on-both-vendors
// A fixed workgroup array and the dynamic one do not overlap.
// CHECK: ( 100, 101, 102, 103 )
// CHECK-NEXT: ( 200, 201, 202, 203 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %bytes = arith.constant 49152 : i32
  %out = gpu.alloc host_shared () : memref<2x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %bytes
             workgroup(%fixed: memref<4xi32, #gpu.address_space<workgroup>>) {
    %raw = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %window = memref.view %raw[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<4xi32, #gpu.address_space<workgroup>>
    %t = arith.index_cast %tx : index to i32
    %hundred = arith.constant 100 : i32
    %a = arith.addi %t, %hundred : i32
    %b = arith.addi %a, %hundred : i32
    memref.store %a, %fixed[%tx] : memref<4xi32, #gpu.address_space<workgroup>>
    memref.store %b, %window[%tx] : memref<4xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %x = memref.load %fixed[%tx] : memref<4xi32, #gpu.address_space<workgroup>>
    %y = memref.load %window[%tx] : memref<4xi32, #gpu.address_space<workgroup>>
    memref.store %x, %out[%c0, %tx] : memref<2x4xi32>
    memref.store %y, %out[%c1, %tx] : memref<2x4xi32>
    gpu.terminator
  }
  %first = vector.load %out[%c0, %c0] : memref<2x4xi32>, vector<4xi32>
  %second = vector.load %out[%c1, %c0] : memref<2x4xi32>, vector<4xi32>
  vector.print %first : vector<4xi32>
  vector.print %second : vector<4xi32>
  return
}

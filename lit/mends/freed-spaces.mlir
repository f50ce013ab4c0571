// A kernel allocates and frees global memory.
// RUN: %check-mend run --device=sim:sm_80
// CHECK: ( 5, 6 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[5, 6]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %cell = memref.alloc() : memref<2xi32, #gpu.address_space<global>>
    memref.store %x, %cell[%tx] : memref<2xi32, #gpu.address_space<global>>
    %result = memref.load %cell[%tx] : memref<2xi32, #gpu.address_space<global>>
    memref.dealloc %cell : memref<2xi32, #gpu.address_space<global>>
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}

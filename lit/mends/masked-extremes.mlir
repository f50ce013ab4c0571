// The greatest of a negative number alone is that number.
// RUN: %check-mend run --device=sim:sm_80 --convert-vector-to-llvm
// CHECK: ( -3, -5 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[-3.0, -5.0]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %results = gpu.alloc host_shared () : memref<2xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %pair = vector.broadcast %x : f32 to vector<2xf32>
    %length = arith.addi %tx, %c1 : index
    %mask = vector.create_mask %length : vector<2xi1>
    %result = vector.mask %mask { vector.reduction <maximumf>, %pair : vector<2xf32> into f32 } : vector<2xi1> -> f32
    memref.store %result, %results[%tx] : memref<2xf32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %all : vector<2xf32>
  return
}

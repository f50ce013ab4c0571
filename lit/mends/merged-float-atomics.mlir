// 2^24 + 1 rounds back to 2^24, so every thread finds that.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 0, 0, 0, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 4 : index
  %one_cell = memref.alloca() : memref<f32>
  %one_value = arith.constant 1.0 : f32
  memref.store %one_value, %one_cell[] : memref<f32>
  %one = memref.load %one_cell[] : memref<f32>
  %results = gpu.alloc host_shared () : memref<4xf32>
  %total = gpu.alloc host_shared () : memref<f32>
  %start = arith.constant 16777216.0 : f32
  memref.store %start, %total[] : memref<f32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %before = memref.atomic_rmw addf %one, %total[] : (f32, memref<f32>) -> f32
    %result = arith.subf %before, %start : f32
    memref.store %result, %results[%tx] : memref<4xf32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<4xf32>, vector<4xf32>
  vector.print %all : vector<4xf32>
  return
}

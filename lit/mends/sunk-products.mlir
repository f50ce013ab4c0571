// The product of two matrices of ones is 16 everywhere. Only the first lane uses its part, but every lane must run it.
// RUN: %check-mend run --device=sim:gfx1100
// CHECK: ( 16, 0, 0, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 32 : index
  %results = gpu.alloc host_shared () : memref<32xf32>
  %ones = gpu.alloc host_shared () : memref<32xf16>
  %one = arith.constant 1.0 : f16
  linalg.fill ins(%one : f16) outs(%ones : memref<32xf16>)
  %total = gpu.alloc host_shared () : memref<f32>
  %none = arith.constant 0.0 : f32
  memref.store %none, %total[] : memref<f32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %given = memref.load %ones[%tx] : memref<32xf16>
    %factor = vector.broadcast %given : f16 to vector<16xf16>
    %zeros = arith.constant dense<0.0> : vector<8xf32>
    %product = amdgpu.wmma 16x16x16 %factor * %factor + %zeros : vector<16xf16>, vector<16xf16>, vector<8xf32>
    %is_first = arith.cmpi eq, %tx, %c0 : index
    %zero = arith.constant 0.0 : f32
    %result = scf.if %is_first -> f32 {
      %element = vector.extract %product[0] : f32 from vector<8xf32>
      %old = memref.atomic_rmw addf %element, %total[] : (f32, memref<f32>) -> f32
      scf.yield %element : f32
    } else {
      scf.yield %zero : f32
    }
    memref.store %result, %results[%tx] : memref<32xf32>
    gpu.terminator
  }
  %first = vector.load %results[%c0] : memref<32xf32>, vector<4xf32>
  vector.print %first : vector<4xf32>
  return
}

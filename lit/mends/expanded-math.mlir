// The ceiling of a small negative number is -0. A negative base has whole powers and no others, and 0 to the power 0 is 1.
// RUN: %check-mend run --device=sim:sm_80 --math-expand-ops
// CHECK: ( -0, 2 )
// CHECK-NEXT: ( -32, 16, {{-?nan}}, 1, 1, -inf, inf, 8 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xf32>
  %x_values = arith.constant dense<[-0.25, 1.5]> : vector<2xf32>
  vector.store %x_values, %xs[%c0] : memref<2xf32>, vector<2xf32>
  %results = gpu.alloc host_shared () : memref<2xf32>
  %powers = gpu.alloc host_shared () : memref<8xf32>
  %bases = arith.constant dense<[-2.0, -2.0, -2.0, 0.0, -1.0, -0.0, 0xFF800000, 4.0]> : vector<8xf32>
  vector.store %bases, %powers[%c0] : memref<8xf32>, vector<8xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xf32>
    %result = math.ceil %x : f32
    memref.store %result, %results[%tx] : memref<2xf32>
    %is_first = arith.cmpi eq, %tx, %c0 : index
    scf.if %is_first {
      %exponents = arith.constant dense<[5.0, 4.0, 1.5, 0.0, 0x7F800000, -3.0, 1.5, 1.5]> : vector<8xf32>
      %loaded = vector.load %powers[%c0] : memref<8xf32>, vector<8xf32>
      %raised = math.powf %loaded, %exponents : vector<8xf32>
      vector.store %raised, %powers[%c0] : memref<8xf32>, vector<8xf32>
    }
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xf32>, vector<2xf32>
  vector.print %all : vector<2xf32>
  %all_powers = vector.load %powers[%c0] : memref<8xf32>, vector<8xf32>
  vector.print %all_powers : vector<8xf32>
  return
}

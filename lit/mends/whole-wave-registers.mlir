// The odd lanes skip a reduction, and keep five numbers meanwhile. The even ones get five times -1.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( -5, 115, -5, 315 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 4 : index
  %xs = gpu.alloc host_shared () : memref<4xf64>
  %x_values = arith.constant dense<[11.0, 21.0, 31.0, 61.0]> : vector<4xf64>
  vector.store %x_values, %xs[%c0] : memref<4xf64>, vector<4xf64>
  %bits = gpu.alloc host_shared () : memref<4xi32>
  %bit_values = arith.constant dense<[31, 0, 31, 0]> : vector<4xi32>
  vector.store %bit_values, %bits[%c0] : memref<4xi32>, vector<4xi32>
  %results = gpu.alloc host_shared () : memref<4xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<4xf64>
    %bit = memref.load %bits[%tx] : memref<4xi32>
    %same = vector.broadcast %x : f64 to vector<5xf64>
    %steps = arith.constant dense<[0.0, 1.0, 2.0, 3.0, 4.0]> : vector<5xf64>
    %kept = arith.addf %same, %steps : vector<5xf64>
    %takes = arith.trunci %bit : i32 to i1
    %chosen = scf.if %takes -> vector<5xf64> {
      %again = memref.load %bits[%tx] : memref<4xi32>
      %low = arith.trunci %again : i32 to i5
      %flags = llvm.bitcast %low : i5 to vector<5xi1>
      %signs = arith.sitofp %flags : vector<5xi1> to vector<5xf64>
      %least = gpu.subgroup_reduce minimumf %signs cluster(size = 2, stride = 4) : (vector<5xf64>) -> vector<5xf64>
      scf.yield %least : vector<5xf64>
    } else {
      scf.yield %kept : vector<5xf64>
    }
    %result = vector.reduction <add>, %chosen : vector<5xf64> into f64
    memref.store %result, %results[%tx] : memref<4xf64>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<4xf64>, vector<4xf64>
  vector.print %all : vector<4xf64>
  return
}

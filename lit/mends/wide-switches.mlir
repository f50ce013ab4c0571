// 2^32 + 1 is not the case 1.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-mend run --device=sim:sm_80 --convert-scf-to-cf
// CHECK: ( 20, 10 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %keys = gpu.alloc host_shared () : memref<2xindex>
  %key_values = arith.constant dense<[4294967297, 1]> : vector<2xindex>
  vector.store %key_values, %keys[%c0] : memref<2xindex>, vector<2xindex>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %key = memref.load %keys[%tx] : memref<2xindex>
    %result = scf.index_switch %key -> i32
    case 1 {
      %ten = arith.constant 10 : i32
      scf.yield %ten : i32
    }
    default {
      %twenty = arith.constant 20 : i32
      scf.yield %twenty : i32
    }
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}

// Each integer is just above a tie between two floats, by a bit that a first rounding would lose.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-on-both-vendors
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %narrow = gpu.alloc host_shared () : memref<i32>
  %wide = gpu.alloc host_shared () : memref<i128>
  // 2^30 + 2^22 + 1, and -(2^100 + 2^76 + 1).
  %a = arith.constant 1077936129 : i32
  %b = arith.constant -1267650675786093127411026624513 : i128
  memref.store %a, %narrow[] : memref<i32>
  memref.store %b, %wide[] : memref<i128>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %x = memref.load %narrow[] : memref<i32>
    %half = arith.sitofp %x : i32 to bf16
    %half_bits = arith.bitcast %half : bf16 to i16
    // CHECK: 4e81
    gpu.printf "%hx\n", %half_bits : i16
    %y = memref.load %wide[] : memref<i128>
    %single = arith.sitofp %y : i128 to f32
    %single_bits = arith.bitcast %single : f32 to i32
    // CHECK: f1800001
    gpu.printf "%x\n", %single_bits : i32
    // Back again it is -(2^100 + 2^77), whose high half is -(2^36 + 2^13).
    %back = arith.fptosi %single : f32 to i128
    %c64 = arith.constant 64 : i128
    %shifted = arith.shrsi %back, %c64 : i128
    %high = arith.trunci %shifted : i128 to i64
    // CHECK: -68719484928
    gpu.printf "%lld\n", %high : i64
    gpu.terminator
  }
  return
}

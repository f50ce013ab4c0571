// RUN: %check-on-both-vendors
// The key 2^32 + 1 is not the case 1.
// CHECK: 99
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %big = arith.constant 4294967297 : index
  %key = gpu.alloc host_shared () : memref<1xindex>
  %out = gpu.alloc host_shared () : memref<1xi32>
  memref.store %big, %key[%c0] : memref<1xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %k = memref.load %key[%c0] : memref<1xindex>
    %r = scf.index_switch %k -> i32
    case 1 {
      %hit = arith.constant 11 : i32
      scf.yield %hit : i32
    }
    default {
      %miss = arith.constant 99 : i32
      scf.yield %miss : i32
    }
    memref.store %r, %out[%c0] : memref<1xi32>
    gpu.terminator
  }
  %got = memref.load %out[%c0] : memref<1xi32>
  vector.print %got : i32
  return
}

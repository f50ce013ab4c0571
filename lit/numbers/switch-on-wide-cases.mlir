// RUN: %check-on-both-vendors
// Cases that agree in their low 32 bits stay apart, and no other key reaches them.
// CHECK: 10 20 30 99 99 99 end
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %keys = gpu.alloc host_shared () : memref<6xindex>
  %values = arith.constant dense<[0, 4294967296, -4294967296, 1, 2, 3]> : vector<6xindex>
  vector.store %values, %keys[%c0] : memref<6xindex>, vector<6xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    scf.for %n = %c0 to %c6 step %c1 {
      %key = memref.load %keys[%n] : memref<6xindex>
      scf.index_switch %key
      case 0 { gpu.printf "10 " scf.yield }
      case 4294967296 { gpu.printf "20 " scf.yield }
      case -4294967296 { gpu.printf "30 " scf.yield }
      default { gpu.printf "99 " }
    }
    gpu.printf "end\n"
    gpu.terminator
  }
  return
}

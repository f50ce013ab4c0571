// RUN: %check-on-both-vendors
// An unsigned byte prints as the host prints it.
// CHECK: 200
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = gpu.alloc host_shared () : memref<1xi8>
  %a_init = arith.constant dense<200> : vector<1xi8>
  vector.store %a_init, %a[%c0] : memref<1xi8>, vector<1xi8>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %v = memref.load %a[%c0] : memref<1xi8>
    %u = builtin.unrealized_conversion_cast %v : i8 to ui8
    vector.print %u : ui8
    gpu.terminator
  }
  return
}

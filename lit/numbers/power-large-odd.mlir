// RUN: %check-on-both-vendors
// (-1)^16777217 is -1.
// CHECK: -1
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = gpu.alloc host_shared () : memref<1xf32>
  %a_init = arith.constant dense<-1.0> : vector<1xf32>
  vector.store %a_init, %a[%c0] : memref<1xf32>, vector<1xf32>
  %n = gpu.alloc host_shared () : memref<1xi32>
  %n_init = arith.constant dense<16777217> : vector<1xi32>
  vector.store %n_init, %n[%c0] : memref<1xi32>, vector<1xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %x = memref.load %a[%c0] : memref<1xf32>
    %k = memref.load %n[%c0] : memref<1xi32>
    %r = math.fpowi %x, %k : f32, i32
    vector.print %r : f32
    gpu.terminator
  }
  return
}

// A wide vector keeps what was loaded, though its place is written before it is stored.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-on-both-vendors
// CHECK: 2
// CHECK: 1
!rows = memref<2x128xi32>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant dense<1> : vector<128xi32>
  %two = arith.constant dense<2> : vector<128xi32>
  %rows = gpu.alloc host_shared () : !rows
  vector.store %one, %rows[%c0, %c0] : !rows, vector<128xi32>
  vector.store %two, %rows[%c1, %c0] : !rows, vector<128xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %first = vector.load %rows[%c0, %c0] : !rows, vector<128xi32>
    %second = vector.load %rows[%c1, %c0] : !rows, vector<128xi32>
    vector.store %second, %rows[%c0, %c0] : !rows, vector<128xi32>
    vector.store %first, %rows[%c1, %c0] : !rows, vector<128xi32>
    gpu.terminator
  }
  %upper = memref.load %rows[%c0, %c1] : !rows
  %lower = memref.load %rows[%c1, %c1] : !rows
  vector.print %upper : i32
  vector.print %lower : i32
  return
}

// RUN: %check-on-both-vendors
// A tie, a negative tie, a number past the largest half, one below the smallest, and an exact one, as bits.
// CHECK: ( 15360, -17408, 31743, -32768, 16384 )
// CHECK-NEXT: ( 15360, -17407, 31743, -32767, 16384 )
// CHECK-NEXT: ( 15361, -17408, 31744, -32768, 16384 )
// CHECK-NEXT: ( 15361, -17407, 31744, -32768, 16384 )
!wide = vector<5xf32>
!half = vector<5xf16>
func.func @show(%x: !half) {
  %bits = arith.bitcast %x : !half to vector<5xi16>
  vector.print %bits : vector<5xi16>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %in = gpu.alloc host_shared () : memref<5xf32>
  %values = arith.constant dense<[1.00048828125, -1.00048828125, 1.0e9, -1.0e-20, 2.0]> : !wide
  vector.store %values, %in[%c0] : memref<5xf32>, !wide
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %x = vector.load %in[%c0] : memref<5xf32>, !wide
    %chopped = arith.truncf %x toward_zero : !wide to !half
    %down = arith.truncf %x downward : !wide to !half
    %up = arith.truncf %x upward : !wide to !half
    %away = arith.truncf %x to_nearest_away : !wide to !half
    func.call @show(%chopped) : (!half) -> ()
    func.call @show(%down) : (!half) -> ()
    func.call @show(%up) : (!half) -> ()
    func.call @show(%away) : (!half) -> ()
    gpu.terminator
  }
  return
}

// A routine's branches on an unwritten value are no fault, but its result is unwritten.
// RUN: %check-fault-on-nvidia
// MENDED: ( 1, 0 )
!tile = memref<32xf32, #gpu.address_space<workgroup>>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %out = gpu.alloc host_shared () : memref<64xf64>
  %zeros = arith.constant dense<0.0> : vector<64xf64>
  vector.store %zeros, %out[%c0] : memref<64xf64>, vector<64xf64>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)
             workgroup(%tile: !tile) {
    %is_first = arith.cmpi eq, %t, %c0 : index
    %zero = arith.constant 0.0 : f32
    scf.if %is_first {
      memref.store %zero, %tile[%t] : !tile
    }
    %x = memref.load %tile[%t] : !tile
    %wide = arith.extf %x : f32 to f64
    %cosine = math.cos %x : f32
    %factor = arith.extf %cosine : f32 to f64
    %power = math.powf %factor, %wide : f64
    %nothing = arith.constant 0.0 : f64
    %kept = arith.select %is_first, %power, %nothing : f64 // mends
    %kept = arith.addf %power, %nothing : f64 // breaks
    // CHECK: .mlir:[[#@LINE+1]]:{{.*}} error: an unwritten value is stored
    memref.store %kept, %out[%t] : memref<64xf64>
    gpu.terminator
  }
  %shown = vector.load %out[%c0] : memref<64xf64>, vector<2xf64>
  vector.print %shown : vector<2xf64>
  return
}

// Adds two vectors of 16 million elements, and prints the ends of the sum. Try:
//   gpu-opt run examples/vecadd.mlir

!vector = memref<16777216xf32>

func.func @main() {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %threads = arith.constant 256 : index
  %blocks = arith.constant 65536 : index
  %size = arith.constant 16777216 : index
  %half = arith.constant 0.5 : f32
  %a = gpu.alloc host_shared () : !vector
  %b = gpu.alloc host_shared () : !vector
  %sum = gpu.alloc host_shared () : !vector
  scf.for %i = %zero to %size step %one {
    %byte = arith.index_cast %i : index to i8
    %x = arith.uitofp %byte : i8 to f32
    memref.store %x, %a[%i] : !vector
    memref.store %half, %b[%i] : !vector
  }

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
    %i = gpu.global_id x
    %x = memref.load %a[%i] : !vector
    %y = memref.load %b[%i] : !vector
    %z = arith.addf %x, %y : f32
    memref.store %z, %sum[%i] : !vector
    gpu.terminator
  }

  %end = arith.constant 16777212 : index
  %first = vector.load %sum[%zero] : !vector, vector<4xf32>
  %last = vector.load %sum[%end] : !vector, vector<4xf32>
  vector.print %first : vector<4xf32>
  vector.print %last : vector<4xf32>
  return
}

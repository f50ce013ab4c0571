// A byte is widened with its sign for `%d`.
// RUN: %check-mend run --device=sim:gfx942 --gpu-kernel-outlining --convert-gpu-to-rocdl=runtime=HIP --without-mend=printed-strings
// CHECK: -3
// CHECK-NEXT: ( -3 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 1 : index
  %xs = gpu.alloc host_shared () : memref<1xi8>
  %x_values = arith.constant dense<[-3]> : vector<1xi8>
  vector.store %x_values, %xs[%c0] : memref<1xi8>, vector<1xi8>
  %results = gpu.alloc host_shared () : memref<1xi8>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<1xi8>
    gpu.printf "%d\n", %x : i8
    %result = arith.maxsi %x, %x : i8
    memref.store %result, %results[%tx] : memref<1xi8>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<1xi8>, vector<1xi8>
  vector.print %all : vector<1xi8>
  return
}

// The first thread's `x + y` has wrapped to 1, so adding a bit to that carries nothing. The second's is all ones.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 0, 1 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[-1, -2]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %ys = gpu.alloc host_shared () : memref<2xi32>
  %y_values = arith.constant dense<[2, 1]> : vector<2xi32>
  vector.store %y_values, %ys[%c0] : memref<2xi32>, vector<2xi32>
  %zs = gpu.alloc host_shared () : memref<2xi32>
  %z_values = arith.constant dense<[-1, -1]> : vector<2xi32>
  vector.store %z_values, %zs[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %y = memref.load %ys[%tx] : memref<2xi32>
    %z = memref.load %zs[%tx] : memref<2xi32>
    %sum = arith.addi %x, %y : i32
    %unused, %flag = arith.addui_extended %z, %y : i32, i1
    %bit = arith.extui %flag : i1 to i32
    %total, %carry = arith.addui_extended %sum, %bit : i32, i1
    %result = arith.extui %carry : i1 to i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}

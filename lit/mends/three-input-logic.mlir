// The bits of the first thread's operands go through all eight cases.
// RUN: %check-mend run --device=sim:gfx950
// CHECK: ( 178, 0 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[0xf0, 0]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %ys = gpu.alloc host_shared () : memref<2xi32>
  %y_values = arith.constant dense<[0xcc, 0]> : vector<2xi32>
  vector.store %y_values, %ys[%c0] : memref<2xi32>, vector<2xi32>
  %zs = gpu.alloc host_shared () : memref<2xi32>
  %z_values = arith.constant dense<[0xaa, 0]> : vector<2xi32>
  vector.store %z_values, %zs[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %y = memref.load %ys[%tx] : memref<2xi32>
    %z = memref.load %zs[%tx] : memref<2xi32>
    %shared = arith.xori %x, %y : i32
    %left = arith.ori %shared, %z : i32
    %right = arith.andi %shared, %y : i32
    %result = arith.xori %left, %right : i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}

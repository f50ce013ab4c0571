// 1000 - 3 * 5 + 2 * 4, and 1000 - 9 * 7 + 8 * 6.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 993, 985 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[0x0203, 0x0809]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %ys = gpu.alloc host_shared () : memref<2xi32>
  %y_values = arith.constant dense<[0x0405, 0x0607]> : vector<2xi32>
  vector.store %y_values, %ys[%c0] : memref<2xi32>, vector<2xi32>
  %zs = gpu.alloc host_shared () : memref<2xi32>
  %z_values = arith.constant dense<[1000, 1000]> : vector<2xi32>
  vector.store %z_values, %zs[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %y = memref.load %ys[%tx] : memref<2xi32>
    %z = memref.load %zs[%tx] : memref<2xi32>
    %mask = arith.constant 255 : i32
    %8 = arith.constant 8 : i32
    %x0 = arith.andi %x, %mask : i32
    %y0 = arith.andi %y, %mask : i32
    %x_rest = arith.shrui %x, %8 : i32
    %y_rest = arith.shrui %y, %8 : i32
    %x1 = arith.andi %x_rest, %mask : i32
    %y1 = arith.andi %y_rest, %mask : i32
    %first = arith.muli %x0, %y0 : i32
    %second = arith.muli %x1, %y1 : i32
    %less = arith.subi %z, %first : i32
    %result = arith.addi %less, %second : i32
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}

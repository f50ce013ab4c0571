// The elements go x, y, x, y, so the first row of the new shape ends in y.
// RUN: %check-mend run --device=sim:sm_80 --canonicalize
// CHECK: ( 30, 40 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi32>
  %x_values = arith.constant dense<[1, 2]> : vector<2xi32>
  vector.store %x_values, %xs[%c0] : memref<2xi32>, vector<2xi32>
  %ys = gpu.alloc host_shared () : memref<2xi32>
  %y_values = arith.constant dense<[30, 40]> : vector<2xi32>
  vector.store %y_values, %ys[%c0] : memref<2xi32>, vector<2xi32>
  %results = gpu.alloc host_shared () : memref<2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi32>
    %y = memref.load %ys[%tx] : memref<2xi32>
    %column = vector.from_elements %x, %y : vector<2x1xi32>
    %repeated = vector.broadcast %column : vector<2x1xi32> to vector<2x2x1xi32>
    %square = vector.shape_cast %repeated : vector<2x2x1xi32> to vector<2x2xi32>
    %cells = memref.alloca() : memref<2x2xi32>
    vector.store %square, %cells[%c0, %c0] : memref<2x2xi32>, vector<2x2xi32>
    %result = memref.load %cells[%c0, %c1] : memref<2x2xi32>
    memref.store %result, %results[%tx] : memref<2xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi32>, vector<2xi32>
  vector.print %all : vector<2xi32>
  return
}

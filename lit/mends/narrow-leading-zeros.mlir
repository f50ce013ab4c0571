// 0x00ff has 8 leading zeros in 16 bits.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 8 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 1 : index
  %x_cell = memref.alloca() : memref<i16>
  %x_value = arith.constant 255 : i16
  memref.store %x_value, %x_cell[] : memref<i16>
  %x = memref.load %x_cell[] : memref<i16>
  %results = gpu.alloc host_shared () : memref<1xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %mask = arith.constant 0x7fff : i16
    %zero = arith.constant 0 : i16
    %none = arith.constant -1 : i16
    %bits = arith.andi %x, %mask : i16
    %is_zero = arith.cmpi eq, %bits, %zero : i16
    %zeros = math.ctlz %bits : i16
    %count = arith.select %is_zero, %none, %zeros : i16
    %result = arith.extui %count : i16 to i32
    memref.store %result, %results[%tx] : memref<1xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<1xi32>, vector<1xi32>
  vector.print %all : vector<1xi32>
  return
}

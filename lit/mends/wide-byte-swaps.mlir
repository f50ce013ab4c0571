// 0x0102030405060708 and 0x0000000000000011, with their bytes in the other order.
// RUN: %check-mend run --device=sim:gfx1100 -O0
// CHECK: ( 578437695752307201, 1224979098644774912 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 2 : index
  %xs = gpu.alloc host_shared () : memref<2xi64>
  %x_values = arith.constant dense<[72623859790382856, 17]> : vector<2xi64>
  vector.store %x_values, %xs[%c0] : memref<2xi64>, vector<2xi64>
  %results = gpu.alloc host_shared () : memref<2xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<2xi64>
    %result = llvm.intr.bswap(%x) : (i64) -> i64
    memref.store %result, %results[%tx] : memref<2xi64>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<2xi64>, vector<2xi64>
  vector.print %all : vector<2xi64>
  return
}

// The threads that reduce take the least integer, which is also the reduction's identity. The others keep 0.
// RUN: %check-mend run --device=sim:gfx942
// CHECK: ( 0, -2147483648, 0, -2147483648 )
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 4 : index
  %xs = gpu.alloc host_shared () : memref<4xi32>
  %x_values = arith.constant dense<[2, 5, 4, 7]> : vector<4xi32>
  vector.store %x_values, %xs[%c0] : memref<4xi32>, vector<4xi32>
  %results = gpu.alloc host_shared () : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %x = memref.load %xs[%tx] : memref<4xi32>
    %takes_part = arith.trunci %x : i32 to i1
    %zero = arith.constant 0 : i32
    %least = arith.constant 0x80000000 : i32
    %result = scf.if %takes_part -> i32 {
      %greatest = gpu.subgroup_reduce maxsi %x : (i32) -> i32
      memref.store %greatest, %xs[%tx] : memref<4xi32>
      scf.yield %least : i32
    } else {
      scf.yield %zero : i32
    }
    memref.store %result, %results[%tx] : memref<4xi32>
    gpu.terminator
  }
  %all = vector.load %results[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %all : vector<4xi32>
  return
}

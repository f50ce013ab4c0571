// The host would read 1, though the launch has written 2.
// RUN: %check-mend run --device=sim:sm_80
// RUN: %check-mend run --device=sim:sm_80 --gpu-kernel-outlining
// CHECK: {{.*}}error: {{.*}}own copy{{.*}}
memref.global "private" @count : memref<i32> = dense<1>

func.func @main() {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %two = arith.constant 2 : i32
    %cell = memref.get_global @count : memref<i32>
    memref.store %two, %cell[] : memref<i32>
    gpu.terminator
  }
  %cell = memref.get_global @count : memref<i32>
  %count = memref.load %cell[] : memref<i32>
  vector.print %count : i32
  return
}

// The string's own bytes go to the host.
// RUN: %check-mend run --device=sim:gfx942 --gpu-kernel-outlining --convert-gpu-to-rocdl=runtime=HIP
// CHECK: 7 apples, and apples again
llvm.mlir.global internal constant @fruit("apples\00")

func.func @main() {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %seven = arith.constant 7 : i32
    %start = llvm.mlir.addressof @fruit : !llvm.ptr
    %name = llvm.ptrtoint %start : !llvm.ptr to i64
    gpu.printf "%d %s, and %s again\n", %seven, %name, %name : i32, i64, i64
    gpu.terminator
  }
  return
}

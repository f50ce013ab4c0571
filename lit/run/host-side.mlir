// RUN: for lanes in 32 64; do gpu-opt run --device=cpu --subgroup-size=$lanes %s | FileCheck %s || exit; done
// RUN: %no-gpu gpu-opt run < %s 2>&1 | FileCheck %s --check-prefixes=AUTO,CHECK
// AUTO: remark: kernels run on the CPU device
// AUTO-NEXT: no CUDA driver: /nowhere was not found; no HIP driver

// The shared library serves a host object, in which it finds the object for its device, and MLIR's own runner.
// RUN: gpu-opt %s --target=gfx942,sm_90,cpu --emit=host-object -o %t.o
// RUN: clang %t.o %runtime %runner-utils -o %t.exe && (%no-gpu %t.exe; true) | FileCheck %s
// RUN: gpu-opt %s --target=cpu | mlir-runner --entry-point-result=void --shared-libs=%runtime \
// RUN:   --shared-libs=%llvm-libraries/libmlir_runner_utils.so,%llvm-libraries/libmlir_c_runner_utils.so | FileCheck %s
// RUN: %no-gpu GPU_OPT_DEVICE=hip not %t.exe 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: error: no HIP driver: /nowhere was not found
// ABSENT-NEXT: in mgpuModuleLoad

// The vendors' drivers are given these calls.
// DEFINE: %{stand-in} = clang++ -shared -fPIC -w %root/runtime/tests/stand_in.cpp -DLOG='"%t.log"' -o %t.so
// RUN: rm -f %t.log && %{stand-in} -I"$HIP_HEADERS" && %no-gpu GPU_OPT_HIP_DRIVER=%t.so gpu-opt run %s > /dev/null
// RUN: FileCheck %s --check-prefixes=CALLS,HIP < %t.log
// RUN: rm %t.log && %{stand-in} -DCUDA -I"$CUDA_HEADERS" && GPU_OPT_CUDA_DRIVER=%t.so STAND_IN_SIZES='8 8' gpu-opt run %s > /dev/null
// RUN: FileCheck %s --check-prefixes=CALLS,CUDA < %t.log
// RUN: GPU_OPT_CUDA_DRIVER=%t.so gpu-opt doctor | grep 'device   CUDA: gfx stand-in 1, for --target=sm_90'
// HIP: ELF with flags e4c is module
// CUDA: ELF with flags {{.*}}5a04 is module
// CALLS: register 16
// CALLS: alloc 16
// CALLS: fill 4 x 32 with 7 on
// CALLS: launch {{[0-9]+}} as 1,1,1 x 4,1,1 + 0 on
// CALLS: copy 16 on
// CALLS: free

func.func private @printMemrefI32(memref<*xi32>)
func.func private @mgpuMemGetDeviceMemRef1dInt32(memref<?xi32>) -> memref<?xi32>

func.func @main() {
  %one = arith.constant 1 : index
  %four = arith.constant 4 : index
  %seven = arith.constant 7 : i32
  %host = memref.alloc(%four) : memref<?xi32>
  %unranked = memref.cast %host : memref<?xi32> to memref<*xi32>
  gpu.host_register %unranked : memref<*xi32>
  %mapped = call @mgpuMemGetDeviceMemRef1dInt32(%host) : (memref<?xi32>) -> memref<?xi32>
  %buffer = gpu.alloc (%four) : memref<?xi32>
  gpu.memset %buffer, %seven : memref<?xi32>, i32

  // CHECK: before
  // CHECK-NEXT: thread 2 has 14 and 0.25%
  // CHECK-NEXT: Unranked Memref
  // CHECK-NEXT: [0, 7, 14, 21]
  // CHECK-NEXT: Unranked Memref
  // CHECK-NEXT: [7, 7, 7, 7]
  vector.print str "before\n"
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %four, %sy = %one, %sz = %one) {
    %x = memref.load %buffer[%tx] : memref<?xi32>
    %i = arith.index_cast %tx : index to i32
    %y = arith.muli %x, %i : i32
    memref.store %y, %mapped[%tx] : memref<?xi32>
    %two = arith.constant 2 : i32
    %quarter = arith.constant 0.25 : f32
    %speaks = arith.cmpi eq, %i, %two : i32
    scf.if %speaks { gpu.printf "thread %lld has %d and %.2f%%\n", %tx, %y, %quarter : index, i32, f32 }
    gpu.terminator
  }
  call @printMemrefI32(%unranked) : (memref<*xi32>) -> ()
  gpu.memcpy %host, %buffer : memref<?xi32>, memref<?xi32>
  gpu.dealloc %buffer : memref<?xi32>
  call @printMemrefI32(%unranked) : (memref<*xi32>) -> ()
  return
}

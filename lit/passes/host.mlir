// RUN: gpu-opt %s --gpu-import-symbols --gpu-flatten-modules --gpu-infer-launch-bounds --gpu-sequence-async --nvgpu-erase-descriptor-types | FileCheck %s
// RUN: not gpu-opt %s --cse 2>&1 | FileCheck %s --check-prefix=INVALID

// CHECK: module attributes {gpu.container_module}
// CHECK-NOT: {{^ *}}module
module {
  module @inner attributes {gpu.container_module} {
    func.func @helper() {
      return
    }
    gpu.module @kernels {
      // CHECK: gpu.func @work() kernel attributes {gpu_opt.launch_sizes = array<i32: 0, 64>}
      gpu.func @work() kernel {
        // INVALID: [[#@LINE+1]]:9: error: 'func.call' op 'helper' does not reference a valid function
        func.call @helper() : () -> ()
        gpu.return
      }
      // CHECK: func.func private @helper
    }
    // CHECK: func.func @run(%{{.*}}: index, %[[CALLERS:.*]]: !gpu.async.token, %{{.*}}: !llvm.ptr)
    func.func @run(%n: index, %callers: !gpu.async.token, %map: !nvgpu.tensormap.descriptor<tensor = memref<8x32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>) {
      %four = arith.constant 4 : index
      // CHECK: %[[STREAM:.*]] = gpu.wait async
      // CHECK-NEXT: %{{.*}}, %[[DONE:.*]] = gpu.alloc async [%[[STREAM]]]
      // CHECK-NEXT: gpu.wait [%[[DONE]]]
      %buffer = gpu.alloc (%n) : memref<?xf32>
      // CHECK-NEXT: gpu.launch_func @kernels::@work
      gpu.launch_func @kernels::@work blocks in (%n, %n, %n) threads in (%four, %four, %four)
      // CHECK-NEXT: gpu.launch_func async [%[[CALLERS]]]
      %token = gpu.launch_func async [%callers] @kernels::@work blocks in (%n, %n, %n) threads in (%n, %n, %n)
      return
    }
  }
}

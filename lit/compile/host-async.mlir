// Tokens that cross a loop, a call or `async.execute` cannot be streams, so every operation blocks.
// RUN: gpu-opt %s --target=sm_80,gfx942 --emit=host-object -o %t.o && %run-host | FileCheck %s

// CHECK-COUNT-4: launch work
// CHECK-NEXT: sync
// CHECK-NEXT: 42
// CHECK-NEXT: 0 streams left
module @outer {
  module @inner attributes {gpu.container_module} {
    gpu.module @kernels {
      gpu.func @work() kernel {
        gpu.return
      }
    }
    func.func private @step(%before: !gpu.async.token) -> !gpu.async.token {
      %n = arith.constant 1 : index
      %after = gpu.launch_func async [%before] @kernels::@work blocks in (%n, %n, %n) threads in (%n, %n, %n)
      return %after : !gpu.async.token
    }
    func.func @main() -> i32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %first = gpu.wait async
      %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%token = %first) -> !gpu.async.token {
        %next = func.call @step(%token) : (!gpu.async.token) -> !gpu.async.token
        scf.yield %next : !gpu.async.token
      }
      %task, %values:2 = async.execute -> (!async.value<!gpu.async.token>, !async.value<i32>) {
        %done = gpu.launch_func async [%last] @kernels::@work blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        %answer = arith.constant 42 : i32
        async.yield %done, %answer : !gpu.async.token, i32
      }
      %token = async.await %values#0 : !async.value<!gpu.async.token>
      gpu.wait [%token]
      %answer = async.await %values#1 : !async.value<i32>
      vector.print %answer : i32
      %status = arith.constant 0 : i32
      return %status : i32
    }
  }
}

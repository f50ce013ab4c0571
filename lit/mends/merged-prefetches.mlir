// Each iteration loads the next one's number before it works on its own.
// RUN: %check-mend --target=sm_80 --emit=llvm
// CHECK: {{.*}} = load float, {{.*}}
// CHECK: {{.*}} = phi float {{.*}}
// CHECK: {{.*}} = load float, {{.*}}
gpu.module @kernels {
  gpu.func @k(%x: memref<?xf32>, %count: index) kernel {
    %c1 = arith.constant 1 : index
    %one = arith.constant 1.0 : f32
    %t = gpu.thread_id x
    %first = memref.load %x[%t] : memref<?xf32>
    %end:2 = scf.for %i = %c1 to %count step %c1 iter_args(%so_far = %one, %own = %first) -> (f32, f32) {
      %next = memref.load %x[%i] : memref<?xf32>
      %quotient = arith.divf %own, %so_far : f32
      scf.yield %quotient, %next : f32, f32
    } {loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>}
    memref.store %end#0, %x[%t] : memref<?xf32>
    gpu.return
  }
}

// mlir-opt 22.1.8: exit 0; the object sets uses_dynamic_stack but the kernel table omits it
// Right: show it in the table and warn that the stack is unbounded
// RUN: gpu-opt %s --gpu-module-to-binary 2>%t.err | %describe | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNING < %t.err
// CHECK: gpu.binary {{.*}} uses_dynamic_stack = true

gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func internal @fib(%n: i32) -> i32 {
    %one = llvm.mlir.constant(1 : i32) : i32
    %small = llvm.icmp "sle" %n, %one : i32
    llvm.cond_br %small, ^leaf, ^split
  ^leaf:
    llvm.return %n : i32
  ^split:
    %p = llvm.sub %n, %one : i32
    %q = llvm.sub %p, %one : i32
    %a = llvm.call @fib(%p) : (i32) -> i32
    %b = llvm.call @fib(%q) : (i32) -> i32
    %s = llvm.add %a, %b : i32
    llvm.return %s : i32
  }
  // WARNING: [[#@LINE+2]]:3: warning: the stack of `walk` has no bound on gfx942
  // WARNING: help: recursion, indirect calls and dynamic allocas cause this; the launch must reserve enough
  llvm.func @walk(%out: !llvm.ptr) attributes {gpu.kernel, rocdl.kernel} {
    %v = llvm.load %out : !llvm.ptr -> i32
    %r = llvm.call @fib(%v) : (i32) -> i32
    llvm.store %r, %out : i32, !llvm.ptr
    llvm.return
  }
}

// What has no effect, or not the one that was meant, gets a warning.
// RUN: gpu-opt %s --target=sm_80 -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=warning:

// RUN: gpu-opt %inputs/fill.mlir --target=sm_80 --code-object-version=5 --device-libs=none -o /dev/null 2>&1 | FileCheck %s --check-prefix=NVIDIA
// NVIDIA: warning: `--code-object-version` has no effect on sm_80
// NVIDIA: warning: `--device-libs` has no effect on sm_80
// RUN: gpu-opt %inputs/fill.mlir --target=gfx942 --gpu-module-to-binary=opts=-v -o /dev/null 2>&1 | FileCheck %s --check-prefix=AMD
// AMD: warning: `opts` has no effect on gfx942

// One target that uses an option is enough.
// RUN: gpu-opt %inputs/fill.mlir --target=gfx942,sm_80 --code-object-version=5 --deny-warnings -o /dev/null

// RUN: echo 'func.func @f() { return }' | gpu-opt --target=gfx942 -o /dev/null 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: 1:1: warning: there is no kernel to compile, so everything runs on the host

gpu.module @kernels {
  gpu.func @k(%i: i32, %x: f32) kernel {
    // CHECK: [[#@LINE+1]]:5: warning: this format reads 2 arguments, but is given 1
    gpu.printf "%d %d\n", %i : i32
    // CHECK: [[#@LINE+1]]:5: warning: argument 0 is f32, which is not what the format reads there
    gpu.printf "%d\n", %x : f32
    gpu.return
  }
}

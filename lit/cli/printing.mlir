// Objects are printed exactly as mlir-opt prints them, even beside text that looks like the printer's own stand-ins.
// RUN: gpu-opt %inputs/tanh.mlir --target=gfx942,sm_80 -o %t && mlir-opt %t | cmp - %t
// RUN: mlir-opt %t --mlir-print-op-generic -o %t.generic && gpu-opt %t --mlir-print-op-generic | cmp - %t.generic
// RUN: mlir-opt %s -o %t && gpu-opt %s | cmp - %t

module attributes {gpu.note = "gpu-opt payload 0"} {
  gpu.binary @kernels [#gpu.object<#nvvm.target, "a\\b\22c\00\7F\FF gpu-opt payload 1">]
}

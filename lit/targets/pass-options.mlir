// RUN: gpu-opt %s --gpu-module-to-binary='format=isa section=".my fatbin"' | %describe | FileCheck %s --check-prefix=ISA
// ISA: gpu.binary @kernels <#gpu.select_object<1 : i64>>
// ISA-SAME: #gpu.object<#rocdl.target<chip = "gfx942">, properties = {section = ".my fatbin"}, {{.*}} assembly = "...">,
// ISA-SAME: properties = {O = 3 : i32, section = ".my fatbin"}, {{.*}} assembly = "...">]

// Both the pass's options and the target's reach ptxas.
// RUN: gpu-opt %s -pass-pipeline='builtin.module(gpu-module-to-binary{format=bin opts="--maxrregcount 40"})' | %describe --save %t. > /dev/null
// RUN: llvm-strings %t.1 | FileCheck %s --check-prefix=PTXAS
// PTXAS-DAG: -O 3
// PTXAS-DAG: -maxrregcount 40
// PTXAS-DAG: -fmad false
// RUN: not gpu-opt %s --gpu-module-to-binary=opts=--no-such-option 2>&1 | FileCheck %s --check-prefix=REFUSED
// REFUSED: error: ptxas failed for sm_80: Unknown option '-no-such-option'

// An option overrides the attribute, and a property says so.
// RUN: gpu-opt %s --gpu-compile --code-object-version=4 | %describe | FileCheck %s --check-prefix=VERSION
// VERSION: ABI Version: 2
// VERSION: properties = {code_object_version = 4 : i32}

// A handler that chose among replaced targets goes with them.
// RUN: gpu-opt %s --target=gfx1100 | FileCheck %s --check-prefix=REPLACED --implicit-check-not=select_object
// REPLACED: gpu.binary @kernels [#gpu.object<#rocdl.target<chip = "gfx1100">

gpu.module @kernels <#gpu.select_object<1>> [
    #rocdl.target<chip = "gfx942">,
    #nvvm.target<O = 3, chip = "sm_80", flags = {"ptxas-cmd-options" = ["--fmad", "false"]}>] {
  llvm.func @nothing() attributes {gpu.kernel} {
    llvm.return
  }
}

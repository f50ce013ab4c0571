// One cause is one message, however many modules and targets share it. It is at a line of this file even when the
// operation's own location is the front end's.
// RUN: not gpu-opt %s --target=gfx942,gfx1100,sm_80 2>&1 | FileCheck %s --implicit-check-not=error --strict-whitespace
// RUN: not gpu-opt %s --target=gfx942 --color=always 2>&1 | FileCheck %s --check-prefix=COLOUR
// RUN: not gpu-opt %s --target=gfx942 --diagnostics=json 2>&1 | %python -m json.tool | FileCheck %s --check-prefix=JSON
// RUN: not gpu-opt %S/../cases/register-spill.mlir --gpu-compile --deny-warnings 2>&1 | FileCheck %s --check-prefix=DENIED
// COLOUR: [1;31merror:
// DENIED: register-spill.mlir:{{.*}}: error: `reverse` spills
// DENIED: note: this is a warning, made an error by `--deny-warnings`

// JSON: "severity": "error"
// JSON-NEXT: "kind": "link"
// JSON-NEXT: "message": "`missing` is used
// JSON: "line": [[#@LINE+12]],
// JSON-NEXT: "column": 5

gpu.module @first {
  llvm.func @missing()
  llvm.func @kernel() attributes {gpu.kernel} {
    // CHECK: diagnostics.mlir:[[#@LINE+6]]:5: error: `missing` is used in device code, but is not defined there
    // CHECK-NEXT: {{^}}[[#@LINE+5]] |     llvm.call @missing()
    // CHECK-NEXT: {{^}}   |     ^
    // CHECK-NEXT: {{^}}   = note: and in 1 more place
    // CHECK-NEXT: {{^}}   = note: model.py:7:3: the operation came from here
    // CHECK-NEXT: {{^}}   = help: define it
    llvm.call @missing() : () -> () loc("model.py":7:3)
    llvm.return
  }
}

gpu.module @second {
  llvm.func @missing()
  llvm.func @kernel() attributes {gpu.kernel} {
    llvm.call @missing() : () -> () loc(unknown)
    llvm.return
  }
}

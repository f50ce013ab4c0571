//! Inputs and helpers that the tests share.

use std::path::{Path, PathBuf};
use std::process::Command;

use gpu_opt::{Compiler, Options, Output, Result, Source};

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize().unwrap()
}

/// A file in `lit/Inputs`.
pub fn input(name: &str) -> Source {
    Source::read(root().join("lit/Inputs").join(name)).unwrap()
}

pub fn compile(options: Options, text: &str) -> Result<Output> {
    Compiler::new(options).compile(&Source::new("test.mlir", text))
}

/// A kernel that adds `constant` to a buffer `steps` times, after `prologue`, which may use `%x` and `%i`.
pub fn kernel(name: &str, constant: usize, steps: usize, prologue: &str) -> String {
    let chain: String = (0..steps).map(|n| format!("%v{} = math.fma %v{n}, %x, %c : f32\n", n + 1)).collect();
    format!(
        "gpu.func @{name}(%buffer: memref<256xf32>) kernel {{
           %i = gpu.thread_id x
           %x = memref.load %buffer[%i] : memref<256xf32>
           {prologue}
           %c = arith.constant {constant}.5 : f32
           %v0 = math.tanh %x : f32
           {chain}
           memref.store %v{steps}, %buffer[%i] : memref<256xf32>
           gpu.return
         }}\n"
    )
}

/// What another project's tool prints for `bytes`. It is a failure if the tool is missing or refuses them.
pub fn judge(tool: &str, arguments: &[&str], bytes: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let output = Command::new(tool).args(arguments).arg(file.path()).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {tool}: {error}; run the tests with scripts/test"));
    assert!(output.status.success(), "{tool} refuses the object: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Instruction selection has no pattern for this on gfx1100, which LLVM treats as fatal.
pub const FATAL_IN_LLVM: &str = r#"
    gpu.module @kernels [#rocdl.target<chip = "gfx1100">] {
      llvm.func @tile(%out: !llvm.ptr, %a: vector<4xf16>, %c: vector<4xf32>) attributes {gpu.kernel} {
        %z = llvm.mlir.constant(0 : i32) : i32
        %d = rocdl.mfma.f32.16x16x16f16 %a, %a, %c, %z, %z, %z : (vector<4xf16>, vector<4xf16>, vector<4xf32>, i32, i32, i32) -> vector<4xf32>
        llvm.store %d, %out : vector<4xf32>, !llvm.ptr
        llvm.return
      }
    }"#;

/// The pass `math-expand-ops` dereferences a null pointer on this.
pub const FATAL_IN_MLIR: &str = "func.func @f(%x: index) -> index { %y = math.ctlz %x : index\n return %y : index }";

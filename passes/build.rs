//! Builds the C++ shim against LLVM 22, and tells dependent crates where its header and LLVM are.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed=MLIR_SYS_220_PREFIX");
    let Some((include, libraries)) = llvm_folders() else {
        eprintln!(
            "LLVM and MLIR 22 were not found. Run `scripts/setup` in a checkout, or install them and then run\n  \
             export MLIR_SYS_220_PREFIX=/usr/lib/llvm-22 TABLEGEN_220_PREFIX=/usr/lib/llvm-22"
        );
        return ExitCode::FAILURE;
    };
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(if std::env::var_os("PROFILE").is_some_and(|profile| profile == "release") { 2 } else { 1 })
        .debug(false)
        .define("NDEBUG", None)
        .flags(["-fno-exceptions", "-isystem", &include])
        .files(["engine", "guard", "ir", "patterns", "sizes"].map(|name| format!("shim/{name}.cpp")))
        .files(["affine_sums", "folds", "new_chips", "properties"].map(|name| format!("shim/mends/{name}.cpp")))
        .compile("gpu_opt_mlir_shim");
    println!("cargo::rustc-env=LLVM_LIBRARY_FOLDER={libraries}");
    println!("cargo::metadata=llvm_include={include}");
    println!("cargo::metadata=shim_include={}/shim", env!("CARGO_MANIFEST_DIR"));
    ExitCode::SUCCESS
}

/// Asks the `llvm-config` that mlir-sys uses.
fn llvm_folders() -> Option<(String, String)> {
    let folder = std::env::var_os("MLIR_SYS_220_PREFIX").map(|prefix| PathBuf::from(prefix).join("bin"));
    let output = Command::new(folder.unwrap_or_default().join("llvm-config"))
        .args(["--version", "--includedir", "--libdir"])
        .output();
    let output = String::from_utf8(output.ok()?.stdout).ok()?;
    let [version, include, libraries] = output.lines().collect::<Vec<_>>()[..] else { return None };
    version.starts_with("22.").then(|| (include.to_owned(), libraries.to_owned()))
}

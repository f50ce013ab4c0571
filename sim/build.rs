//! With the feature `amd`, links LLVM's disassembler for AMD's chips.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    println!("cargo::rerun-if-env-changed=MLIR_SYS_220_PREFIX");
    if std::env::var_os("CARGO_FEATURE_AMD").is_none() {
        return ExitCode::SUCCESS;
    }
    let folder = std::env::var_os("MLIR_SYS_220_PREFIX").map(|prefix| PathBuf::from(prefix).join("bin"));
    let output = Command::new(folder.unwrap_or_default().join("llvm-config"))
        .args(["--link-static", "--libdir", "--libs", "amdgpudisassembler"])
        .output();
    let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let Some((folder, libraries)) = text.split_once('\n') else {
        eprintln!(
            "The simulator for AMD needs LLVM 22. Run `scripts/setup`, or set MLIR_SYS_220_PREFIX to its folder."
        );
        return ExitCode::FAILURE;
    };
    println!("cargo::rustc-link-search={folder}");
    for library in libraries.split_whitespace().filter_map(|flag| flag.strip_prefix("-l")) {
        println!("cargo::rustc-link-lib=static:-bundle={library}");
    }
    for library in ["stdc++", "z", "zstd"] {
        println!("cargo::rustc-link-lib={library}");
    }
    ExitCode::SUCCESS
}

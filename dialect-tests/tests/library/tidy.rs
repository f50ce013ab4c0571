//! The rules between layers, which the compiler cannot check.

use std::path::{Path, PathBuf};

use crate::support::root;

fn rust_files(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return Vec::from_iter((path.extension() == Some("rs".as_ref())).then(|| path.to_owned()));
    }
    std::fs::read_dir(path).unwrap().flat_map(|entry| rust_files(&entry.unwrap().path())).collect()
}

/// Fails if a file under `within` but not under `except` has one of `words` outside its comments and tests.
fn forbid(words: &[&str], within: &[&str], except: &[&str]) {
    for path in within.iter().flat_map(|folder| rust_files(&root().join(folder))) {
        let text = std::fs::read_to_string(&path).unwrap();
        let mut code =
            text.split("#[cfg(test)]").next().unwrap().lines().filter(|line| !line.trim_start().starts_with("//"));
        let offence = code.find(|line| words.iter().any(|word| line.contains(word)));
        assert!(
            offence.is_none() || except.iter().any(|allowed| path.starts_with(root().join(allowed))),
            "{}: {}",
            path.display(),
            offence.unwrap()
        );
    }
}

const LIBRARIES: &[&str] = &["src", "passes/src", "objects/src", "runtime/src"];

#[test]
fn unsafe_code_stays_in_the_wrappers() {
    let command = ["src/cli/build_systems.rs", "src/cli/host_program.rs", "src/cli/signals.rs", "src/cli/startup.rs"];
    let runtime =
        ["cpu", "driver.rs", "gpu", "mgpu", "module.rs", "stream.rs"].map(|name| format!("runtime/src/{name}"));
    let runtime = runtime.each_ref().map(String::as_str);
    forbid(
        &["allow(unsafe_code"],
        LIBRARIES,
        &[&["passes/src/mlir", "src/llvm", "src/os.rs"][..], &command, &runtime].concat(),
    );
}

#[test]
fn only_the_command_prints_exits_or_panics() {
    forbid(
        &[
            "println!",
            "io::stdout",
            "io::stderr",
            "process::exit",
            ".unwrap()",
            ".expect(\"",
            "panic!",
            "todo!",
            "unreachable!",
        ],
        &["src", "passes/src", "runtime/src"],
        &["src/cli", "runtime/src/mgpu", "runtime/src/gpu/header_tests.rs"],
    );
    forbid(&["println!", ".unwrap()", "panic!", "std::fs", "std::env"], &["objects/src"], &[]);
}

#[test]
fn shared_code_names_no_vendor() {
    forbid(
        &["crate::rocdl", "crate::nvvm", "Rocdl", "Nvvm"],
        &["src/flow", "src/driver", "src/cache", "src/llvm", "src/cli", "src/session.rs"],
        &[],
    );
    forbid(&["crate::amd", "crate::nvidia"], &["passes/src/device", "passes/src/host", "passes/src/mlir"], &[]);
}

#[test]
fn dependencies_run_one_way() {
    forbid(
        &["crate::driver", "crate::compiler"],
        &["src/flow", "src/target", "src/llvm", "src/cache", "src/rocdl", "src/nvvm"],
        &[],
    );
    forbid(&["crate::flow", "crate::target"], &["src/llvm", "src/cache"], &[]);
    for without_llvm in ["objects", "runtime"] {
        let manifest = std::fs::read_to_string(root().join(without_llvm).join("Cargo.toml")).unwrap();
        assert!(["melior", "mlir-sys", "llvm-sys", "gpu-opt-passes"].iter().all(|name| !manifest.contains(name)));
    }
}

//! The rules between layers, which the compiler cannot check.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gpu_opt::mends::MENDS;

use crate::modules::Crate;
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

const LIBRARIES: &[&str] = &["src", "passes/src", "objects/src", "runtime/src", "sim/src", "tensors/src"];

#[test]
fn unsafe_code_stays_in_the_wrappers() {
    let wrappers = [
        "passes/src/mlir",
        "runtime/src/call",
        "runtime/src/cpu",
        "runtime/src/driver.rs",
        "runtime/src/foreign.rs",
        "runtime/src/gpu",
        "runtime/src/mgpu",
        "runtime/src/module.rs",
        "runtime/src/print.rs",
        "runtime/src/simulator",
        "runtime/src/stream.rs",
        "runtime/src/traps",
        "sim/src/amd/disassembler.rs",
        "sim/src/machine.rs",
        "sim/src/memory/storage.rs",
        "src/api/host.rs",
        "src/api/host_symbols.rs",
        "src/cli/build_systems.rs",
        "src/cli/launch.rs",
        "src/cli/results.rs",
        "src/cli/run.rs",
        "src/cli/signals.rs",
        "src/llvm",
        "src/support/child.rs",
        "src/support/os.rs",
    ];
    forbid(&["allow(unsafe_code"], LIBRARIES, &wrappers);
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
        &["src", "passes/src", "runtime/src", "sim/src", "tensors/src"],
        &["src/cli", "runtime/src/gpu/header_tests.rs"],
    );
    forbid(&["println!", ".unwrap()", "panic!", "std::fs", "std::env"], &["objects/src"], &[]);
}

/// The parts of each crate, from the top down. Each may use only those after it.
#[rustfmt::skip]
const LAYERS: &[(&str, &[&str])] = &[
    ("src/lib.rs", &[
        "cli", "api", "link", "driver", "report", "vendors", "codegen", "mends", "target", "bitcode", "llvm", "source",
        "options", "cache", "support",
    ]),
    ("passes/src/lib.rs", &[
        "runner", "mends", "amd", "nvidia", "loops", "host", "vectors", "scalars", "device", "analysis", "build", "mlir",
        "pipeline", "switches", "diagnostic",
    ]),
    ("tensors/src/lib.rs", &[
        "module", "host", "plan", "emit", "fuse", "tiling", "import", "converters", "graph", "kernel", "requests",
        "chip", "combiner", "expr", "ty",
    ]),
];

#[test]
fn imports_run_down_the_layers() {
    for (start, layers) in LAYERS {
        let rank = |part: &String| {
            layers.iter().position(|layer| layer == part).unwrap_or_else(|| panic!("{start}: {part} is in no layer"))
        };
        for reference in Crate::read(&root().join(start)).references() {
            assert!(rank(&reference.from[0]) <= rank(&reference.to[0]), "{start}: {reference}");
        }
    }
}

/// Host code's functions lie over typed calls, those over the devices, and the signatures over the readers.
#[test]
fn calling_lies_over_the_devices_and_the_readers() {
    for (start, tops) in [("runtime/src/lib.rs", &["mgpu", "call"][..]), ("objects/src/lib.rs", &["signature"])] {
        let rank = |part: &String| tops.iter().position(|top| top == part).unwrap_or(tops.len());
        for reference in Crate::read(&root().join(start)).references() {
            assert!(rank(&reference.from[0]) <= rank(&reference.to[0]), "{start}: {reference}");
        }
    }
}

#[test]
fn the_compilers_modules_name_each_other_and_not_the_root() {
    assert_eq!(Crate::read(&root().join("src/lib.rs")).paths_through_root(), Vec::<String>::new());
}

#[test]
fn no_files_use_each_other_in_a_circle() {
    for (start, part) in [("src/lib.rs", "cli"), ("sim/src/lib.rs", "amd")] {
        assert_eq!(Crate::read(&root().join(start)).circular_references_in(part), Vec::<String>::new());
    }
}

#[test]
fn shared_code_knows_no_vendor() {
    let is_vendors =
        |path: &[String]| path.iter().any(|name| ["rocdl", "nvvm", "amd", "nvidia"].contains(&name.as_str()));
    for (start, allowed) in [("src/lib.rs", "vendors"), ("passes/src/lib.rs", "runner")] {
        for reference in Crate::read(&root().join(start)).references() {
            let is_own = reference.from[0] == reference.to[0];
            assert!(!is_vendors(&reference.to) || is_own || reference.from[0] == allowed, "{reference}");
        }
    }
    forbid(&["Rocdl", "Nvvm", "objects::amd", "objects::nvidia"], &["src"], &["src/vendors", "src/target/mod.rs"]);
}

#[test]
fn the_simulators_engine_knows_no_instruction_set() {
    for reference in Crate::read(&root().join("sim/src/lib.rs")).references() {
        let from = reference.from[0].as_str();
        let to = reference.to[0].as_str();
        assert!(!["ptx", "amd"].contains(&to) || [to, "machine"].contains(&from), "{reference}");
    }
}

#[test]
fn each_type_of_the_compiler_has_a_name_of_its_own() {
    let mut homes = BTreeMap::new();
    for (module, name) in Crate::read(&root().join("src/lib.rs"))
        .types()
        .into_iter()
        .filter(|(module, _)| module.first().is_none_or(|it| it != "cli"))
    {
        assert_eq!(homes.insert(name.clone(), module.clone()), None, "{name} is also in {module:?}");
    }
}

#[test]
fn nothing_is_decided_by_a_messages_wording() {
    let searches =
        ["to_string().contains(", "message.contains(", "message.starts_with(", "message.split_once(", "message =="];
    let boundaries =
        ["src/llvm/failure.rs", "passes/src/mlir/context.rs", "passes/src/diagnostic.rs", "src/cli/expected.rs"];
    forbid(&searches, &["src", "passes/src"], &boundaries);
}

#[test]
fn the_reader_and_the_runtime_need_no_llvm() {
    for without_llvm in ["objects", "runtime", "sim"] {
        let manifest = std::fs::read_to_string(root().join(without_llvm).join("Cargo.toml")).unwrap();
        assert!(["melior", "mlir-sys", "llvm-sys", "gpu-opt-passes"].iter().all(|name| !manifest.contains(name)));
    }
}

#[test]
fn each_mend_has_its_file_and_its_reproducer() {
    let tests = std::fs::read_dir(root().join("lit/mends")).unwrap().map(|entry| entry.unwrap().path());
    let reproducers =
        tests.filter(|path| path.is_file()).map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned());
    let names = MENDS.iter().map(|mend| mend.name.to_owned());
    assert_eq!(BTreeSet::from_iter(reproducers), BTreeSet::from_iter(names));
    for mend in MENDS {
        assert!(root().join(mend.file).is_file(), "{} is not in {}", mend.name, mend.file);
    }
}

#[test]
fn imports_are_seen_however_they_are_spelled() {
    let folder = tempfile::tempdir().unwrap();
    let spellings = [
        "use super::high::Thing;",
        "use crate::{Thing as Other};",
        "fn f() { let _ = super::Thing; }",
        "fn f() { println!(\"{:?}\", crate::high::Thing); }",
        "use crate::high; fn f() { high::Thing; }",
        "use crate::high::*;",
    ];
    for spelling in spellings {
        let files = [
            ("lib", "mod high; mod low; pub use high::Thing;"),
            ("high", "use crate::low; pub struct Thing;"),
            ("low", spelling),
        ];
        for (name, text) in files {
            std::fs::write(folder.path().join(name).with_extension("rs"), text).unwrap();
        }
        assert!(!Crate::read(&folder.path().join("lib.rs")).circular_references().is_empty(), "{spelling}");
    }
}

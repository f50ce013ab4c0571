//! Gathers the files that the wheel carries beside its code: AMD's device libraries, and the licences.

#[path = "../shim/linking.rs"]
mod linking;

use std::path::{Path, PathBuf};
use std::{env, fs};

const LIBRARIES: [&str; 4] = ["ocml.bc", "ockl.bc", "hip.bc", "opencl.bc"];

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// A ROCm that has the libraries, and the folder that they are in. That of `scripts/setup` is preferred.
fn find_rocm() -> Option<(PathBuf, PathBuf)> {
    let data = variable("XDG_DATA_HOME").or(variable("HOME").map(|home| home.join(".local/share")));
    let roots = [data.map(|data| data.join("gpu-opt/rocm")), variable("ROCM_PATH"), Some("/opt/rocm".into())];
    for root in roots.into_iter().flatten() {
        for folder in ["lib/amdgcn/bitcode", "amdgcn/bitcode"].map(|folder| root.join(folder)) {
            if folder.join(LIBRARIES[0]).is_file() {
                return Some((root, folder));
            }
        }
    }
    None
}

fn copy(from: &Path, to: &Path) -> Result<(), String> {
    let copied = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(to, fs::read(from)?));
    copied.map_err(|error| format!("cannot copy {}: {error}", from.display()))
}

fn main() -> Result<(), String> {
    for argument in linking::link_arguments().map_err(|error| error.to_string())? {
        println!("cargo::rustc-link-arg-cdylib={argument}");
    }
    if env::var_os("CARGO_FEATURE_RELOCATIONS").is_some() {
        println!("cargo::rustc-link-arg-cdylib=-Wl,--emit-relocs");
    }
    let share = variable("OUT_DIR").ok_or("cargo gave no OUT_DIR")?.join("share");
    let (rocm, bitcode) =
        find_rocm().ok_or("AMD's device libraries were not found; run scripts/setup, or set ROCM_PATH")?;
    for library in LIBRARIES {
        copy(&bitcode.join(library), &share.join("gpu-opt/rocm/amdgcn/bitcode").join(library))?;
    }
    let licences = [
        (rocm.join("share/doc/ROCm-Device-Libs/LICENSE.TXT"), "LICENSE-ROCm-Device-Libs.txt"),
        (variable("LLVM_LICENSE").unwrap_or("/usr/share/doc/llvm-22-dev/copyright".into()), "LICENSE-LLVM.txt"),
        ("../LICENSE".into(), "LICENSE.txt"),
    ];
    for (licence, name) in licences {
        if let Err(why) = copy(&licence, &share.join("doc").join(name)) {
            println!("cargo::warning=the wheel will lack a licence, and must not be passed on: {why}");
        }
    }
    Ok(())
}

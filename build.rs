//! Builds the C++ shim over LLVM and lld, and links lld in.

#[path = "shim/linking.rs"]
mod linking;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs, io};

/// In order, so that every build links them alike.
fn sources_in(folder: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension() == Some("cpp".as_ref()));
    paths.sort();
    Ok(paths)
}

/// Not every system does. A compiler that lacks a file answers with its bare name.
fn has_static_libstdcxx() -> io::Result<bool> {
    let answer = cc::Build::new().cpp(true).get_compiler().to_command().arg("-print-file-name=libstdc++.a").output()?;
    Ok(answer.stdout.starts_with(b"/"))
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shim");
    let is_release = env::var("PROFILE")? == "release";
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        // The linker takes the first copy of each of LLVM's templates, which is often the shim's.
        .opt_level(if is_release { 2 } else { 1 })
        .debug(false)
        .define("NDEBUG", None)
        .define("GPU_OPT_CHECK_SHORTCUTS", if is_release { "0" } else { "1" })
        .flags(["-fno-exceptions", "-isystem", &env::var("DEP_GPU_OPT_MLIR_SHIM_LLVM_INCLUDE")?])
        .include(env::var("DEP_GPU_OPT_MLIR_SHIM_SHIM_INCLUDE")?)
        .files(sources_in("shim")?)
        .files(sources_in("shim/mends")?)
        .files(sources_in("shim/shortcuts")?)
        .compile("gpu_opt_llvm_shim");
    for library in ["lldELF", "lldCommon"] {
        println!("cargo::rustc-link-lib=static:-bundle={library}");
    }
    // A position-independent executable of this size spends milliseconds of each start on relocations.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    for argument in linking::link_arguments()? {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    if env::var_os("CARGO_FEATURE_RELOCATIONS").is_some() {
        println!("cargo::rustc-link-arg-bin=gpu-opt=-Wl,--emit-relocs");
    }
    if has_static_libstdcxx()? {
        // The command then starts sooner. Several crates ask for `-lstdc++`, and the linker finds this script first.
        let folder = env::var("OUT_DIR")? + "/static";
        fs::create_dir_all(&folder)?;
        fs::write(format!("{folder}/libstdc++.so"), "INPUT(-l:libstdc++.a)")?;
        println!("cargo::rustc-link-arg-bin=gpu-opt=-L{folder}");
    }
    Ok(())
}

//! Has the linker put side by side the functions of LLVM and MLIR that a compile runs. They are an eighth of the code,
//! and a short compile otherwise spends a fifth of its time on faulting in pages. The build scripts share this file.

use std::io::{self, Read};
use std::{env, fs};

use flate2::read::GzDecoder;

/// Their names, from `scripts/order-functions`. One that has gone is passed over.
const NAMES: &[u8] = include_bytes!("functions.txt.gz");

/// The flags for the linker. There are none unless this is a release build with Rust's own lld, which alone takes them.
pub fn link_arguments() -> io::Result<Vec<String>> {
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let has_own_linker = env::var_os("RUSTC_LINKER").is_some() || variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if variable("PROFILE") != "release" || variable("TARGET") != "x86_64-unknown-linux-gnu" || has_own_linker {
        return Ok(Vec::new());
    }
    let mut names = Vec::new();
    GzDecoder::new(NAMES).read_to_end(&mut names)?;
    let path = variable("OUT_DIR") + "/functions.txt";
    fs::write(&path, names)?;
    Ok(vec!["-Xlinker".into(), format!("--symbol-ordering-file={path}"), "-Wl,--no-warn-symbol-ordering".into()])
}

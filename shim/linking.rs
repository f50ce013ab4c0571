//! The linker's flags that make the commands and the Python module faster. The build scripts share this file. A program
//! that is linked without them gives the same results.

use std::io::{self, Read};
use std::{env, fs};

use flate2::read::GzDecoder;

/// The functions of LLVM whose callers go to `shortcuts/` instead. The linker names that function `__wrap_NAME`, and
/// LLVM's own `__real_NAME`.
const WRAPPED: [&str; 4] = [
    "_ZN4llvm19GCNHazardRecognizer19checkMAIVALUHazardsEPNS_12MachineInstrE",
    "_ZN4llvm2cl25ResetAllOptionOccurrencesEv",
    "_ZNK4llvm14SIRegisterInfo18getNumUsedPhysRegsERKNS_19MachineRegisterInfoERKNS_19TargetRegisterClassEb",
    "_ZNK4llvm18TargetRegisterInfo22getCommonSuperRegClassEPKNS_19TargetRegisterClassEjS3_jRjS4_",
];

/// The functions of LLVM and MLIR that a compile runs, from `scripts/order-functions`. One that has gone is passed over.
const ORDERED: &[u8] = include_bytes!("functions.txt.gz");

pub fn link_arguments() -> io::Result<Vec<String>> {
    let mut arguments = Vec::new();
    if is_linked_by_lld() {
        // A fifth of the code is copies of other functions, mostly from templates.
        arguments.push("-Wl,--icf=all".into());
        if variable("PROFILE") == "release" {
            arguments.extend(ordering()?);
        }
    }
    for name in WRAPPED {
        // LLVM's libraries come after the shim, which a linker has by then stopped searching.
        arguments.push(format!("-Wl,--wrap={name},--undefined=__wrap_{name}"));
    }
    Ok(arguments)
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Whether the linker is the lld that comes with Rust.
fn is_linked_by_lld() -> bool {
    let has_own_linker = env::var_os("RUSTC_LINKER").is_some() || variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    variable("TARGET") == "x86_64-unknown-linux-gnu" && !has_own_linker
}

/// Puts the functions that a compile runs side by side. They are an eighth of the code, and a short compile otherwise
/// spends a fifth of its time on faulting in pages.
fn ordering() -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    GzDecoder::new(ORDERED).read_to_end(&mut names)?;
    let path = variable("OUT_DIR") + "/functions.txt";
    fs::write(&path, names)?;
    Ok(vec!["-Xlinker".into(), format!("--symbol-ordering-file={path}"), "-Wl,--no-warn-symbol-ordering".into()])
}

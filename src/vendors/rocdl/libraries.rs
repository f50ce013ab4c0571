//! Chooses and finds ROCm's device libraries.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use crate::bitcode::Library;
use crate::options::{DeviceLibs, Options};
use crate::target::Component;
use crate::vendors::device_libraries::DeviceLibraries;
use crate::vendors::toolkit::{Layout, Search};

static LAYOUT: Layout = Layout {
    flag: "--rocm-path",
    variables: &["ROCM_PATH", "ROCM_ROOT", "ROCM_HOME", "HIP_DEVICE_LIB_PATH"],
    programs: &["hipcc", "amdclang", "rocminfo"],
    wheels: &["_rocm_sdk_core", "triton/backends/amd/lib"],
    own: "rocm",
    installers: "`scripts/setup`",
    system: &["/opt/rocm", "/opt/rocm-*", "/usr"],
};

/// Where in a toolkit the bitcode may be.
const FOLDERS: &[&str] = &[
    "amdgcn/bitcode",
    "lib/amdgcn/bitcode",
    "lib/llvm/amdgcn/bitcode",
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
    "bitcode",
    "",
    "lib/x86_64-linux-gnu/amdgcn/bitcode",
    "lib/llvm-*/lib/clang/*/amdgcn/bitcode",
    "lib/clang/*/amdgcn/bitcode",
    "lib64/rocm/llvm/lib/clang/*/lib/amdgcn/bitcode",
];

/// What each of [`DeviceLibs::NAMES`] is for.
const PURPOSES: [&str; 4] =
    ["math on AMD", "printf, asserts and allocation on AMD", "HIP's built-ins", "OpenCL's built-ins"];

fn search(options: &Options) -> Search {
    Search::new(&LAYOUT, options.tools.rocm_path.as_deref(), options)
}

fn find(search: &Search, position: usize) -> Component {
    let file = format!("{}.bc", DeviceLibs::NAMES[position]);
    let paths: Vec<_> = FOLDERS
        .iter()
        .map(|folder| if folder.is_empty() { file.clone() } else { format!("{folder}/{file}") })
        .collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    search.find_bitcode(&file, PURPOSES[position], &paths)
}

pub(super) fn components(options: &Options) -> Vec<Component> {
    let search = search(options);
    (0..PURPOSES.len()).map(|position| find(&search, position)).collect()
}

/// The libraries as one target sees them. None is sought until a symbol calls for it.
pub(super) struct Libraries {
    read: Arc<DeviceLibraries>,
    options: Options,
    search: OnceLock<Search>,
    found: [OnceLock<Component>; 4],
}

impl Libraries {
    pub fn new(read: Arc<DeviceLibraries>, options: &Options) -> Self {
        Self { read, options: options.clone(), search: OnceLock::new(), found: Default::default() }
    }

    fn get(&self, name: &str, symbol: &str) -> Result<Arc<Library>> {
        if let DeviceLibs::Only(allowed) = &self.options.code.device_libs
            && !allowed.iter().any(|allowed| allowed == name)
        {
            let error =
                Diagnostic::error(Kind::Link, format!("`{symbol}` needs {name}.bc, which `--device-libs` leaves out"));
            bail!(error.help(format!("add {name} to the list, or use `--device-libs=auto`")));
        }
        let position = DeviceLibs::NAMES.iter().position(|known| *known == name).unwrap_or_default();
        let found =
            || self.found[position].get_or_init(|| find(self.search.get_or_init(|| search(&self.options)), position));
        self.read
            .get(name, &self.options, "this code", found)
            .map_err(|error| error.map(|it| it.note(format!("it calls `{symbol}`"))))
    }

    /// Stands for the contents of each library that could be linked.
    pub fn digests(&self) -> [Option<blake3::Hash>; 4] {
        DeviceLibs::NAMES.map(|name| self.get(name, "").ok().map(|library| library.digest()))
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.found.iter().filter_map(|component| component.get()?.path.clone()).collect()
    }

    pub fn library_for(&self, symbol: &str) -> Result<Option<Arc<Library>>> {
        let prefixes = [("__ocml_", "ocml"), ("__ockl_", "ockl")];
        if let Some((_, name)) = prefixes.iter().find(|(prefix, _)| symbol.starts_with(prefix)) {
            return self.get(name, symbol).map(Some);
        }
        if symbol.starts_with("__oclc_") {
            return Ok(None);
        }
        if symbol == "__printf_alloc" {
            // It is in ockl.bc in ROCm 6, and in opencl.bc before.
            let newer = self.get("ockl", symbol).ok().filter(|library| library.symbols().contains(symbol));
            return newer.map_or_else(|| self.get("opencl", symbol), Ok).map(Some);
        }
        // These two have no prefix of their own, so the symbol may as well be one that the user forgot to define.
        let mut candidates = ["hip", "opencl"].into_iter().filter_map(|name| self.get(name, symbol).ok());
        Ok(candidates.find(|library| library.symbols().contains(symbol)))
    }
}

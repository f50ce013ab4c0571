//! Finds NVIDIA's assembler and libdevice. Nothing is sought until it is needed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use gpu_opt_passes::Result;

use crate::bitcode::Library;
use crate::options::Options;
use crate::target::Component;
use crate::vendors::device_libraries::DeviceLibraries;
use crate::vendors::toolkit::{Layout, Search};

static LAYOUT: Layout = Layout {
    flag: "--cuda-path",
    variables: &["CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"],
    programs: &["ptxas", "nvcc"],
    wheels: &["nvidia/cu1*", "nvidia/cuda_nvcc"],
    own: "cuda",
    installers: "`scripts/setup` or `pip install nvidia-cuda-nvcc nvidia-nvvm`",
    system: &["/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda", "/usr/lib/cuda", "/usr/lib/nvidia-cuda-toolkit"],
};

/// A file's path, size and time of change.
type Stamp = (PathBuf, u64, SystemTime);

/// What a compiler has learnt of toolkits, and keeps for its later compiles.
#[derive(Default)]
pub(super) struct Known {
    libraries: DeviceLibraries,
    /// Asking an assembler for its version takes longer than a cached compile.
    versions: Mutex<HashMap<Stamp, Vec<u8>>>,
}

pub(super) struct Toolkit {
    options: Options,
    known: Arc<Known>,
    ptxas: OnceLock<Component>,
    libdevice: OnceLock<Component>,
}

impl Toolkit {
    pub fn new(options: &Options, known: Arc<Known>) -> Arc<Self> {
        Arc::new(Self { options: options.clone(), known, ptxas: OnceLock::new(), libdevice: OnceLock::new() })
    }

    fn search(&self) -> Search {
        Search::new(&LAYOUT, self.options.tools.cuda_path.as_deref(), &self.options)
    }

    pub fn ptxas(&self) -> &Component {
        self.ptxas.get_or_init(|| self.search().find("ptxas", "cubins and fatbins", &["bin/ptxas", "ptxas"]))
    }

    fn libdevice_file(&self) -> &Component {
        let files = ["nvvm/libdevice/libdevice.10.bc", "libdevice/libdevice.10.bc", "libdevice.10.bc"];
        self.libdevice.get_or_init(|| self.search().find_bitcode("libdevice.10.bc", "math on NVIDIA", &files))
    }

    /// libdevice, for the sake of `symbol`.
    pub fn libdevice(&self, symbol: &str) -> Result<Arc<Library>> {
        let library = self.known.libraries.get("libdevice", &self.options, "this code", || self.libdevice_file());
        library.map_err(|error| error.map(|it| it.note(format!("it calls `{symbol}`"))))
    }

    pub fn assembler_version(&self) -> Option<Vec<u8>> {
        let program = self.ptxas().path.as_ref()?;
        let metadata = program.metadata().ok()?;
        let stamp = (program.clone(), metadata.len(), metadata.modified().ok()?);
        let mut versions = self.known.versions.lock().unwrap_or_else(PoisonError::into_inner);
        if !versions.contains_key(&stamp) {
            versions.insert(stamp.clone(), Command::new(program).arg("--version").output().ok()?.stdout);
        }
        versions.get(&stamp).cloned()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        [&self.libdevice, &self.ptxas].iter().filter_map(|component| component.get()?.path.clone()).collect()
    }

    pub fn components(&self) -> Vec<Component> {
        [self.ptxas(), self.libdevice_file()].map(Component::clone).into()
    }
}

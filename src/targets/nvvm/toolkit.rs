//! Finds NVIDIA's assembler and libdevice. Nothing is sought until it is needed.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use crate::bitcode::Library;
use crate::targets::device_libraries::DeviceLibraries;
use crate::targets::toolkit::{Layout, Search};
use crate::{Component, Options, Result};

static LAYOUT: Layout = Layout {
    flag: "--cuda-path",
    variables: &["CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"],
    programs: &["ptxas", "nvcc"],
    wheels: &["nvidia/cu1*", "nvidia/cuda_nvcc"],
    own: "cuda",
    system: &["/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda", "/usr/lib/cuda", "/usr/lib/nvidia-cuda-toolkit"],
};

pub(super) struct Toolkit {
    options: Options,
    libraries: Arc<DeviceLibraries>,
    ptxas: OnceLock<Component>,
    libdevice: OnceLock<Component>,
}

impl Toolkit {
    pub fn new(options: &Options, libraries: Arc<DeviceLibraries>) -> Arc<Self> {
        Arc::new(Self { options: options.clone(), libraries, ptxas: OnceLock::new(), libdevice: OnceLock::new() })
    }

    fn search(&self) -> Search {
        Search::new(&LAYOUT, self.options.tools.cuda_path.as_deref(), &self.options)
    }

    pub fn ptxas(&self) -> &Component {
        self.ptxas.get_or_init(|| self.search().find("ptxas", "cubins and fatbins", &["bin/ptxas", "ptxas"]))
    }

    fn libdevice_file(&self) -> &Component {
        let files = ["nvvm/libdevice/libdevice.10.bc", "libdevice/libdevice.10.bc", "libdevice.10.bc"];
        self.libdevice.get_or_init(|| self.search().find("libdevice.10.bc", "math on NVIDIA", &files))
    }

    /// libdevice, for the sake of `symbol`.
    pub fn libdevice(&self, symbol: &str) -> Result<Arc<Library>> {
        let library = self.libraries.get("libdevice", &self.options, "this code", || self.libdevice_file());
        library.map_err(|error| error.map(|it| it.note(format!("it calls `{symbol}`"))))
    }

    pub fn assembler_version(&self) -> Option<Vec<u8>> {
        Some(Command::new(self.ptxas().path.as_ref()?).arg("--version").output().ok()?.stdout)
    }

    pub fn files(&self) -> Vec<PathBuf> {
        [&self.libdevice, &self.ptxas].iter().filter_map(|component| component.get()?.path.clone()).collect()
    }

    pub fn components(&self) -> Vec<Component> {
        [self.ptxas(), self.libdevice_file()].map(Component::clone).into()
    }
}

//! Finds NVIDIA's assembler and libdevice. Nothing is sought until it is needed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use crate::flow::{DeviceLibraries, Library};
use crate::toolkit::{Layout, Search, within};
use crate::{Component, Options, Result};

static LAYOUT: Layout = Layout {
    flag: "--cuda-path",
    variables: &["CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"],
    programs: &["ptxas", "nvcc"],
    wheels: &["nvidia/cu1*", "nvidia/cuda_nvcc"],
    own: "cuda",
    system: &["/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda", "/usr/lib/cuda", "/usr/lib/nvidia-cuda-toolkit"],
};

const JITLINK: &[&str] = &["lib/libnvJitLink.so.*", "lib64/libnvJitLink.so.*"];

pub(super) struct Toolkit {
    options: Options,
    libraries: Arc<DeviceLibraries>,
    ptxas: OnceLock<Component>,
    jitlink: OnceLock<Component>,
    libdevice: OnceLock<Component>,
}

impl Toolkit {
    pub fn new(options: &Options, libraries: Arc<DeviceLibraries>) -> Arc<Self> {
        Arc::new(Self {
            options: options.clone(),
            libraries,
            ptxas: OnceLock::new(),
            jitlink: OnceLock::new(),
            libdevice: OnceLock::new(),
        })
    }

    fn search(&self) -> Search {
        Search::new(&LAYOUT, self.options.cuda_path.as_deref(), &self.options)
    }

    pub fn ptxas(&self) -> &Component {
        self.ptxas.get_or_init(|| self.search().find("ptxas", "cubins and fatbins", &["bin/ptxas", "ptxas"]))
    }

    /// The assembler as a library. Only the one that belongs to `ptxas` is used, so that the two agree.
    pub fn jitlink(&self) -> &Component {
        self.jitlink.get_or_init(|| {
            let root = self.ptxas().path.as_deref().and_then(Path::parent).and_then(Path::parent);
            Component {
                name: "libnvJitLink".into(),
                purpose: "assembling without starting ptxas (optional)".into(),
                path: root.and_then(|root| within(root, JITLINK)),
                searched: vec!["the toolkit that has ptxas".into()],
                ..self.ptxas().clone()
            }
        })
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

    /// The assemblers' versions. The library cannot be asked without loading it, so its size stands for its build.
    pub fn assembler_versions(&self) -> (Option<Vec<u8>>, Option<u64>) {
        let version = |ptxas| Some(Command::new(ptxas).arg("--version").output().ok()?.stdout);
        let size = |library: &PathBuf| Some(library.metadata().ok()?.len());
        (self.ptxas().path.as_ref().and_then(version), self.jitlink().path.as_ref().and_then(size))
    }

    pub fn files(&self) -> Vec<PathBuf> {
        [&self.libdevice, &self.ptxas, &self.jitlink]
            .iter()
            .filter_map(|component| component.get()?.path.clone())
            .collect()
    }

    pub fn components(&self) -> Vec<Component> {
        [self.ptxas(), self.libdevice_file(), self.jitlink()].map(Component::clone).into()
    }
}

//! What `_output.py` reads as JSON.

use gpu_opt::Report;
use gpu_opt::objects::{CodeObject, Format, Kernel};
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub struct DescribedOutput<'a> {
    pub objects: Vec<DescribedObject<'a>>,
    pub warnings: Value,
    pub cache_hits: usize,
}

#[derive(Serialize)]
pub struct DescribedObject<'a> {
    module: &'a str,
    target: &'a str,
    format: &'a Format,
    kernels: Vec<DescribedKernel<'a>>,
}

impl<'a> DescribedObject<'a> {
    pub fn new(module: &'a str, contents: &'a CodeObject) -> Self {
        let kernels = contents.kernels.iter().map(DescribedKernel::new).collect();
        Self { module, target: &contents.target, format: &contents.format, kernels }
    }
}

#[derive(Serialize)]
struct DescribedKernel<'a> {
    name: &'a str,
    registers: Option<u64>,
    shared_memory: Option<u64>,
    scratch: Option<u64>,
    spills: Option<u64>,
    entry: &'a Kernel,
    cells: Vec<(&'static str, Option<String>)>,
}

impl<'a> DescribedKernel<'a> {
    fn new(kernel: &'a Kernel) -> Self {
        Self {
            name: &kernel.name,
            registers: kernel.registers(),
            shared_memory: kernel.shared_memory(),
            scratch: kernel.scratch(),
            spills: kernel.spills(),
            entry: kernel,
            cells: Report::cells(kernel),
        }
    }
}

/// Only a map whose keys are not strings could fail to be written, and there is none.
pub fn to_json(described: &impl Serialize) -> String {
    serde_json::to_string(described).unwrap_or_default()
}

//! What `_output.py` reads as JSON.

use gpu_opt::Report;
use gpu_opt::objects::{CodeObject, Format, Kernel};
use gpu_opt::runtime::call::{Parameter, Scalar, Type};
use serde::Serialize;
use serde_json::{Value, json};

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

/// What `_frameworks.py` needs to know of a callee.
pub fn describe_parameters(parameters: &[Parameter], results: &[Parameter]) -> String {
    let describe = |parameter: &Parameter| {
        let (kind, dtype) = match parameter.ty() {
            Type::Scalar(scalar @ Scalar::Integer(1)) => ("bool", scalar.dtypes().next()),
            Type::Scalar(scalar @ (Scalar::Integer(_) | Scalar::Index(_))) => ("int", scalar.dtypes().next()),
            Type::Scalar(scalar @ Scalar::Float(_)) => ("float", scalar.dtypes().next()),
            Type::Memref(ty) => ("array", ty.element.usual_dtype()),
            Type::Pointer => ("array", None),
            _ => ("other", None),
        };
        let shape = parameter.array_type().map_or(Some(Vec::new()), |ty| {
            Some(ty.sizes.as_ref()?.iter().copied().chain(ty.element.lanes.iter().copied().map(Some)).collect())
        });
        let dtype = dtype.map(|dtype| dtype.to_string());
        json!({"text": parameter.to_string(), "kind": kind, "dtype": dtype, "shape": shape, "is_read_only": parameter.is_read_only()})
    };
    to_json(&[parameters, results].map(|list| list.iter().map(describe).collect::<Vec<_>>()))
}

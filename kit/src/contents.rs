//! What `conformance/kit.py` packs for each chip, and how a program's output is judged by it.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Contents {
    #[serde(skip)]
    folder: PathBuf,
    pub chip: String,
    pub programs: Vec<Program>,
    pub examples: Vec<Example>,
}

#[derive(Deserialize)]
pub struct Program {
    /// The table's row for it.
    pub group: String,
    pub name: String,
    library: String,
    output_size: usize,
    checks: Vec<Check>,
}

/// A run of numbers in a program's output, as `Check` in `conformance/programs.py` describes it.
#[derive(Deserialize)]
struct Check {
    label: String,
    offset: usize,
    /// The bytes that each number takes in the output.
    stride: usize,
    bits: u32,
    /// The bits of a float's fraction, and 0 for an integer.
    fraction: u32,
    ulps: u64,
    zeros_alike: bool,
    /// Each number's bits, where they are defined.
    expected: Vec<Option<u64>>,
}

#[derive(Deserialize)]
pub struct Example {
    /// The group of the program that checks it.
    pub program: String,
    pub object: String,
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub buffers: Vec<Input>,
}

#[derive(Deserialize)]
pub struct Input {
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

pub fn chips(kit: &Path) -> Result<Vec<String>> {
    let folder = kit.join("chips");
    let entries = fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
    entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// An object with an empty kernel, which shows whether a device runs the chip's code.
pub fn probe(kit: &Path, chip: &str) -> Result<Vec<u8>> {
    unzip(&kit.join("chips").join(chip), "probe")
}

/// Writes the library that the programs call into `folder`.
pub fn unpack_runtime(kit: &Path, folder: &Path) -> Result<()> {
    const NAME: &str = "libgpu_opt_mgpu.so";
    Ok(fs::write(folder.join(NAME), unzip(kit, NAME)?)?)
}

fn unzip(folder: &Path, name: &str) -> Result<Vec<u8>> {
    let path = folder.join(format!("{name}.gz"));
    let mut bytes = Vec::new();
    File::open(&path)
        .and_then(|file| GzDecoder::new(file).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

impl Contents {
    pub fn read(kit: &Path, chip: &str) -> Result<Self> {
        let folder = kit.join("chips").join(chip);
        let contents = serde_json::from_slice(&unzip(&folder, "contents.json")?)?;
        Ok(Self { folder, ..contents })
    }

    pub fn file(&self, name: &str) -> Result<Vec<u8>> {
        unzip(&self.folder, name)
    }

    /// Writes each program's library into `folder`, and gives their paths.
    pub fn unpack_programs(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for program in &self.programs {
            let path = folder.join(&program.library);
            fs::write(&path, self.file(&program.library)?)?;
            paths.push(path);
        }
        Ok(paths)
    }
}

impl Program {
    /// The first thing in which `output` differs from the reference.
    pub fn complaint(&self, output: &[u8]) -> Option<String> {
        if output.len() != self.output_size {
            return Some(format!("wrote {} bytes, not {}", output.len(), self.output_size));
        }
        for check in &self.checks {
            if let Some((index, got, due)) = check.numbers(output).find(|&(_, got, due)| !check.accepts(got, due)) {
                return Some(format!("{}[{index}] has the bits {got:#x}, not {due:#x}", check.label));
            }
        }
        None
    }

    /// Whether two outputs have the same bits in each defined number, but for those of NaNs.
    pub fn are_alike(&self, one: &[u8], other: &[u8]) -> bool {
        let agree = |check: &Check| {
            let mut pairs = check.numbers(one).zip(check.numbers(other));
            pairs.all(|((_, a, _), (_, b, _))| a == b || check.is_nan(a) && check.is_nan(b))
        };
        one.len() == self.output_size && other.len() == self.output_size && self.checks.iter().all(agree)
    }
}

impl Check {
    /// Each defined number's index, its bits in `output`, and those that are due.
    fn numbers(&self, output: &[u8]) -> impl Iterator<Item = (usize, u64, u64)> {
        let found = output.get(self.offset..).unwrap_or_default().chunks(self.stride);
        let found = found.map(|bytes| bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte)));
        found.zip(&self.expected).enumerate().filter_map(|(index, (got, due))| Some((index, got, (*due)?)))
    }

    fn magnitude(&self, float: u64) -> u64 {
        float & !(1 << (self.bits - 1))
    }

    fn is_nan(&self, number: u64) -> bool {
        let infinity = self.magnitude(u64::MAX >> (64 - self.bits)) >> self.fraction << self.fraction;
        self.fraction > 0 && self.magnitude(number) > infinity
    }

    fn accepts(&self, got: u64, due: u64) -> bool {
        if self.fraction == 0 {
            return got == due;
        }
        if self.is_nan(got) || self.is_nan(due) {
            return self.is_nan(got) && self.is_nan(due);
        }
        let are_zeros = self.magnitude(got) == 0 && self.magnitude(due) == 0;
        got.abs_diff(due) <= self.ulps || are_zeros && (self.zeros_alike || self.ulps > 0)
    }
}

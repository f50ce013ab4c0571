//! The words that stand for a kernel's arguments, and the files that they name.

use std::path::{Path, PathBuf};

use gpu_opt_objects::float::Format;
use gpu_opt_objects::signature::{Argument, Array, Dtype, Parameter, Type};
use gpu_opt_passes::{Diagnostic, Kind};
use gpu_opt_runtime::{self as runtime, Buffer, Device, DeviceMap};
use indexmap::IndexMap;

use super::console::{Failure, usage};
use super::files::{self, Outgoing};
use super::npy::NpyFile;

const FORMS: &str = "an argument is FILE.npy, map:BOX:FILE.npy, null, or TYPE:VALUE with a type such as i32, u8, index, f16, bf16 or f64";

/// One argument on the command line.
#[derive(Clone)]
pub enum Word {
    File(PathBuf),
    /// A tensor map of a file, with its box and the bytes of its swizzle.
    Map(PathBuf, Vec<u32>, u32),
    Value(Argument),
}

impl Word {
    pub fn parse(word: &str) -> Result<Self, String> {
        if let Some((shape, path)) = word.strip_prefix("map:").and_then(|rest| rest.split_once(':')) {
            let (tile, swizzle) = shape.split_once(",swizzle=").unwrap_or((shape, "0"));
            let tile: Result<_, _> = tile.split('x').map(str::parse).collect();
            let form = || "a tensor map is written as map:32x16:FILE.npy, or map:32x16,swizzle=64:FILE.npy".to_owned();
            return Ok(Self::Map(path.into(), tile.map_err(|_| form())?, swizzle.parse().map_err(|_| form())?));
        }
        if word.ends_with(".npy") {
            return Ok(Self::File(word.into()));
        }
        if word == "null" {
            return Ok(Self::Value(Argument::Null));
        }
        let (name, digits) = word.split_once(':').ok_or(FORMS)?;
        let argument = match name {
            "index" => digits.parse::<i64>().ok().map(|index| Argument::Integer(index.into())),
            "f32" => digits.parse::<f32>().ok().map(Argument::from),
            "i1" => digits.parse::<u8>().ok().filter(|&bit| bit <= 1).map(|bit| Argument::from(bit == 1)),
            "i8" | "i16" | "i32" | "i64" | "u8" | "u16" | "u32" | "u64" => integer(name, digits),
            _ => float(Format::named(name).ok_or(FORMS)?, digits),
        };
        argument.map(Self::Value).ok_or_else(|| format!("`{digits}` is no {name}"))
    }
}

/// MLIR's integers have no sign, so an `i8` may be anything from -128 to 255.
fn integer(name: &str, digits: &str) -> Option<Argument> {
    let bits: u32 = name[1..].parse().ok()?;
    let is_signed = name.starts_with('i');
    let least = if is_signed { -1 << (bits - 1) } else { 0 };
    let number = digits.parse::<i128>().ok().filter(|number| (least..1 << bits).contains(number))?;
    let dtype = if is_signed { Dtype::Signed(bits) } else { Dtype::Unsigned(bits) };
    Some(Argument::Typed(dtype, number.to_le_bytes()[..dtype.size()].into()))
}

fn float(format: Format, digits: &str) -> Option<Argument> {
    let bits = format.encode(digits.parse().ok()?)?;
    Some(Argument::Typed(Dtype::Float(format), bits.to_le_bytes()[..format.size()].into()))
}

/// The files among some arguments. One that is given twice is one array.
pub struct Arrays<'a> {
    files: IndexMap<&'a Path, NpyFile>,
    /// Where they go afterwards.
    out_dir: Option<&'a Path>,
    /// The files of which there are tensor maps. A map holds an address, so they are put on the device here.
    on_device: IndexMap<&'a Path, (Array, Buffer)>,
    maps: Vec<DeviceMap>,
}

impl<'a> Arrays<'a> {
    pub fn read(words: &'a [Word], out_dir: Option<&'a Path>) -> Result<Self, Failure> {
        let mut arrays = Self { files: IndexMap::new(), out_dir, on_device: IndexMap::new(), maps: Vec::new() };
        for word in words {
            let (Word::File(path) | Word::Map(path, ..)) = word else { continue };
            if arrays.files.contains_key(&**path) {
                continue;
            }
            let namesake = arrays.files.keys().find(|other| other.file_name() == path.file_name());
            if let (Some(other), Some(_)) = (namesake, out_dir) {
                let why = format!("`{}` and `{}` would be written to the same file", other.display(), path.display());
                return Err(usage(&why, "give each buffer a name of its own"));
            }
            files::protect([path])?;
            arrays.files.insert(path, NpyFile::read(path)?);
        }
        Ok(arrays)
    }

    /// What `words` stand for. The arrays among them point into `self`. A file gives its bytes to a structure that is
    /// passed by value.
    pub fn arguments(
        &mut self,
        words: &'a [Word],
        parameters: &[Parameter],
        device: &Device,
    ) -> runtime::Result<Vec<Argument>> {
        for word in words {
            if let Word::Map(path, ..) = word
                && !self.on_device.contains_key(&**path)
            {
                let on_host = self.files[&**path].array();
                let buffer = device.stream()?.upload(&self.files[&**path].data)?;
                self.on_device.insert(path, (buffer.array(on_host.dtype, &on_host.shape)?, buffer));
            }
        }
        let mut arguments = Vec::new();
        for (position, word) in words.iter().enumerate() {
            let takes_bytes = parameters.get(position).is_some_and(|parameter| {
                parameter.array_type().is_none() && matches!(parameter.ty(), Type::Opaque | Type::Unknown)
            });
            arguments.push(match word {
                Word::Value(argument) => argument.clone(),
                Word::Map(path, tile, swizzle) => {
                    let map = device.tensor_map(&self.on_device[&**path].0, tile, *swizzle)?;
                    let argument = map.argument();
                    self.maps.push(map);
                    argument
                }
                Word::File(path) if takes_bytes => Argument::Bytes(self.files[&**path].data.clone()),
                Word::File(path) if let Some((array, _)) = self.on_device.get(&**path) => array.clone().into(),
                Word::File(path) => self.files[&**path].array().into(),
            });
        }
        Ok(arguments)
    }

    /// Copies back the files that were put on the device here.
    pub fn fetch(&mut self, device: &Device) -> runtime::Result<()> {
        for (path, (_, buffer)) in &self.on_device {
            self.files[path].data = device.stream()?.read(buffer)?;
        }
        Ok(())
    }

    /// A copy of each file that a parameter may change.
    pub fn snapshot(&self, words: &'a [Word], parameters: &[Parameter]) -> Snapshot<'a> {
        let mut snapshot = Snapshot::new();
        for (word, parameter) in words.iter().zip(parameters) {
            if let Word::File(path) | Word::Map(path, ..) = word
                && !parameter.is_read_only()
                && self.out_dir.is_some()
            {
                snapshot.insert(path, self.files[&**path].data.clone());
            }
        }
        snapshot
    }

    /// Forgets the files that are as they were.
    pub fn keep_changed(&mut self, before: &Snapshot<'a>) {
        self.files.retain(|path, file| before.get(path).is_some_and(|data| *data != file.data));
    }

    /// Each file as it is now, under its own name, and then `results`, in the folder if there is one.
    pub fn into_outputs(self, results: Vec<(String, Vec<u8>)>) -> Result<Vec<Outgoing>, Failure> {
        let Some(folder) = self.out_dir else { return Ok(Vec::new()) };
        let mut outputs = Vec::new();
        for (path, file) in self.files {
            let name = path.file_name().unwrap_or_default();
            if results.iter().any(|(result, _)| name == result.as_str()) {
                let why = format!("`{}` and a result would be written to the same file", path.display());
                return Err(usage(&why, "give it another name"));
            }
            outputs.push(Outgoing::new(folder.join(name), file.into_bytes()));
        }
        outputs.extend(results.into_iter().map(|(name, bytes)| Outgoing::new(folder.join(name), bytes)));
        let unmade = |error| Diagnostic::error(Kind::Io, format!("cannot make `{}`: {error}", folder.display()));
        std::fs::create_dir_all(folder).map_err(unmade)?;
        Ok(outputs)
    }
}

/// Some files' data at one moment.
pub type Snapshot<'a> = IndexMap<&'a Path, Vec<u8>>;

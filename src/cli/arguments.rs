//! The words that stand for a kernel's arguments, and the files that they name.

use std::path::{Path, PathBuf};

use gpu_opt_objects::float::Format;
use gpu_opt_objects::signature::{Argument, Dtype, Parameter, Type};
use gpu_opt_passes::{Diagnostic, Kind};
use indexmap::IndexMap;

use super::console::{Failure, usage};
use super::files::{self, Outgoing};
use super::npy::NpyFile;

const FORMS: &str = "an argument is FILE.npy, null, or TYPE:VALUE with a type such as i32, u8, index, f16, bf16 or f64";

/// One argument on the command line.
#[derive(Clone)]
pub enum Word {
    File(PathBuf),
    Value(Argument),
}

impl Word {
    pub fn parse(word: &str) -> Result<Self, String> {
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
}

impl<'a> Arrays<'a> {
    pub fn read(words: &'a [Word], out_dir: Option<&'a Path>) -> Result<Self, Failure> {
        let mut arrays = Self { files: IndexMap::new(), out_dir };
        for word in words {
            let Word::File(path) = word else { continue };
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
    pub fn arguments(&mut self, words: &[Word], parameters: &[Parameter]) -> Vec<Argument> {
        let mut arguments = Vec::new();
        for (position, word) in words.iter().enumerate() {
            let takes_bytes = parameters.get(position).is_some_and(|parameter| {
                parameter.array_type().is_none() && matches!(parameter.ty(), Type::Opaque | Type::Unknown)
            });
            arguments.push(match word {
                Word::Value(argument) => argument.clone(),
                Word::File(path) if takes_bytes => Argument::Bytes(self.files[&**path].data.clone()),
                Word::File(path) => self.files[&**path].array().into(),
            });
        }
        arguments
    }

    /// Each file as it is now, under its own name in the folder, if there is one.
    pub fn into_outputs(self) -> Result<Vec<Outgoing>, Failure> {
        let Some(folder) = self.out_dir else { return Ok(Vec::new()) };
        let unmade = |error| Diagnostic::error(Kind::Io, format!("cannot make `{}`: {error}", folder.display()));
        std::fs::create_dir_all(folder).map_err(unmade)?;
        let place = |path: &Path| folder.join(path.file_name().unwrap_or_default());
        Ok(self.files.into_iter().map(|(path, file)| Outgoing::new(place(path), file.into_bytes())).collect())
    }
}

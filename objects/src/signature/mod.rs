//! The source types of a kernel or a host function, and how a value of each is packed.
//!
//! This is the one copy of those rules: the command, Python, C and Rust all turn their own values into an
//! [`Argument`], and a [`Signature`] does the rest. It knows no device, and never reads an array's memory.
//!
//! ```
//! use gpu_opt_objects::signature::{Argument, Signature};
//!
//! # let file = b".version 8.0 .target sm_80 .entry fill(.param .u64 out, .param .f32 value) { ret; }";
//! let object = gpu_opt_objects::CodeObject::parse(file)?;
//! let signature = Signature::of_kernel(&object.kernels[0])?;
//! let blob = signature.pack(&[Argument::Null, Argument::Float(1.5)], &[])?;
//! assert_eq!(blob[8..], 1.5_f32.to_le_bytes());
//! # Ok::<(), gpu_opt_objects::Error>(())
//! ```

mod argument;
mod array;
mod dtype;
mod memref;
mod parameter;
mod prototype;
mod tensor_map;
mod types;
mod value;

use std::fmt;

pub use self::argument::Argument;
pub use self::array::{Array, PerAxis, Place};
pub use self::dtype::{Dtype, HasDtype};
pub use self::memref::{ArrayType, Descriptor};
pub use self::parameter::Parameter;
use self::parameter::Slot;
pub use self::prototype::{ALIGNMENT, Prototype, RawResult};
pub use self::tensor_map::{EncodedMap, MapType};
pub use self::types::{Element, Scalar, Type};
use crate::{Error, Field, Kernel};

/// What a kernel or a host function takes.
#[derive(Clone, Debug)]
pub struct Signature {
    name: String,
    parameters: Vec<Parameter>,
    /// The bytes up to the end of the last parameter.
    size: usize,
}

impl Signature {
    /// The parameters of a kernel's source, if its table has them, and otherwise those of its object.
    pub fn of_kernel(kernel: &Kernel) -> Result<Self, Error> {
        let entries = explicit_entries(kernel)?;
        if entries.iter().any(|entry| entry.source.is_none()) {
            return Self::of_object(kernel);
        }
        let index_size = entries.iter().find(|entry| is_index(entry)).map(|entry| entry.size as usize);
        Ok(Self::new(&kernel.name, Parameter::all_of_source(&entries, index_size)))
    }

    /// The kernel's arguments as a driver takes them, with each field of a memref apart.
    pub fn of_object(kernel: &Kernel) -> Result<Self, Error> {
        Ok(Self::new(&kernel.name, explicit_entries(kernel)?.into_iter().map(Parameter::of_entry).collect()))
    }

    /// For a kernel whose object does not describe its arguments: `arguments` laid out as in a C structure. An array
    /// is its address, and a number without a type takes 8 bytes.
    pub fn of_arguments(name: &str, arguments: &[Argument]) -> Self {
        let mut parameters = Vec::new();
        let mut end = 0_usize;
        for argument in arguments {
            let size = match argument {
                Argument::Typed(_, bytes) | Argument::Bytes(bytes) => bytes.len(),
                _ => 8,
            };
            let offset = end.next_multiple_of(size.next_power_of_two().min(8));
            parameters.push(Parameter::unknown(Slot { offset, size, field: None, dimension: 0 }));
            end = offset + size;
        }
        Self::new(name, parameters)
    }

    fn new(name: &str, parameters: Vec<Parameter>) -> Self {
        let size = parameters.iter().map(Parameter::end).max().unwrap_or(0);
        Self { name: name.to_owned(), parameters, size }
    }

    /// The name of the kernel or the function.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its parameters in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// Fails unless it takes `count` arguments.
    pub fn check_count(&self, count: usize) -> Result<(), Error> {
        if count == self.parameters.len() {
            return Ok(());
        }
        let mut message = format!("`{}` takes {} arguments, and was given {count}", self.name, self.parameters.len());
        if count < self.parameters.len() {
            message += &format!(": {} is missing", self.label(count));
        }
        Err(Error::Arguments(message))
    }

    /// The parameter at `position` in words, as in ``argument 1 of `fill` (`f32`)``.
    pub fn label(&self, position: usize) -> String {
        let label = format!("argument {} of `{}`", position + 1, self.name);
        match self.parameters.get(position).map(Parameter::declaration) {
            Some(declaration) if !declaration.is_empty() => format!("{label} (`{declaration}`)"),
            _ => label,
        }
    }

    /// The error for the argument at `position`, which is unfit for the reason `why`.
    pub fn blame(&self, position: usize, why: impl fmt::Display) -> Error {
        Error::Arguments(format!("{}: {why}", self.label(position)))
    }

    /// The fields of each unranked memref among `arguments`, in order. They must be put where the callee can read them.
    pub fn descriptors(&self, arguments: &[Argument]) -> Result<Vec<Vec<u8>>, Error> {
        let mut descriptors = Vec::new();
        for (position, (parameter, argument)) in self.parameters.iter().zip(arguments).enumerate() {
            descriptors.extend(parameter.unranked_fields(argument).map_err(|why| self.blame(position, why))?);
        }
        Ok(descriptors)
    }

    /// Checks `arguments`, and lays them out as a C structure. Each array must be where the callee can reach it.
    /// `descriptors` are the addresses of what [`Signature::descriptors`] gives.
    pub fn pack(&self, arguments: &[Argument], descriptors: &[u64]) -> Result<Vec<u8>, Error> {
        self.check_count(arguments.len())?;
        let mut blob = vec![0; self.size];
        let mut descriptors = descriptors.iter().copied();
        for (position, (parameter, argument)) in self.parameters.iter().zip(arguments).enumerate() {
            parameter.pack(argument, &mut descriptors, &mut blob).map_err(|why| self.blame(position, why))?;
        }
        Ok(blob)
    }
}

/// As in `saxpy(memref<?xf32>, f32)`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let types: Vec<_> = self.parameters.iter().map(Parameter::to_string).collect();
        write!(f, "{}({})", self.name, types.join(", "))
    }
}

/// The entries of the kernel's table that a caller supplies.
fn explicit_entries(kernel: &Kernel) -> Result<Vec<&crate::Argument>, Error> {
    let refuse = |why: &str| Error::Arguments(format!("the arguments of `{}` cannot be packed: {why}", kernel.name));
    let entries = kernel.args.as_ref().ok_or_else(|| refuse("its object does not describe them"))?;
    if entries.iter().any(|entry| entry.offset.saturating_add(entry.size) > crate::limits::MAX_ARGUMENTS_SIZE) {
        return Err(refuse("they are past the limit on size"));
    }
    Ok(entries.iter().filter(|entry| !entry.is_hidden()).collect())
}

/// Whether it is as wide as an `index` is in its kernel.
fn is_index(entry: &crate::Argument) -> bool {
    let source = entry.source.as_ref();
    source.is_some_and(|source| source.ty == "index" || matches!(source.field, Some(Field::Offset | Field::Rank)))
}

//! One parameter, and the slots of the packed arguments that it fills.

use std::fmt;

use super::argument::Argument;
use super::array::{Array, Place};
use super::memref::{ArrayType, Descriptor};
use super::tensor_map::MapType;
use super::types::{Element, Type, unranked_element};
use super::value;
use crate::Field;

const POINTER_SIZE: usize = 8;

/// A part of the packed arguments.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub offset: usize,
    pub size: usize,
    /// Which field of a memref it holds.
    pub field: Option<Field>,
    /// For a size or a stride.
    pub dimension: usize,
}

impl Slot {
    fn of(entry: &crate::Argument) -> Self {
        let source = entry.source.as_ref();
        Self {
            offset: entry.offset as usize,
            size: entry.size as usize,
            field: source.and_then(|source| source.field),
            dimension: source.and_then(|source| source.dimension).unwrap_or(0) as usize,
        }
    }

    fn within(self, blob: &mut [u8]) -> &mut [u8] {
        &mut blob[self.offset..][..self.size]
    }
}

/// A parameter of a kernel or a host function.
#[derive(Clone, Debug)]
pub struct Parameter {
    name: Option<String>,
    /// Its type as it is written. This is empty if the object gives only a size.
    pub(super) text: String,
    ty: Type,
    /// At least one.
    pub(super) slots: Vec<Slot>,
    is_read_only: bool,
    pub(super) line_on_host: Option<u32>,
}

impl Parameter {
    fn new(name: Option<String>, text: &str, ty: Type, slots: Vec<Slot>) -> Self {
        Self { name, text: text.to_owned(), ty, slots, is_read_only: false, line_on_host: None }
    }

    /// The parameters of the source that `entries` came from.
    pub(super) fn all_of_source(entries: &[&crate::Argument], index_size: Option<usize>) -> Vec<Self> {
        let source_of = |entry: &crate::Argument| entry.source.as_ref().map(|source| source.argument);
        let groups = entries.chunk_by(|left, right| source_of(left) == source_of(right));
        groups.map(|group| Self::of_source(group, index_size)).collect()
    }

    /// The parameter of the source that `entries`, of which there is at least one, came from.
    fn of_source(entries: &[&crate::Argument], index_size: Option<usize>) -> Self {
        let first = entries[0];
        let text = first.source.as_ref().map_or("", |source| &source.ty);
        let memref = entries.iter().find_map(|entry| entry.source.as_ref()?.memref.as_ref());
        let ty = if let Some(memref) = memref {
            Type::Memref(ArrayType::ranked(text, memref, index_size))
        } else if let Some(element) = unranked_element(text) {
            Type::Memref(ArrayType::of_any_shape(Element::parse(element, None, index_size)))
        } else if let Some(map) = MapType::parse(text) {
            Type::TensorMap(map)
        } else if first.is_pointer() {
            Type::Pointer
        } else {
            // A pointer with `llvm.byval` comes here too, since what it points to is passed in its place.
            Type::of_value(text, index_size)
        };
        let slots = entries.iter().map(|entry| Slot::of(entry)).collect();
        let is_read_only = entries.iter().any(|entry| entry.source.as_ref().is_some_and(|source| source.read_only));
        Self { is_read_only, ..Self::new(first.name.clone(), text, ty, slots) }
    }

    /// One entry of a kernel's table by itself.
    pub(super) fn of_entry(entry: &crate::Argument) -> Self {
        let (text, ty) = match &entry.ty {
            _ if entry.is_pointer() => ("!llvm.ptr", Type::Pointer),
            Some(text) => (text.as_str(), Type::of_value(text, None)),
            None => ("", Type::Unknown),
        };
        Self::new(entry.name.clone(), text, ty, vec![Slot::of(entry)])
    }

    pub(super) fn unknown(slot: Slot) -> Self {
        Self::new(None, "", Type::Unknown, vec![slot])
    }

    /// Its type.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Whether the callee is known never to write to its array.
    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// For a host function: a line at which the host itself uses the array, which must then be within its reach.
    pub fn line_on_host(&self) -> Option<u32> {
        self.line_on_host
    }

    /// What it requires of an array, if it takes one.
    pub fn array_type(&self) -> Option<&ArrayType> {
        static ANY: ArrayType = ArrayType::ANY;
        match &self.ty {
            Type::Memref(ty) => Some(ty),
            Type::Pointer | Type::TensorMap(_) => Some(&ANY),
            Type::Unknown if self.slots[0].size == POINTER_SIZE => Some(&ANY),
            _ => None,
        }
    }

    /// Its name and its type, as far as they are known.
    pub(super) fn declaration(&self) -> String {
        format!("{} {}", self.name.as_deref().unwrap_or_default(), self.text).trim().to_owned()
    }

    /// Where its last slot ends.
    pub(super) fn end(&self) -> usize {
        self.slots.iter().map(|slot| slot.offset + slot.size).max().unwrap_or(0)
    }

    /// For an unranked memref: the fields that are passed through memory.
    pub(super) fn unranked_fields(&self, argument: &Argument) -> Result<Option<Vec<u8>>, String> {
        let (Some(Field::Rank), Type::Memref(ty)) = (self.slots[0].field, &self.ty) else { return Ok(None) };
        let descriptor = ty.describe(reachable_array(argument)?)?;
        let mut bytes = descriptor.pointer.to_le_bytes().repeat(2);
        for index in descriptor.indices() {
            let start = bytes.len();
            bytes.resize(start + self.slots[0].size.min(POINTER_SIZE), 0);
            write_index("size or stride", index, &mut bytes[start..])?;
        }
        Ok(Some(bytes))
    }

    /// Fills its slots in `blob`. An unranked memref takes the next of `descriptors`.
    pub(super) fn pack(
        &self,
        argument: &Argument,
        descriptors: &mut impl Iterator<Item = u64>,
        blob: &mut [u8],
    ) -> Result<(), String> {
        match (&self.ty, argument) {
            (_, Argument::Array(array)) if array.is_read_only && !self.is_read_only && array.place == Place::Device => {
                Err("it is read-only, and is on the device, where the callee may write to it".into())
            }
            (Type::TensorMap(ty), Argument::TensorMap(encoded)) => {
                ty.check(&encoded.map)?;
                write_address(encoded.address, self.slots[0].within(blob))
            }
            (_, Argument::TensorMap(encoded)) if self.slots[0].size == encoded.bytes.len() => {
                self.slots[0].within(blob).copy_from_slice(&encoded.bytes);
                Ok(())
            }
            (Type::Pointer | Type::Unknown, Argument::TensorMap(encoded)) => {
                write_address(encoded.address, self.slots[0].within(blob))
            }
            (Type::TensorMap(_), Argument::Array(array)) if array.size() != Some(128) => {
                Err("it must be a tensor map, or the 128 bytes of one, and is another array".into())
            }
            (Type::Memref(ty), _) => self.pack_memref(&ty.describe(reachable_array(argument)?)?, descriptors, blob),
            (_, Argument::Array(_)) if self.array_type().is_some() => {
                write_address(reachable_array(argument)?.address, self.slots[0].within(blob))
            }
            (Type::TensorMap(_), _) => value::write(&Type::Pointer, argument, self.slots[0].within(blob)),
            (ty, _) => value::write(ty, argument, self.slots[0].within(blob)),
        }
    }

    fn pack_memref(
        &self,
        descriptor: &Descriptor,
        descriptors: &mut impl Iterator<Item = u64>,
        blob: &mut [u8],
    ) -> Result<(), String> {
        for slot in &self.slots {
            let bytes = slot.within(blob);
            let (size, stride) = descriptor.dimensions.get(slot.dimension).copied().unwrap_or_default();
            match slot.field {
                None | Some(Field::Allocated | Field::Aligned) => write_address(descriptor.pointer, bytes),
                Some(Field::Offset) => write_index("offset", descriptor.offset, bytes),
                Some(Field::Size) => write_index("size", size as i64, bytes),
                Some(Field::Stride) => write_index("stride", stride, bytes),
                Some(Field::Rank) => write_index("rank", descriptor.dimensions.len() as i64, bytes),
                Some(Field::Descriptor) => {
                    write_address(descriptors.next().ok_or("its descriptor has no place")?, bytes)
                }
            }?;
        }
        Ok(())
    }
}

/// Its type, or else its size.
impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Type::Unknown | Type::Opaque => write!(f, "{} bytes", self.slots[0].size),
            _ => f.write_str(&self.text),
        }
    }
}

fn reachable_array(argument: &Argument) -> Result<&Array, String> {
    match argument {
        Argument::Array(array) if array.place == Place::Device => Ok(array),
        Argument::Array(_) => Err("it is in the host's memory, and has not been copied to the device".into()),
        _ => Err(format!("it must be an array, and is {}", argument.describe())),
    }
}

fn write_address(address: u64, slot: &mut [u8]) -> Result<(), String> {
    let Ok(slot) = <&mut [u8; POINTER_SIZE]>::try_from(&mut *slot) else {
        return Err(format!("it is a pointer of {} bytes, which cannot hold a device's address", slot.len()));
    };
    *slot = address.to_le_bytes();
    Ok(())
}

fn write_index(what: &str, number: i64, slot: &mut [u8]) -> Result<(), String> {
    match (slot.len(), i32::try_from(number)) {
        (8, _) => slot.copy_from_slice(&number.to_le_bytes()),
        (4, Ok(narrow)) => slot.copy_from_slice(&narrow.to_le_bytes()),
        (size, _) => return Err(format!("its {what} of {number} does not fit in {} bits", 8 * size)),
    }
    Ok(())
}

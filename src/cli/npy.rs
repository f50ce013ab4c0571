//! NumPy's `.npy` files. A kernel sees each array row by row and little-endian, however it was saved.

use std::path::Path;

use gpu_opt_objects::float;
use gpu_opt_objects::signature::{Array, Dtype, Place};
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};
use gpu_opt_runtime::call::HostArray;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

pub struct NpyFile {
    /// The file up to its data, which is written back as it is.
    header: Vec<u8>,
    shape: Vec<usize>,
    dtype: Dtype,
    is_by_columns: bool,
    is_big_endian: bool,
    /// Row by row, and little-endian.
    pub data: Vec<u8>,
}

/// The position of the `f` in a header whose type is `<f1`, as ml_dtypes saves `float8_e5m2`.
fn small_float_in(file: &[u8]) -> Option<usize> {
    let header = &file[..file.iter().position(|&byte| byte == b'}')?];
    let is_type = |text: &[u8]| matches!(text, [b'\'' | b'"', b'<' | b'>' | b'|' | b'=', b'f', b'1', b'\'' | b'"']);
    header.windows(5).position(is_type).map(|quote| quote + 2)
}

fn dtype_of(saved: &DType) -> Option<Dtype> {
    let size = saved.num_bytes().filter(|&size| size > 0)?;
    let DType::Plain(plain) = saved else { return Some(Dtype::Raw(size)) };
    let family = match plain.type_char() {
        TypeChar::Bool => return Some(Dtype::Bool),
        TypeChar::Int => "int",
        TypeChar::Uint => "uint",
        TypeChar::Float => "float",
        TypeChar::Complex => "complex",
        _ => "void",
    };
    Some(Dtype::named(&format!("{family}{}", 8 * size)).unwrap_or(Dtype::Raw(size)))
}

impl NpyFile {
    pub fn read(path: &Path) -> Result<Self> {
        let unfit = |kind, why: &dyn std::fmt::Display| {
            Diagnostic::error(kind, format!("cannot read `{}`: {why}", path.display()))
        };
        let mut file = std::fs::read(path).map_err(|error| unfit(Kind::Io, &error))?;
        // npyz knows no float of one byte, so it is shown raw bytes, as the other narrow floats are saved.
        let small_float = small_float_in(&file);
        if let Some(letter) = small_float {
            file[letter] = b'V';
        }
        let mut rest = &file[..];
        let header = NpyHeader::from_reader(&mut rest).map_err(|error| unfit(Kind::Input, &error))?;
        let data = file.split_off(file.len() - rest.len());
        if let Some(letter) = small_float {
            file[letter] = b'f';
        }

        let saved = header.dtype();
        let dtype = dtype_of(&saved).ok_or_else(|| unfit(Kind::Input, &"its elements have no fixed size"))?;
        let shape: Vec<_> = header.shape().iter().map(|&size| size as usize).collect();
        if Array::new(Place::Host, 0, dtype, &shape).size() != Some(data.len()) {
            bail!(unfit(Kind::Input, &format!("it has {} bytes of data for the shape {shape:?}", data.len())));
        }
        let is_big_endian = matches!(&saved, DType::Plain(plain) if plain.endianness() == Endianness::Big);
        let is_by_columns = header.order() == Order::Fortran;
        let mut npy = Self { header: file, shape, dtype, is_by_columns, is_big_endian, data: Vec::new() };
        npy.data = npy.rearrange(data, &Vec::from_iter(npy.shape.iter().rev().copied()));
        Ok(npy)
    }

    /// A view of its data, through which a call may change them.
    pub fn array(&mut self) -> Array {
        Array::new(Place::Host, self.data.as_mut_ptr().expose_provenance() as u64, self.dtype, &self.shape)
    }

    /// The file that holds its data as they are now, in the form in which it was read.
    pub fn into_bytes(mut self) -> Vec<u8> {
        let data = std::mem::take(&mut self.data);
        [self.header.clone(), self.rearrange(data, &self.shape)].concat()
    }

    /// Turns the file's order into the kernel's or back. `shape` is that of `data` when it is taken row by row.
    fn rearrange(&self, mut data: Vec<u8>, shape: &[usize]) -> Vec<u8> {
        let size = self.dtype.size();
        if self.is_big_endian {
            let number_size = if let Dtype::Complex(part) = self.dtype { part.size() } else { size };
            for number in data.chunks_mut(number_size) {
                number.reverse();
            }
        }
        if !self.is_by_columns || data.is_empty() {
            return data;
        }
        let mut transposed = vec![0; data.len()];
        for (mut rest, element) in data.chunks(size).enumerate() {
            let mut position = 0;
            for length in shape.iter().rev() {
                position = position * length + rest % length;
                rest /= length;
            }
            transposed[position * size..][..size].copy_from_slice(element);
        }
        transposed
    }
}

/// The file that numpy would save `array` in. The types of ml_dtypes are raw bytes there.
pub fn file_of(array: &HostArray) -> Vec<u8> {
    let letter = match array.dtype {
        Dtype::Bool => 'b',
        Dtype::Signed(8..) => 'i',
        Dtype::Unsigned(8..) => 'u',
        Dtype::Float(float::F16 | float::F32 | float::F64) => 'f',
        Dtype::Complex(float::F32 | float::F64) => 'c',
        _ => 'V',
    };
    let shape: String = array.shape.iter().map(|size| format!("{size}, ")).collect();
    let size = array.dtype.size();
    let header = format!("{{'descr': '<{letter}{size}', 'fortran_order': False, 'shape': ({shape}), }}");
    // The data start at a multiple of 64 bytes. Ten come before the header, and a newline ends it.
    let length = (10 + header.len() + 1).next_multiple_of(64) - 10;
    let header = format!("{header:width$}\n", width = length - 1);
    [b"\x93NUMPY\x01\x00", &(length as u16).to_le_bytes()[..], header.as_bytes(), &array.bytes].concat()
}

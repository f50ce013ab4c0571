//! NumPy's `.npy` files. A kernel sees each array row by row and little-endian, however it was saved.

use std::path::Path;

use gpu_opt_passes::{Diagnostic, Kind, Result};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

pub struct Array {
    /// The file up to its data, which is written back as it is.
    header: Vec<u8>,
    pub shape: Vec<u64>,
    pub element_size: usize,
    /// `None` for a structure.
    pub kind: Option<TypeChar>,
    is_by_columns: bool,
    /// The bytes of each number that the file has the other way round.
    swapped: usize,
    pub data: Vec<u8>,
}

/// The position of the `f` in a header whose type is `<f1`, as ml_dtypes saves `float8_e5m2`.
fn small_float_in(file: &[u8]) -> Option<usize> {
    let header = &file[..file.iter().position(|&byte| byte == b'}')?];
    let is_type = |text: &[u8]| matches!(text, [b'\'' | b'"', b'<' | b'>' | b'|' | b'=', b'f', b'1', b'\'' | b'"']);
    header.windows(5).position(is_type).map(|quote| quote + 2)
}

impl Array {
    pub fn read(path: &Path) -> Result<Self> {
        let unfit = |kind, why: &dyn std::fmt::Display| {
            Diagnostic::error(kind, format!("cannot read `{}`: {why}", path.display()))
        };
        let mut file = std::fs::read(path).map_err(|error| unfit(Kind::Io, &error))?;
        // npyz knows no float of one byte, so it is shown an integer.
        let small_float = small_float_in(&file);
        if let Some(letter) = small_float {
            file[letter] = b'u';
        }
        let mut rest = &file[..];
        let header = NpyHeader::from_reader(&mut rest).map_err(|error| unfit(Kind::Input, &error))?;
        let dtype = header.dtype();
        let data = file.split_off(file.len() - rest.len());
        if let Some(letter) = small_float {
            file[letter] = b'f';
        }
        let element_size = dtype.num_bytes().ok_or_else(|| unfit(Kind::Input, &"its elements have no fixed size"))?;
        let size = header.shape().iter().try_fold(element_size as u64, |all, size| all.checked_mul(*size));
        if size != Some(data.len() as u64) {
            return Err(unfit(
                Kind::Input,
                &format!("it has {} bytes of data for the shape {:?}", data.len(), header.shape()),
            )
            .into());
        }
        let plain = if let DType::Plain(plain) = &dtype { Some(plain) } else { None };
        let kind = if small_float.is_some() { Some(TypeChar::Float) } else { plain.map(|it| it.type_char()) };
        let is_big = plain.is_some_and(|it| it.endianness() == Endianness::Big);
        let swapped = if is_big { element_size / if kind == Some(TypeChar::Complex) { 2 } else { 1 } } else { 1 };
        let shape = header.shape().to_vec();
        let is_by_columns = header.order() == Order::Fortran;
        let mut array = Self { header: file, shape, element_size, kind, is_by_columns, swapped, data: Vec::new() };
        array.data = array.rearrange(data, &Vec::from_iter(array.shape.iter().rev().copied()));
        Ok(array)
    }

    /// The file that holds `data` as this one held its own.
    pub fn file_with(&self, data: Vec<u8>) -> Vec<u8> {
        [self.header.clone(), self.rearrange(data, &self.shape)].concat()
    }

    /// Turns the file's order into the kernel's or back. `shape` is that of `data` when it is taken row by row.
    fn rearrange(&self, mut data: Vec<u8>, shape: &[u64]) -> Vec<u8> {
        data.chunks_mut(self.swapped.max(1)).for_each(<[u8]>::reverse);
        if !self.is_by_columns || data.is_empty() {
            return data;
        }
        let mut transposed = vec![0; data.len()];
        for (number, element) in (0_u64..).zip(data.chunks(self.element_size)) {
            let mut rest = number;
            let mut position = 0;
            for size in shape.iter().rev() {
                (rest, position) = (rest / size, position * size + rest % size);
            }
            transposed[position as usize * self.element_size..][..self.element_size].copy_from_slice(element);
        }
        transposed
    }
}

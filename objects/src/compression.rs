//! Decompresses into a size that is known beforehand.

use std::io::Read;

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use ruzstd::decoding::StreamingDecoder;

/// The most that a byte of LZ4 or of zlib can expand to. A claim of more is refused without allocating for it.
const MAX_RATIO: usize = 1032;
/// The window that `zstd --long` has, and clang asks for, even when the contents are smaller.
const ZSTD_WINDOW: u64 = 1 << 27;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Zlib,
    Zstd,
    /// One block, without a frame.
    Lz4,
}

/// Exactly `size` bytes, and how many of `input` they took.
pub(crate) fn decompress(method: Method, input: &[u8], size: usize) -> Result<(Vec<u8>, usize), String> {
    let buffer = || match size <= input.len().saturating_mul(MAX_RATIO) {
        true => Ok(vec![0; size]),
        false => Err(format!("{} bytes cannot expand to {size}", input.len())),
    };
    let (output, written, taken) = match method {
        Method::Zlib => {
            let mut output = buffer()?;
            let result = inflate(&mut InflateState::new_boxed(DataFormat::Zlib), input, &mut output, MZFlush::Finish);
            if result.status != Ok(MZStatus::StreamEnd) {
                return Err(format!("it is not a zlib stream of {size} bytes"));
            }
            (output, result.bytes_written, result.bytes_consumed)
        }
        Method::Lz4 => {
            let mut output = buffer()?;
            let written = lz4_flex::block::decompress_into(input, &mut output).map_err(|error| error.to_string())?;
            (output, written, input.len())
        }
        Method::Zstd => {
            let mut rest = input;
            let mut output = Vec::new();
            let decoder = StreamingDecoder::new_with_max_window_size(&mut rest, ZSTD_WINDOW.max(size as u64));
            let mut decoder = decoder.map_err(|error| error.to_string())?.take(size as u64 + 1);
            let written = decoder.read_to_end(&mut output).map_err(|error| error.to_string())?;
            drop(decoder);
            (output, written, input.len() - rest.len())
        }
    };
    if written == size { Ok((output, taken)) } else { Err(format!("it does not expand to the {size} bytes stated")) }
}

//! Finds the code objects in a file of any format.

use std::borrow::Cow;

use object::LittleEndian as LE;
use object::elf::{EM_AMDGPU, EM_CUDA, STT_OBJECT};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, Sym};

use crate::amd::bundle;
use crate::bytes::Span;
use crate::compression::{Method, decompress};
use crate::elf::{self, Elf, Table};
use crate::limits::{MAX_OBJECTS, MAX_UNPACKED_SIZE, check_kernel_count};
use crate::nvidia::{fatbin, ptx};
use crate::{CodeObject, Error, cpu};

const HOST_SECTIONS: [&[u8]; 3] = [b".hip_fatbin", b".nv_fatbin", b"__nv_relfatbin"];

/// One code object, as a driver's loader takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image<'data> {
    /// The hsaco, cubin or PTX, decompressed.
    pub bytes: Cow<'data, [u8]>,
    /// What it says about itself.
    pub contents: CodeObject,
}

impl Image<'_> {
    /// The same, without the borrow of the file.
    pub fn into_owned(self) -> Image<'static> {
        Image { bytes: self.bytes.into_owned().into(), contents: self.contents }
    }
}

/// Whether `bytes` start as a file that [`unpack`] reads does.
pub fn is_object(bytes: &[u8]) -> bool {
    bytes.starts_with(elf::MAGIC) || is_container(bytes) || is_archive(bytes) || ptx::is_ptx(bytes)
}

fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::archive::MAGIC) || bytes.starts_with(&object::archive::THIN_MAGIC)
}

fn is_container(bytes: &[u8]) -> bool {
    [bundle::MAGIC, bundle::COMPRESSED_MAGIC, fatbin::MAGIC].iter().any(|magic| bytes.starts_with(magic))
}

/// The code objects in an hsaco, a cubin, PTX, a fatbin, an offload bundle, a host's ELF file that embeds those, or a
/// static archive of any of these.
pub fn unpack(bytes: &[u8]) -> Result<Vec<Image<'_>>, Error> {
    let mut found = Unpacker::default();
    let nothing = if is_archive(bytes) {
        found.archive(bytes)?;
        Some("an archive with no GPU code in its members".to_owned())
    } else {
        let host = found.file(bytes)?;
        host.map(|machine| format!("an ELF file for machine {machine} with no code in `.hip_fatbin` or `.nv_fatbin`"))
    };
    match nothing {
        Some(what) if found.images.is_empty() => Err(Error::Foreign(what)),
        _ => Ok(found.images),
    }
}

/// What has been found so far, counted against the limits.
#[derive(Default)]
pub(crate) struct Unpacker<'data> {
    images: Vec<Image<'data>>,
    size: u64,
    kernels: usize,
}

impl<'data> Unpacker<'data> {
    fn reserve(&mut self, at: Span<'_>, size: u64) -> Result<(), Error> {
        self.size = self.size.saturating_add(size);
        if self.size > MAX_UNPACKED_SIZE { Err(at.too_large(MAX_UNPACKED_SIZE, "bytes unpacked")) } else { Ok(()) }
    }

    pub fn borrow<'a>(&mut self, payload: Span<'a>) -> Result<Cow<'a, [u8]>, Error> {
        self.reserve(payload, payload.len()).map(|()| payload.data.into())
    }

    /// Exactly `size` bytes, and how many of `input` they took.
    pub fn decompress(&mut self, method: Method, input: Span<'_>, size: u64) -> Result<(Vec<u8>, usize), Error> {
        self.reserve(input, size)?;
        decompress(method, input.data, size as usize).map_err(|why| input.malformed(why))
    }

    pub fn add(&mut self, at: Span<'_>, image: Image<'data>) -> Result<(), Error> {
        self.kernels += image.contents.kernels.len();
        check_kernel_count(self.kernels, at.offset)?;
        self.images.push(image);
        if self.images.len() as u64 > MAX_OBJECTS { Err(at.too_large(MAX_OBJECTS, "objects")) } else { Ok(()) }
    }

    /// Lets `read` find images in `size` decompressed bytes that will not outlive it. It counts them as it goes.
    pub fn with_copies<'a>(
        &mut self,
        size: u64,
        read: impl FnOnce(&mut Unpacker<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut inner = Unpacker { images: Vec::new(), size: self.size - size, kernels: self.kernels };
        read(&mut inner)?;
        self.size = self.size.max(inner.size);
        inner.images.into_iter().try_for_each(|image| self.add(Span::new("bundle", &[], 0), image.into_owned()))
    }

    /// A linker puts the containers of its inputs one after another, with zeros between.
    fn containers(&mut self, all: Span<'data>) -> Result<(), Error> {
        let mut rest = all;
        while let Some(padding) = rest.data.iter().position(|&byte| byte != 0) {
            rest = rest.rest("container", padding as u64)?;
            let size = match rest.data {
                bytes if bytes.starts_with(bundle::MAGIC) => bundle::read(rest, self)?,
                bytes if bytes.starts_with(bundle::COMPRESSED_MAGIC) => bundle::read_compressed(rest, self)?,
                bytes if bytes.starts_with(fatbin::MAGIC) => fatbin::read(rest, self)?,
                _ => return Err(rest.malformed("it starts neither an offload bundle nor a fatbin")),
            };
            rest = rest.rest("container", size)?;
        }
        Ok(())
    }

    /// Reads anything but an archive. If it is a host's ELF file, this returns its machine.
    fn file(&mut self, bytes: &'data [u8]) -> Result<Option<u16>, Error> {
        let file = Span::new("file", bytes, 0);
        let elf = bytes.starts_with(elf::MAGIC).then(|| Elf::parse(bytes)).transpose()?;
        let is_device_code = |elf: &Elf<'_>| {
            matches!(elf.header.e_machine(LE), EM_AMDGPU | EM_CUDA) || elf.section(cpu::SECTION).is_some()
        };
        if let Some(host) = elf.filter(|elf| !is_device_code(elf)) {
            self.host_file(&host)?;
            return Ok(Some(host.header.e_machine(LE)));
        }
        if is_container(bytes) {
            self.containers(file)?;
        } else {
            let bytes = self.borrow(file)?;
            self.add(file, Image { contents: CodeObject::parse(&bytes)?, bytes })?;
        }
        Ok(None)
    }

    /// Members of other kinds, such as bitcode and rustc's metadata, are passed over.
    fn archive(&mut self, bytes: &'data [u8]) -> Result<(), Error> {
        let whole = Span::new("archive", bytes, 0);
        let malformed = |error: object::Error| whole.malformed(error.to_string());
        let archive = ArchiveFile::parse(bytes).map_err(malformed)?;
        if archive.is_thin() {
            return Err(Error::Foreign("a thin archive, which has only the names of its members".into()));
        }
        for member in archive.members() {
            let member = member.map_err(malformed)?;
            let data = member.data(bytes).map_err(malformed)?;
            if is_object(data) && !is_archive(data) {
                let place = Span::new("archive member", data, member.file_range().0);
                self.file(data).map_err(|error| place.around(error))?;
            }
        }
        Ok(())
    }

    fn host_file(&mut self, elf: &Elf<'data>) -> Result<(), Error> {
        let before = self.images.len();
        for section in elf.sections.iter().filter(|section| HOST_SECTIONS.contains(&elf.name(section))) {
            self.containers(elf.contents("section of GPU code", section)?)?;
        }
        if self.images.len() == before { self.embedded_binaries(elf) } else { Ok(()) }
    }

    /// MLIR embeds the `gpu.binary` called NAME as the constant `NAME_binary`.
    fn embedded_binaries(&mut self, elf: &Elf<'data>) -> Result<(), Error> {
        let symbols = elf.symbols(Table::Static)?;
        let constants = symbols.iter().filter(|it| it.entry.st_type() == STT_OBJECT && it.name.ends_with(b"_binary"));
        for payload in constants.filter_map(|it| elf.pointee("embedded binary", it, it.entry.st_size(LE)).ok()) {
            if is_container(payload.data) {
                self.containers(payload)?;
                continue;
            }
            let bytes = self.borrow(payload)?;
            if is_object(&bytes) && !is_archive(&bytes) {
                let contents = CodeObject::parse(&bytes).map_err(|error| payload.around(error))?;
                self.add(payload, Image { bytes, contents })?;
            }
        }
        Ok(())
    }
}

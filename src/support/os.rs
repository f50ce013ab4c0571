//! The few system calls that the standard library lacks.

#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The path by which this process can open one of its descriptors.
pub(crate) fn path_of(descriptor: &impl AsRawFd) -> String {
    format!("/proc/self/fd/{}", descriptor.as_raw_fd())
}

/// A file that lives only in memory, so that nothing is left behind however the process ends.
pub(crate) struct MemoryFile {
    file: File,
}

impl MemoryFile {
    pub fn with_contents(contents: &[u8]) -> io::Result<Self> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"gpu-opt".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, and has no other owner.
        let mut file = unsafe { File::from_raw_fd(descriptor) };
        file.write_all(contents)?;
        file.rewind()?;
        Ok(Self { file })
    }

    pub fn path(&self) -> String {
        path_of(&self.file)
    }

    pub fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }

    pub fn into_contents(mut self) -> io::Result<Vec<u8>> {
        let mut contents = Vec::new();
        self.file.rewind()?;
        self.file.read_to_end(&mut contents)?;
        Ok(contents)
    }
}

/// How many bytes an empty pipe takes without blocking.
pub(crate) fn pipe_capacity(pipe: &impl AsRawFd) -> usize {
    // SAFETY: this takes no pointers.
    unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_GETPIPE_SZ) }.try_into().unwrap_or(0)
}

/// What `write` writes to the path that it is given, which is a pipe.
pub(crate) fn capture<T>(write: impl FnOnce(&str) -> T) -> io::Result<(T, Vec<u8>)> {
    // A process forked by another thread would hold the pipe open, so the end is marked and not waited for.
    let end = [0_u8, 1].map(|half| RandomState::new().hash_one(half).to_le_bytes()).concat();
    let (mut reader, mut writer) = io::pipe()?;
    std::thread::scope(|scope| {
        let read = || {
            let mut all = Vec::new();
            let mut chunk = vec![0; 1 << 16];
            while !all.ends_with(&end) {
                match reader.read(&mut chunk) {
                    Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                    Ok(count) => all.extend(&chunk[..count]),
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            }
            all.truncate(all.len() - end.len());
            Ok(all)
        };
        let reading = std::thread::Builder::new().spawn_scoped(scope, read);
        let reading =
            reading.map_err(|error| io::Error::new(error.kind(), format!("cannot start a thread: {error}")))?;
        let value = write(&path_of(&writer));
        let marked = writer.write_all(&end);
        drop(writer);
        let written = reading.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
        Ok((value, marked.and(written)?))
    })
}

/// The linker's identifier for the executable or shared library that this code is in; empty if it has none.
pub(crate) fn build_id() -> Vec<u8> {
    const NT_GNU_BUILD_ID: u32 = 3;
    fn find(mut notes: &[u8]) -> Option<&[u8]> {
        loop {
            let (words, rest) = notes.split_first_chunk::<12>()?;
            let [name, size, kind] = [0, 1, 2].map(|n| u32::from_ne_bytes(words.as_chunks().0[n]));
            let (owner, rest) = rest.split_at_checked((name as usize).next_multiple_of(4))?;
            if (owner, kind) == (b"GNU\0", NT_GNU_BUILD_ID) {
                return rest.get(..size as usize);
            }
            notes = rest.get((size as usize).next_multiple_of(4)..)?;
        }
    }
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, id: *mut libc::c_void) -> libc::c_int {
        // SAFETY: the loader passes a description of a mapped object, whose notes are mapped with it, and `id` is the
        // vector below.
        unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            let extent =
                |it: &libc::Elf64_Phdr| ((*info).dlpi_addr.wrapping_add(it.p_vaddr) as usize, it.p_memsz as usize);
            let is_ours = headers
                .iter()
                .map(extent)
                .any(|(start, size)| (start..start + size).contains(&(build_id as *const ()).addr()));
            let notes = headers.iter().filter(|it| is_ours && it.p_type == libc::PT_NOTE).map(extent);
            let mut notes =
                notes.map(|(start, size)| std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), size));
            (*id.cast::<Vec<u8>>()).extend(notes.find_map(find).unwrap_or_default());
            is_ours.into()
        }
    }
    let mut id = Vec::new();
    // SAFETY: `id` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut id).cast()) };
    id
}

/// The path of the executable or shared library that this code is in. An executable's may be relative.
pub(crate) fn own_file() -> Option<PathBuf> {
    // SAFETY: `dladdr` only fills in the structure, for which zeros are valid. The name lives while this code is loaded.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(own_file as *const libc::c_void, &raw mut info) != 0 && !info.dli_fname.is_null();
        is_found.then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

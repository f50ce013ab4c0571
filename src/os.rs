//! The few system calls that the standard library lacks.

#![allow(unsafe_code)]

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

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

    /// Another handle, such as for a child's standard input or output.
    pub fn handle(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    pub fn into_contents(mut self) -> io::Result<Vec<u8>> {
        let mut contents = Vec::new();
        self.file.rewind()?;
        self.file.read_to_end(&mut contents)?;
        Ok(contents)
    }
}

/// Has the kernel kill the command's process if the thread that starts it ends first, as when this one is killed.
pub(crate) fn tie_to_this_thread(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    }
}

/// What `write` writes to the path that it is given, which is a pipe.
pub(crate) fn capture<T>(write: impl FnOnce(&str) -> T) -> io::Result<(T, Vec<u8>)> {
    // A process forked by another thread would hold the pipe open, so the end is marked and not waited for.
    let end = [0_u8, 1].map(|half| RandomState::new().hash_one(half).to_le_bytes()).concat();
    let (mut reader, mut writer) = io::pipe()?;
    std::thread::scope(|scope| {
        let read = || {
            let (mut all, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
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
        let reading = std::thread::Builder::new().spawn_scoped(scope, read)?;
        let value = write(&path_of(&writer));
        let marked = writer.write_all(&end);
        drop(writer);
        let written = reading.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
        Ok((value, marked.and(written)?))
    })
}

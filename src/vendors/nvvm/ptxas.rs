//! One process of `ptxas`. It reads and writes only memory, so nothing is left behind however this one ends.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::process::ExitStatus;

use crate::support::child::Child;
use crate::support::os::{MemoryFile, pipe_capacity};

/// A third of a short run goes on faulting in the heap. This has glibc take it at once, in large pages where it can.
/// A run with threads has a heap for each, and would spend a third of its time clearing such pages.
const ALLOCATOR: (&str, &str) = (
    "GLIBC_TUNABLES",
    "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216:glibc.malloc.mmap_threshold=33554432:\
     glibc.malloc.trim_threshold=268435456",
);

pub(super) fn asks_for_threads(options: &[String]) -> bool {
    options.iter().any(|option| option.contains("-split-compile"))
}

pub(super) struct Outcome {
    pub status: ExitStatus,
    pub cubin: Vec<u8>,
    pub log: String,
}

struct Running {
    child: Child,
    cubin: MemoryFile,
    log: MemoryFile,
}

impl Running {
    fn start(program: &Path, options: &[String], input: BorrowedFd<'_>) -> io::Result<Self> {
        let cubin = MemoryFile::with_contents(&[])?;
        let log = MemoryFile::with_contents(&[])?;
        let arguments = [&["/dev/stdin", "-o", "/dev/stdout"].map(String::from), options].concat();
        let variables: &[_] = if asks_for_threads(options) { &[] } else { &[ALLOCATOR] };
        let child = Child::start(program, &arguments, variables, [input, cubin.as_fd(), log.as_fd()])?;
        Ok(Self { child, cubin, log })
    }

    fn finish(self) -> io::Result<Outcome> {
        let status = self.child.wait()?;
        let log = String::from_utf8_lossy(&self.log.into_contents()?).into_owned();
        Ok(Outcome { status, cubin: self.cubin.into_contents()?, log })
    }
}

pub(super) fn run(program: &Path, options: &[String], ptx: &str) -> io::Result<Outcome> {
    Running::start(program, options, MemoryFile::with_contents(ptx.as_bytes())?.as_fd())?.finish()
}

/// A `ptxas` that was started before there was PTX for it. Half of a short run is over before it reads any.
pub(super) struct Waiting {
    running: Running,
    options: Vec<String>,
    /// With this end open too, a write cannot raise `SIGPIPE`.
    reader: PipeReader,
    writer: PipeWriter,
}

impl Waiting {
    pub fn start(program: &Path, options: Vec<String>) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self { running: Running::start(program, &options, reader.as_fd())?, options, reader, writer })
    }

    /// What [`run`] would give, or `None` if this process cannot be sure to give the same.
    pub fn finish(self, options: &[String], ptx: &str) -> Option<Outcome> {
        let Self { running, reader, mut writer, .. } = self;
        // `ptxas` reads its input a second time to copy it into debug information, and then finds the pipe empty.
        if self.options != options || ptx.contains(".file") || ptx.len() > pipe_capacity(&reader) {
            return None;
        }
        writer.write_all(ptx.as_bytes()).ok()?;
        drop(writer);
        running.finish().ok()
    }
}

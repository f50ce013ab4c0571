//! Runs many programs in one child process, since a driver is slow to start, and in a new one after each that fails.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;

/// What a worker writes after each program's output.
const END: &[u8] = b"\n-- the program has returned --\n";
const PATIENCE: Duration = Duration::from_secs(120);

/// A program's output, or why it did not return.
pub type Outcome = Result<Vec<u8>, String>;

pub fn work(programs: &[PathBuf]) -> Result<()> {
    for program in programs {
        crate::native::run_program(program)?;
        std::io::stdout().write_all(END)?;
    }
    Ok(())
}

/// `libraries` is the folder of the runtime.
pub fn run(libraries: &Path, device: &str, programs: &[PathBuf]) -> Result<Vec<Outcome>> {
    let scratch = tempfile::tempdir()?;
    let output = scratch.path().join("output");
    let errors = scratch.path().join("errors");
    let mut outcomes = Vec::new();
    while outcomes.len() < programs.len() {
        let mut search_path = vec![libraries.to_owned()];
        search_path.extend(std::env::var_os("LD_LIBRARY_PATH").iter().flat_map(std::env::split_paths));
        let worker = Command::new(std::env::current_exe()?)
            .arg("--worker")
            .args(&programs[outcomes.len()..])
            .env("GPU_OPT_DEVICE", device)
            .env("LD_LIBRARY_PATH", std::env::join_paths(search_path)?)
            .stdin(Stdio::null())
            .stdout(File::create(&output)?)
            .stderr(File::create(&errors)?)
            .spawn()?;
        let ending = wait(worker, &output)?;
        let mut rest = &fs::read(&output)?[..];
        while let Some(length) = rest.windows(END.len()).position(|bytes| bytes == END) {
            outcomes.push(Ok(rest[..length].to_vec()));
            rest = &rest[length + END.len()..];
        }
        if outcomes.len() < programs.len() {
            let errors = fs::read(&errors)?;
            outcomes.push(Err(format!(
                "{ending}: {}",
                String::from_utf8_lossy(&errors).lines().next().unwrap_or_default()
            )));
        }
    }
    Ok(outcomes)
}

/// Says how the worker ended. It is stopped if its output has long ceased to grow.
fn wait(mut worker: Child, output: &Path) -> Result<String> {
    let mut size = 0;
    let mut last_change = Instant::now();
    while last_change.elapsed() < PATIENCE {
        if let Some(status) = worker.try_wait()? {
            return Ok(status.to_string());
        }
        std::thread::sleep(Duration::from_millis(20));
        let new_size = fs::metadata(output)?.len();
        if new_size != size {
            size = new_size;
            last_change = Instant::now();
        }
    }
    worker.kill()?;
    worker.wait()?;
    Ok("does not end".into())
}

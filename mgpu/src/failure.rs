//! Ends the program when a call has failed.

use std::io::Write;

use gpu_opt_runtime::Error;
use gpu_opt_runtime::sim::{Position, Report};

pub fn stop(function: &str, error: &Error) -> ! {
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    let text = match error {
        Error::Report(report) => quoted(report),
        _ => format!("error: {error}\n   = note: in {function}\n"),
    };
    let _ = std::io::stderr().write_all(text.as_bytes());
    // SAFETY: this only ends the process. Exit handlers are not run, since they would call back in here.
    unsafe { libc::_exit(1) }
}

/// The report, with the lines that it names if their files are still there.
fn quoted(report: &Report) -> String {
    let place = |position: &Option<Position>| position.as_ref().map_or(String::new(), |it| format!("{it}: "));
    let line = |position: &Option<Position>| {
        let (file, number) = position.as_ref().and_then(|it| Some((it.file.as_ref()?, it.line)))?;
        let text = std::fs::metadata(file).is_ok_and(|it| it.is_file()).then(|| std::fs::read_to_string(file))?.ok()?;
        Some(format!("{number} | {}\n", text.lines().nth(number.checked_sub(1)? as usize)?))
    };
    let mut text = format!("{}error: {}\n", place(&report.position), report.message);
    text.extend(line(&report.position));
    for note in &report.notes {
        text += &format!("   = note: {}{}\n", place(&note.position), note.text);
        text.extend(line(&note.position));
    }
    text
}

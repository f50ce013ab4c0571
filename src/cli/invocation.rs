//! Sorts a command line's words into this tool's options and `mlir-opt`'s passes as flags.

use std::ffi::OsString;
use std::path::Path;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches};

use super::args::{Args, Emit};
use super::linker_line;
use crate::driver::Pipeline;

/// Exits with status 2 on a mistake, and 0 after `--help`.
pub fn parse(words: impl Iterator<Item = OsString>) -> Args {
    let command = Args::command();
    let mut words = words.peekable();
    let mut sorted = Vec::from_iter(words.next());
    let is_linker = sorted.iter().any(|program| Path::new(program).file_name().is_some_and(|name| name == "gpu-link"));
    if is_linker || words.next_if(|word| word == "link").is_some() {
        let refuse = |why| Args::command().error(ErrorKind::InvalidValue, why).exit();
        sorted = ["gpu-opt", "link"].map(OsString::from).into();
        sorted.extend(linker_line::translate(words.collect()).unwrap_or_else(refuse));
    } else {
        let chosen = words.peek().and_then(|word| command.find_subcommand(word)).unwrap_or(&command);
        let options = Vec::from_iter(chosen.get_arguments().chain(global_options(&command)));
        if options.iter().any(|option| option.get_id() == "pass") {
            sorted.extend(mark_passes(words, &options));
        } else {
            sorted.extend(words);
        }
    }
    let matches = command.get_matches_from(sorted);
    let mut args = Args::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut Args::command()).exit());
    args.records.timing |= args.drop_in.mlir_timing;
    if args.drop_in.emit_bytecode {
        args.emit = Emit::Bytecode;
    }
    args
}

fn global_options(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|option| option.is_global_set())
}

/// Turns each pass's flag into `--pass=…`, and LLVM's spellings of `options` into clap's.
fn mark_passes(mut words: impl Iterator<Item = OsString>, options: &[&Arg]) -> Vec<OsString> {
    let option = |name: &str| {
        let has_name =
            |arg: &&&Arg| arg.get_long() == Some(name) || arg.get_short().is_some_and(|short| name.chars().eq([short]));
        options.iter().find(has_name)
    };
    let mut sorted = Vec::new();
    while let Some(word) = words.next() {
        let Some(flag) = word.to_str().and_then(|text| text.strip_prefix("--").or(text.strip_prefix('-'))) else {
            sorted.push(word);
            continue;
        };
        let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        if word == "--" {
            sorted.extend([word].into_iter().chain(words.by_ref()));
        } else if let (Some(ArgAction::SetTrue), Some(value @ ("true" | "1" | "false" | "0"))) =
            (option(name).map(|it| it.get_action()), value)
        {
            // LLVM's switches take a value.
            sorted.extend(matches!(value, "true" | "1").then(|| format!("--{name}").into()));
        } else if let Some(arg) = option(name) {
            // LLVM's tools take a long option with one dash too.
            sorted.push(if name.len() > 1 { format!("--{flag}").into() } else { word.clone() });
            let takes_next =
                matches!(arg.get_action(), ArgAction::Set | ArgAction::Append) && !arg.is_require_equals_set();
            sorted.extend((takes_next && value.is_none()).then(|| words.next()).flatten());
        } else if name.len() > 2 && !matches!(name, "help" | "version") && Pipeline::knows(name) {
            sorted.push(format!("--pass={flag}").into());
        } else {
            sorted.push(word);
        }
    }
    sorted
}

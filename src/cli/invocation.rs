//! Sorts a command line's words into this tool's options and `mlir-opt`'s passes as flags.

use std::ffi::OsString;
use std::path::Path;

use clap::error::ErrorKind;
use clap::{ArgAction, CommandFactory, Parser};
use gpu_opt::Pipeline;

use crate::args::{Args, Emit};
use crate::linker_line;

pub struct Invocation {
    pub args: Args,
    /// Each pass flag's name and options, in order.
    pub passes: Vec<(String, String)>,
}

impl Invocation {
    /// Exits with status 2 on a mistake, and 0 after `--help`.
    pub fn parse(words: impl Iterator<Item = OsString>) -> Self {
        let command = Args::command();
        let option = |name: &str| {
            command.get_arguments().find(|arg| {
                arg.get_long() == Some(name) || arg.get_short().is_some_and(|short| name.chars().eq([short]))
            })
        };
        let (mut rest, mut passes, mut words) = (Vec::new(), Vec::new(), words.peekable());
        rest.extend(words.next());
        let is_linker =
            rest.iter().any(|program| Path::new(program).file_name().is_some_and(|name| name == "gpu-link"));
        if is_linker || words.next_if(|word| word == "link").is_some() {
            let refuse = |why| Args::command().error(ErrorKind::InvalidValue, why).exit();
            rest = ["gpu-opt", "link"].map(OsString::from).into();
            rest.extend(linker_line::translate(words.by_ref().collect()).unwrap_or_else(refuse));
        }
        if words.peek().and_then(|word| command.find_subcommand(word)).is_some() {
            rest.extend(words.by_ref());
        }
        while let Some(word) = words.next() {
            let Some(flag) = word.to_str().and_then(|text| text.strip_prefix("--").or(text.strip_prefix('-'))) else {
                rest.push(word);
                continue;
            };
            let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            if word == "--" {
                rest.extend([word].into_iter().chain(words.by_ref()));
            } else if let (Some(ArgAction::SetTrue), Some(value @ ("true" | "1" | "false" | "0"))) =
                (option(name).map(|it| it.get_action()), value)
            {
                // LLVM's switches take a value.
                rest.extend(matches!(value, "true" | "1").then(|| format!("--{name}").into()));
            } else if let Some(arg) = option(name) {
                // LLVM's tools take a long option with one dash too.
                rest.push(if name.len() > 1 { format!("--{flag}").into() } else { word.clone() });
                let takes_next =
                    matches!(arg.get_action(), ArgAction::Set | ArgAction::Append) && !arg.is_require_equals_set();
                rest.extend((takes_next && value.is_none()).then(|| words.next()).flatten());
            } else if name.len() > 2 && !matches!(name, "help" | "version") && Pipeline::knows(name) {
                passes.push((name.to_owned(), value.unwrap_or_default().to_owned()));
            } else {
                rest.push(word);
            }
        }
        let mut args = Args::parse_from(rest);
        args.records.timing |= args.drop_in.mlir_timing;
        if args.drop_in.emit_bytecode {
            args.emit = Emit::Bytecode;
        }
        Self { args, passes }
    }
}

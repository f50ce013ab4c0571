//! Makes flags of the library's table of options.

use std::ffi::OsString;
use std::marker::PhantomData;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use gpu_opt_passes::Result;

use crate::options::Options;
use crate::options::table::{self, Setting, Takes};

/// A part of the table. A command takes the parts that bear on it.
pub trait Group {
    const SETTINGS: &[Setting];
}

pub struct CompilingGroup;
pub struct ToolkitGroup;
pub struct CacheGroup;
pub struct OutputGroup;

impl Group for CompilingGroup {
    const SETTINGS: &[Setting] = table::COMPILING;
}

impl Group for ToolkitGroup {
    const SETTINGS: &[Setting] = table::TOOLKITS;
}

impl Group for CacheGroup {
    const SETTINGS: &[Setting] = table::CACHE;
}

impl Group for OutputGroup {
    const SETTINGS: &[Setting] = table::OUTPUT;
}

/// The flags of one group that have been given.
pub struct Flags<G> {
    given: Vec<(&'static str, OsString)>,
    group: PhantomData<G>,
}

impl<G> Flags<G> {
    pub fn apply(&self, mut options: Options) -> Result<Options> {
        for (name, value) in &self.given {
            options = options.set(name, value)?;
        }
        Ok(options)
    }
}

fn flag_of(setting: &Setting) -> Arg {
    let mut flag = Arg::new(setting.name).help(setting.help).hide(setting.help.is_empty());
    flag = match setting.name.parse::<char>() {
        Ok(letter) => flag.short(letter),
        Err(_) => flag.long(setting.name),
    };
    if let Some(variable) = setting.variable {
        // A cache's URL may hold a password.
        flag = flag.env(variable).hide_env_values(true);
    }
    let action = match setting.takes {
        Takes::Switch => return flag.action(ArgAction::SetTrue),
        Takes::Words | Takes::Files => ArgAction::Append,
        Takes::Number | Takes::Size | Takes::Text | Takes::Path | Takes::List => ArgAction::Set,
    };
    flag.action(action).value_name(setting.value_name).value_parser(value_parser!(OsString))
}

impl<G: Group> clap::Args for Flags<G> {
    fn augment_args(command: Command) -> Command {
        command.args(G::SETTINGS.iter().map(flag_of))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<G: Group> clap::FromArgMatches for Flags<G> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for setting in G::SETTINGS {
            if setting.takes != Takes::Switch {
                let values = matches.get_many::<OsString>(setting.name).into_iter().flatten();
                given.extend(values.map(|value| (setting.name, value.clone())));
            } else if matches.get_flag(setting.name) {
                given.push((setting.name, "true".into()));
            }
        }
        Ok(Self { given, group: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

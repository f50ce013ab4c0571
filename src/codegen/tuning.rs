//! Applies the tuning options, and the attributes that give them to one function. This runs before any library is
//! linked in, so it touches only the user's code.

use std::fmt::Display;
use std::str::FromStr;

use gpu_opt_objects::Promise;
use gpu_opt_passes::device::interface as names;
use gpu_opt_passes::{Diagnostic, Kind, Result};

use super::promises;
use crate::llvm::{FastMath, Global, LlvmModule, readable};
use crate::options::FpContract;
use crate::target::{Job, Limit, LlvmTarget};

/// More arguments than this never fit in the registers that a wave starts with.
const MAX_PRELOADED: usize = 16;

pub(super) fn apply(target: &LlvmTarget, module: &LlvmModule, job: &Job<'_>) -> Result<()> {
    let code = &job.options().code;
    for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
        let tuner = Tuner { target, function, job };
        tuner.relax_floats()?;
        let mut promised = code.assume.clone();
        promised.extend(tuner.parse(names::ASSUME, Promise::parse_list)?.unwrap_or_default());
        if !promised.is_empty() {
            function.set_attribute(names::ASSUME, &Promise::list(promised));
        }
        if function.is_kernel() {
            tuner.limit_registers()?;
            tuner.preload_arguments()?;
        }
    }
    promises::apply(&target.profile.controls, module);
    Ok(())
}

struct Tuner<'a> {
    target: &'a LlvmTarget,
    function: Global<'a>,
    job: &'a Job<'a>,
}

impl Tuner<'_> {
    fn at_function(&self, diagnostic: Diagnostic) -> Diagnostic {
        match self.job.location_of(&self.function.name()) {
            None => diagnostic.note(format!("it is on `{}`", readable(&self.function.name()))),
            location => diagnostic.at(location),
        }
    }

    fn parse<T, E: Display>(&self, name: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<Option<T>> {
        let Some(text) = self.function.attribute(name) else { return Ok(None) };
        let invalid = |why| Diagnostic::error(Kind::Input, format!("invalid `{name}` of `{text}`: {why}"));
        Ok(Some(parse(&text).map_err(|why| self.at_function(invalid(why)))?))
    }

    fn attribute<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        self.parse(name, str::parse)
    }

    /// A diagnostic about the attribute `name` if the function has it, and otherwise about the flag that it mirrors.
    fn about(&self, name: &str, make: impl Fn(&str) -> Diagnostic) -> Diagnostic {
        if self.function.attribute(name).is_some() {
            return self.at_function(make(name));
        }
        make(&format!("--{}", name.trim_start_matches(names::PREFIX).replace('_', "-")))
    }

    fn warn_of_no_effect(&self, name: &str) {
        let chip = &self.target.profile.name;
        self.job
            .warn(self.about(name, |it| Diagnostic::warning(Kind::Usage, format!("`{it}` has no effect on {chip}"))));
    }

    fn relax_floats(&self) -> Result<()> {
        let code = &self.job.options().code;
        let contract = self.attribute(names::FP_CONTRACT)?.unwrap_or(code.fp_contract);
        let flags = match self.attribute(names::FAST_MATH)?.unwrap_or(false) || code.fast_math {
            true => FastMath::UNSAFE,
            false if contract == FpContract::Fast => FastMath::CONTRACT,
            false => return Ok(()),
        };
        for instruction in self.function.instructions() {
            instruction.relax(flags);
            // An atomic update has no flags of its own, so the workarounds that keep its sum exact read this.
            if let Some(update) = instruction.as_atomic_update().filter(|_| flags == FastMath::UNSAFE) {
                update.mark(names::FAST_MATH);
            }
        }
        Ok(())
    }

    fn limit_registers(&self) -> Result<()> {
        let code = &self.job.options().code;
        let controls = &self.target.profile.controls;
        if let Some(count) = self.attribute(names::MAX_REGISTERS)?.or(code.max_registers) {
            self.set_limit(names::MAX_REGISTERS, &controls.registers, count)?;
            // The kernel table takes it from here.
            self.function.set_attribute(names::MAX_REGISTERS, &count.to_string());
        }
        match (self.attribute(names::WAVES_PER_EU)?.or(code.waves_per_eu), &controls.waves) {
            (Some(waves), Some(limit)) => self.set_limit(names::WAVES_PER_EU, limit, waves)?,
            (Some(_), None) => self.warn_of_no_effect(names::WAVES_PER_EU),
            (None, _) => {}
        }
        Ok(())
    }

    /// A number that the chip cannot honour becomes the nearest that it can, since one flag may serve several chips.
    fn set_limit(&self, name: &str, limit: &Limit, asked: u32) -> Result<()> {
        if asked == 0 {
            return Err(self
                .about(name, |it| Diagnostic::error(Kind::Usage, format!("`{it}` must be at least 1")))
                .into());
        }
        let least = *limit.range.start();
        let most = *limit.range.end();
        let chip = &self.target.profile.name;
        let taken = asked.clamp(least, most);
        if taken != asked {
            self.job.warn(self.about(name, |it| {
                let message = format!("`{it}` is from {least} to {most} on {chip}, so {asked} is taken as {taken}");
                Diagnostic::warning(Kind::Usage, message)
            }));
        }
        self.function.set_attribute(limit.attribute, &(taken / limit.unit).to_string());
        Ok(())
    }

    fn preload_arguments(&self) -> Result<()> {
        if !self.attribute(names::PRELOAD_ARGUMENTS)?.unwrap_or(self.job.options().code.preload_arguments) {
            return Ok(());
        }
        if !self.target.profile.controls.preloads_arguments {
            self.warn_of_no_effect(names::PRELOAD_ARGUMENTS);
            return Ok(());
        }
        // What is preloaded has no gaps, and an aggregate cannot be.
        for parameter in self.function.each_parameter().into_iter().take(MAX_PRELOADED) {
            let ty = parameter.value.ty();
            if !parameter.is_address() && ty.integer_bits().or(ty.float_bits()).is_none_or(|bits| bits > 64) {
                break;
            }
            parameter.set("inreg", 0);
        }
        Ok(())
    }
}

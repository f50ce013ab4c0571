//! Reads what `ptxas -v` prints. It gives only text, which is read here and nowhere else.

use gpu_opt_objects::CodeObject;
use gpu_opt_passes::Location;

use crate::llvm::Site;

/// The phrases by which `ptxas` and LLVM say that an instruction needs a later PTX version.
pub(super) const TOO_OLD: &[&str] = &["PTX ISA", "PTX version"];

/// Fills in the kernels' spill sizes, which only the log gives.
pub(super) fn add_spills(log: &str, object: &mut CodeObject) {
    let lines: Vec<_> = log.lines().collect();
    for pair in lines.windows(2) {
        let Some((_, name)) = pair[0].split_once("Function properties for ") else { continue };
        let Ok(position) = object.kernels.binary_search_by(|kernel| kernel.name.as_str().cmp(name.trim())) else {
            continue;
        };
        let amount = |what: &str| pair[1].split_once(what)?.0.rsplit(' ').next()?.parse().ok();
        let kernel = &mut object.kernels[position];
        kernel.spill_store_size = amount(" bytes spill stores");
        kernel.spill_load_size = amount(" bytes spill loads");
    }
}

/// One complaint: `ptxas FILE, line N; error : TEXT` or `ptxas fatal : TEXT`.
#[derive(Debug, PartialEq)]
pub(super) struct LogEntry<'a> {
    pub text: &'a str,
    pub line: Option<usize>,
}

/// The complaints of the given severities, in order.
pub(super) fn complaints<'a>(log: &'a str, severities: &'a [&str]) -> impl Iterator<Item = LogEntry<'a>> {
    log.lines().filter_map(move |line| {
        let (head, text) = line.split_once(" : ")?;
        let number = head.split_once(", line ").and_then(|(_, rest)| rest.split(';').next()?.parse().ok());
        severities
            .iter()
            .any(|severity| head.trim_end().ends_with(severity))
            .then_some(LogEntry { text: text.trim(), line: number })
    })
}

impl LogEntry<'_> {
    /// The line of PTX that it is about.
    pub fn instruction<'p>(&self, ptx: &'p str) -> Option<&'p str> {
        ptx.lines().nth(self.line?.checked_sub(1)?).map(str::trim)
    }

    /// The place of the call that most resembles its instruction, among the `sites` in the same function.
    pub fn location(&self, ptx: &str, sites: &[Site]) -> Option<Location> {
        let instruction = self.instruction(ptx)?;
        let function = self.function(ptx)?;
        // Inline assembly may open with a brace and declarations.
        let mut statements = instruction.split([';', '{']).map(str::trim);
        let statement = statements.find(|statement| !statement.is_empty() && !statement.starts_with('.'))?;
        let opcode = statement.split_whitespace().find(|word| !word.starts_with('@'))?.split('.').next()?;
        // Of equal ones the last is taken, so they are reversed.
        let candidates = sites.iter().rev().filter(|site| site.function == function && site.likeness(opcode) > 0);
        candidates.max_by_key(|site| site.likeness(instruction)).map(|site| site.location.clone())
    }

    /// The function that its line is in.
    pub fn function<'p>(&self, ptx: &'p str) -> Option<&'p str> {
        let is_header = |line: &&str| line.starts_with('.') && (line.contains(".entry ") || line.contains(".func "));
        let header = ptx.lines().take(self.line?).filter(is_header).last()?;
        // What a function returns is in parentheses before its name.
        header.trim_end().trim_end_matches(['(', ')']).rsplit([' ', ')']).next()
    }

    /// The names that it quotes, among other text.
    pub fn quoted(&self) -> impl Iterator<Item = &str> {
        self.text.split('\'')
    }

    pub fn refuses_the_chip(&self) -> bool {
        self.text.contains("gpu-name")
    }

    pub fn needs_another_chip(&self) -> bool {
        self.text.contains(".target")
    }

    pub fn needs_later_ptx(&self) -> bool {
        TOO_OLD.iter().any(|phrase| self.text.contains(phrase))
    }
}

#[cfg(test)]
mod tests {
    use gpu_opt_objects::{Format, Kernel};

    use super::*;

    #[test]
    fn spills_go_to_the_kernel_that_is_named() {
        let mut object = CodeObject::new("sm_80", Format::Cubin);
        object.kernels = vec![Kernel::new("a"), Kernel::new("b")];
        let log = "ptxas info    : Function properties for helper\n    0 bytes stack frame, 1 bytes spill stores, 2 bytes spill loads\n\
                   ptxas info    : Function properties for b\nptxas         .     8 bytes stack frame, 12 bytes spill stores, 16 bytes spill loads";
        add_spills(log, &mut object);
        let spills: Vec<_> =
            object.kernels.iter().map(|kernel| (kernel.spill_store_size, kernel.spill_load_size)).collect();
        assert_eq!(spills, [(None, None), (Some(12), Some(16))]);
    }

    #[test]
    fn a_line_leads_to_its_function() {
        let ptx = ".func  (.param .b32 func_retval0) helper(\nbad;\n.visible .entry k()\nbad;";
        let functions = [2, 4].map(|line| LogEntry { text: "", line: Some(line) }.function(ptx));
        assert_eq!(functions, [Some("helper"), Some("k")]);
    }

    #[test]
    fn complaints_keep_their_lines() {
        let log = "ptxas info    : fine\nptxas /dev/stdin, line 7; error   : Bad 'x'\nptxas fatal   : Aborted";
        let found: Vec<_> = complaints(log, &["error", "fatal"]).collect();
        assert_eq!(found, [LogEntry { text: "Bad 'x'", line: Some(7) }, LogEntry { text: "Aborted", line: None }]);
    }
}

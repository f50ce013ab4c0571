//! LLVM's account of a failure. LLVM gives only text, which is read here and nowhere else.

use gpu_opt_passes::Location;
use gpu_opt_passes::mlir::Crash;

/// A failure, before it is put in the user's terms.
#[derive(Debug)]
pub(crate) struct Failure {
    pub message: String,
    /// Whether it was fatal, and if so what LLVM says that it was doing.
    pub activity: Option<String>,
    /// Whether the call into LLVM did not return.
    pub has_crashed: bool,
    /// Whether what was in use may be in any state.
    pub is_fault: bool,
}

/// What a failure is about.
#[derive(Debug, PartialEq)]
pub(crate) enum Complaint<'a> {
    /// No instruction was found for an intrinsic.
    MissingIntrinsic(&'a str),
    /// No instruction was found for another operation.
    MissingInstruction {
        operation: &'a str,
        types: &'a str,
    },
    /// An operation would need a routine from a runtime library.
    MissingRoutine,
    InlineAssembly {
        quoted: Option<&'a str>,
    },
    DuplicateSymbol(&'a str),
    UnreadableBitcode {
        producer: &'a str,
    },
    Other,
}

impl From<Crash> for Failure {
    fn from(crash: Crash) -> Self {
        Self { message: crash.cause, activity: Some(crash.activity), has_crashed: true, is_fault: crash.is_fault }
    }
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), activity: None, has_crashed: false, is_fault: false }
    }

    pub fn first_line(&self) -> &str {
        self.message.lines().next().unwrap_or("no reason was given")
    }

    pub fn complaint(&self) -> Complaint<'_> {
        let message = self.message.as_str();
        let gist = gist(&self.message);
        if let Some(intrinsic) = gist.strip_prefix("Cannot select: intrinsic %") {
            Complaint::MissingIntrinsic(intrinsic)
        } else if let Some(node) = gist.strip_prefix("Cannot select: ") {
            missing_instruction(node)
        } else if gist == "unsupported library call operation" {
            Complaint::MissingRoutine
        } else if let Some(name) = between(message, "Linking globals named '", "': ") {
            Complaint::DuplicateSymbol(name)
        } else if let Some(producer) = between(message, "(Producer: '", "'") {
            Complaint::UnreadableBitcode { producer }
        } else if message.starts_with("<inline asm>") || ["inline asm", "constraint"].iter().any(|it| gist.contains(it))
        {
            Complaint::InlineAssembly { quoted: message.lines().nth(1).map(str::trim).filter(|line| !line.is_empty()) }
        } else {
            Complaint::Other
        }
    }

    /// Whether it has one of a back end's own `phrases`.
    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| gist(&self.message).contains(phrase))
    }

    /// The function that it mentions.
    pub fn function(&self) -> Option<&str> {
        let markers = ["In function: ", "function '@", "function '", "function \"", "in function "];
        let mut texts = [&self.message].into_iter().chain(&self.activity);
        let rest = texts.find_map(|text| markers.iter().find_map(|marker| Some(text.split_once(marker)?.1)))?;
        rest.split(['\'', '"', ' ', '\n']).next()
    }

    /// The first source position that it mentions. Where a file's name starts cannot be told, so that is left empty.
    pub fn position(&self) -> Option<Location> {
        let (line, column, _) = first_position(&self.message).filter(|_| !self.message.starts_with('<'))?;
        (line != 0).then(|| Location::new("", line, column))
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// `node` is as in `t7: f32 = fsin t2`.
fn missing_instruction(node: &str) -> Complaint<'_> {
    let definition = node.split_once(": ").map_or(node, |(_, rest)| rest);
    let (types, rest) = definition.split_once(" = ").unwrap_or(("", node));
    let operation = match rest.find("<llvm.").or_else(|| rest.find("%llvm.")) {
        Some(intrinsic) => rest[intrinsic + 1..].split([',', ' ', '>']).next(),
        None => rest.split([' ', '<', ',']).next(),
    };
    Complaint::MissingInstruction { operation: operation.unwrap_or_default(), types }
}

/// The numbers of the first `:LINE:COLUMN` in `text`, and what follows it.
fn first_position(text: &str) -> Option<(u32, u32, &str)> {
    fn number(text: &str) -> Option<(u32, &str)> {
        let text = text.strip_prefix(':')?;
        let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        Some((digits.parse().ok()?, rest))
    }
    text.match_indices(':').find_map(|(at, _)| {
        let (line, rest) = number(&text[at..])?;
        let (column, rest) = number(rest)?;
        Some((line, column, rest))
    })
}

/// A report's first line, without the position and the function that LLVM puts in front.
pub(crate) fn gist(report: &str) -> &str {
    let positioned = first_position(report).and_then(|(_, _, rest)| rest.strip_prefix(": "));
    let line = positioned.unwrap_or(report).lines().next().unwrap_or("it tried to exit");
    line.strip_prefix("in function ").and_then(|rest| rest.split_once("): ")).map_or(line, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_name_is_not_taken_for_the_complaint() {
        let failure =
            Failure::new("a: constraint.mlir:7:3: in function k void (ptr): unsupported library call operation");
        assert_eq!((failure.complaint(), failure.function()), (Complaint::MissingRoutine, Some("k")));
        assert_eq!(failure.position(), Some(Location::new("", 7, 3)));
    }

    #[test]
    fn a_node_gives_its_operation_and_position() {
        let failure =
            Failure::new("Cannot select: 0x55: f64 = fsin 0x56, in.mlir:4:12\n  0x56: f64 = undef\nIn function: k");
        assert_eq!(failure.complaint(), Complaint::MissingInstruction { operation: "fsin", types: "f64" });
        assert_eq!((failure.position(), failure.function()), (Some(Location::new("", 4, 12)), Some("k")));
    }

    #[test]
    fn a_place_in_inline_assembly_is_not_one_in_the_source() {
        let failure = Failure::new("<inline asm>:1:2: invalid instruction\n\tv_nonsense\n");
        assert_eq!(failure.complaint(), Complaint::InlineAssembly { quoted: Some("v_nonsense") });
        assert_eq!((failure.position(), gist(&failure.message)), (None, "invalid instruction"));
    }
}

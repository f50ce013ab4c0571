//! One instruction as LLVM prints it.

use super::registers::{EXEC, FIRST_ACCUMULATOR, FLAT_SCRATCH, M0, SCC, Span, TRAP_TEMPORARIES, VCC};
use crate::memory::window;

pub(super) struct Statement<'a> {
    pub mnemonic: &'a str,
    pub operands: Vec<Operand>,
    /// Such as `offset:4` and `vmcnt(0)`. A flag has an empty value.
    pub modifiers: Vec<(&'a str, &'a str)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Term {
    Scalar(Span),
    Vector(Span),
    Integer(i64),
    Float(f64),
    /// Bits that follow the instruction, whose meaning depends on the operand's type.
    Literal(u64),
    /// `null` or `off`. It reads as 0.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Operand {
    pub term: Term,
    pub is_negated: bool,
    pub is_absolute: bool,
    pub is_sign_extended: bool,
    /// Whether it names the high half of a register.
    pub is_high: bool,
}

impl From<Term> for Operand {
    fn from(term: Term) -> Self {
        Self { term, is_negated: false, is_absolute: false, is_sign_extended: false, is_high: false }
    }
}

impl<'a> Statement<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut depth = 0;
        let is_separator = |letter: char| {
            depth += i32::from(matches!(letter, '(' | '[')) - i32::from(matches!(letter, ')' | ']'));
            depth == 0 && matches!(letter, ' ' | ',')
        };
        let mut words = text.split(is_separator).filter(|word| !word.is_empty());
        let mut statement = Self { mnemonic: words.next().unwrap_or(""), operands: Vec::new(), modifiers: Vec::new() };
        for word in words {
            match operand(word) {
                Some(operand) => statement.operands.push(operand),
                None => {
                    let (name, value) = word.split_once([':', '(']).unwrap_or((word, ""));
                    statement.modifiers.push((name, value.trim_end_matches(')')));
                }
            }
        }
        statement
    }
}

/// A decimal or hexadecimal number.
pub(super) fn number(word: &str) -> Option<i64> {
    match word.split_once("0x") {
        Some(("", digits)) => u64::from_str_radix(digits, 16).ok().map(|bits| bits as i64),
        Some(("-", digits)) => i64::from_str_radix(digits, 16).ok()?.checked_neg(),
        _ => word.parse().ok(),
    }
}

fn operand(word: &str) -> Option<Operand> {
    let within = |start: &str, end: char| word.strip_prefix(start)?.strip_suffix(end);
    if let Some(term) = term(word) {
        Some(term.into())
    } else if let Some(inner) = word.strip_prefix('-').or(within("neg(", ')')) {
        Some(Operand { is_negated: true, ..operand(inner)? })
    } else if let Some(inner) = within("|", '|') {
        Some(Operand { is_absolute: true, ..operand(inner)? })
    } else if let Some(inner) = within("sext(", ')') {
        Some(Operand { is_sign_extended: true, ..operand(inner)? })
    } else if let Some(inner) = word.strip_suffix(".h") {
        Some(Operand { is_high: true, ..operand(inner)? })
    } else {
        operand(word.strip_suffix(".l").or(within("lit(", ')'))?)
    }
}

fn term(word: &str) -> Option<Term> {
    if word.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit()) {
        return match number(word) {
            Some(bits) if word.starts_with("0x") => Some(Term::Literal(bits as u64)),
            Some(value) => Some(Term::Integer(value)),
            None => word.parse().ok().map(Term::Float),
        };
    }
    for (name, first) in [("vcc", VCC), ("exec", EXEC), ("flat_scratch", FLAT_SCRATCH)] {
        match word.strip_prefix(name) {
            Some("") => return Some(Term::Scalar(Span { first, count: 2 })),
            Some("_lo") => return Some(Term::Scalar(Span::one(first))),
            Some("_hi") => return Some(Term::Scalar(Span::one(first + 1))),
            _ => {}
        }
    }
    Some(match word {
        "null" | "off" => Term::Nothing,
        "m0" => Term::Scalar(Span::one(M0)),
        "scc" | "src_scc" => Term::Scalar(Span::one(SCC)),
        "src_shared_base" => Term::Literal(window::WORKGROUP),
        "src_shared_limit" => Term::Literal(window::WORKGROUP + u64::from(u32::MAX)),
        "src_private_base" => Term::Literal(window::PRIVATE),
        "src_private_limit" => Term::Literal(window::PRIVATE + u64::from(u32::MAX)),
        _ => match word.split_at(word.find(|letter: char| !letter.is_ascii_lowercase())?) {
            ("s", numbers) => Term::Scalar(span(numbers, 0)?),
            ("ttmp", numbers) => Term::Scalar(span(numbers, TRAP_TEMPORARIES)?),
            ("v", numbers) => Term::Vector(span(numbers, 0)?),
            ("a", numbers) => Term::Vector(span(numbers, FIRST_ACCUMULATOR)?),
            _ => return None,
        },
    })
}

/// `4` or `[4:7]`, counted from `base`.
fn span(numbers: &str, base: usize) -> Option<Span> {
    let (first, last) = numbers.trim_matches(['[', ']']).split_once(':').unwrap_or((numbers, numbers));
    let (first, last): (u8, u8) = (first.parse().ok()?, last.parse().ok()?);
    Some(Span { first: base + usize::from(first), count: usize::from(last.checked_sub(first)?) + 1 })
}

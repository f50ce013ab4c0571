//! Splits PTX into tokens.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// An identifier, or the first word of an instruction.
    Name(&'a str),
    /// A directive or a modifier, without its dot.
    Dotted(&'a str),
    Number(&'a str),
    /// What is between quotes, with its escapes.
    Text(&'a str),
    Mark(char),
    End,
}

pub(super) struct Lexer<'a> {
    source: &'a str,
    /// The next token, where it starts, and its line.
    pub next: Token<'a>,
    pub start: usize,
    pub line: u32,
    end: usize,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut lexer = Self { source, next: Token::End, start: 0, line: 1, end: 0 };
        lexer.take();
        lexer
    }

    /// Returns the next token, and moves past it.
    pub fn take(&mut self) -> Token<'a> {
        let taken = self.next;
        let from = self.start;
        self.start = self.end + blank_length(&self.source[self.end..]);
        self.line += self.source[from..self.start].bytes().filter(|&byte| byte == b'\n').count() as u32;
        let (token, length) = token(&self.source[self.start..]);
        self.next = token;
        self.end = self.start + length;
        taken
    }

    /// Moves past the next token if it is `token`.
    pub fn eat(&mut self, token: Token<'_>) -> bool {
        let is_next = self.next == token;
        if is_next {
            self.take();
        }
        is_next
    }
}

/// The length of the spaces and comments at the start.
fn blank_length(text: &str) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '\u{feff}');
        if let Some(comment) = rest.strip_prefix("//") {
            rest = comment.split_once('\n').map_or("", |(_, after)| after);
        } else if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/").map_or("", |(_, after)| after);
        } else {
            return text.len() - rest.len();
        }
    }
}

/// The token at the start, and its length.
fn token(text: &str) -> (Token<'_>, usize) {
    let bytes = text.as_bytes();
    let word_end = |from: usize| from + bytes[from..].iter().take_while(|&&byte| is_in_word(byte)).count();
    match bytes {
        [] => (Token::End, 0),
        [b'0'..=b'9', ..] => {
            let mut end = word_end(0);
            if bytes.get(end) == Some(&b'.') {
                end = word_end(end + 1);
                if matches!(bytes[end - 1..], [b'e' | b'E', b'+' | b'-', ..]) {
                    end = word_end(end + 1);
                }
            }
            (Token::Number(&text[..end]), end)
        }
        [b'.', first, ..] if is_in_word(*first) => {
            let mut end = word_end(1);
            while bytes[end..].starts_with(b"::") {
                end = word_end(end + 2);
            }
            (Token::Dotted(&text[1..end]), end)
        }
        [first, ..] if is_in_word(*first) || *first == b'%' => (Token::Name(&text[..word_end(1)]), word_end(1)),
        [b'"', ..] => {
            let mut end = 1;
            while end < bytes.len() && bytes[end] != b'"' {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            if end < bytes.len() { (Token::Text(&text[1..end]), end + 1) } else { (Token::Mark('"'), 1) }
        }
        _ => text.chars().next().map_or((Token::End, 0), |mark| (Token::Mark(mark), mark.len_utf8())),
    }
}

/// What a quoted string stands for. LLVM writes the bytes that are not ASCII in octal.
pub(super) fn unescape(text: &str) -> String {
    let mut rest = text.as_bytes();
    let mut bytes = Vec::new();
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', other, ..] => (other, 2),
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

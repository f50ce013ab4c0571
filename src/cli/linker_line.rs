//! Turns the command lines that rustc writes for its linkers into `gpu-link`'s own.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// How deep response files may name others.
const MAX_DEPTH: usize = 8;
const MAX_RESPONSE_FILE: u64 = 64 << 20;
/// These ask for what is done anyway, or for what a GPU object has no use for.
const IGNORED: &[&str] = &[
    "--as-needed",
    "--debug",
    "--eh-frame-hdr",
    "--fatal-warnings",
    "--gc-sections",
    "--lto",
    "--no-as-needed",
    "--no-gc-sections",
    "--no-undefined",
    "--no-undefined-version",
    "--no-whole-archive",
    "--strip-all",
    "--strip-debug",
    "--whole-archive",
    "-Bdynamic",
    "-Bstatic",
    "-S",
    "-s",
    "-shared",
];

fn expand(words: Vec<OsString>, depth: usize) -> Result<Vec<OsString>, String> {
    let mut expanded = Vec::new();
    for word in words {
        let Some(path) = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes) else {
            expanded.push(word);
            continue;
        };
        let unreadable =
            |why: &dyn std::fmt::Display| format!("cannot read the response file `{}`: {why}", path.display());
        if depth == MAX_DEPTH || expanded.len() > 1 << 20 {
            return Err(unreadable(&"there are too many of them inside each other"));
        }
        let mut text = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|it| std::io::Read::read_to_end(&mut std::io::Read::take(it, MAX_RESPONSE_FILE), &mut text));
        if read.map_err(|error| unreadable(&error))? as u64 == MAX_RESPONSE_FILE {
            return Err(unreadable(&"it is past the limit of 64 MiB"));
        }
        expanded.extend(expand(split(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text)), depth + 1)?);
    }
    Ok(expanded)
}

/// Splits as GNU's tools do, except that a quote counts only at the start of a word: rustc does not escape quotes.
fn split(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut bytes = text.iter().copied().peekable();
    loop {
        while bytes.next_if(u8::is_ascii_whitespace).is_some() {}
        if bytes.peek().is_none() {
            return words;
        }
        let quote = bytes.next_if(|byte| b"'\"".contains(byte));
        let mut word = Vec::new();
        while let Some(byte) = bytes.next().filter(|&byte| quote.map_or(!byte.is_ascii_whitespace(), |it| byte != it)) {
            word.extend(if byte == b'\\' { bytes.next() } else { Some(byte) });
        }
        words.push(OsString::from_vec(word));
    }
}

pub fn translate(words: Vec<OsString>) -> Result<Vec<OsString>, String> {
    let mut own = Vec::<OsString>::new();
    let mut is_lld = false;
    let mut words = expand(words, 0)?.into_iter();
    while let Some(word) = words.next() {
        let text = word.to_str().unwrap_or_default();
        match text.split_once('=').unwrap_or((text, "")) {
            ("--", _) => own.extend([word.clone()].into_iter().chain(words.by_ref())),
            _ if IGNORED.contains(&text) => {}
            ("-flavor", _) => is_lld = words.next().is_some(),
            ("-z", _) => _ = words.next(),
            // For lld this is the linker's effort, and the code's level goes to its plugin.
            _ if is_lld && text.starts_with("-O") => {}
            ("-Olto", _) => own.push("-O3".into()),
            ("-Os" | "-Oz", _) | ("-plugin-opt", "Os" | "Oz") => own.push("-O2".into()),
            ("-plugin-opt", option) if option.starts_with('O') => own.push(format!("-{option}").into()),
            ("-plugin-opt", option) => {
                own.extend(option.strip_prefix("mcpu=").map(|chip| format!("--target-cpu={chip}").into()))
            }
            ("--bitcode" | "--rlib", path) => own.extend((!path.is_empty()).then(|| path.into())),
            // rustc gives a triple here, and `gpu-opt` takes chips.
            ("--target", value) => {
                let value = if value.is_empty() { words.next().unwrap_or_default() } else { value.into() };
                let is_triple = value.to_str().is_some_and(|it| {
                    it.contains('-') && !["gfx", "sm_", "cpu", "#"].iter().any(|chip| it.starts_with(chip))
                });
                own.extend([if is_triple { "--triple" } else { "--target" }.into(), value]);
            }
            _ if text.starts_with("-Wl,") || matches!(text, "-m32" | "-m64" | "-nodefaultlibs") => {
                return Err(format!(
                    "`{text}` is for the host's linker, so this code was built for the host's triple\n  \
                     help: build with `--target nvptx64-nvidia-cuda` or `--target amdgcn-amd-amdhsa`\n"
                ));
            }
            _ => own.push(word),
        }
    }
    Ok(own)
}

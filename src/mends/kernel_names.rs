//! Makes the assembly of AMD's back end one that its assembler reads.

/// The back end quotes an odd name everywhere but in the directive that opens a kernel's descriptor.
pub(crate) fn quote(assembly: &[u8]) -> Vec<u8> {
    const DIRECTIVE: &str = "\t.amdhsa_kernel ";
    let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut quoted = Vec::new();
    for line in assembly.split_inclusive(|&byte| byte == b'\n') {
        let name = str::from_utf8(line).ok().and_then(|line| line.strip_prefix(DIRECTIVE)?.strip_suffix('\n'));
        match name.filter(|name| !is_plain(name)) {
            Some(name) => quoted.extend(format!("{DIRECTIVE}\"{name}\"\n").bytes()),
            None => quoted.extend(line),
        }
    }
    quoted
}

//! Keeps large tables from `ptxas`, whose time and memory grow faster than they do. It is given each with only a first
//! byte, and the real ones are written into the cubin afterwards.

use std::borrow::Cow;

use gpu_opt_objects::Error;
use gpu_opt_objects::nvidia::fill_variable;

/// In bytes. It is more than constant memory holds, and only from that could `ptxas` take a value for its code.
pub(super) const LARGE_TABLE: u64 = 128 << 10;

/// A variable in global memory, and the bytes that it starts with.
pub(super) struct Table<'p> {
    name: &'p str,
    bytes: Vec<u8>,
}

/// What precedes the values of `line`, and its table, if it defines a large one of plain bytes.
fn table_in(line: &str) -> Option<(&str, Table<'_>)> {
    let (head, values) = line.split_once(" = {").filter(|_| line.len() as u64 >= LARGE_TABLE)?;
    let (qualifiers, declarator) = head.split_once(" .b8 ")?;
    let name = declarator.split_once('[').filter(|_| qualifiers.contains(".global "))?.0;
    let values = values.trim_end().strip_suffix("};")?.split(", ");
    Some((head, Table { name, bytes: values.map(|value| value.parse().ok()).collect::<Option<_>>()? }))
}

/// `ptx` without the contents of its large tables, but with the same lines, and those tables.
pub(super) fn take_out(ptx: &str) -> (Cow<'_, str>, Vec<Table<'_>>) {
    let mut tables = Vec::new();
    let mut parts = Vec::new();
    for line in ptx.split_inclusive('\n') {
        match table_in(line) {
            Some((head, table)) => {
                parts.extend([head, " = {1};\n"]);
                tables.push(table);
            }
            None => parts.push(line),
        }
    }
    (if tables.is_empty() { ptx.into() } else { parts.concat().into() }, tables)
}

pub(super) fn put_in(cubin: &mut [u8], tables: &[Table<'_>]) -> Result<(), Error> {
    tables.iter().try_for_each(|table| fill_variable(cubin, table.name, &table.bytes))
}

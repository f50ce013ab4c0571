//! What can be wrong with an object, a chip name or a kernel's arguments.

/// Why bytes or a name could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are in no format that this crate knows.
    #[error("not a GPU object: {0}")]
    Foreign(String),
    /// A structure reaches past the end of the bytes that hold it.
    #[error("the {what} at offset {offset:#x} is cut short")]
    Truncated {
        /// The structure.
        what: &'static str,
        /// Where it starts.
        offset: u64,
    },
    /// A structure holds a value that its format forbids.
    #[error("the {what} at offset {offset:#x} is malformed: {why}")]
    Malformed {
        /// The structure.
        what: &'static str,
        /// Where it starts.
        offset: u64,
        /// What is wrong with it.
        why: String,
    },
    /// A structure is past one of the [`limits`](crate::limits).
    #[error("the {what} at offset {offset:#x} goes past the limit of {limit} {unit}")]
    TooLarge {
        /// The structure.
        what: &'static str,
        /// Where it starts.
        offset: u64,
        /// The limit.
        limit: u64,
        /// What the limit counts.
        unit: &'static str,
    },
    /// Something is wrong inside a member of a container.
    #[error("in the {what} at offset {offset:#x}: {cause}")]
    Within {
        /// The member.
        what: &'static str,
        /// Where it starts.
        offset: u64,
        /// What is wrong. Its offsets count from the start of the member, decompressed.
        cause: Box<Error>,
    },
    /// Arguments or launch sizes do not suit a kernel.
    #[error("{0}")]
    Arguments(String),
    /// A chip name or target ID is not valid.
    #[error("{0}")]
    Target(String),
}

impl Error {
    pub(crate) fn malformed(what: &'static str, offset: u64, why: impl ToString) -> Self {
        Self::Malformed { what, offset, why: why.to_string() }
    }
}

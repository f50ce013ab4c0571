//! What an access says about the caches.

use crate::amd::decoder::Decoder;

/// The modifiers that say which caches an access uses.
pub(super) struct CachePolicy {
    /// For a load or a store: whether it is atomic or volatile.
    pub is_coherent: bool,
    /// For an atomic operation.
    pub returns: bool,
}

impl CachePolicy {
    pub fn read(decoder: &mut Decoder<'_>) -> Self {
        let [glc, slc, sc0, sc1, scope, ..] =
            ["glc", "slc", "sc0", "sc1", "scope", "dlc", "nt", "scc", "nv"].map(|it| decoder.flag(it));
        let hint = decoder.modifier("th").unwrap_or_default();
        Self { is_coherent: glc && !slc || sc0 || sc1 || scope, returns: glc || sc0 || hint.contains("RETURN") }
    }
}

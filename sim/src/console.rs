//! Where a kernel's `printf` goes. The simulator itself never prints.

/// The arguments of one call of `printf`, in order.
pub trait PrintArguments {
    /// The next one, which has `size` bytes.
    fn number(&mut self, size: usize) -> u64;
    /// The next one's text, without its final zero. `None` for a null pointer.
    fn string(&mut self) -> Option<Vec<u8>>;
}

/// The host's side of `printf`.
pub trait Console: Send + Sync {
    /// What C's `printf` would write.
    fn render(&self, format: &[u8], arguments: &mut dyn PrintArguments) -> Vec<u8>;
    /// Shows one call's text.
    fn write(&self, text: &[u8]);
}

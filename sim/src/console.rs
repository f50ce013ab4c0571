//! Where a kernel's `printf` goes. The simulator itself never prints.

/// The arguments of one call of `printf`, in order.
pub trait PrintArguments {
    /// The next one, which has `size` bytes.
    fn number(&mut self, size: usize) -> u64;
    /// The text at an address that was an argument, without its final zero.
    fn string(&mut self, address: u64) -> Vec<u8>;
}

/// The host's side of `printf`.
pub trait Console: Send + Sync {
    /// What C's `printf` would write.
    fn render(&self, format: &[u8], arguments: &mut dyn PrintArguments) -> Vec<u8>;
    /// Shows one call's text.
    fn write(&self, text: &[u8]);
}

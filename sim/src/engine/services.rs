//! What a driver does for a kernel: `printf`, `malloc` and `free`.

use super::{Context, Source};
use crate::limits::MAX_STRING_SIZE;
use crate::{Fault, PrintArguments, Report, Result};

/// Arguments that lie in one buffer, each at its natural alignment.
struct Buffered<'a, 'c> {
    context: &'a mut Context<'c>,
    lane: usize,
    next: u64,
    count: u64,
    failure: Option<Box<Report>>,
}

impl Buffered<'_, '_> {
    fn or_default<T: Default>(&mut self, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|report| {
            self.failure.get_or_insert(report);
            T::default()
        })
    }
}

impl PrintArguments for Buffered<'_, '_> {
    fn number(&mut self, size: usize) -> u64 {
        let address = self.next.checked_next_multiple_of(size as u64).unwrap_or(0);
        self.next = address.wrapping_add(size as u64);
        self.count += 1;
        let outcome = self.context.printable(self.lane, address, size);
        self.or_default(outcome)
    }

    fn string(&mut self) -> Option<Vec<u8>> {
        let address = Some(self.number(8)).filter(|&address| address != 0)?;
        let outcome = self.context.read_string(self.lane, address);
        Some(self.or_default(outcome))
    }
}

impl Context<'_> {
    fn printable(&mut self, lane: usize, address: u64, size: usize) -> Result<u64> {
        let word = self.load_one(lane, address, size)?;
        if word.unwritten != 0 {
            return Err(self.unwritten(lane, "printed", Source::Nowhere));
        }
        Ok(word.bits)
    }

    /// The C string at `address`, without its zero.
    pub fn read_string(&mut self, lane: usize, address: u64) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            match self.printable(lane, address.wrapping_add(text.len() as u64), 1)? {
                0 => return Ok(text),
                _ if text.len() == MAX_STRING_SIZE => {
                    return Err(self.fault(
                        Fault::Misuse,
                        lane,
                        format!("a string is longer than {MAX_STRING_SIZE} bytes"),
                    ));
                }
                byte => text.push(byte as u8),
            }
        }
    }

    /// Prints with the arguments in the buffer at `arguments`, and returns how many it took.
    pub fn print(&mut self, lane: usize, format: u64, arguments: u64) -> Result<u64> {
        let format = self.read_string(lane, format)?;
        let launch = self.launch;
        let mut buffered = Buffered { context: self, lane, next: arguments, count: 0, failure: None };
        let text = launch.device.console.render(&format, &mut buffered);
        buffered.failure.map_or(Ok(()), Err)?;
        launch.print(&text);
        Ok(buffered.count)
    }

    /// Prints with arguments that have been checked, and returns how many bytes that made.
    pub fn print_with(&self, format: &[u8], arguments: &mut dyn PrintArguments) -> u64 {
        let launch = self.launch;
        let text = launch.device.console.render(format, arguments);
        launch.print(&text);
        text.len() as u64
    }

    /// Null if the heap is full.
    pub fn malloc(&mut self, size: u64) -> u64 {
        self.launch.device.memory.allocate_on_heap(size).unwrap_or(0)
    }

    pub fn free(&mut self, lane: usize, address: u64) -> Result<()> {
        if address == 0 || self.launch.device.memory.free_on_heap(address) {
            return Ok(());
        }
        Err(self.fault(Fault::UseAfterFree, lane, format!("{address:#x} is not from `malloc`, or is already freed")))
    }
}

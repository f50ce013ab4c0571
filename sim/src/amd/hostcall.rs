//! The host's side of the buffer through which ROCm's device library calls it, as HIP sets that up.
//!
//! A wave takes a packet from a stack of free ones, fills in eight words for each lane, pushes it on a stack of ready
//! ones and rings. A message to print is sent in several packets, each with up to seven words of it. The library's
//! `malloc` asks for large slabs, and divides those itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::engine::Context;
use crate::limits::{MAX_SLABS_SIZE, MAX_STRING_SIZE};
use crate::memory::{Memory, Origin, lock};
use crate::{Buffer, Fault, PrintArguments, Result, lanes};

/// A power of two.
const PACKETS: usize = 512;

// The offsets of the buffer's own fields, and of the doorbell's.
const HEADERS_FIELD: usize = 0;
const PAYLOADS_FIELD: usize = 8;
const DOORBELL_FIELD: usize = 16;
const FREE_STACK: usize = 24;
const READY_STACK: usize = 32;
const INDEX_MASK: usize = 40;
const DOORBELL: usize = 64;
const MAILBOX_FIELD: usize = DOORBELL + 16;
const MAILBOX: usize = 128;

// Each packet's header has a link, its lanes, its service and a word that is 1 until it has been served.
const HEADERS: usize = 256;
const HEADER_SIZE: usize = 24;
const PAYLOADS: usize = HEADERS + PACKETS * HEADER_SIZE;
const LANE_SIZE: usize = 64;
const PAYLOAD_SIZE: usize = 64 * LANE_SIZE;

/// The records of `malloc`, which start as zeros.
const HEAP: usize = PAYLOADS + PACKETS * PAYLOAD_SIZE;
const HEAP_RECORDS_SIZE: usize = 128 << 10;

const PRINTF: u64 = 2;
const MEMORY: u64 = 3;

// The first of a lane's words has these flags, then from bit 5 how many words follow, and from bit 8 which message.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;

pub(super) struct HostCalls {
    buffer: Buffer,
    messages: Mutex<Messages>,
    memory: Arc<Memory>,
    /// By address.
    slabs: Mutex<HashMap<u64, Buffer>>,
}

#[derive(Default)]
struct Messages {
    begun: u64,
    unfinished: HashMap<u64, Vec<u8>>,
}

impl HostCalls {
    pub fn new(memory: &Arc<Memory>) -> Result<Self> {
        let buffer = memory.allocate((HEAP + HEAP_RECORDS_SIZE) as u64, Origin::HostCalls)?;
        let storage = &buffer.allocation.storage;
        for (field, target) in
            [(HEADERS_FIELD, HEADERS), (PAYLOADS_FIELD, PAYLOADS), (DOORBELL_FIELD, DOORBELL), (MAILBOX_FIELD, MAILBOX)]
        {
            storage.store(field, 8, buffer.address() + target as u64);
        }
        storage.store(INDEX_MASK, 8, PACKETS as u64 - 1);
        // A link is a packet's index with a tag above it, and is never 0.
        storage.store(FREE_STACK, 8, PACKETS as u64);
        for packet in 0..PACKETS - 1 {
            storage.store(HEADERS + packet * HEADER_SIZE, 8, packet as u64 + 1);
        }
        Ok(Self { buffer, messages: Mutex::default(), memory: memory.clone(), slabs: Mutex::default() })
    }

    pub fn hidden_arguments(&self) -> Vec<(&'static str, u64)> {
        let address = self.buffer.address();
        vec![("hidden_hostcall_buffer", address), ("hidden_heap_v1", address + HEAP as u64)]
    }

    /// Frees the slab at `address`, or if that is null gives one of `size` bytes.
    fn manage_slab(&self, address: u64, size: u64) -> u64 {
        let mut slabs = lock(&self.slabs);
        slabs.remove(&address);
        let in_use: u64 = slabs.values().map(|slab| slab.allocation.extent.size).sum();
        if address != 0 || size > MAX_SLABS_SIZE - in_use {
            return 0;
        }
        let Ok(slab) = self.memory.allocate(size, Origin::Slab) else { return 0 };
        slabs.entry(slab.address()).or_insert(slab).address()
    }

    /// Serves every packet that is ready.
    pub fn serve(&self, context: &Context<'_>) -> Result<()> {
        let allocation = &self.buffer.allocation;
        let mut messages = lock(&self.messages);
        let storage = &allocation.storage;
        let page = allocation.page(READY_STACK);
        let mut link = storage.load(READY_STACK, 8);
        storage.store(READY_STACK, 8, 0);
        drop(page);
        for _ in 0..PACKETS {
            if link == 0 {
                break;
            }
            let packet = link as usize % PACKETS;
            let header = HEADERS + packet * HEADER_SIZE;
            let lanes = storage.load(header + 8, 8);
            let service = storage.load(header + 16, 4);
            if service != PRINTF && service != MEMORY {
                let why = format!("this asks the host for service {service}, which the simulator does not have");
                return Err(context.fault(Fault::Refused, 0, why));
            }
            for lane in lanes::each(lanes) {
                let slots = PAYLOADS + packet * PAYLOAD_SIZE + lane * LANE_SIZE;
                let mut payload = [0; LANE_SIZE];
                storage.read(slots, &mut payload);
                let answer = match service {
                    PRINTF => messages.receive(context, lane, storage.load(slots, 8), &payload[8..])?,
                    _ => self.manage_slab(storage.load(slots, 8), storage.load(slots + 8, 8)),
                };
                storage.store(slots, 8, answer);
            }
            link = storage.load(header, 8);
            storage.store(header + 20, 4, 0);
        }
        Ok(())
    }
}

impl Messages {
    /// Takes in a part of a message, and returns the answer.
    fn receive(&mut self, context: &Context<'_>, lane: usize, mut label: u64, words: &[u8]) -> Result<u64> {
        if label & BEGINS != 0 {
            self.begun += 1;
            self.unfinished.insert(self.begun, Vec::new());
            label = self.begun << 8 | label & 0xff & !BEGINS;
        }
        let message = self.unfinished.get_mut(&(label >> 8)).filter(|message| message.len() < 2 * MAX_STRING_SIZE);
        let Some(message) = message else {
            return Err(context.fault(
                Fault::Misuse,
                lane,
                "this adds to a message that was not begun, or is too long",
            ));
        };
        message.extend(&words[..8 * (label >> 5 & 7) as usize]);
        if label & ENDS == 0 {
            return Ok(label);
        }
        let message = self.unfinished.remove(&(label >> 8)).unwrap_or_default();
        let mut arguments = Inline(&message);
        let _stream = arguments.number(8);
        let format = arguments.string().unwrap_or_default();
        Ok(context.print_with(&format, &mut arguments))
    }
}

/// Arguments of eight bytes each, with each string's own text in its place.
struct Inline<'a>(&'a [u8]);

impl<'a> Inline<'a> {
    fn take(&mut self, size: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(size.min(self.0.len()));
        self.0 = rest;
        taken
    }
}

impl PrintArguments for Inline<'_> {
    fn number(&mut self, size: usize) -> u64 {
        crate::memory::little_endian(self.take(8)) & lanes::low_bits(8 * size as u32)
    }

    fn string(&mut self) -> Option<Vec<u8>> {
        let length = self.0.iter().position(|&byte| byte == 0)?;
        Some(self.take((length + 1).next_multiple_of(8))[..length].into())
    }
}

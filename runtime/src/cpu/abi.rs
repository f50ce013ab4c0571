//! What compiled code knows of the runtime. The compiler's `prelude.ll` is the other side of these structures and requests.

use std::ffi::CStr;

use corosensei::Yielder;

use super::block::{Block, Shared, Stop};
use super::{pointer, print};
use crate::Dispatch;

pub(super) type Entry = unsafe extern "C" fn(*mut Thread, *const u8);

/// A launch's sizes, laid out as AMD's hidden arguments are.
#[repr(C)]
pub(super) struct Sizes {
    pub grid: [u32; 3],
    pub block: [u16; 3],
    unused: [u16; 23],
    dimensions: u16,
    more_unused: [u16; 27],
    dynamic_shared_memory: u32,
    rest: [u32; 33],
}

impl Sizes {
    pub fn new(dispatch: &Dispatch) -> Self {
        let Dispatch { grid, block, dynamic_shared_memory, .. } = *dispatch;
        let block = block.map(|size| size as u16);
        Self { grid, block, unused: [0; 23], dimensions: 3, more_unused: [0; 27], dynamic_shared_memory, rest: [0; 33] }
    }

    pub fn thread_id(&self, number: usize) -> [u32; 3] {
        let number = number as u32;
        let [x, y, _] = self.block.map(u32::from);
        [number % x, number / x % y, number / (x * y)]
    }

    pub fn threads(&self) -> usize {
        self.block.iter().map(|&size| usize::from(size)).product()
    }
}

/// What a kernel's thread knows of itself. The fields up to `site` are the compiled code's to read.
#[repr(C)]
pub(super) struct Thread {
    pub serve: unsafe extern "C" fn(*mut Thread, u32, u64, u64, u64, u64) -> u64,
    pub sizes: *const Sizes,
    pub id: [u32; 3],
    pub block_id: [u32; 3],
    pub lane: u32,
    pub subgroup: u32,
    pub site: u32,
    pub yielder: *const Yielder<(), Stop>,
    pub block: *const Shared<'static>,
    pub printing: print::Pending,
}

// What a thread can ask of `serve`.
const EXCHANGE: u32 = 0;
const BARRIER: u32 = 1;
const WHOLE_WAVE: u32 = 2;
const TRAP: u32 = 3;
const ASSERTION: u32 = 4;
const PRINT: u32 = 5;
const PRINT_PIECE: u32 = 6;

/// The lanes that met at an exchange, and the value that each gave.
#[repr(C)]
pub(super) struct Snapshot {
    pub active: u64,
    pub values: [u64; 64],
}

/// The one function through which compiled code asks anything of the runtime.
pub(super) unsafe extern "C" fn serve(thread: *mut Thread, request: u32, a: u64, b: u64, c: u64, d: u64) -> u64 {
    // SAFETY: compiled code passes back the thread that it was given, whose fiber is running and whose block outlives
    // it, with the arguments that each request has in the prelude.
    unsafe {
        let yielder = &*(*thread).yielder;
        let shared = &*(*thread).block;
        let site = (*thread).site;
        let text = |address| CStr::from_ptr(pointer(address)).to_string_lossy();
        let who = || {
            let [bx, by, bz] = (*thread).block_id;
            let [x, y, z] = (*thread).id;
            format!("block: [{bx},{by},{bz}], thread: [{x},{y},{z}]")
        };
        let failure = match request {
            EXCHANGE => {
                yielder.suspend(Stop::Exchange { site, value: a });
                return shared.snapshot.as_ptr().expose_provenance() as u64;
            }
            BARRIER => {
                yielder.suspend(Stop::Barrier { site });
                return 0;
            }
            PRINT => return print::from_buffer(pointer(a), pointer(b)),
            PRINT_PIECE => return (*thread).printing.add(a, b, c != 0),
            // Every lane of a subgroup, active or not, runs the function `a` on the snapshot `b`.
            WHOLE_WAVE => {
                let sizes = Sizes::new(&Dispatch::new([1; 3], [shared.function.subgroup_size as u32, 1, 1]));
                let entry = std::mem::transmute::<*mut (), Entry>(pointer(a));
                match Block::new(shared.function, &sizes, shared.stacks).run(entry, (*thread).block_id, pointer(b)) {
                    Ok(()) => return 0,
                    Err(why) => why,
                }
            }
            // In the words of CUDA's driver, which tests look for.
            ASSERTION => format!("{}:{c}: {}: {} Assertion `{}` failed.", text(b), text(d), who(), text(a)),
            TRAP => format!("{} trapped{}", who(), shared.function.library.place_of(site)),
            _ => format!("it made request {request}, which this runtime does not know"),
        };
        yielder.suspend(Stop::Failed(failure));
        0
    }
}

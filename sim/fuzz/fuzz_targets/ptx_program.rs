//! Parses and decodes PTX, as the simulator does when it loads a module.

#![no_main]

use gpu_opt_sim::{Checks, Console, Machine, PrintArguments};

struct Silent;

impl Console for Silent {
    fn render(&self, _: &[u8], _: &mut dyn PrintArguments) -> Vec<u8> {
        Vec::new()
    }

    fn write(&self, _: &[u8]) {}
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let chip = "sm_100a".parse().expect("it is a chip");
    if let Ok(module) = Machine::new(Checks::ALL, false, Box::new(Silent)).load_ptx(bytes, chip) {
        _ = module.kernel("k");
    }
});

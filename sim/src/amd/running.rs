//! Runs a wave through a program, a time slice at a time.

use std::hash::{Hash, Hasher};

use super::program::Program;
use super::wave::{Status, Wave};
use crate::Result;
use crate::engine::{Context, Progress, Subgroup};

/// The instructions that a wave executes before the next one runs.
const TIME_SLICE: u32 = 4096;

pub(super) struct Running<'a> {
    pub wave: Wave<'a>,
    pub program: &'a Program,
}

impl Subgroup for Running<'_> {
    fn run(&mut self, context: &mut Context<'_>) -> Result<Progress> {
        let wave = &mut self.wave;
        if wave.status == Status::AtBarrier && !wave.try_to_pass_barrier(context) {
            return Ok(Progress::Blocked);
        }
        wave.status = Status::Running;
        let code = &self.program.code;
        for _ in 0..TIME_SLICE {
            context.instruction = wave.next;
            context.count(wave.exec());
            wave.next += 1;
            wave.executed += 1;
            (code[context.instruction as usize].step)(wave, context)?;
            if wave.status != Status::Running {
                break;
            }
        }
        Ok(if wave.status == Status::Ended { Progress::Ended } else { Progress::Ran })
    }

    fn whereabouts(&self) -> (u32, usize) {
        let wave = &self.wave;
        (wave.next - u32::from(wave.status == Status::AtBarrier), wave.first_lane())
    }

    fn fingerprint(&self, mut hasher: &mut dyn Hasher) {
        let wave = &self.wave;
        (wave.next, wave.status, wave.scalars.map(|register| register.bits)).hash(&mut hasher);
        for register in &wave.vectors {
            register.bits.hash(&mut hasher);
        }
    }
}

//! Branches, calls, waits, barriers, traps, and the wave's own state.

use super::addresses::ADDRESS_BITS;
use crate::amd::decoder::{Decoder, Step, step};
use crate::amd::operands::Input;
use crate::amd::registers::{EXEC, Field, M0, SCC, Span, VCC};
use crate::amd::syntax::Term;
use crate::amd::types::{U32, U64};
use crate::amd::waits::Queue;
use crate::amd::wave::{Status, Wave};
use crate::engine::{Arrival, Context};
use crate::lanes::low_bits;
use crate::stats::Class;
use crate::unwritten::Word;
use crate::{Fault, Result};

/// These only advise the hardware, or wait for what takes no time here.
#[rustfmt::skip]
const HINTS: &[&str] = &[
    "s_nop", "v_nop", "s_clause", "s_delay_alu", "s_waitcnt_depctr", "s_wait_alu", "s_setprio", "s_version", "s_wakeup",
    "s_inst_prefetch", "s_set_inst_prefetch_distance", "s_prefetch_inst", "s_prefetch_inst_pc_rel", "s_prefetch_data",
    "s_prefetch_data_pc_rel", "s_buffer_prefetch_data", "s_icache_inv", "s_dcache_inv", "s_dcache_inv_vol", "s_dcache_wb",
    "s_dcache_wb_vol", "s_gl1_inv", "s_decperflevel", "s_ttracedata", "s_ttracedata_imm", "v_pipeflush",
    "s_waitcnt_vscnt", "s_waitcnt_expcnt", "s_wait_storecnt", "s_wait_samplecnt", "s_wait_bvhcnt", "s_wait_expcnt",
];

const DEBUG_TRAP: u16 = 3;
/// Stands for a word that is no instruction.
pub(crate) const ILLEGAL: &str = "v_illegal";

const INTERRUPT: u16 = 1;
const MODE_REGISTER: u16 = 1;

fn jump(wave: &mut Wave<'_>, context: &mut Context<'_>, address: u64) -> Result<()> {
    let in_object = (address & ADDRESS_BITS).wrapping_sub(wave.setup.object.image.base);
    let nowhere = || wave.fault(context, Fault::Misuse, format!("this jumps to {address:#x}, where no instruction is"));
    let target = wave.setup.addresses.binary_search(&in_object).ok().ok_or_else(nowhere)? as u32;
    if target < wave.next && context.should_yield() {
        wave.status = Status::Yielding;
    }
    wave.next = target;
    Ok(())
}

fn relative_target(decoder: &mut Decoder<'_>) -> u64 {
    decoder.around.next_address.wrapping_add_signed(4 * i64::from(decoder.short_immediate() as i16))
}

fn branch(decoder: &mut Decoder<'_>, condition: &str) -> Option<Step> {
    let target = relative_target(decoder);
    let mask = decoder.target.lanes / 32;
    let (first, count, when_set) = match condition {
        "scc0" | "scc1" => (SCC, 1, condition == "scc1"),
        "vccz" | "vccnz" => (VCC, mask, condition == "vccnz"),
        "execz" | "execnz" => (EXEC, mask, condition == "execnz"),
        _ => return None,
    };
    step(move |wave, context| {
        let is_set = wave.scalar(context, Span { first, count })?.is_not_zero();
        if is_set.unwritten != 0 {
            return Err(context.unwritten(wave.first_lane(), "branched on", wave.source));
        }
        // A branch on EXEC only skips code, and was counted when EXEC was set.
        if first != EXEC {
            wave.count_branch(context, 0);
        }
        if (is_set.bits != 0) == when_set { jump(wave, context, target) } else { Ok(()) }
    })
}

/// Reads the address of the next instruction into `link`, and goes to `target`.
fn call(decoder: &Decoder<'_>, link: Term, target: Option<Term>) -> Option<Step> {
    let next = Word::written(decoder.around.next_address);
    let target = target.map(|term| Input::new(term, U64));
    step(move |wave, context| {
        let address = target.map(|target| target.known(wave, context, "called")).transpose()?;
        if let Term::Scalar(span) = link {
            wave.set_scalar(context, span, next)?;
        }
        address.map_or(Ok(()), |address| jump(wave, context, address))
    })
}

fn wait(decoder: &mut Decoder<'_>) -> Option<Step> {
    let [vector, shared] = ["vmcnt", "lgkmcnt"].map(|name| decoder.number(name).map(|count| count as u64));
    let count = u64::from(decoder.short_immediate());
    let limits = match decoder.mnemonic {
        "s_waitcnt" => [vector, shared, shared],
        "s_waitcnt_vmcnt" | "s_wait_loadcnt" => [Some(count), None, None],
        "s_waitcnt_lgkmcnt" => [None, Some(count), Some(count)],
        "s_wait_dscnt" => [None, Some(count), None],
        "s_wait_kmcnt" => [None, None, Some(count)],
        "s_wait_loadcnt_dscnt" => [Some(count >> 8 & 63), Some(count & 63), None],
        "s_wait_storecnt_dscnt" => [None, Some(count & 63), None],
        "s_wait_idle" => [Some(0); 3],
        _ => return None,
    };
    step(move |wave, context| {
        for (queue, limit) in [Queue::Vector, Queue::Workgroup, Queue::Scalar].into_iter().zip(limits) {
            if let Some(outstanding) = limit {
                wave.waits.wait(context, queue, outstanding);
            }
        }
        Ok(())
    })
}

fn barrier(decoder: &mut Decoder<'_>) -> Option<Step> {
    let arrives = decoder.mnemonic != "s_barrier_wait";
    let waits = decoder.mnemonic != "s_barrier_signal";
    // Only the barrier of the whole workgroup, which is number -1.
    if !matches!(decoder.term(), None | Some(Term::Integer(-1) | Term::Literal(0xffff))) {
        return None;
    }
    step(move |wave, context| {
        if arrives {
            // The hardware counts the wave whatever EXEC is, but threads that EXEC leaves out have missed the barrier.
            let threads = low_bits(context.place().lane_count());
            let lanes = if wave.exec() & threads == 0 { threads } else { wave.exec() & threads };
            wave.ticket = Some(context.arrive(Arrival { barrier: 0, expected: None, lanes, votes: 0, only: None })?);
        }
        if waits {
            wave.status = Status::AtBarrier;
        }
        Ok(())
    })
}

fn set_mode(field: Field, value: Input) -> Option<Step> {
    step(move |wave, context| {
        let bits = value.known(wave, context, "made the float mode")? << field.shift;
        wave.mode.0 = (u64::from(wave.mode.0) & !field.mask() | bits & field.mask()) as u32;
        Ok(())
    })
}

/// Registers other than MODE read as the time or as 0, and ignore what is written: they place the wave and its scratch.
fn hardware_register(decoder: &mut Decoder<'_>) -> Option<Step> {
    let is_clock = decoder.modifier("hwreg").is_some_and(|name| name.contains("CYCLES") && !name.contains("_HI"));
    let operand = decoder.term()?;
    let code = decoder.short_immediate();
    let register = code & 63;
    let field = Field { shift: (code >> 6 & 31).into(), bits: u32::from(code >> 11) + 1 };
    match (decoder.mnemonic, operand) {
        ("s_getreg_b32", Term::Scalar(span)) => step(move |wave, context| {
            let value =
                if register == MODE_REGISTER { wave.mode.0.into() } else { u64::from(is_clock) * wave.executed };
            wave.set_scalar(context, span, Word::written((value & field.mask()) >> field.shift))
        }),
        ("s_getreg_b32", _) => None,
        _ if register == MODE_REGISTER => set_mode(field, Input::new(operand, U32)),
        _ => step(|_, _| Ok(())),
    }
}

/// The time is the number of instructions that the wave has executed.
fn read_clock(decoder: &mut Decoder<'_>) -> Option<Step> {
    let destination = decoder.scalar()?;
    decoder.ignore_the_rest();
    step(move |wave, context| {
        let receipt = wave.waits.issue(context, Queue::Scalar);
        wave.load_scalar(context, destination, Word::written(wave.executed), receipt)
    })
}

fn index_registers(decoder: &mut Decoder<'_>) -> Option<Step> {
    let index = decoder.term().map(|term| Input::new(term, U32));
    let operands = decoder.flag("gpr_idx").then_some(decoder.around.encoding >> 8 & 15);
    step(move |wave, context| {
        let Some(index) = index else {
            wave.indexed = 0;
            return Ok(());
        };
        wave.indexed = operands.unwrap_or(wave.indexed);
        let word = index.word(wave, context)?;
        wave.set_scalar(context, Span::one(M0), word)
    })
}

fn stop(fault: Fault, why: &'static str) -> Option<Step> {
    step(move |wave, context| Err(wave.fault(context, fault, why)))
}

fn set_status(decoder: &mut Decoder<'_>, status: Status) -> Option<Step> {
    decoder.ignore_the_rest();
    step(move |wave, _| {
        wave.status = status;
        Ok(())
    })
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> Option<(Class, Step)> {
    let mnemonic = decoder.mnemonic.trim_end_matches("_e32").trim_end_matches("_e64");
    let short = |decoder: &mut Decoder<'_>| Input::new(Term::Integer(decoder.short_immediate().into()), U32);
    let control = match mnemonic {
        // A second build has this wherever the source has the lanes synchronize.
        "s_incperflevel" => {
            decoder.ignore_the_rest();
            step(|wave, context| {
                context.converge(wave.target.all_lanes());
                Ok(())
            })
        }
        _ if HINTS.contains(&mnemonic) => {
            decoder.ignore_the_rest();
            step(|_, _| Ok(()))
        }
        _ if mnemonic.starts_with("s_wait") => return Some((Class::Synchronization, wait(decoder)?)),
        "s_barrier" | "s_barrier_signal" | "s_barrier_wait" => {
            return Some((Class::Synchronization, barrier(decoder)?));
        }
        _ if mnemonic.starts_with("s_cbranch_") => branch(decoder, &mnemonic["s_cbranch_".len()..]),
        "s_branch" | "s_call_b64" => {
            let link = if mnemonic == "s_branch" { Term::Nothing } else { decoder.term()? };
            let target = Term::Literal(relative_target(decoder));
            call(decoder, link, Some(target))
        }
        "s_getpc_b64" | "s_swappc_b64" => {
            let link = decoder.term()?;
            let target = decoder.term();
            call(decoder, link, target)
        }
        "s_setpc_b64" => {
            let target = decoder.term()?;
            call(decoder, Term::Nothing, Some(target))
        }
        "s_endpgm" => set_status(decoder, Status::Ended),
        "s_sleep" | "s_sleep_var" => set_status(decoder, Status::Yielding),
        "s_trap" if decoder.short_immediate() == DEBUG_TRAP => step(|_, _| Ok(())),
        "s_trap" | "s_sethalt" => {
            decoder.ignore_the_rest();
            stop(Fault::Trap, "the kernel has trapped, as a failed assertion does")
        }
        ILLEGAL | "s_code_end" => stop(Fault::Misuse, "this is no instruction"),
        "s_sendmsg" if decoder.short_immediate() == INTERRUPT => {
            step(|wave, context| wave.setup.object.host_calls.as_ref().map_or(Ok(()), |calls| calls.serve(context)))
        }
        "s_sendmsg" => step(|_, _| Ok(())),
        "s_memtime" | "s_memrealtime" | "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => read_clock(decoder),
        "s_getreg_b32" | "s_setreg_b32" | "s_setreg_imm32_b32" => hardware_register(decoder),
        "s_round_mode" => set_mode(Field { shift: 0, bits: 4 }, short(decoder)),
        "s_denorm_mode" => set_mode(Field { shift: 4, bits: 4 }, short(decoder)),
        "s_set_gpr_idx_on" | "s_set_gpr_idx_idx" | "s_set_gpr_idx_off" => index_registers(decoder),
        _ => None,
    };
    Some((Class::Control, control?))
}

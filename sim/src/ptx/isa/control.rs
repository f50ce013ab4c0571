//! Branches, calls and the stack, with the functions that the driver supplies.

use crate::engine::{Context, Source};
use crate::lanes::{self, Mask};
use crate::memory::window;
use crate::ptx::decoder::Decoder;
use crate::ptx::function::Meaning;
use crate::ptx::instruction::{Action, Call, Slot};
use crate::ptx::registers::{Input, Value};
use crate::ptx::syntax::Operand;
use crate::ptx::types::Type;
use crate::ptx::variables::Symbol;
use crate::ptx::warp::Warp;
use crate::unwritten::Word;
use crate::{Fault, Result};

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    decoder.ignore(&["uni"]);
    let missing = |decoder: &Decoder<'_, '_, '_>| decoder.malformed("names no label of its function");
    match decoder.opcode() {
        "bra" => {
            let target = label(decoder, 0)?;
            decoder.action = Some(Action::Branch(decoder.builder.target(target).ok_or_else(|| missing(decoder))?));
        }
        "brx" if decoder.has("idx") => {
            let targets = decoder.builder.targets(label(decoder, 1)?).ok_or_else(|| missing(decoder))?;
            decoder.action = Some(Action::Switch(decoder.input(0, Type::U32)?, targets));
        }
        "call" => call(decoder)?,
        "ret" if !decoder.builder.function.is_kernel => decoder.action = Some(Action::Return),
        "ret" | "exit" => decoder.action = Some(Action::Exit),
        "trap" | "brkpt" => {
            decoder.step(|_, context, lanes| Err(context.fault(Fault::Trap, lanes::first(lanes), "the kernel trapped")))
        }
        "alloca" | "stacksave" | "stackrestore" => stack(decoder)?,
        // These bear only on time and resources.
        "nanosleep" | "pmevent" | "setmaxnreg" | "griddepcontrol" => decoder.ignore_the_rest(),
        _ => return Err(decoder.not_modelled()),
    }
    Ok(())
}

fn label<'a>(decoder: &Decoder<'a, '_, '_>, index: usize) -> Result<&'a str> {
    if let Operand::Name(name, 0) = decoder.operand(index)? {
        Ok(name)
    } else {
        Err(decoder.malformed("needs a label"))
    }
}

fn stack(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let ty = decoder.ty()?;
    if decoder.opcode() == "stackrestore" {
        let top = decoder.input(0, ty)?;
        decoder.step(move |warp, context, lanes| {
            let tops = warp.control(context, top, lanes)?;
            lanes::each(lanes).try_for_each(|lane| context.set_stack_top(lane, tops[lane]))
        });
        return Ok(());
    }
    let output = decoder.output(0)?;
    let allocates = decoder.opcode() == "alloca";
    let size = if allocates { decoder.input(1, ty)? } else { Input::Constant(0) };
    let alignment = if allocates { decoder.immediate(2).unwrap_or(0).clamp(16, 1 << 23) } else { 1 };
    decoder.step(move |warp, context, lanes| {
        let sizes = warp.control(context, size, lanes)?;
        let mut starts = Value::default();
        for lane in lanes::each(lanes) {
            starts.bits[lane] = context.stack_top(lane).next_multiple_of(alignment);
            context.set_stack_top(lane, starts.bits[lane].saturating_add(sizes[lane]))?;
        }
        warp.write(output, &starts, lanes);
        Ok(())
    });
    Ok(())
}

/// The parameters in the list at `index`, if there is a list.
fn slots(decoder: &mut Decoder<'_, '_, '_>, index: usize) -> Result<Vec<Slot>> {
    let Some(Operand::List(names)) = decoder.syntax.operands.get(index) else { return Ok(Vec::new()) };
    let mut slots = Vec::new();
    for name in names {
        let meaning = if let Operand::Name(name, 0) = name { decoder.builder.look_up(name) } else { None };
        let Some(Meaning::Symbol(Symbol { address: Input::Parameter(offset), size, .. })) = meaning else {
            return Err(decoder.malformed("passes a value that is not in the `.param` space, which is not modelled"));
        };
        slots.push(Slot { offset: offset as u64, size });
    }
    Ok(slots)
}

fn call(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let position = usize::from(matches!(decoder.operand(0)?, Operand::List(_)));
    let results = slots(decoder, 0)?;
    let name = label(decoder, position)?;
    let arguments = slots(decoder, position + 1)?;
    let callee = match decoder.builder.look_up(name) {
        Some(Meaning::Register(pointer)) => {
            decoder.builder.function.calls_through_pointers = true;
            Input::Register(pointer)
        }
        Some(Meaning::Symbol(symbol)) => {
            decoder.builder.function.callees.extend(symbol.function());
            symbol.address
        }
        None => return call_driver(decoder, name, Service { arguments, results }),
    };
    decoder.action = Some(Action::Call(Box::new(Call { callee, arguments, results })));
    Ok(())
}

/// The parameters of a call of one of the driver's functions.
struct Service {
    arguments: Vec<Slot>,
    results: Vec<Slot>,
}

impl Service {
    fn arguments<const N: usize>(&self, warp: &Warp<'_>, context: &mut Context<'_>, lane: usize) -> Result<[u64; N]> {
        let mut values = [0; N];
        for (value, slot) in values.iter_mut().zip(&self.arguments) {
            let word = context.load_one(
                lane,
                window::PRIVATE + warp.frames[lane].parameters + slot.offset,
                slot.size as usize,
            )?;
            if word.unwritten != 0 {
                return Err(context.unwritten(lane, "passed to the driver", Source::Nowhere));
            }
            *value = word.bits;
        }
        Ok(values)
    }

    /// Calls `function` for each lane, and stores what it returns.
    fn serve<const N: usize>(
        self,
        decoder: &mut Decoder<'_, '_, '_>,
        function: fn(&mut Context<'_>, usize, [u64; N]) -> Result<u64>,
    ) {
        decoder.step(move |warp, context, lanes| {
            for lane in lanes::each(lanes) {
                let arguments = self.arguments(warp, context, lane)?;
                let result = Word::written(function(context, lane, arguments)?);
                for slot in &self.results {
                    let address = window::PRIVATE + warp.frames[lane].parameters + slot.offset;
                    context
                        .store(crate::engine::Access::of(slot.size as usize), [(lane, address, result)].into_iter())?;
                }
            }
            Ok(())
        });
    }

    /// Each lane's message is worded as the driver's is.
    fn fail_assertion(&self, warp: &Warp<'_>, context: &mut Context<'_>, lanes: Mask) -> Result<()> {
        let mut report = None;
        for lane in lanes::each(lanes) {
            let [message, file, line, function] = self.arguments(warp, context, lane)?;
            let mut text =
                |address| context.read_string(lane, address).map(|it| String::from_utf8_lossy(&it).into_owned());
            let message = text(message)?;
            let file = text(file)?;
            let function = text(function)?;
            let [bx, by, bz] = warp.place.block();
            let [tx, ty, tz] = warp.place.thread(lane);
            let so_far =
                report.unwrap_or_else(|| context.fault(Fault::Trap, lane, format!("assertion failed: {message}")));
            report = Some(so_far.note(format!(
                "{file}:{line}: {function}: block: [{bx},{by},{bz}], thread: [{tx},{ty},{tz}] Assertion `{message}` failed."
            )));
        }
        report.map_or(Ok(()), Err)
    }
}

fn call_driver(decoder: &mut Decoder<'_, '_, '_>, name: &str, service: Service) -> Result<()> {
    if !service.arguments.iter().chain(&service.results).all(|slot| matches!(slot.size, 4 | 8)) {
        return Err(decoder.malformed(&format!("calls `{name}`, which is not defined with these parameters")));
    }
    match name {
        "vprintf" => {
            decoder.builder.function.prints = true;
            service.serve(decoder, |context, lane, [format, arguments]| context.print(lane, format, arguments));
        }
        "malloc" => service.serve(decoder, |context, _, [size]| Ok(context.malloc(size))),
        "free" => service.serve(decoder, |context, lane, [address]| context.free(lane, address).map(|()| 0)),
        "__assertfail" => decoder.step(move |warp, context, lanes| service.fail_assertion(warp, context, lanes)),
        _ => return Err(decoder.malformed(&format!("calls `{name}`, which the module does not define"))),
    }
    Ok(())
}

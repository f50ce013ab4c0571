//! The instructions, by family. Each family's `decode` turns an instruction into the steps that execute it.

mod arithmetic;
mod atomic;
mod barrier;
mod bits;
mod bulk;
mod cancellation;
mod compare;
mod control;
mod convert;
mod copies;
mod exchange;
mod float;
mod integer;
mod matrix;
mod mbarrier;
mod memory;
mod moves;
mod tensor;

pub(super) use copies::Pending;

use super::decoder::Decoder;
use crate::Result;
use crate::stats::Class;

type Family = fn(&mut Decoder<'_, '_, '_>) -> Result<()>;

pub(super) fn decode(decoder: &mut Decoder<'_, '_, '_>) -> Result<()> {
    let is_float = decoder.first_type().is_some_and(|ty| ty.format().is_some());
    let by_type = if is_float { Class::Float } else { Class::Integer };
    let (class, sm, family): (Class, u32, Family) = match decoder.opcode() {
        "add" | "sub" | "mul" | "mad" | "fma" | "div" | "abs" | "neg" | "min" | "max" if is_float => {
            (Class::Float, 0, float::decode)
        }
        "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" | "copysign" | "testp" => {
            (Class::Float, 0, float::decode)
        }
        "add" | "sub" | "mul" | "mad" | "addc" | "subc" | "madc" | "mul24" | "mad24" | "sad" | "div" | "rem"
        | "abs" | "neg" | "min" | "max" | "dp4a" | "dp2a" => (Class::Integer, 0, integer::decode),
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "popc" | "clz" | "bfind" | "fns"
        | "brev" | "bfe" | "bfi" | "szext" | "bmsk" | "prmt" => (Class::Integer, 0, bits::decode),
        "set" | "setp" | "selp" | "slct" => (by_type, 0, compare::decode),
        "cvt" => (Class::Conversion, 0, convert::decode),
        "mov" | "cvta" | "isspacep" | "createpolicy" => (Class::Move, 0, moves::decode),
        "mapa" | "getctarank" => (Class::Move, 90, moves::decode),
        "ld" | "ldu" | "st" | "prefetch" | "prefetchu" | "applypriority" | "discard" => {
            (Class::Memory, 0, memory::decode)
        }
        "atom" | "red" => (Class::Atomic, 0, atomic::decode),
        "cp" if decoder.has("bulk") => (Class::Memory, 90, bulk::decode),
        "cp" => (Class::Memory, 80, copies::decode),
        "tensormap" => (Class::Memory, 90, tensor::decode_edit),
        "shfl" | "vote" | "match" | "activemask" => (Class::Subgroup, 0, exchange::decode),
        "redux" => (Class::Subgroup, 80, exchange::decode),
        "elect" => (Class::Subgroup, 90, exchange::decode),
        "bar" | "barrier" | "fence" | "membar" => (Class::Synchronization, 0, barrier::decode),
        "mbarrier" => (Class::Synchronization, 80, mbarrier::decode),
        "mma" => (Class::Matrix, 0, matrix::mma::decode),
        "wmma" => (Class::Matrix, 0, matrix::wmma::decode),
        "wgmma" => (Class::Matrix, 90, matrix::wgmma::decode),
        "tcgen05" => (Class::Matrix, 100, matrix::tcgen05::decode),
        "clusterlaunchcontrol" => (Class::Synchronization, 100, cancellation::decode),
        "ldmatrix" | "movmatrix" => (Class::Matrix, 0, matrix::movement::decode),
        "stmatrix" => (Class::Matrix, 90, matrix::movement::decode),
        "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "brkpt" | "nanosleep" | "pmevent" | "alloca"
        | "stacksave" | "stackrestore" => (Class::Control, 0, control::decode),
        "setmaxnreg" | "griddepcontrol" => (Class::Control, 90, control::decode),
        _ => return Err(decoder.not_modelled()),
    };
    decoder.require_chip(sm)?;
    decoder.class = class;
    family(decoder)
}

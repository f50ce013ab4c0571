//! Chooses what multiplies two tiles: one of the chip's matrix instructions, or each thread's own registers.

use gpu_opt_objects::float::{BF16, F16};

use super::operand::{Direction, Operand};
use crate::chip::{Chip, Family, Instruction};
use crate::ty::Ty;

/// Which factor of a product something belongs to.
pub const LEFT: usize = 0;
pub const RIGHT: usize = 1;

#[derive(Clone, PartialEq)]
pub struct Cores {
    /// With none, threads multiply and add one number at a time.
    pub instruction: Option<Instruction>,
    /// The types in which the factors lie in workgroup memory.
    pub factors: [Ty; 2],
    pub sum: Ty,
}

/// Whether an instruction that takes `name` can take every number of `operand`, and in what type.
fn taken_as(operand: &Operand, name: &str) -> Option<Ty> {
    let ty = Ty::parse(name);
    let fits = match (operand.ty(), ty) {
        (Ty::Integer(bits), Ty::Integer(room)) if name.starts_with('u') => operand.is_unsigned && bits <= room,
        (Ty::Integer(bits), Ty::Integer(room)) => bits + u32::from(operand.is_unsigned) <= room,
        (Ty::Float(own), Ty::Float(F16 | BF16)) => operand.ty() == ty || own.bits <= 8 && operand.ty().has_zero(),
        (Ty::Float(_), Ty::F32 | Ty::F64) => operand.ty().bits() <= ty.bits(),
        (own, _) => own == ty,
    };
    fits.then_some(ty)
}

fn sum_of(factor: Ty) -> Ty {
    match factor {
        Ty::F64 => Ty::F64,
        Ty::Float(_) => Ty::F32,
        _ => Ty::I32,
    }
}

impl Cores {
    /// Those that can sum the products of each of `pairs` exactly as they are, the best first.
    pub fn all_for(chip: &Chip, pairs: &[[Operand; 2]], sum: Ty) -> Vec<Self> {
        let mut all = Vec::new();
        for instruction in &chip.instructions {
            // Some families are given the right factor first.
            let mut names = instruction.factors;
            if takes_right_first(instruction.family) {
                names.reverse();
            }
            let takes =
                |pair: &[Operand; 2]| [LEFT, RIGHT].iter().all(|&side| taken_as(&pair[side], names[side]).is_some());
            let factors = names.map(Ty::parse);
            if pairs.iter().all(takes) && sum_of(factors[LEFT]) == sum {
                all.push(Self { instruction: Some(instruction.clone()), factors, sum });
            }
        }
        // A narrower type is faster, whatever the instruction.
        all.sort_by_key(|cores| cores.factors[LEFT].size());
        all.push(Self { instruction: None, factors: [sum; 2], sum });
        all
    }

    pub fn family(&self) -> Option<Family> {
        self.instruction.as_ref().map(|instruction| instruction.family)
    }

    pub fn name(&self) -> &'static str {
        match self.family() {
            None => "registers",
            Some(Family::MmaSync | Family::DoubleMmaSync) => "mma.sync",
            Some(Family::Wgmma) => "wgmma",
            Some(Family::Tcgen05) => "tcgen05",
            Some(Family::Mfma) => "MFMA",
            Some(Family::Wmma | Family::Wmma2) => "WMMA",
        }
    }

    /// The bytes in an element of a factor.
    pub fn size(&self) -> i64 {
        self.factors[LEFT].size()
    }

    /// The threads that together make one part of a block's tile.
    pub fn lanes(&self) -> i64 {
        match self.family() {
            Some(Family::Wgmma | Family::Tcgen05) => 128,
            Some(Family::Mfma) => 64,
            _ => 32,
        }
    }

    /// Whether those can make a part of this many rows and columns.
    pub fn can_make(&self, [rows, columns]: [i64; 2]) -> bool {
        let fewest_rows = match self.family() {
            None => 8,
            Some(Family::Wgmma | Family::Tcgen05) => 64,
            Some(_) => 16,
        };
        rows >= fewest_rows && columns >= 16
    }

    /// The direction in which the factor `side` must run in workgroup memory, if it runs `along` in global memory.
    pub fn direction_for(&self, side: usize, along: Direction) -> Direction {
        match self.family() {
            None if side == RIGHT => Direction::Lines,
            // These transpose as they read.
            Some(Family::MmaSync | Family::Wgmma | Family::Tcgen05) if self.size() == 2 => along,
            _ => Direction::Depth,
        }
    }

    /// About how many bytes of factors a thread holds while it multiplies.
    pub fn operand_bytes(&self) -> i64 {
        8 * self.instruction.as_ref().map_or(self.size(), |instruction| instruction.operand.1.into())
    }

    /// Whether each thread's sums, once rounded, are just the part of a left factor that it must hold.
    pub fn multiplies_its_own_sums(&self) -> bool {
        match self.family() {
            Some(Family::MmaSync | Family::Wgmma | Family::Wmma2) => self.size() == 2,
            Some(Family::Mfma) => self.size() <= 4,
            _ => false,
        }
    }

    /// Whether it then has its terms in the order of [`Layout::is_interleaved`](super::layout::Layout::is_interleaved).
    pub fn interleaves_its_sums(&self) -> bool {
        self.family() == Some(Family::Mfma) && self.size() == 2
    }

    /// Whether a multiplication goes on reading its tiles while the threads take their next step.
    pub fn is_asynchronous(&self) -> bool {
        matches!(self.family(), Some(Family::Wgmma | Family::Tcgen05))
    }

    /// Whether the sums are in tensor memory, and not in the threads' registers, until the last step.
    pub fn uses_tensor_memory(&self) -> bool {
        self.family() == Some(Family::Tcgen05)
    }
}

/// With the factors exchanged, these leave each lane with neighbours in a row of the result, and not in a column.
pub fn takes_right_first(family: Family) -> bool {
    matches!(family, Family::Mfma | Family::Wmma | Family::Wmma2)
}

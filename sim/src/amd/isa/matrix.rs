//! MFMA and WMMA, dense and sparse, with the layouts of AMD's manuals.

use super::narrow::{least_exponent, value_of};
use crate::accumulation::{Accumulation, Number};
use crate::amd::decoder::{Decoder, Step, step};
use crate::amd::operands::Input;
use crate::amd::registers::{Field, Span, Value};
use crate::amd::syntax::Term;
use crate::amd::target::Target;
use crate::amd::types::{F32, Kind, Type, U32};
use crate::amd::waits::Receipt;
use crate::amd::wave::Wave;
use crate::engine::Context;
use crate::finite::scale_of;
use crate::float::{Format, NEAREST};
use crate::lanes::low_bits;
use crate::stats::Class;
use crate::unwritten::Word;
use crate::{Fault, Result};

/// The bits of a single that `xf32` ignores.
const XF32_UNUSED: u64 = low_bits(13);

/// The elements along `k` that share a scale.
const SCALED_RUN: usize = 32;
/// The formats that `cbsz` and `blgp` choose from in an `f8f6f4` product.
const MIXED_FORMATS: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];

/// One matrix as a wave holds it.
#[derive(Clone, Copy)]
struct Fragment {
    term: Term,
    ty: Type,
    /// The elements that each lane has.
    count: usize,
    /// The bits from each element to the next, and before the first.
    pitch: u32,
    shift: u32,
    is_negated: bool,
}

impl Fragment {
    fn new(term: Term, ty: Type, count: usize) -> Self {
        Self { term, ty, count, pitch: ty.bits, shift: 0, is_negated: false }
    }

    fn place(&self, span: Span, element: usize) -> (Span, Field) {
        let bit = element as u32 * self.pitch + self.shift;
        let field = Field { shift: bit % 32, bits: self.ty.bits };
        (span.part(bit as usize / 32, (field.shift + field.bits).div_ceil(32) as usize), field)
    }

    /// Each element's value in every lane.
    fn read(&self, wave: &mut Wave<'_>, context: &Context<'_>) -> Result<Vec<Value>> {
        let read = |element| {
            let mut input = Input::new(self.term, self.ty);
            if let Term::Vector(span) = self.term {
                let (span, field) = self.place(span, element);
                input.term = Term::Vector(span);
                input.field = field;
            }
            input.is_negated = self.is_negated;
            input.read(wave, context, wave.target.all_lanes())
        };
        (0..self.count).map(read).collect()
    }
}

/// A factor's numbers, with a row of `k` for each row of A or column of B, block after block.
struct Factor {
    numbers: Vec<Number>,
    has_unwritten: Vec<bool>,
}

/// `D = A * B + C` for some blocks at once, where A is `side` by `k` and B is `k` by `side`.
struct Product {
    target: Target,
    side: usize,
    k: usize,
    blocks: usize,
    factors: [Fragment; 2],
    addend: Fragment,
    result: Span,
    /// For a sparse A: the register that says where its elements are, and which of the sets in it to use.
    positions: Option<(Span, usize)>,
    /// A is taken from the block `broadcast.1` of each `broadcast.0`.
    broadcast: (usize, usize),
    /// How B's lanes are permuted.
    pattern: i64,
    /// For each factor, the exponent by which each run of [`SCALED_RUN`] is scaled.
    scales: Option<[Input; 2]>,
    /// Whether the factors may differ in width.
    is_mixed: bool,
    unused_bits: u64,
    saturates: bool,
    accumulation: Accumulation,
}

impl Product {
    /// The block and the row of an element of C and D. The column is the lane's place in its group of `side`.
    fn sum_layout(&self, lane: usize, element: usize) -> (usize, usize) {
        let group = lane / self.side;
        let groups = self.target.lanes / self.side;
        let row = match (self.target.major, self.addend.ty.bits, self.side) {
            (9, 64, 4) => return (group % 4, group / 4),
            (9, _, 4) => return (group, element),
            (9, 64, _) | (11, ..) => element * groups + group,
            (9, ..) => (element / 4 * groups + group) * 4 + element % 4,
            _ => group % 2 * 8 + group / 2 * 4 + element,
        };
        (row / self.side, row % self.side)
    }

    fn lane_of_b(&self, lane: usize) -> usize {
        match self.pattern {
            0 => lane,
            1 => lane % 32,
            2 => lane % 32 + 32,
            3 => (lane + 16) % 64,
            quarter => lane % 16 + 16 * (quarter as usize % 4),
        }
    }

    /// The place along `k` of an element of the lanes in `group`. Factors of one width are in the same order, so that
    /// any will do for them. Beside narrower ones, bytes come in two runs, each from its own half.
    fn place_along_k(&self, ty: Type, group: usize, element: usize) -> usize {
        match self.is_mixed && ty.bits == 8 {
            true => element / 16 * self.k / 2 + group * 16 + element % 16,
            false => group * self.factors[1].count + element,
        }
    }

    fn factor(&self, wave: &mut Wave<'_>, context: &Context<'_>, which: usize) -> Result<Factor> {
        let fragment = self.factors[which];
        let rows = self.blocks * self.side;
        let elements = fragment.read(wave, context)?;
        let positions = match self.positions.filter(|_| which == 0) {
            Some((span, set)) => Some(
                wave.known_vector(context, span, self.target.all_lanes(), "used as an index")?
                    .map(|it| it >> (2 * fragment.count * set)),
            ),
            None => None,
        };
        let least_exponent = least_exponent(fragment.ty, self.target);
        let mut factor = Factor { numbers: vec![Number::ZERO; rows * self.k], has_unwritten: vec![false; rows] };
        for lane in 0..self.target.lanes {
            let row = lane % rows;
            let holder = if which == 1 { self.lane_of_b(lane) } else { lane };
            for (number, element) in elements.iter().enumerate() {
                let within_lane =
                    positions.map_or(number, |it| number / 2 * 4 + (it[lane] >> (2 * number) & 3) as usize);
                let k = self.place_along_k(fragment.ty, lane / rows, within_lane);
                let word = element.word(holder);
                if k < self.k {
                    let value = value_of(fragment.ty, self.target, word.bits & !self.unused_bits);
                    factor.numbers[row * self.k + k] = Number::new(value, least_exponent);
                    factor.has_unwritten[row] |= word.unwritten != 0;
                } else if self.target.major == 11 && word != element.word(row) && word.unwritten == 0 {
                    return Err(context.fault(
                        Fault::Misuse,
                        lane,
                        "each 16 lanes must hold the same factors for WMMA",
                    ));
                }
            }
        }
        if let Some(scales) = self.scales {
            let scales = scales[which].read(wave, context, self.target.all_lanes())?;
            for lane in 0..self.target.lanes {
                let row = lane % rows;
                let scale = scales.word(lane);
                let run = &mut factor.numbers[row * self.k + lane / rows * SCALED_RUN..][..SCALED_RUN];
                for number in run.iter_mut() {
                    number.value *= scale_of(scale.bits as u8);
                }
                factor.has_unwritten[row] |= scale.unwritten != 0;
            }
        }
        Ok(factor)
    }

    fn execute(&self, wave: &mut Wave<'_>, context: &Context<'_>) -> Result<()> {
        let a = self.factor(wave, context, 0)?;
        let b = self.factor(wave, context, 1)?;
        let ty = self.addend.ty;
        for (number, mut sums) in self.addend.read(wave, context)?.into_iter().enumerate() {
            for lane in 0..self.target.lanes {
                let (block, row) = self.sum_layout(lane, number);
                let addend = sums.word(lane);
                let block_of_a = (block - block % self.broadcast.0 + self.broadcast.1) % self.blocks;
                let row = block_of_a * self.side + row;
                let column = block * self.side + lane % self.side;
                let left = &a.numbers[row * self.k..][..self.k];
                let right = &b.numbers[column * self.k..][..self.k];
                let start = value_of(ty, self.target, addend.bits);
                let sum = self.accumulation.apply(left, right, start, ty.format().unwrap_or(Format::F64));
                let bits = match ty.format() {
                    Some(format) => format.encode(sum, NEAREST),
                    None if self.saturates => ty.saturate(sum as i128),
                    None => sum as i64 as u64,
                };
                let is_unwritten = a.has_unwritten[row] || b.has_unwritten[column] || addend.unwritten != 0;
                sums.set(lane, Word { bits, unwritten: if is_unwritten { u64::MAX } else { 0 } });
            }
            let place = self.addend.place(self.result, number);
            wave.load_vector(context, place, &sums, self.target.all_lanes(), Receipt::default())?;
        }
        Ok(())
    }
}

/// From `32x32x8f16` or `32x32x8_f16` and the words after it: the side, `k`, and the two factors' types.
fn read_shape(words: &[&str]) -> Option<(usize, usize, [Type; 2])> {
    let [side, _, rest] = words.first()?.splitn(3, 'x').collect::<Vec<_>>()[..] else { return None };
    let (k, attached) = rest.split_at(rest.find(|letter: char| letter.is_ascii_alphabetic()).unwrap_or(rest.len()));
    let names = std::iter::once(attached).chain(words[1..].iter().copied());
    let types = Vec::from_iter(
        names.filter_map(|name| if matches!(name, "xf32" | "f8f6f4") { Some(F32) } else { Type::named(name) }),
    );
    Some((side.parse().ok()?, k.parse().ok()?, [*types.first()?, *types.last()?]))
}

/// The rule by which `target` adds up products of `factor`. `shape` has the words of the instruction's name.
fn accumulation(target: Target, factor: Type, shape: &[&str], is_sparse: bool) -> Accumulation {
    // The zeros that a sparse factor leaves out take no place in a block.
    let spread = 1 + usize::from(is_sparse);
    let in_stages = |terms: usize, chains: usize| Accumulation::TwoStages { terms: terms * spread, chains };
    match (target.chip.version(), factor.format()) {
        ((9, 4, _), _) if shape.contains(&"xf32") => in_stages(4, 1),
        (_, Some(Format::F32 | Format::F64)) => Accumulation::Fused,
        ((9, 0, _), Some(Format::BF16)) if !shape.contains(&"1k") => Accumulation::Pairwise { terms: 2 },
        ((9, 0, _), Some(_)) => Accumulation::Pairwise { terms: 4 },
        ((9, 4, _), Some(Format::F16 | Format::BF16)) => in_stages(8, 1),
        ((9, 4, _), Some(_)) => in_stages(16, 2),
        _ => Accumulation::Once,
    }
}

/// The two operands after the addend, with the byte of each that the modifiers pick.
fn read_scales(decoder: &mut Decoder<'_>) -> Option<[Input; 2]> {
    let [low, high] = ["op_sel", "op_sel_hi"].map(|name| decoder.switches(name).unwrap_or(0));
    let [a, b] = [0, 1].map(|number| {
        let field = Field { shift: 8 * (low >> number & 1) + 16 * (high >> number & 1), bits: 8 };
        let mut input = Input::new(decoder.operand()?, U32);
        input.field = field;
        Some(input)
    });
    Some([a?, b?])
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> Option<(Class, Step)> {
    let words = Vec::from_iter(decoder.mnemonic.split('_').filter(|word| *word != "scale"));
    let target = decoder.target;
    let ["v", family @ ("mfma" | "wmma" | "smfmac" | "swmmac"), sum, shape @ ..] = &words[..] else { return None };
    let sum = Type::named(sum)?;
    let (side, k, mut types) = read_shape(shape)?;
    let is_sparse = family.starts_with('s');
    let result = decoder.vector()?;
    let a = decoder.vector()?;
    let b = decoder.vector()?;
    let last = decoder.term()?;
    let [mut group, chosen, mut pattern, key] =
        ["cbsz", "abid", "blgp", "index_key"].map(|name| decoder.number(name).unwrap_or(0));
    let is_mixed = shape.contains(&"f8f6f4");
    if is_mixed {
        let format = |number: &mut i64| Type::named(MIXED_FORMATS.get(std::mem::take(number) as usize)?);
        types = [format(&mut group)?, format(&mut pattern)?];
    }
    let scales = if decoder.operands_left() > 0 { Some(read_scales(decoder)?) } else { None };
    // The sparse forms with 4-bit elements, and gfx950's longer ones, pair their factors in other ways.
    if is_sparse && (types[0].bits == 4 || target.major == 9 && a.count > 2) {
        return None;
    }
    let blocks = if target.major == 9 { result.count * 64 * 32 / (side * side * sum.bits as usize) } else { 1 };
    let mut factors = [(a, types[0]), (b, types[1])]
        .map(|(span, ty)| Fragment::new(Term::Vector(span), ty, span.count * 32 / ty.bits as usize));
    let mut addend =
        Fragment::new(if is_sparse { Term::Vector(result) } else { last }, sum, blocks * side * side / target.lanes);
    if target.major == 11 && sum.bits == 16 {
        addend.pitch = 32;
        addend.shift = 16 * (decoder.switches("op_sel").unwrap_or(0) >> 2 & 1);
    }

    // For integers, these say which factors are signed. For halves, each is for one half of every register.
    let [low, high] = ["neg_lo", "neg_hi"].map(|name| decoder.switches(name).unwrap_or(0));
    let negations = decoder.switches("neg").unwrap_or(low);
    if sum.format().is_some() && (high != low & 3) {
        return None;
    }
    for (number, fragment) in
        factors.iter_mut().chain([&mut addend]).enumerate().filter(|(n, _)| negations >> n & 1 != 0)
    {
        match fragment.ty.format() {
            Some(_) => fragment.is_negated = true,
            None if number < 2 => fragment.ty.kind = Kind::Signed,
            None => return None,
        }
    }

    let positions = match (is_sparse, last) {
        (true, Term::Vector(span)) => {
            Some((span, (key + if group == 0 { chosen } else { 0 }) as usize % (16 / factors[0].count).max(1)))
        }
        _ => None,
    };
    let product = Product {
        target,
        side,
        k,
        blocks,
        factors,
        addend,
        result,
        positions,
        broadcast: if is_sparse { (1, 0) } else { (1 << group, chosen as usize) },
        pattern,
        scales,
        is_mixed,
        unused_bits: if shape.contains(&"xf32") { XF32_UNUSED } else { 0 },
        saturates: decoder.flag("clamp"),
        accumulation: accumulation(target, types[0], shape, is_sparse),
    };
    Some((Class::Matrix, step(move |wave, context| product.execute(wave, context))?))
}

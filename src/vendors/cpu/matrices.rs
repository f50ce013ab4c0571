//! The matrix instructions that `gpu.subgroup_mma_*` becomes on sm_80 and on CDNA, as calls of `matrices.ll`.
//!
//! A lane puts its registers in a record on its stack, which the other lanes read. AMD says which lane holds which
//! element. NVIDIA does not, so here its lanes simply hold a matrix's lines in order.

use crate::llvm::{Builder, Instruction, LlvmModule, Value};

/// Where a record has the lane's parts of A, B, C and the result.
const PARTS: [u64; 4] = [0, 64, 128, 192];
const RECORD_SIZE: u64 = 256;
const WARP_SIZE: u64 = 32;

/// The type of a matrix's elements, numbered as `matrices.ll` does.
#[derive(Clone, Copy, PartialEq)]
enum Number {
    F16 = 0,
    F32 = 1,
    Tf32 = 2,
    F64 = 3,
    S8 = 4,
    U8 = 5,
    S32 = 6,
}

impl Number {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "f16" => Self::F16,
            "f32" => Self::F32,
            "tf32" => Self::Tf32,
            "f64" => Self::F64,
            "s8" => Self::S8,
            "u8" => Self::U8,
            "s32" => Self::S32,
            _ => return None,
        })
    }

    fn bytes(self) -> u64 {
        match self {
            Self::S8 | Self::U8 => 1,
            Self::F16 => 2,
            Self::F32 | Self::Tf32 | Self::S32 => 4,
            Self::F64 => 8,
        }
    }

    /// How many of a factor's `elements` a lane of NVIDIA's has room for. Of halves that is always 16.
    fn held_of(self, elements: u64) -> u64 {
        if self == Self::F16 { 16 } else { elements / WARP_SIZE }
    }
}

enum MatrixStep {
    Product(Product),
    Move(Move),
}

struct Product {
    /// M, N and K.
    shape: [u64; 3],
    is_amd: bool,
    factor: Number,
    addend: Number,
    result: Number,
}

/// A load or a store of NVIDIA's.
struct Move {
    stores: bool,
    element: Number,
    /// The elements that a lane has room for.
    count: u64,
    /// The lanes hold so many lines, of this length: B's columns, or another matrix's rows.
    lines: u64,
    length: u64,
    /// Whether a line's elements are side by side in memory.
    is_contiguous: bool,
}

fn decode(intrinsic: &str) -> Option<MatrixStep> {
    match intrinsic.strip_prefix("llvm.amdgcn.mfma.") {
        Some(name) => decode_mfma(name).map(MatrixStep::Product),
        None => decode_wmma(intrinsic.strip_prefix("llvm.nvvm.wmma.")?),
    }
}

fn decode_mfma(name: &str) -> Option<Product> {
    let (depth, factor, sum) = match name {
        "f32.16x16x16f16" => (16, Number::F16, Number::F32),
        "f32.16x16x4f32" => (4, Number::F32, Number::F32),
        "f64.16x16x4f64" => (4, Number::F64, Number::F64),
        "i32.16x16x16i8" => (16, Number::S8, Number::S32),
        "i32.16x16x32.i8" => (32, Number::S8, Number::S32),
        _ => return None,
    };
    Some(Product { shape: [16, 16, depth], is_amd: true, factor, addend: sum, result: sum })
}

fn decode_wmma(name: &str) -> Option<MatrixStep> {
    let words = Vec::from_iter(name.split('.'));
    let sizes = words[0].split(['m', 'n', 'k']).skip(1).map(|size| size.parse().ok());
    let shape @ [m, n, k]: [u64; 3] = sizes.collect::<Option<Vec<_>>>()?.try_into().ok()?;
    let product =
        |factor, addend, result| Some(MatrixStep::Product(Product { shape, is_amd: false, factor, addend, result }));
    match words[1..] {
        ["mma", _, _, factor] => match Number::named(factor)? {
            Number::Tf32 => product(Number::Tf32, Number::F32, Number::F32),
            Number::F64 => product(Number::F64, Number::F64, Number::F64),
            bytes => product(bytes, Number::S32, Number::S32),
        },
        ["mma", _, _, result, addend] => product(Number::F16, Number::named(addend)?, Number::named(result)?),
        [direction @ ("load" | "store"), role, layout, "stride", element, _] => {
            let element = Number::named(element)?;
            let (lines, length, count) = match role {
                "a" => (m, k, element.held_of(m * k)),
                "b" => (n, k, element.held_of(n * k)),
                _ => (m, n, m * n / WARP_SIZE),
            };
            let is_contiguous = (layout == "col") == (role == "b");
            Some(MatrixStep::Move(Move { stores: direction == "store", element, count, lines, length, is_contiguous }))
        }
        _ => None,
    }
}

/// Whether the CPU device can run the intrinsic `name` as a matrix instruction.
pub(super) fn is_handled(name: &str) -> bool {
    decode(name).is_some()
}

/// Whether it can run this call of one. An MFMA may ask for its factors to be copied between lanes, which is not
/// modelled.
pub(super) fn takes(intrinsic: &str, call: Instruction<'_>) -> bool {
    match decode(intrinsic) {
        Some(MatrixStep::Product(product)) if product.is_amd => {
            call.operands()[3..].iter().all(|it| it.as_integer() == Some(0))
        }
        _ => true,
    }
}

pub(super) fn lower(module: &mut LlvmModule) {
    Builder::edit(module, |module, builder| {
        for intrinsic in module.functions() {
            let Some(step) = decode(&intrinsic.name()) else { continue };
            for call in intrinsic.calls() {
                let Some(&first) = call
                    .function()
                    .and_then(|it| Some(it.blocks().first()?.instructions()))
                    .unwrap_or_default()
                    .first()
                else {
                    continue;
                };
                let record = builder.before(first, |builder| builder.stack_bytes(RECORD_SIZE));
                builder.replace(call, |builder| match &step {
                    MatrixStep::Product(product) => product.build(module, builder, call, record),
                    MatrixStep::Move(transfer) => transfer.build(module, builder, call, record),
                });
            }
        }
    });
}

/// Stores `registers` side by side, until they have filled `bytes`.
fn spill<'m>(
    module: &LlvmModule,
    builder: &Builder<'m>,
    registers: &mut impl Iterator<Item = Value<'m>>,
    record: Value<'m>,
    bytes: std::ops::Range<u64>,
) {
    let mut offset = bytes.start;
    while offset < bytes.end {
        let Some(register) = registers.next() else { return };
        builder.store(register, record, offset);
        offset += module.layout_of(register.ty()).0;
    }
}

impl Product {
    fn build<'m>(
        &self,
        module: &LlvmModule,
        builder: &Builder<'m>,
        call: Instruction<'m>,
        record: Value<'m>,
    ) -> Value<'m> {
        let [m, n, k] = self.shape;
        let mut registers = call.operands().into_iter();
        let held = [self.factor.held_of(m * k), self.factor.held_of(n * k)].map(|count| count * self.factor.bytes());
        // AMD has one operand for each matrix.
        let sizes = if self.is_amd { [1; 3] } else { [held[0], held[1], m * n / WARP_SIZE * self.addend.bytes()] };
        for (start, size) in PARTS.into_iter().zip(sizes) {
            spill(module, builder, &mut registers, record, start..start + size);
        }
        let mut arguments = vec![record];
        arguments.extend(self.shape.map(|size| builder.constant(32, size)));
        arguments.push(builder.constant(1, self.is_amd.into()));
        arguments.extend([self.factor, self.addend, self.result].map(|kind| builder.constant(32, kind as u64)));
        builder.call("cpu.matrix.product", &arguments, builder.void());
        builder.load(call.value().ty(), record, PARTS[3])
    }
}

impl Move {
    fn build<'m>(
        &self,
        module: &LlvmModule,
        builder: &Builder<'m>,
        call: Instruction<'m>,
        record: Value<'m>,
    ) -> Value<'m> {
        // The address comes first and the stride last, with the registers of a store between them.
        let operands = call.operands();
        let address = builder.cast(operands[0], builder.pointer(0));
        let stride = operands[operands.len() - 1];
        if self.stores {
            spill(module, builder, &mut operands[1..].iter().copied(), record, 0..self.count * self.element.bytes());
        }
        let mut arguments = vec![record, address, builder.constant(1, self.stores.into())];
        let share = self.lines * self.length / WARP_SIZE;
        arguments.extend([self.element.bytes(), self.count, share, self.length].map(|it| builder.constant(32, it)));
        let one = builder.constant(32, 1);
        arguments.extend(if self.is_contiguous { [one, stride] } else { [stride, one] });
        let moved = builder.call("cpu.matrix.move", &arguments, builder.void());
        if self.stores { moved } else { builder.load(call.value().ty(), record, 0) }
    }
}

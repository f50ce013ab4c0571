//! The instructions for narrow floats, on the chips that have them.

use gpu_opt_objects::float::{E4M3FN, E5M2, Format};
use gpu_opt_objects::nvidia::Chip;

use crate::Result;
use crate::build::Builder;
use crate::mlir::{Ir, Value};
use crate::pipeline::PassOptions;
use crate::scalars::narrow_floats::{self, PairInstructions};

pub(crate) fn lower_narrow_floats(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    let chip: Chip = options.require("chip")?;
    narrow_floats::lower(ir, Some(&chip))
}

fn name(format: Format) -> &'static str {
    if format == E4M3FN { "e4m3x2" } else { "e5m2x2" }
}

impl PairInstructions for Chip {
    fn has(&self, format: Format) -> bool {
        matches!(format, E4M3FN | E5M2) && self.has_eight_bit_floats()
    }

    fn widen<'a>(&self, build: Builder<'a>, format: Format, codes: Value<'a>) -> Value<'a> {
        let types = build.types();
        let intrinsic = format!("nvvm.{}.to.f16x2.rn", name(format));
        let codes = build.resize_unsigned(codes, types.integer(16));
        let halves = build.intrinsic(&intrinsic, &[codes], types.vector(&[2], types.f16()));
        build.cast("arith.extf", halves, types.vector(&[2], types.f32()))
    }

    fn narrow<'a>(&self, build: Builder<'a>, format: Format, [low, high]: [Value<'a>; 2]) -> Value<'a> {
        let codes =
            build.intrinsic(&format!("nvvm.ff.to.{}.rn", name(format)), &[high, low], build.types().integer(16));
        build.resize_unsigned(codes, build.types().integer(32))
    }
}

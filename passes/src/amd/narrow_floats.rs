//! The instructions for narrow floats, on the chips that have them.

use gpu_opt_objects::amd::{Chip, TargetId};
use gpu_opt_objects::float::{E2M1FN, E4M3FN, E4M3FNUZ, E5M2, E5M2FNUZ, Format};

use crate::Result;
use crate::build::Builder;
use crate::mlir::{Ir, Value};
use crate::pipeline::PassOptions;
use crate::scalars::narrow_floats::{self, PairInstructions};

pub(crate) fn lower_narrow_floats(ir: &mut Ir<'_>, options: &PassOptions) -> Result<()> {
    narrow_floats::lower(ir, Some(&options.require::<TargetId>("chip")?.chip))
}

fn name(format: Format) -> &'static str {
    if format.fraction_bits == 3 { "fp8" } else { "bf8" }
}

impl PairInstructions for Chip {
    fn has(&self, format: Format) -> bool {
        match format {
            E4M3FNUZ | E5M2FNUZ => self.has_fnuz_floats(),
            E4M3FN | E5M2 => self.has_ocp_floats(),
            E2M1FN => self.has_four_bit_floats(),
            _ => false,
        }
    }

    fn widen<'a>(&self, build: Builder<'a>, format: Format, codes: Value<'a>) -> Value<'a> {
        let single = build.types().f32();
        let pair = build.types().vector(&[2], build.types().f32());
        match format {
            E2M1FN => build.intrinsic(
                "amdgcn.cvt.scalef32.pk.f32.fp4",
                &[codes, build.float(single, 1.0), build.i32(0)],
                pair,
            ),
            _ => build.intrinsic(&format!("amdgcn.cvt.pk.f32.{}", name(format)), &[codes, build.boolean(false)], pair),
        }
    }

    fn narrow<'a>(&self, build: Builder<'a>, format: Format, [low, high]: [Value<'a>; 2]) -> Value<'a> {
        let zero = build.i32(0);
        let word = build.types().integer(32);
        if format == E2M1FN {
            let one = build.float(build.types().f32(), 1.0);
            return build.intrinsic("amdgcn.cvt.scalef32.pk.fp4.f32", &[zero, low, high, one, zero], word);
        }
        build.intrinsic(&format!("amdgcn.cvt.pk.{}.f32", name(format)), &[low, high, zero, build.boolean(false)], word)
    }
}

//! The matrix instructions, and what their decoding shares.

mod descriptor;
mod elements;
pub(super) mod mma;
pub(super) mod movement;
mod product;
pub(super) mod tcgen05;
pub(super) mod wgmma;
pub(super) mod wmma;

use elements::{Matrix, per_register};
use product::Product;

use crate::engine::Context;
use crate::lanes::{self, Mask};
use crate::ptx::decoder::Decoder;
use crate::ptx::registers::ALL;
use crate::ptx::types::{Kind, Type};
use crate::ptx::warp::Warp;
use crate::{Fault, Result};

/// A is `m` by `k`, B is `k` by `n`, and C and D are `m` by `n`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    m: usize,
    n: usize,
    k: usize,
}

impl Shape {
    fn read(decoder: &mut Decoder<'_, '_, '_>) -> Result<Self> {
        let parse = |name: &str| {
            let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
            let (n, k) = rest.split_once('k')?;
            let size = |digits: &str| {
                digits.parse().ok().filter(|size: &usize| (4..=512).contains(size) && size.is_multiple_of(4))
            };
            Some(Self { m: size(m)?, n: size(n)?, k: size(k)? })
        };
        decoder.take(parse).ok_or_else(|| decoder.not_modelled())
    }
}

impl Decoder<'_, '_, '_> {
    /// Adds a step that needs all 32 lanes.
    fn whole_warp(&mut self, step: impl Fn(&mut Warp<'_>, &mut Context<'_>) -> Result<()> + Send + Sync + 'static) {
        self.ignore(&["sync", "aligned"]);
        self.is_aligned = true;
        self.step(move |warp, context, lanes: Mask| {
            if lanes != ALL {
                let why = format!(
                    "a matrix instruction needs all 32 threads of a warp, and only {} reach this one",
                    lanes.count_ones()
                );
                return Err(context.fault(Fault::Divergence, lanes::first(lanes), why));
            }
            step(warp, context)
        });
    }

    /// The type of a matrix's elements.
    fn element_type(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.require(!ty.is_pair && ty.bits <= 64 && ty.kind != Kind::Predicate).map(|()| ty)
    }
}

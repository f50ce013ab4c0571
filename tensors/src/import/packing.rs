//! `linalg.pack` and `linalg.unpack`, which cut some dimensions into tiles and move those inward.

use gpu_opt_passes::Result;
use gpu_opt_passes::mlir::{self, Op};

use super::{Importer, integers};
use crate::expr::{Expr, Tensor};

struct Packing {
    /// For each outer dimension of the packed tensor, the plain one that it counts.
    order: Vec<usize>,
    /// For each inner dimension, the plain one that it cuts, and its size.
    tiles: Vec<(usize, Expr)>,
}

impl Packing {
    fn tile_of(&self, axis: usize) -> Expr {
        self.tiles.iter().find(|(cut, _)| *cut == axis).map_or(1.into(), |(_, size)| *size)
    }
}

impl<'a> Importer<'a, '_> {
    /// Also checks the `packed` shape against the `plain` one. `sizes` are the tiles' that are operands.
    fn packing(&mut self, op: Op<'a>, sizes: &[mlir::Value<'a>], plain: &[Expr], packed: &[Expr]) -> Result<Packing> {
        let axes = |name| Vec::from_iter(integers(op, name).into_iter().map(|axis| axis as usize));
        let order = Some(axes("outer_dims_perm"))
            .filter(|order| !order.is_empty())
            .unwrap_or_else(|| (0..plain.len()).collect());
        let mut tiles = Vec::new();
        for ((axis, size), &actual) in axes("inner_dims_pos")
            .into_iter()
            .zip(self.mixed(op, "static_inner_tiles", sizes)?)
            .zip(&packed[plain.len()..])
        {
            let size = self.size(size);
            tiles.push((axis, self.same_size(size, actual)));
        }
        let packing = Packing { order, tiles };
        for (&axis, &count) in packing.order.iter().zip(packed) {
            self.assert((count * packing.tile_of(axis)).at_least(plain[axis]), "the tiles do not cover the tensor");
        }
        Ok(packing)
    }

    pub(super) fn pack(&mut self, op: Op<'a>) -> Result<Tensor> {
        let groups = op.operand_groups();
        let source = self.tensor(groups[0][0])?;
        let plain = self.shape(source);
        let packed = self.shape(self.tensor(groups[1][0])?);
        let packing = self.packing(op, &groups[3], &plain, &packed)?;
        let padding = self.scalars(&groups[2])?.pop().unwrap_or(Expr::zero(self.graph[source].ty));
        self.map(packed, |importer, indices| {
            let mut inner = vec![Expr::from(0); plain.len()];
            for (&axis, &index) in packing.order.iter().zip(indices) {
                inner[axis] = index * packing.tile_of(axis);
            }
            for (&(axis, _), &index) in packing.tiles.iter().zip(&indices[plain.len()..]) {
                inner[axis] = inner[axis] + index;
            }
            let is_inside = Expr::all(inner.iter().zip(&plain).map(|(index, &size)| index.below(size)));
            Ok(is_inside.select(importer.read_if(is_inside, source, &inner), padding))
        })
    }

    pub(super) fn unpack(&mut self, op: Op<'a>) -> Result<Tensor> {
        let operands = op.operands();
        let source = self.tensor(operands[0])?;
        let plain = self.shape(self.tensor(operands[1])?);
        let packing = self.packing(op, &operands[2..], &plain, &self.shape(source))?;
        self.map(plain, |importer, indices| {
            let outer = packing.order.iter().map(|&axis| indices[axis].over(packing.tile_of(axis)));
            let inner = packing.tiles.iter().map(|&(axis, size)| indices[axis].modulo(size));
            Ok(importer.read(source, &outer.chain(inner).collect::<Vec<_>>()))
        })
    }
}

//! Affine expressions as owned trees.

use mlir_sys::*;

/// One result of an affine map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AffineExpr {
    /// The map's operand with this number. Its symbols follow its dimensions.
    Operand(usize),
    /// A constant.
    Constant(i64),
    /// One of `+`, `*`, `mod`, `floordiv` and `ceildiv`.
    Binary(&'static str, Box<[Self; 2]>),
}

impl AffineExpr {
    /// # Safety
    /// `raw` must be live. `dimensions` is how many its map has.
    pub(super) unsafe fn from_raw(raw: MlirAffineExpr, dimensions: usize) -> Self {
        // SAFETY: each accessor follows the test for its kind of expression.
        unsafe {
            let name = match raw {
                _ if mlirAffineExprIsADim(raw) => return Self::Operand(mlirAffineDimExprGetPosition(raw) as usize),
                _ if mlirAffineExprIsASymbol(raw) => {
                    return Self::Operand(dimensions + mlirAffineSymbolExprGetPosition(raw) as usize);
                }
                _ if mlirAffineExprIsAConstant(raw) => return Self::Constant(mlirAffineConstantExprGetValue(raw)),
                _ if mlirAffineExprIsAAdd(raw) => "+",
                _ if mlirAffineExprIsAMul(raw) => "*",
                _ if mlirAffineExprIsAMod(raw) => "mod",
                _ if mlirAffineExprIsAFloorDiv(raw) => "floordiv",
                _ => "ceildiv",
            };
            let sides = [mlirAffineBinaryOpExprGetLHS(raw), mlirAffineBinaryOpExprGetRHS(raw)];
            Self::Binary(name, Box::new(sides.map(|side| Self::from_raw(side, dimensions))))
        }
    }

    /// How many operands a map needs to have it.
    pub fn operand_count(&self) -> usize {
        match self {
            Self::Operand(position) => position + 1,
            Self::Constant(_) => 0,
            Self::Binary(_, sides) => sides[0].operand_count().max(sides[1].operand_count()),
        }
    }
}

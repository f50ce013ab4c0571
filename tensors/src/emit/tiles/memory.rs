//! The workgroup memory that holds a kernel's tiles, and the accesses to it.

use crate::chip::Chip;
use crate::emit::intrinsics::{Raw, vector_type};
use crate::emit::writer::Writer;
use crate::expr::Expr;
use crate::tiling::layout::{BANK_BYTES, Layout, TILE_ALIGNMENT};
use crate::tiling::operand::Direction;
use crate::ty::{Ty, WIDEST};

const POINTER: &str = "!llvm.ptr<3>";
/// The start of the memory.
const TILES: &str = "%tiles";

/// A descriptor counts in units of this many bytes.
const UNIT: i64 = 16;

/// How a kernel gets its workgroup memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    /// It declares this many bytes.
    Static(i64),
    /// The launch gives it this many.
    Dynamic(i64),
}

impl Memory {
    pub fn on(chip: &Chip, bytes: i64) -> Self {
        if bytes as u64 <= chip.static_workgroup_memory { Self::Static(bytes) } else { Self::Dynamic(bytes) }
    }

    /// Makes it the memory of the tiles in the rest of the region.
    pub fn declare(self, writer: &mut Writer) {
        let (linkage, bytes) = match self {
            Self::Static(bytes) => ("internal", bytes),
            Self::Dynamic(_) => ("external", 0),
        };
        let attributes = format!("{{addr_space = 3 : i32, alignment = {TILE_ALIGNMENT} : i64}}");
        writer
            .globals
            .insert(format!("llvm.mlir.global {linkage} @tiles_{bytes}() {attributes} : !llvm.array<{bytes} x i8>"));
        writer.line(format!("{TILES} = llvm.mlir.addressof @tiles_{bytes} : {POINTER}"));
    }
}

#[derive(Clone, Copy)]
pub struct Tile {
    pub layout: Layout,
    /// The direction in which the layout's rows run.
    pub along: Direction,
    /// In bytes.
    pub start: Expr,
}

impl Tile {
    /// The row and the column of the layout that have an element.
    pub fn place(&self, line: Expr, depth: Expr) -> [Expr; 2] {
        match self.along {
            Direction::Depth => [line, depth],
            Direction::Lines => [depth, line],
        }
    }

    /// An element's offset in workgroup memory.
    pub fn offset(&self, line: Expr, depth: Expr) -> Expr {
        let [row, column] = self.place(line, depth);
        self.start + self.layout.offset(row, column)
    }

    /// What tells an asynchronous multiplication of the part that starts at `line` and `depth`. `base` is the
    /// [start of all tiles](Writer::start_of_tiles).
    pub fn descriptor(&self, base: Expr, line: Expr, depth: Expr) -> Expr {
        let layout = self.layout;
        // 1 is the swizzle of 128 bytes, 2 that of 64, and 3 that of 32.
        let swizzle = 1 + i64::from((BANK_BYTES / layout.row_bytes()).ilog2());
        let between_panels = if self.along == Direction::Lines { layout.panel_bytes() } else { UNIT };
        let between_eight_rows = 8 * layout.row_bytes();
        let fields = swizzle << 62 | (between_eight_rows / UNIT) << 32 | (between_panels / UNIT) << 16;
        let [row, column] = self.place(line, depth);
        // In a cluster, the higher bits of an address say which block's memory it is.
        let start = base.over(UNIT).modulo(1 << 14) + (self.start + layout.plain_offset(row, column)).over(UNIT);
        start.or(fields.into())
    }

    pub fn depth(&self) -> i64 {
        match self.along {
            Direction::Depth => self.layout.columns,
            Direction::Lines => self.layout.rows,
        }
    }
}

impl Writer {
    /// The address of the first tile, as a number.
    pub(super) fn start_of_tiles(&mut self) -> Expr {
        let address = self.assign(format!("llvm.ptrtoint {TILES} : {POINTER} to i32"));
        self.named(address, Ty::I32).resized(Ty::INDEX, false)
    }

    /// The address of the byte at `offset` among the tiles. The constant is added last, so that an instruction can hold it.
    pub(super) fn tile_address(&mut self, offset: Expr) -> Raw {
        let (varying, constant) = offset.split_constant();
        let mut name = TILES.to_owned();
        for part in [varying, constant.into()].into_iter().filter(|&part| part != 0.into()) {
            let part = self.index(part, true);
            name = self.assign(format!("llvm.getelementptr {name}[{part}] : ({POINTER}, i32) -> {POINTER}, i8"));
        }
        Raw { name, ty: POINTER.into() }
    }

    /// The `count` numbers of the type `ty` at `offset`, which is a multiple of their size.
    pub(super) fn read_tile(&mut self, offset: Expr, ty: Ty, count: usize) -> Vec<Expr> {
        let address = self.tile_address(offset).name;
        let access = vector_type(ty, count);
        let alignment = (ty.size() * count as i64).min(WIDEST);
        let name =
            self.assign(format!("llvm.load {address} {{alignment = {alignment} : i64}} : {POINTER} -> {access}"));
        self.elements_of(&Raw { name, ty: access }, ty, count)
    }

    pub(super) fn write_tile(&mut self, offset: Expr, elements: &[Expr]) {
        let stored: Vec<_> = elements.iter().map(|element| element.stored()).collect();
        let bytes = stored[0].ty().size() * stored.len() as i64;
        // As words, since a back end may write a vector of narrower numbers in parts.
        let value = if bytes < 4 {
            self.vector_of(&stored)
        } else {
            self.packed_as(&stored, &vector_type(Ty::I32, bytes as usize / 4))
        };
        let address = self.tile_address(offset).name;
        self.line(format!(
            "llvm.store {}, {address} {{alignment = {bytes} : i64}} : {}, {POINTER}",
            value.name, value.ty
        ));
    }
}

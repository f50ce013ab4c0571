//! Compiles a matrix product for 50 register tiles in parallel, and ranks them: `cargo run --example tuner [CHIP]`.

use std::cmp::Reverse;

use gpu_opt::{Compiler, Options, ProgramForm, Source};

/// Each thread sums a tile of `rows` by `columns`. More reuse takes more registers.
fn module(rows: u32, columns: u32) -> String {
    let a = format!("vector<{rows}xf32>");
    let b = format!("vector<{columns}xf32>");
    let tile = format!("vector<{rows}x{columns}xf32>");
    format!(
        "gpu.module @tile_{rows}x{columns} {{
           gpu.func @product(%a: memref<?x?x{a}>, %b: memref<?x?x{b}>, %c: memref<?x{tile}>, %depth: index) kernel
               attributes {{known_block_size = array<i32: 256, 1, 1>}} {{
             %start = arith.constant 0 : index
             %step = arith.constant 1 : index
             %zero = arith.constant dense<0.0> : {tile}
             %i = gpu.global_id x
             %total = scf.for %k = %start to %depth step %step iter_args(%sum = %zero) -> {tile} {{
               %column = memref.load %a[%k, %i] : memref<?x?x{a}>
               %row = memref.load %b[%k, %i] : memref<?x?x{b}>
               %next = vector.outerproduct %column, %row, %sum : {a}, {b}
               scf.yield %next : {tile}
             }}
             memref.store %total, %c[%i] : memref<?x{tile}>
             gpu.return
           }}
         }}\n"
    )
}

fn main() -> gpu_opt::Result<()> {
    let chip = std::env::args().nth(1).unwrap_or_else(|| "gfx1100".into());
    let tiles: Vec<_> = (1..=10).flat_map(|rows| [1, 2, 4, 8, 16].map(|columns| (2 * rows, columns))).collect();
    // The modules of one source are compiled in parallel, and their objects come back in order.
    let source =
        Source::new("tiles.mlir", tiles.iter().map(|&(rows, columns)| module(rows, columns)).collect::<String>());
    let output = Compiler::new(Options::new().target(chip).program_form(ProgramForm::Omitted)).compile(&source)?;

    let mut ranked: Vec<_> =
        output.objects.iter().zip(tiles).map(|(object, tile)| (tile, &object.kernels()[0])).collect();
    ranked
        .sort_by_key(|((rows, columns), it)| (it.spills(), Reverse((it.occupancy.map(|it| it.waves), rows * columns))));
    for ((rows, columns), kernel) in ranked {
        let registers = kernel.registers().unwrap_or(0);
        let spills = kernel.spills().unwrap_or(0);
        let occupancy = kernel.occupancy.map_or(0.0, |occupancy| occupancy.percent());
        println!("{rows:2} x {columns:2}: {registers:3} registers, {spills:3} spills, {occupancy:3.0}% occupancy");
    }
    Ok(())
}

//! What upstream's lowering to NVIDIA's WMMA gets wrong. Each is a pass of the lowering.

use crate::Result;
use crate::build::Builder;
use crate::mlir::{AttributeExt, Ir, ValueExt};
use crate::pipeline::PassOptions;

/// PTX requires a product to name the layout in which each factor was loaded, where MLIR lets it leave that out.
pub(crate) fn match_matrix_layouts(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for product in ir.root().find("gpu.subgroup_mma_compute") {
        for (factor, flag) in product.operands().into_iter().zip(["a_transpose", "b_transpose"]) {
            match factor.definition().filter(|source| source.name() == "gpu.subgroup_mma_load_matrix") {
                Some(load) if load.has("transpose") => product.set(flag, ir.attributes().unit()),
                Some(_) => _ = product.remove(flag),
                None => {}
            }
        }
    }
    Ok(())
}

/// A fragment of one register is a structure to `nvvm.wmma.load`, but a bare word to its intrinsic, and the translation
/// crashes on the difference.
pub(crate) fn load_small_fragments(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let word = ir.types().integer(32);
    let one_word = ir.types().structure(&[word]);
    for load in ir.root().find("nvvm.wmma.load").into_iter().filter(|load| load.results()[0].ty() == one_word) {
        let [m, n, k] =
            ["m", "n", "k"].map(|name| load.attribute(name).and_then(AttributeExt::as_integer).unwrap_or(0));
        let [role, layout, element] = ["frag", "layout", "eltype"]
            .map(|name| load.attribute(name).map(AttributeExt::keyword).unwrap_or_default());
        let build = Builder::before(ir, load);
        let name = format!("nvvm.wmma.m{m}n{n}k{k}.load.{role}.{layout}.stride.{element}");
        ir.replace(load, &[build.structure(one_word, &[build.intrinsic(&name, &load.operands(), word)])]);
    }
    Ok(())
}

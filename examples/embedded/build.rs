use gpu_opt::{Compiler, Object, Options, Source};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=kernels.mlir");
    let options = Options::new().target("gfx942").target("gfx11-generic").target("sm_80").target("cpu");
    let output = Compiler::new(options.bare_pointers(true)).compile(&Source::read("kernels.mlir")?)?;
    for path in &output.input_files {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    // The runtime reads bundles that follow one another.
    let bytes: Vec<_> = Object::bundle(&output.objects)?.into_iter().flat_map(|bundle| bundle.bytes).collect();
    Ok(std::fs::write(std::path::Path::new(&std::env::var("OUT_DIR")?).join("kernels"), bytes)?)
}

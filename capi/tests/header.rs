//! The header is what cbindgen makes of the source. `GPU_OPT_BLESS=1` writes it.

#[test]
fn the_header_is_current() {
    let mut header = Vec::new();
    let config = cbindgen::Config { cpp_compat: true, usize_is_size_t: true, line_length: 120, ..Default::default() };
    let builder = cbindgen::Builder::new().with_config(config).with_language(cbindgen::Language::C);
    let builder = builder.with_header("/* The C API of gpu-opt. Generated from capi/src: do not edit. */");
    builder.with_pragma_once(true).with_src("src/lib.rs").generate().unwrap().write(&mut header);
    if std::env::var_os("GPU_OPT_BLESS").is_some() {
        std::fs::write("include/gpu_opt.h", &header).unwrap();
    }
    assert!(std::fs::read("include/gpu_opt.h").unwrap() == header, "run this with GPU_OPT_BLESS=1, and read the diff");
}

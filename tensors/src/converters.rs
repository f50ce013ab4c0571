//! The tools that turn other dialects of tensors into `linalg`.

use gpu_opt_passes::Diagnostic;

const FROM_STABLEHLO: &str = "convert it to `linalg` first, with `stablehlo-opt --stablehlo-legalize-to-linalg` or with \
                              `iree-opt --iree-stablehlo-input-transformation-pipeline`";
const FROM_TORCH: &str = "export it with torch-mlir's `output_type=\"linalg-on-tensors\"`, or convert it with \
                          `torch-mlir-opt --torch-backend-to-linalg-on-tensors-backend-pipeline`";

const CONVERTERS: [(&str, &str); 10] = [
    ("stablehlo", FROM_STABLEHLO),
    ("chlo", FROM_STABLEHLO),
    ("vhlo", FROM_STABLEHLO),
    ("mhlo", "convert it to `linalg` first, with `mlir-hlo-opt --hlo-legalize-to-linalg`"),
    ("torch", FROM_TORCH),
    ("torch_c", FROM_TORCH),
    ("tm_tensor", "export the model with torch-mlir's `output_type=\"tosa\"`, which has no such operation"),
    ("onnx", "convert it to TOSA first, with `onnx-mlir-opt --convert-onnx-to-tosa`"),
    ("tf", "convert it to TOSA first, with `tf-opt --tf-to-tosa-pipeline`"),
    ("tfl", "convert it to TOSA first, with `tosa-converter-for-tflite`"),
];

/// What to do about the first operation, type or attribute of such a dialect in `text`.
pub fn converter_for(text: &str) -> Option<&'static str> {
    let names = text.split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter));
    let mut dialects = names.filter_map(|name| Some(name.split_once('.')?.0));
    dialects.find_map(|dialect| CONVERTERS.iter().find(|(known, _)| *known == dialect)).map(|(_, advice)| *advice)
}

/// `error`, which is about the operation `name`, with what to do about it.
pub(crate) fn advise(error: Diagnostic, name: &str) -> Diagnostic {
    error.help(
        converter_for(name).unwrap_or("convert it to `linalg` and `tensor` first; `--list-passes` shows the passes"),
    )
}

//! The variables that NVIDIA's back end prints wrongly. They are made arrays of bytes just before it runs.

use crate::llvm::Type;

/// Whether the back end gets a variable of this type wrong. It names types that PTX lacks, such as `.u33`, leaves out the
/// padding between such integers, and gives a lone 16-bit float the bits of a double.
pub(crate) fn is_misprinted(ty: Type<'_>) -> bool {
    ty.float_bits() == Some(16) || has_odd_integers(ty)
}

/// Whether it holds a vector whose length is no power of two. The back end leaves out the padding after that.
pub(crate) fn has_padded_vectors(ty: Type<'_>) -> bool {
    ty.lanes().is_some_and(|lanes| !lanes.is_power_of_two()) || ty.parts().into_iter().any(has_padded_vectors)
}

fn has_odd_integers(ty: Type<'_>) -> bool {
    match ty.integer_bits() {
        Some(bits) => bits < 8 || !bits.is_power_of_two(),
        None => ty.parts().into_iter().any(has_odd_integers),
    }
}

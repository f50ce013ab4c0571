//! What products need to know of a chip. Each vendor fills this in from its own tables.

/// The facts about one target by which tiles and instructions are chosen.
#[derive(Clone, Debug, PartialEq)]
pub struct Chip {
    /// The target's name, by which its lowering finds its own code. Code for no name suits every target.
    pub name: Option<String>,
    /// The most bytes of workgroup memory that a kernel may have.
    pub workgroup_memory: u64,
    /// The most of those that it may declare. More must be asked for at the launch.
    pub static_workgroup_memory: u64,
    /// Whether it can copy to workgroup memory without passing through registers.
    pub copies_asynchronously: bool,
    /// The intrinsic for its own power of two in `f32`, which gives 0 in place of a denormal.
    pub quick_exp2: Option<&'static str>,
    /// Its matrix instructions, the fastest first.
    pub instructions: Vec<Instruction>,
}

impl Chip {
    /// What every target can do.
    pub fn portable() -> Self {
        Self {
            name: None,
            workgroup_memory: 32 << 10,
            static_workgroup_memory: 32 << 10,
            copies_asynchronously: false,
            quick_exp2: None,
            instructions: Vec::new(),
        }
    }
}

/// Matrix instructions that take their factors and keep their sums in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// `mma.sync` on 16 by 8 sums, fed by `ldmatrix`.
    MmaSync,
    /// `mma.sync` on 8 by 8 doubles.
    DoubleMmaSync,
    /// `wgmma`, in which 128 threads multiply tiles that stay in workgroup memory.
    Wgmma,
    /// `tcgen05.mma`, in which one thread has such tiles multiplied, and the sums stay in tensor memory.
    Tcgen05,
    /// MFMA on 16 by 16 sums.
    Mfma,
    /// WMMA in which each of 32 lanes holds a whole line of each factor.
    Wmma,
    /// WMMA in which it holds half of one.
    Wmma2,
}

/// One matrix instruction. It sums integers in `i32`, doubles in `f64`, and other floats in `f32`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// How it is fed.
    pub family: Family,
    /// The types of its first and second factors as MLIR spells them, with `si8` and `ui8` for bytes.
    pub factors: [&'static str; 2],
    /// The name of its LLVM intrinsic. For `wgmma`, the types that end its mnemonic, and for `tcgen05.mma` its kind.
    pub name: String,
    /// The type of each of the intrinsic's arguments that holds part of a factor, and the bytes in that.
    pub operand: (&'static str, u8),
}

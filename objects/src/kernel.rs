//! One kernel's resources and arguments, whichever format they came from.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::amd::Descriptor;
use crate::{ArgumentSource, Occupancy, Promise};

/// Entries of AMD's metadata note, as JSON values.
pub type Metadata = IndexMap<String, serde_json::Value>;

/// The blocks that a kernel may be launched with, along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GridBounds {
    /// The same as `most` where the code has the grid's size in it, and otherwise 1.
    pub least: [u32; 3],
    /// The size that it was compiled for.
    pub most: [u32; 3],
}

impl GridBounds {
    /// Whether the kernel may be launched with `grid`. An empty grid runs nothing, and so is always allowed.
    pub fn allows(&self, grid: [u32; 3]) -> bool {
        grid.contains(&0) || (0..3).all(|axis| (self.least[axis]..=self.most[axis]).contains(&grid[axis]))
    }
}

/// Declares [`Kernel`] with its whole-number fields, and the iterator that lists them by name.
macro_rules! kernel {
    ($($(#[$doc:meta])* $count:ident,)*) => {
        /// A kernel, as its object describes it. A field that the object does not give is `None`.
        ///
        /// AMD's fields are named as in the metadata note. Sizes are in bytes.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct Kernel {
            /// The name that a runtime looks up.
            pub name: String,
            $(
                $(#[$doc])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $count: Option<u64>,
            )*
            /// Whether the stack has no bound known at compile time, as with recursion.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub uses_dynamic_stack: Option<bool>,
            /// The only block size that the kernel may be launched with.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub reqd_workgroup_size: Option<[u32; 3]>,
            /// The grids that its code is right for, if it was compiled for one.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub grid: Option<GridBounds>,
            /// The least dynamic shared memory that it must be launched with. The runtime gives it that unasked.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub dynamic_shared_memory: Option<u32>,
            /// The block size that the kernel's author expects.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub workgroup_size_hint: Option<[u32; 3]>,
            /// NVIDIA: the barriers that a block uses.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub barrier_count: Option<u64>,
            /// What its code relies on.
            #[serde(skip_serializing_if = "Vec::is_empty")]
            pub promises: Vec<Promise>,
            /// With [`Promise::Aligned`] and line tables: the line, the column and the alignment of each vector access.
            #[serde(skip_serializing_if = "Vec::is_empty")]
            pub aligned_accesses: Vec<[u32; 3]>,
            /// AMD, with line tables: whether its code has an instruction wherever a wave's lanes synchronize.
            #[doc(hidden)]
            #[serde(skip)]
            pub shows_lane_syncs: bool,
            /// An object with a second build of it, which keeps the faults that the optimizer would erase.
            #[doc(hidden)]
            #[serde(skip)]
            pub checking_build: Option<Vec<u8>>,
            /// AMD: the note's other entries, such as `language`, without their leading dots.
            #[serde(flatten)]
            pub other: Metadata,
            /// The arguments in order, hidden ones included. [`Layout`](crate::kernarg::Layout) packs them.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub args: Option<Vec<Argument>>,
            /// AMD: what the loader and the hardware go by.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub descriptor: Option<Descriptor>,
            /// See [`CodeObject::estimate_occupancy`](crate::CodeObject::estimate_occupancy).
            #[serde(skip_serializing_if = "Option::is_none")]
            pub occupancy: Option<Occupancy>,
        }

        impl Kernel {
            /// The known whole-number fields, each under its field's name.
            pub fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$((stringify!($count), self.$count)),*].into_iter().filter_map(|(key, value)| Some((key, value?)))
            }

            /// The whole-number field called `key`.
            pub fn count_mut(&mut self, key: &str) -> Option<&mut Option<u64>> {
                match key {
                    $(stringify!($count) => Some(&mut self.$count),)*
                    _ => None,
                }
            }
        }
    };
}

kernel! {
    /// AMD: scalar registers.
    sgpr_count,
    /// AMD: vector registers, with the accumulation registers on chips that have them.
    vgpr_count,
    /// AMD: accumulation registers.
    agpr_count,
    /// AMD: scalar registers spilled.
    sgpr_spill_count,
    /// AMD: vector registers spilled.
    vgpr_spill_count,
    /// AMD: lanes in a wave.
    wavefront_size,
    /// AMD: static workgroup memory (LDS).
    group_segment_fixed_size,
    /// AMD: scratch memory for each lane.
    private_segment_fixed_size,
    /// NVIDIA: registers for each thread.
    register_count,
    /// NVIDIA: the kernel's own static shared memory.
    shared_memory_size,
    /// NVIDIA: shared memory that the cubin sets aside for the system, besides the kernel's own.
    reserved_shared_memory_size,
    /// NVIDIA: stack for each thread, callees included.
    stack_size,
    /// NVIDIA: spill stores. Only the assembler knows this; a cubin does not record it.
    spill_store_size,
    /// NVIDIA: spill loads. Only the assembler knows this; a cubin does not record it.
    spill_load_size,
    /// The most threads that a block may have.
    max_flat_workgroup_size,
    /// The size of all arguments, hidden ones included.
    kernarg_segment_size,
    /// The alignment of the arguments' buffer.
    kernarg_segment_align,
    /// The most registers that it was asked to use.
    register_limit,
}

impl Kernel {
    /// A kernel of which only the name is known.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Vector registers for each thread, for either vendor.
    pub fn registers(&self) -> Option<u64> {
        self.vgpr_count.or(self.register_count)
    }

    /// Bytes of static shared memory for each block, for either vendor.
    pub fn shared_memory(&self) -> Option<u64> {
        let allocated = self.descriptor.as_ref().and_then(|it| it.count("group_segment_fixed_size"));
        allocated.or(self.group_segment_fixed_size).or(self.shared_memory_size)
    }

    /// Bytes of scratch memory or stack for each thread, for either vendor. With
    /// [`uses_dynamic_stack`](Self::uses_dynamic_stack), the kernel needs more than this.
    pub fn scratch(&self) -> Option<u64> {
        self.private_segment_fixed_size.or(self.stack_size)
    }

    /// Registers spilled, for either vendor. For NVIDIA that is 32-bit words stored; a cubin alone shows only that a
    /// kernel without a stack has none.
    pub fn spills(&self) -> Option<u64> {
        let amd = self.vgpr_spill_count.map(|count| count.saturating_add(self.sgpr_spill_count.unwrap_or(0)));
        amd.or(self.spill_store_size.map(|size| size.div_ceil(4))).or(self.stack_size.filter(|&size| size == 0))
    }

    /// The only block size that the kernel may be launched with, in threads.
    pub(crate) fn required_threads(&self) -> Option<u64> {
        self.reqd_workgroup_size.map(thread_count).filter(|&threads| threads > 0)
    }
}

pub(crate) fn thread_count(block: [u32; 3]) -> u64 {
    block.iter().fold(1, |count: u64, &size| count.saturating_mul(size.into()))
}

/// One argument of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// Its position in the arguments' buffer.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// AMD's `value_kind`: `by_value`, `global_buffer`, `hidden_block_count_x`, … NVIDIA's are all `by_value`.
    pub kind: String,
    /// Its name in the source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The address space that it points into.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address_space: Option<String>,
    /// Its alignment, which only PTX records. [`Layout`](crate::kernarg::Layout) derives it for the other formats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub align: Option<u64>,
    /// Its type in LLVM, such as `i64` or `float`, with `ptr` for every address. Only gpu-opt's objects have this.
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<String>,
    /// What it stands for, in an object that gpu-opt compiled from MLIR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<ArgumentSource>,
    /// Whether the code is known to ignore it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unused: bool,
    /// AMD: the note's other entries, such as `type_name`, without their leading dots.
    #[serde(flatten)]
    pub other: Metadata,
}

impl Argument {
    pub(crate) fn by_value(offset: u64, size: u64) -> Self {
        Self { offset, size, kind: "by_value".into(), ..Self::default() }
    }

    /// Whether the object says that it is an address in global memory.
    pub fn is_pointer(&self) -> bool {
        let is_plain_address = self.kind == "by_value" && self.ty.as_deref() == Some(crate::interface::POINTER);
        self.kind == "global_buffer" || is_plain_address
    }

    /// Whether the runtime supplies it, and not the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

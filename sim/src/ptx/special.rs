//! The special registers.

use super::warp::Warp;
use crate::engine::Place;
use crate::lanes::low_bits;

#[derive(Clone, Copy)]
pub(super) enum Special {
    /// One axis of a triple.
    Axis(fn(&Place, usize) -> [u32; 3], usize),
    Scalar(fn(&Warp<'_>, usize) -> u64),
}

impl Special {
    pub fn component(name: &str, axis: &str) -> Option<Self> {
        let triple: fn(&Place, usize) -> [u32; 3] = match name {
            "%tid" => Place::thread,
            "%ntid" => |place, _| place.geometry.block,
            "%ctaid" => |place, _| place.block(),
            "%nctaid" => |place, _| place.geometry.grid,
            "%clusterid" => |place, _| place.cluster,
            "%nclusterid" => |place, _| place.geometry.cluster_grid(),
            "%cluster_ctaid" => |place, _| place.within_cluster,
            "%cluster_nctaid" => |place, _| place.geometry.cluster_shape(),
            _ => return None,
        };
        Some(Self::Axis(triple, ["x", "y", "z", "w"].iter().position(|it| *it == axis)?))
    }

    pub fn named(name: &str) -> Option<Self> {
        Some(Self::Scalar(match name {
            "%laneid" => |_, lane| lane as u64,
            "%lanemask_eq" => |_, lane| 1 << lane,
            "%lanemask_lt" => |_, lane| low_bits(lane as u32),
            "%lanemask_le" => |_, lane| low_bits(lane as u32 + 1),
            "%lanemask_gt" => |_, lane| !low_bits(lane as u32 + 1),
            "%lanemask_ge" => |_, lane| !low_bits(lane as u32),
            "%warpid" => |warp, _| warp.place.subgroup.into(),
            "%nwarpid" => |_, _| 64,
            // The device has one multiprocessor.
            "%smid" | "%gridid" => |_, _| 0,
            "%nsmid" => |_, _| 1,
            "%cluster_ctarank" => |warp, _| warp.place.rank.into(),
            "%cluster_nctarank" => |warp, _| warp.place.geometry.blocks_in_cluster(),
            "%is_explicit_cluster" => |warp, _| warp.place.geometry.cluster.is_some().into(),
            "%dynamic_smem_size" => |warp, _| warp.place.geometry.dynamic_shared_memory.into(),
            "%total_smem_size" => {
                |warp, _| warp.entry.static_shared_size + u64::from(warp.place.geometry.dynamic_shared_memory)
            }
            // Time is not modelled, so the clocks count the warp's instructions.
            "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => |warp, _| warp.executed,
            "%clock_hi" | "%globaltimer_hi" => |warp, _| warp.executed >> 32,
            _ if is_numbered(name, "%pm") || is_numbered(name, "%envreg") => |_, _| 0,
            _ => return None,
        }))
    }

    pub fn read(self, warp: &Warp<'_>, lane: usize) -> u64 {
        match self {
            Self::Axis(triple, axis) => triple(&warp.place, lane).get(axis).map_or(0, |&it| it.into()),
            Self::Scalar(scalar) => scalar(warp, lane),
        }
    }
}

fn is_numbered(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|number| number.parse::<u8>().is_ok())
}

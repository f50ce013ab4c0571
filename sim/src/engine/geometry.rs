//! How a launch's threads are numbered. Subgroups count up through a block, blocks through a cluster, and clusters
//! through the grid.

/// A launch's sizes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    /// In blocks.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// In blocks. `None` if neither the launch nor the kernel names one.
    pub cluster: Option<[u32; 3]>,
    pub dynamic_shared_memory: u32,
    pub subgroup_size: u32,
}

/// Where a subgroup is in its launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub geometry: Geometry,
    pub cluster: [u32; 3],
    /// Its block's place in the cluster, and the same as one number.
    pub within_cluster: [u32; 3],
    pub rank: u32,
    /// Its number in its block.
    pub subgroup: u32,
}

fn volume(sizes: [u32; 3]) -> u64 {
    sizes.iter().fold(1_u64, |all, &size| all.saturating_mul(size.into()))
}

fn unravel(number: u64, sizes: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = sizes.map(u64::from);
    [number % x, number / x % y, number / x / y].map(|it| it as u32)
}

impl Geometry {
    pub fn cluster_shape(&self) -> [u32; 3] {
        self.cluster.unwrap_or([1; 3])
    }

    /// The grid, in clusters.
    pub fn cluster_grid(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis] / self.cluster_shape()[axis])
    }

    pub fn clusters(&self) -> u64 {
        volume(self.cluster_grid())
    }

    pub fn blocks_in_cluster(&self) -> u64 {
        volume(self.cluster_shape())
    }

    pub fn threads_in_block(&self) -> u64 {
        volume(self.block)
    }

    pub fn subgroups_in_block(&self) -> u64 {
        self.threads_in_block().div_ceil(self.subgroup_size.into())
    }

    pub fn subgroups_in_cluster(&self) -> u64 {
        self.subgroups_in_block() * self.blocks_in_cluster()
    }

    /// The place of the launch's subgroup `number`.
    pub fn place(&self, number: u64) -> Place {
        let block = number / self.subgroups_in_block();
        let subgroup = number % self.subgroups_in_block();
        let cluster = block / self.blocks_in_cluster();
        let rank = block % self.blocks_in_cluster();
        Place {
            geometry: *self,
            cluster: unravel(cluster, self.cluster_grid()),
            within_cluster: unravel(rank, self.cluster_shape()),
            rank: rank as u32,
            subgroup: subgroup as u32,
        }
    }
}

impl Place {
    pub fn block(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.cluster[axis] * self.geometry.cluster_shape()[axis] + self.within_cluster[axis])
    }

    fn first_thread(&self) -> u64 {
        u64::from(self.subgroup * self.geometry.subgroup_size)
    }

    pub fn thread(&self, lane: usize) -> [u32; 3] {
        unravel(self.first_thread() + lane as u64, self.geometry.block)
    }

    /// The same for each lane in turn.
    pub fn threads(&self) -> impl Iterator<Item = [u32; 3]> {
        let [width, height, _] = self.geometry.block;
        let next = move |&[x, y, z]: &[u32; 3]| match (x + 1 < width, y + 1 < height) {
            (true, _) => Some([x + 1, y, z]),
            (false, true) => Some([0, y + 1, z]),
            (false, false) => Some([0, 0, z + 1]),
        };
        std::iter::successors(Some(self.thread(0)), next).take(self.lane_count() as usize)
    }

    /// The lanes that have a thread. A block's last subgroup may have fewer than the rest.
    pub fn lane_count(&self) -> u32 {
        (self.geometry.threads_in_block() - self.first_thread()).min(self.geometry.subgroup_size.into()) as u32
    }

    pub fn describe(&self, lane: usize) -> String {
        format!("thread {:?} of block {:?}", self.thread(lane), self.block())
    }
}

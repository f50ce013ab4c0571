//! Sets of a subgroup's lanes, and other masks.

/// Bit `n` stands for lane `n`.
pub(crate) type Mask = u64;

/// A mask of the lowest `count` bits.
pub(crate) const fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The lowest lane of a mask that is not empty.
pub(crate) fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize
}

/// The lanes of a mask, the lowest first.
pub(crate) fn each(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first(mask))?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// Those of the lanes for which `holds` does.
pub(crate) fn select(mask: Mask, holds: impl Fn(usize) -> bool) -> Mask {
    each(mask).fold(0, |selected, lane| selected | Mask::from(holds(lane)) << lane)
}

/// The lanes in sets that have the same key.
pub(crate) fn group_by<K: PartialEq>(mut mask: Mask, key: impl Fn(usize) -> K) -> Vec<(K, Mask)> {
    let mut groups = Vec::new();
    while mask != 0 {
        let leader = key(first(mask));
        let alike = select(mask, |lane| key(lane) == leader);
        groups.push((leader, alike));
        mask &= !alike;
    }
    groups
}

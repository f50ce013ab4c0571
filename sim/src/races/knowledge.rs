//! A vector clock that is cheap to copy and to join, however many subgroups it has heard of.
//!
//! It is a persistent Patricia tree. Clocks that descend from one another share most of their nodes, and a join skips
//! what is shared.

use std::sync::Arc;

use crate::lanes::Mask;

/// For each agent and lane, the time up to which its accesses are known to be over.
#[derive(Clone, Default)]
pub(crate) struct Knowledge(Option<Arc<Node>>);

struct Node {
    /// The bits above `bit` that all its keys have. For a leaf, its key.
    prefix: u64,
    /// The highest bit in which its keys differ. For a leaf, 0.
    bit: u64,
    content: Content,
}

enum Content {
    /// Times with their lanes, the latest first. No lane is there twice.
    Leaf(Vec<(u32, Mask)>),
    Branch([Arc<Node>; 2]),
}

impl Knowledge {
    pub fn of(agent: u64, lanes: Mask, time: u32) -> Self {
        Self(Some(Arc::new(Node { prefix: agent, bit: 0, content: Content::Leaf(vec![(time, lanes)]) })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the two are copies of each other. Equal ones may not be.
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// The lanes of `agent` whose accesses at `time` are known to be over.
    pub fn lanes_past(&self, agent: u64, time: u32) -> Mask {
        let Some(mut node) = self.0.as_deref() else { return 0 };
        loop {
            match &node.content {
                Content::Branch(children) => node = &children[usize::from(agent & node.bit != 0)],
                Content::Leaf(_) if node.prefix != agent => return 0,
                Content::Leaf(times) => {
                    return times.iter().take_while(|(known, _)| *known >= time).fold(0, |all, (_, lanes)| all | lanes);
                }
            }
        }
    }

    /// Adds what `other` knows. If that is all that this knew, it becomes a copy of `other`.
    pub fn learn(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (Some(own), Some(new)) => self.0 = Some(join(own, new)),
            (None, _) => self.0.clone_from(&other.0),
            (_, None) => {}
        }
    }
}

impl Node {
    fn holds(&self, key: u64) -> bool {
        above(key, self.bit) == self.prefix
    }
}

fn above(key: u64, bit: u64) -> u64 {
    if bit == 0 { key } else { key & !(bit | (bit - 1)) }
}

fn join(old: &Arc<Node>, new: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(old, new) {
        return new.clone();
    }
    let are_level = old.bit == new.bit && old.prefix == new.prefix;
    match (&old.content, &new.content) {
        (Content::Leaf(old_times), Content::Leaf(new_times)) if are_level => {
            let times = latest(old_times, new_times);
            match () {
                () if times == *new_times => new.clone(),
                () if times == *old_times => old.clone(),
                () => Arc::new(Node { prefix: new.prefix, bit: 0, content: Content::Leaf(times) }),
            }
        }
        (Content::Branch(olds), Content::Branch(news)) if are_level => {
            let children = [join(&olds[0], &news[0]), join(&olds[1], &news[1])];
            with_children(if are_same(&children, news) { new } else { old }, children)
        }
        (Content::Branch(children), _) if old.bit > new.bit && old.holds(new.prefix) => {
            let mut children = children.clone();
            let side = usize::from(new.prefix & old.bit != 0);
            children[side] = join(&children[side], new);
            with_children(old, children)
        }
        (_, Content::Branch(children)) if new.bit > old.bit && new.holds(old.prefix) => {
            let mut children = children.clone();
            let side = usize::from(old.prefix & new.bit != 0);
            children[side] = join(old, &children[side]);
            with_children(new, children)
        }
        _ => {
            let bit = 1 << (old.prefix ^ new.prefix).ilog2();
            let children = if old.prefix & bit == 0 { [old.clone(), new.clone()] } else { [new.clone(), old.clone()] };
            Arc::new(Node { prefix: above(old.prefix, bit), bit, content: Content::Branch(children) })
        }
    }
}

fn are_same(a: &[Arc<Node>; 2], b: &[Arc<Node>; 2]) -> bool {
    Arc::ptr_eq(&a[0], &b[0]) && Arc::ptr_eq(&a[1], &b[1])
}

fn with_children(node: &Arc<Node>, children: [Arc<Node>; 2]) -> Arc<Node> {
    match &node.content {
        Content::Branch(own) if are_same(own, &children) => node.clone(),
        _ => Arc::new(Node { prefix: node.prefix, bit: node.bit, content: Content::Branch(children) }),
    }
}

/// The later of each lane's two times.
fn latest(a: &[(u32, Mask)], b: &[(u32, Mask)]) -> Vec<(u32, Mask)> {
    let mut all = [a, b].concat();
    all.sort_unstable_by_key(|&(time, _)| std::cmp::Reverse(time));
    let mut times = Vec::new();
    let mut seen = 0;
    for equal in all.chunk_by(|x, y| x.0 == y.0) {
        let lanes = equal.iter().fold(0, |lanes, entry| lanes | entry.1) & !seen;
        if lanes != 0 {
            times.push((equal[0].0, lanes));
            seen |= lanes;
        }
    }
    times
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::lanes;

    #[test]
    fn joins_agree_with_a_plain_table() {
        let mut rng = fastrand::Rng::with_seed(3);
        let agents = Vec::from_iter((0..24).map(|_| rng.u64(..) >> rng.u32(24..64)));
        let mut clocks = vec![(Knowledge::default(), HashMap::<(u64, usize), u32>::new()); 6];
        for _ in 0..1500 {
            let agent = agents[rng.usize(..agents.len())];
            let mask = rng.u64(1..16);
            let time = rng.u32(1..400);
            let fresh = (Knowledge::of(agent, mask, time), lanes::each(mask).map(|it| ((agent, it), time)).collect());
            let (news, news_table) = if rng.bool() { fresh } else { clocks[rng.usize(..6)].clone() };
            let (clock, table) = &mut clocks[rng.usize(..6)];
            clock.learn(&news);
            for (key, time) in news_table {
                table.insert(key, time.max(table.get(&key).copied().unwrap_or(0)));
            }
            for &agent in &agents {
                let expected = lanes::select(15, |lane| table.get(&(agent, lane)).is_some_and(|&known| known >= time));
                assert_eq!(clock.lanes_past(agent, time), expected);
            }
        }
    }
}

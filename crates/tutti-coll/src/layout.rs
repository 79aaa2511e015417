//! How the ranks of a group are divided into nodes: those that share a host, a NUMA domain or a cache.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

/// Nodes are numbered by their first ranks, which are their leaders. A rank's *position* is its place in a list of all
/// ranks, node by node.
pub(crate) struct Layout {
    pub(crate) spans_hosts: bool,
    size: u32,
    boundaries: Boundaries,
    /// `None` if each node is a range of ranks, so that ranks are their own positions.
    order: Option<Order>,
}

enum Boundaries {
    /// All nodes but the last have so many ranks.
    Every(u32),
    /// The first position of each node, and then the size.
    Listed(Vec<u32>),
}

struct Order {
    ranks: Vec<u32>,
    positions: Vec<u32>,
}

impl Layout {
    /// Ranks with equal keys form a node. `None` if that leaves one node, or one for each rank.
    pub(crate) fn by_key<Key: Hash + Eq>(size: u32, spans_hosts: bool, key: impl Fn(u32) -> Key) -> Option<Layout> {
        let mut numbers = FxHashMap::default();
        let mut node_of = Vec::with_capacity(size as usize);
        for rank in 0..size {
            let next = numbers.len();
            node_of.push(*numbers.entry(key(rank)).or_insert(next));
        }
        if numbers.len() == 1 || numbers.len() == size as usize {
            return None;
        }
        let mut starts = vec![0; numbers.len() + 1];
        for node in &node_of {
            starts[node + 1] += 1;
        }
        for node in 0..numbers.len() {
            starts[node + 1] += starts[node];
        }
        let order = (!node_of.is_sorted()).then(|| Order::new(&node_of, starts.clone()));
        let each = starts[1];
        let is_regular = (0..)
            .zip(&starts)
            .all(|(node, start): (u64, _)| u64::from(*start) == (node * u64::from(each)).min(size.into()));
        let boundaries = if is_regular { Boundaries::Every(each) } else { Boundaries::Listed(starts) };
        Some(Layout { spans_hosts, size, boundaries, order })
    }

    pub(crate) fn is_ordered(&self) -> bool {
        self.order.is_none()
    }

    pub(crate) fn nodes(&self) -> u32 {
        match &self.boundaries {
            Boundaries::Every(each) => self.size.div_ceil(*each),
            Boundaries::Listed(starts) => starts.len() as u32 - 1,
        }
    }

    /// The ranks of the largest node.
    pub(crate) fn largest(&self) -> u32 {
        match &self.boundaries {
            Boundaries::Every(each) => *each,
            Boundaries::Listed(starts) => starts.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0),
        }
    }

    pub(crate) fn positions(&self, node: u32) -> Range<u32> {
        match &self.boundaries {
            Boundaries::Every(each) => node * each..self.size.min((node + 1) * each),
            Boundaries::Listed(starts) => starts[node as usize]..starts[node as usize + 1],
        }
    }

    pub(crate) fn rank_at(&self, position: u32) -> u32 {
        self.order.as_ref().map_or(position, |order| order.ranks[position as usize])
    }

    /// In rising order.
    pub(crate) fn members(&self, node: u32) -> impl Iterator<Item = u32> {
        self.positions(node).map(|position| self.rank_at(position))
    }

    pub(crate) fn leader(&self, node: u32) -> u32 {
        self.rank_at(self.positions(node).start)
    }

    pub(crate) fn place(&self, rank: u32) -> Place {
        let position = self.order.as_ref().map_or(rank, |order| order.positions[rank as usize]);
        let node = match &self.boundaries {
            Boundaries::Every(each) => position / each,
            Boundaries::Listed(starts) => starts.partition_point(|start| *start <= position) as u32 - 1,
        };
        Place { node, index: position - self.positions(node).start }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) node: u32,
    /// Among the members of that node.
    pub(crate) index: u32,
}

impl Order {
    fn new(node_of: &[usize], mut next_position: Vec<u32>) -> Order {
        let mut order = Order { ranks: vec![0; node_of.len()], positions: Vec::with_capacity(node_of.len()) };
        for (rank, &node) in (0..).zip(node_of) {
            order.ranks[next_position[node] as usize] = rank;
            order.positions.push(next_position[node]);
            next_position[node] += 1;
        }
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_and_members_agree_for_any_placement() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut keys = Vec::from_iter((0..random.u32(6..30)).map(|_| random.u8(..4)));
            if seed % 2 == 0 {
                keys.sort();
            }
            let Some(layout) = Layout::by_key(keys.len() as u32, true, |rank| keys[rank as usize]) else { continue };
            for rank in 0..keys.len() as u32 {
                let Place { node, index } = layout.place(rank);
                let alike = (0..keys.len() as u32).filter(|other| keys[*other as usize] == keys[rank as usize]);
                assert!(layout.members(node).eq(alike), "{keys:?}");
                assert_eq!(layout.members(node).nth(index as usize), Some(rank), "{keys:?}");
            }
        }
    }

    #[test]
    fn a_regular_placement_keeps_no_list() {
        let layout = Layout::by_key(99_990, true, |rank| rank / 125).unwrap();
        assert!(matches!(layout.boundaries, Boundaries::Every(125)) && layout.is_ordered());
        assert_eq!(layout.positions(799), 99_875..99_990);
    }
}

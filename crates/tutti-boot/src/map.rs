//! Which rank runs on which node.

use std::fmt;
use std::ops::Range;

use tutti_base::JobId;

/// The node of each rank of a job. Nodes are numbered from 0.
///
/// It is a list of blocks that repeats until every rank is placed, as in PMI's `PMI_process_mapping`. A regular
/// job of any size is one block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RankMap {
    blocks: Vec<Block>,
    /// The ranks in one pass through the blocks.
    period: u32,
    size: u32,
    nodes: u32,
}

/// `each` consecutive ranks on each of `nodes` consecutive nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Block {
    /// It is set when the block gets its place in a map.
    first_rank: u32,
    first_node: u32,
    nodes: u32,
    each: u32,
}

impl Block {
    fn new(first_node: u32, nodes: u32, each: u32) -> Block {
        Block { first_rank: 0, first_node, nodes, each }
    }

    /// Reads `first node,nodes,ranks on each`, or a bare number that stands for one rank on that node.
    fn parse(text: &str) -> Option<Block> {
        let numbers: Option<Vec<u32>> = text.split(',').map(|number| number.parse().ok()).collect();
        match numbers?[..] {
            [node] => Some(Block::new(node, 1, 1)),
            [first_node, nodes, each] => Some(Block::new(first_node, nodes, each)),
            _ => None,
        }
    }
}

impl RankMap {
    /// All ranks on one node.
    pub fn one_node(size: u32) -> RankMap {
        RankMap { blocks: vec![Block::new(0, 1, size)], period: size, size, nodes: 1 }
    }

    /// Compresses a list of each rank's node. There is no map of no ranks, or of too many.
    pub fn from_nodes(nodes: &[u32]) -> Option<RankMap> {
        let size = u32::try_from(nodes.len()).ok()?;
        if nodes.iter().all(|&node| node == 0) {
            return RankMap::from_blocks(vec![Block::new(0, 1, size)], size);
        }
        let mut blocks: Vec<Block> = Vec::new();
        for run in nodes[..shortest_period(nodes)].chunk_by(|before, after| before == after) {
            let each = run.len() as u32;
            match blocks.last_mut() {
                Some(last) if last.first_node + last.nodes == run[0] && last.each == each => last.nodes += 1,
                _ => blocks.push(Block::new(run[0], 1, each)),
            }
        }
        RankMap::from_blocks(blocks, size)
    }

    /// Reads `(vector,(first node,nodes,ranks on each),...)`. In Hydra's, `[...]xN` repeats some blocks.
    pub fn parse(text: &str, size: u32) -> Option<RankMap> {
        let mut rest = text.strip_prefix("(vector")?.strip_suffix(')')?;
        let mut blocks = Vec::new();
        let mut first_repeated = None;
        let mut has_repeats = false;
        while !rest.is_empty() {
            rest = rest.strip_prefix(',')?;
            if let Some(inside) = rest.strip_prefix('[') {
                first_repeated = Some(blocks.len());
                rest = inside;
            }
            let (item, after) = match rest.strip_prefix('(') {
                Some(triple) => triple.split_once(')')?,
                None => rest.split_at(rest.find([',', ']']).unwrap_or(rest.len())),
            };
            blocks.push(Block::parse(item)?);
            rest = after;
            if let Some(count) = rest.strip_prefix("]x") {
                let (times, after) = count.split_at(count.find(',').unwrap_or(count.len()));
                let repeated = blocks.split_off(first_repeated.take()?);
                // Each block has a rank, so no more than `size` can count.
                let room = (size.min(JobId::MAX_RANKS) as usize).saturating_sub(blocks.len());
                let len = repeated.len().saturating_mul(times.parse().ok()?).min(room);
                blocks.extend(repeated.into_iter().cycle().take(len));
                has_repeats = true;
                rest = after;
            }
        }
        let map = RankMap::from_blocks(blocks, size).filter(|_| first_repeated.is_none())?;
        if has_repeats {
            // So that a regular job is one block again.
            return RankMap::from_nodes(&Vec::from_iter((0..size).map(|rank| map.node_of(rank))));
        }
        Some(map)
    }

    /// Leaves out the blocks and nodes that get no rank.
    fn from_blocks(blocks: Vec<Block>, size: u32) -> Option<RankMap> {
        let mut map = RankMap { blocks: Vec::new(), period: 0, size, nodes: 0 };
        for Block { first_node, nodes, each, .. } in blocks {
            if map.period < size && nodes > 0 && each > 0 {
                let nodes = nodes.min((size - map.period).div_ceil(each));
                map.blocks.push(Block { first_rank: map.period, first_node, nodes, each });
                map.period = map.period.checked_add(nodes.checked_mul(each)?)?;
                map.nodes = map.nodes.max(first_node.checked_add(nodes)?);
            }
        }
        (map.period > 0 && size.max(map.nodes) <= JobId::MAX_RANKS).then_some(map)
    }

    /// The number of ranks.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The number of nodes.
    pub fn nodes(&self) -> u32 {
        self.nodes
    }

    #[inline]
    pub fn node_of(&self, rank: u32) -> u32 {
        if self.nodes == 1 {
            return 0;
        }
        let offset = rank % self.period;
        let block = self.blocks[self.blocks.partition_point(|block| block.first_rank <= offset) - 1];
        block.first_node + (offset - block.first_rank) / block.each
    }

    /// How many lower ranks share the node of this one.
    #[inline]
    pub fn local_index(&self, rank: u32) -> u32 {
        if self.nodes == 1 { rank } else { self.count_below(rank, self.node_of(rank)) }
    }

    /// How many ranks a node has.
    pub fn local_size(&self, node: u32) -> u32 {
        self.count_below(self.size, node)
    }

    /// The ranks of a node, in rising order.
    pub fn ranks_on(&self, node: u32) -> impl Iterator<Item = u32> {
        let in_pass = move |start: u32| self.runs(node).flat_map(move |run| start + run.start..start + run.end);
        (0..self.size).step_by(self.period as usize).flat_map(in_pass).take_while(|&rank| rank < self.size)
    }

    /// The runs of consecutive ranks that a node has in the first pass.
    fn runs(&self, node: u32) -> impl Iterator<Item = Range<u32>> {
        self.blocks.iter().filter_map(move |block| {
            let index = node.checked_sub(block.first_node).filter(|&index| index < block.nodes)?;
            let first = block.first_rank + index * block.each;
            Some(first..first + block.each)
        })
    }

    /// How many of a node's ranks are below `limit`.
    fn count_below(&self, limit: u32, node: u32) -> u32 {
        let whole_passes = limit / self.period;
        let rest = limit % self.period;
        let in_run =
            |run: Range<u32>| whole_passes * (run.end - run.start) + rest.clamp(run.start, run.end) - run.start;
        self.runs(node).map(in_run).sum()
    }
}

impl fmt::Display for RankMap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "(vector")?;
        for Block { first_node, nodes, each, .. } in &self.blocks {
            write!(out, ",({first_node},{nodes},{each})")?;
        }
        write!(out, ")")
    }
}

/// The length of the shortest prefix whose repetition gives the list, by Knuth, Morris and Pratt's borders.
fn shortest_period(list: &[u32]) -> usize {
    let mut borders = vec![0; list.len()];
    for end in 1..list.len() {
        let mut border = borders[end - 1];
        while border > 0 && list[border] != list[end] {
            border = borders[border - 1];
        }
        borders[end] = border + usize::from(list[border] == list[end]);
    }
    list.len() - borders[list.len() - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(map: &RankMap) -> Vec<u32> {
        (0..map.size()).map(|rank| map.node_of(rank)).collect()
    }

    #[test]
    fn a_map_answers_as_the_plain_list_would() {
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let pass: Vec<_> = (0..random.u32(1..6)).flat_map(|_| vec![random.u32(0..4); random.usize(1..4)]).collect();
            let nodes: Vec<_> = pass.into_iter().cycle().take(random.usize(1..40)).collect();
            let map = RankMap::from_nodes(&nodes).unwrap();
            assert_eq!(RankMap::parse(&map.to_string(), map.size()).as_ref(), Some(&map), "seed {seed}");
            assert_eq!(listed(&map), nodes, "seed {seed}");
            assert_eq!(map.nodes(), nodes.iter().max().unwrap() + 1, "seed {seed}");
            for node in 0..map.nodes() {
                let ranks: Vec<_> = (0..map.size()).filter(|&rank| nodes[rank as usize] == node).collect();
                assert_eq!(map.ranks_on(node).collect::<Vec<_>>(), ranks, "seed {seed}");
                assert_eq!(map.local_size(node) as usize, ranks.len(), "seed {seed}");
                assert!((0..).zip(ranks).all(|(index, rank)| map.local_index(rank) == index), "seed {seed}");
            }
        }
    }

    #[test]
    fn a_regular_job_is_one_block() {
        let text =
            |node: fn(u32) -> u32| RankMap::from_nodes(&Vec::from_iter((0..100_000).map(node))).unwrap().to_string();
        assert_eq!(text(|rank| rank / 100), "(vector,(0,1000,100))");
        assert_eq!(text(|rank| rank % 1000), "(vector,(0,1000,1))");
    }

    #[test]
    fn the_maps_of_slurm_and_hydra_are_understood_and_nonsense_is_not() {
        assert_eq!(listed(&RankMap::parse("(vector,(0,1,2),(1,1,1))", 3).unwrap()), [0, 0, 1]);
        assert_eq!(listed(&RankMap::parse("(vector,(0,1,2),1)", 3).unwrap()), [0, 0, 1]);
        assert_eq!(listed(&RankMap::parse("(vector,(0,2,1))", 4).unwrap()), [0, 1, 0, 1]);
        assert_eq!(RankMap::parse("(vector,[(0,2,1)]x2)", 4).unwrap().to_string(), "(vector,(0,2,1))");
        assert_eq!(listed(&RankMap::parse("(vector,2,[(0,1,2),1]x2,0)", 8).unwrap()), [2, 0, 0, 1, 0, 0, 1, 0]);
        assert_eq!(listed(&RankMap::parse("(vector,[0,1]x99999999999)", 3).unwrap()), [0, 1, 0]);
        for bad in ["(vector,[0,1)", "(vector,0]x2)", "(vector,[0]x)"] {
            assert_eq!(RankMap::parse(bad, 4), None, "{bad}");
        }
        for bad in ["", "(vector)", "(vector,(0,0,0))", "(vector,(0,1))", "(vector,(4294967295,2,1))"] {
            assert_eq!(RankMap::parse(bad, 4), None, "{bad}");
        }
    }
}

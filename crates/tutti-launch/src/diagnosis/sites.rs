//! The stacks that ranks have given numbers, by which other ranks mention them.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use tutti_boot::stack::Stack;

use crate::protocol::RankId;

#[derive(Default)]
pub struct Sites {
    by_number: HashMap<(RankId, u32), Rc<Stack>>,
    /// Ranks mostly have the same ones.
    distinct: HashSet<Rc<Stack>>,
}

impl Sites {
    pub fn add(&mut self, rank: RankId, number: u32, stack: Stack) {
        let stack = self.distinct.get(&stack).cloned().unwrap_or_else(|| Rc::new(stack));
        self.distinct.insert(stack.clone());
        self.by_number.insert((rank, number), stack);
    }

    pub fn get(&self, rank: RankId, number: u32) -> Option<&Stack> {
        self.by_number.get(&(rank, number)).map(|stack| &**stack)
    }
}

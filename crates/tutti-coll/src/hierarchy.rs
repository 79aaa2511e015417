//! The component `han`: a collective within each island of ranks that share a host, and one between their leaders.

use std::collections::HashMap;
use std::sync::Arc;

use tutti_mem::Region;

use crate::board::MAX_MEMBERS;
use crate::call::{Operands, Parts};
use crate::collective::Kind;
use crate::plan::Planner;
use crate::team::CollectiveGroup;

/// Every member derives the same one from the rank map, with no talk.
pub(crate) struct Hierarchy {
    /// The ranks of this host, or as many of them as a board serves.
    pub(crate) island: Arc<CollectiveGroup>,
    /// The first rank of each island. Only those have this team.
    pub(crate) leaders: Option<Arc<CollectiveGroup>>,
    /// For each rank, its island and its rank there.
    places: Vec<(u32, u32)>,
    sizes: Vec<u32>,
    /// Whether each island is a range of ranks, so that working island by island keeps rank order.
    ordered: bool,
}

impl Hierarchy {
    /// `None` unless there are two real levels.
    pub(crate) fn of(team: &CollectiveGroup) -> Option<Box<Hierarchy>> {
        if team.is_on_one_host() && team.size() <= MAX_MEMBERS {
            return None;
        }
        let (mut places, mut sizes, mut filling) = (Vec::new(), Vec::<u32>::new(), HashMap::new());
        for process in team.group().processes() {
            let island = filling.entry(team.process().node_of(process)?).or_insert(sizes.len());
            if sizes.get(*island).is_none_or(|size| *size == MAX_MEMBERS) {
                *island = sizes.len();
                sizes.push(0);
            }
            places.push((*island as u32, sizes[*island]));
            sizes[*island] += 1;
        }
        let (my_island, my_place) = places[team.rank() as usize];
        let members = |wanted: &dyn Fn(&(u32, u32)) -> bool| {
            team.group().processes().zip(&places).filter(|(_, place)| wanted(place)).map(|(it, _)| it).collect()
        };
        (sizes.len() < places.len()).then_some(())?;
        Some(Box::new(Hierarchy {
            island: team.subteam(1 + u64::from(my_island), members(&|place| place.0 == my_island)),
            leaders: (my_place == 0).then(|| team.subteam(0, members(&|place| place.1 == 0))),
            ordered: places.is_sorted(),
            places,
            sizes,
        }))
    }

    pub(crate) fn serves(&self, operands: &Operands) -> bool {
        match operands.kind {
            Kind::Barrier | Kind::Bcast => true,
            Kind::Reduce | Kind::Allreduce => self.ordered || operands.reducer().commutative(),
            Kind::Allgather => self.ordered,
            _ => false,
        }
    }

    #[inline(never)]
    pub(crate) fn plan(&self, planner: &mut Planner, operands: Operands) {
        let Operands { kind, send, receive, .. } = operands.clone();
        let (island, leaders) = (Some(&self.island), self.leaders.as_ref());
        let (my_island, (root_island, root)) =
            (self.places[planner.team.rank() as usize].0, self.places[operands.root as usize]);
        let between = |planner: &mut Planner, operands| {
            if leaders.is_some() {
                planner.run(leaders, operands);
            }
        };
        let reduction = |kind, from: &Region, to: &Region, root| {
            Operands::reduction(kind, from.clone(), to.clone(), operands.reducer().clone(), root)
        };
        match kind {
            Kind::Barrier => {
                planner.run(island, Operands::barrier());
                between(planner, Operands::barrier());
                planner.run(island, Operands::barrier());
            }
            Kind::Bcast if my_island == root_island => {
                planner.run(island, Operands::bcast(receive.clone(), root));
                between(planner, Operands::bcast(receive, root_island));
            }
            Kind::Bcast => {
                between(planner, Operands::bcast(receive.clone(), root_island));
                planner.run(island, Operands::bcast(receive, 0));
            }
            Kind::Reduce => {
                let sum = Region::scratch(if leaders.is_some() { send.len() } else { 0 });
                planner.run(island, reduction(Kind::Reduce, &send, &sum, 0));
                between(planner, reduction(Kind::Reduce, &sum, &sum, root_island));
                if my_island == root_island {
                    planner.forward(island, (0, sum), (root, receive));
                }
            }
            Kind::Allreduce => {
                planner.run(island, reduction(Kind::Reduce, &send, &receive, 0));
                between(planner, reduction(Kind::Allreduce, &receive, &receive, 0));
                planner.run(island, Operands::bcast(receive, 0));
            }
            _ => {
                let parts = Parts::of(self.sizes.iter().map(|size| operands.parts.len(0..*size)));
                let ours = parts.part(&receive, my_island);
                planner.run(island, Operands::new(Kind::Gather, send, ours.clone(), operands.parts.clone()));
                between(planner, Operands::new(Kind::Allgatherv, ours, receive.clone(), parts));
                planner.run(island, Operands::bcast(receive, 0));
            }
        }
    }
}

//! Makes one layout of a policy's mapping, ranking and binding.

use std::ops::Range;

use tutti_sys::topology::Resource;

use super::intel;
use super::layout::{Cpus, Layout, Overload, Packing, Rule, Spread, Units};
use super::policy::{Binding, Policy, Ranking, Way};
use crate::error::Result;

const MACHINE: Units = Units::one(Resource::Machine);

/// For a program that has these `ranks` of its job. Intel MPI's variables count only if the policy asks for no binding.
pub fn layout_of(policy: &Policy, ranks: Range<u32>, variable: impl Fn(&str) -> Option<String>) -> Result<Layout> {
    let mut layout = Layout { counts_threads: policy.cpu() == Resource::Thread, ..Layout::default() };
    let listed = policy.listed_cpus();
    layout.rule = match (policy.way(), &policy.binding, listed) {
        (_, Some(Binding::Fixed(Rule::Unbound)), None) => Rule::Unbound,
        (Way::RankFile(entries), ..) => {
            let cpus = entries[ranks.start as usize..ranks.end as usize].iter().map(|entry| entry.cpus.clone());
            Rule::ByRank { first: ranks.start, cpus: cpus.collect() }
        }
        (_, _, Some((cpus, true))) => {
            Rule::Listed(cpus.chunks(policy.width().unwrap_or(1) as usize).map(Cpus::counted).collect())
        }
        (_, Some(Binding::OrderedList), None) => return Err("--bind-to cpu-list needs --cpu-list".into()),
        (_, Some(Binding::Fixed(rule)), _) => rule.clone(),
        _ => match spread(policy)? {
            Some(spread) => Rule::Spread(spread),
            None if listed.is_some() => Rule::Unbound,
            None => return Ok(intel::layout(variable)?.unwrap_or_default()),
        },
    };
    if let Some((cpus, false)) = listed {
        layout.within = Some(Cpus::counted(cpus));
    }
    Ok(layout)
}

/// `None` if the policy says nothing of where in a host the ranks are.
fn spread(policy: &Policy) -> Result<Option<Spread>> {
    let (domain, per_domain) = match *policy.way() {
        Way::Over(units) => (Some(units), None),
        Way::PerResource(units) if units.resource != Resource::Machine => {
            (Some(Units::one(units.resource)), Some(units.count))
        }
        _ => (None, None),
    };
    let is_hydras = matches!(policy.binding, Some(Binding::Hydra(_)));
    let (binding, overload) = match (&policy.binding, policy.width()) {
        (Some(Binding::OpenMpi { resource, .. } | Binding::Hydra(Units { resource, .. })), Some(_))
            if *resource < Resource::Core =>
        {
            return Err("pe= binds a rank to that many CPUs, so --bind-to can only be core, hwthread or none".into());
        }
        (_, Some(count)) => {
            let resource = match policy.binding {
                Some(Binding::Hydra(units)) => units.resource,
                _ => policy.cpu(),
            };
            let may_share = policy.oversubscribes == Some(true);
            (Units { resource, count }, if may_share { Overload::Share } else { Overload::Refuse })
        }
        (Some(Binding::OpenMpi { resource, .. }), None) => (Units::one(*resource), Overload::Share),
        (Some(Binding::Hydra(units)), None) => (*units, Overload::Share),
        _ => match domain {
            Some(units) => (units, if per_domain.is_some() { Overload::Share } else { Overload::Unbind }),
            None => return Ok(None),
        },
    };
    let is_alone = policy.mapping.is_none() && policy.width().is_none() && !is_hydras;
    let domain = domain.unwrap_or(if is_alone { binding } else { MACHINE });
    let alternates = match policy.ranking {
        None => policy.spans() || policy.mapping.as_ref().is_some_and(|mapping| mapping.is_hydras),
        Some(Ranking::Fill) => false,
        Some(Ranking::Slot | Ranking::Node) => per_domain.is_none(),
        Some(Ranking::Span) => true,
        Some(Ranking::Over(resource)) if resource == domain.resource => true,
        Some(Ranking::Over(_)) => {
            return Err("--rank-by takes slot, node, fill, span or the resource that --map-by names".into());
        }
    };
    let overload = match policy.binding {
        Some(Binding::OpenMpi { overload: Some(asked), .. }) => asked,
        _ => overload,
    };
    let packing = if is_hydras && policy.width().is_none() { Packing::Next } else { Packing::Dense };
    Ok(Some(Spread { domain, binding, per_domain, alternates, packing, overload }))
}

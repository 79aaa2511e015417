//! What the settings and a site's file say about the choice of algorithms.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::path::Path;

use tutti_base::{Result, error};
use tutti_settings::{Settings, parse_size, text};

use crate::algorithm::Algorithm;
use crate::args::Kind;
use crate::cost::Model;

/// Each call looks through them.
const MAX_RULES: usize = 1000;

const COLLECTIVES: [(&str, Kind); 11] = [
    ("barrier", Kind::Barrier),
    ("bcast", Kind::Bcast),
    ("gather", Kind::Gather),
    ("scatter", Kind::Scatter),
    ("allgather", Kind::Allgather),
    ("alltoall", Kind::Alltoall),
    ("reduce", Kind::Reduce),
    ("allreduce", Kind::Allreduce),
    ("scan", Kind::Scan),
    ("exscan", Kind::Exscan),
    ("reduce_scatter", Kind::ReduceScatter),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Component {
    Basic,
    Tuned,
    Adapt,
    Sm,
    Han,
    Ucc,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Rules {
    /// Those in use, highest priority first.
    pub(crate) components: Vec<Component>,
    pub(crate) is_reproducible: bool,
    pub(crate) on_host: Model,
    pub(crate) on_network: Model,
    /// The first that fits a call decides it, before any component is asked.
    pub(crate) site: Vec<Rule>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Rule {
    pub(crate) kind: Kind,
    pub(crate) ranks: RangeInclusive<usize>,
    /// Of the vector, or of all blocks together.
    pub(crate) bytes: RangeInclusive<usize>,
    pub(crate) algorithm: Algorithm,
}

impl Rules {
    pub(crate) fn new(settings: &Settings) -> Result<Rules> {
        let mut rules = Rules {
            components: components(settings),
            is_reproducible: settings.coll_reproducible,
            on_host: Model::HOST,
            on_network: Model::NETWORK,
            site: Vec::new(),
        };
        let path = &settings.coll_rules_file;
        if !path.is_empty() {
            let text = text::read(Path::new(path))
                .map_err(|cause| error!(Other, "cannot read {path}, which coll_rules_file names: {cause}"))?;
            rules.add_file(&text).map_err(|cause| error!(Arg, "{path}: {cause}"))?;
        }
        Ok(rules)
    }

    pub(crate) fn uses(&self, component: Component) -> bool {
        self.components.contains(&component)
    }

    /// Whether a group that has an area, and no hierarchy, uses that area wherever it can.
    pub(crate) fn prefer_areas(&self) -> bool {
        let first = self.components.iter().find(|component| **component != Component::Han);
        self.site.is_empty() && first == Some(&Component::Sm)
    }

    pub(crate) fn add_file(&mut self, text: &str) -> Result<(), String> {
        for (number, line) in text::lines(text) {
            self.add_line(line).map_err(|cause| format!("line {number}: {cause}"))?;
        }
        Ok(())
    }

    fn add_line(&mut self, line: &str) -> Result<(), String> {
        let line = line.to_ascii_lowercase();
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["version", "1"] => {}
            ["version", version] => return Err(format!("this release reads version 1 of the format, not {version}")),
            ["host", latency, per_message, per_byte] => self.on_host = model([latency, per_message, per_byte])?,
            ["network", latency, per_message, per_byte] => self.on_network = model([latency, per_message, per_byte])?,
            [collective, ranks, bytes, algorithm] => self.add_rule(collective, ranks, bytes, algorithm)?,
            _ => {
                return Err(
                    "expected a collective, ranks, bytes and an algorithm, as in `bcast 8- 1m- pipeline`".into()
                );
            }
        }
        Ok(())
    }

    fn add_rule(&mut self, collective: &str, ranks: &str, bytes: &str, algorithm: &str) -> Result<(), String> {
        let Some(&(_, kind)) = COLLECTIVES.iter().find(|(name, _)| *name == collective) else {
            return Err(format!("`{collective}` is none of {}", COLLECTIVES.map(|(name, _)| name).join(", ")));
        };
        let candidates = Algorithm::ALL.iter().copied().filter(|candidate| candidate.serves(kind));
        let Some(algorithm) = candidates.clone().find(|candidate| candidate.name() == algorithm) else {
            let names = candidates.map(Algorithm::name).collect::<Vec<_>>().join(", ");
            return Err(format!("`{algorithm}` is no algorithm for {collective}, which has {names}"));
        };
        if self.is_reproducible && !algorithm.follows_tree(kind) {
            return Err(format!("{collective} by {} is not reproducible, as coll_reproducible asks", algorithm.name()));
        }
        if self.site.len() == MAX_RULES {
            return Err(format!("there are more than {MAX_RULES} rules"));
        }
        self.site.push(Rule { kind, ranks: range(ranks)?, bytes: range(bytes)?, algorithm });
        Ok(())
    }
}

impl Component {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Component::Basic => "basic",
            Component::Tuned => "tuned",
            Component::Adapt => "adapt",
            Component::Sm => "sm",
            Component::Han => "han",
            Component::Ucc => "ucc",
        }
    }
}

fn components(settings: &Settings) -> Vec<Component> {
    // UCC cannot go on past a dead member.
    let wants_ucc = (settings.coll_ucc_enable || settings.coll.requests("ucc")) && !settings.mpi_ft_enable;
    let mut ranked = vec![
        (Component::Han, settings.coll_han_priority, true),
        (Component::Ucc, settings.coll_ucc_priority, wants_ucc),
        (Component::Sm, settings.coll_sm_priority, settings.btl.allows("sm")),
        (Component::Adapt, settings.coll_adapt_priority, true),
        (Component::Tuned, settings.coll_tuned_priority, true),
        (Component::Basic, settings.coll_basic_priority, true),
    ];
    ranked.retain(|&(component, priority, works)| works && priority >= 0 && settings.coll.allows(component.name()));
    ranked.sort_by_key(|&(_, priority, _)| Reverse(priority));
    ranked.into_iter().map(|(component, ..)| component).collect()
}

fn model(fields: [&str; 3]) -> Result<Model, String> {
    let [latency, per_message, per_byte] = fields.map(|field| match field.parse::<f64>() {
        Ok(time) if (0.0..1e12).contains(&time) => Ok(time),
        _ => Err(format!("`{field}` is no time in nanoseconds")),
    });
    Ok(Model { latency: latency?, per_message: per_message?, per_byte: per_byte? })
}

/// `8`, `8-64`, `8-`, `-64` or `-`.
fn range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let bound = |text: &str, open: usize| if text.is_empty() { Some(open) } else { parse_size(text) };
    match (bound(first, 0), bound(last, usize::MAX)) {
        (Some(first), Some(last)) if first <= last => Ok(first..=last),
        _ => Err(format!("`{text}` is no range such as 8, 8-64, 1m- or -")),
    }
}

#[cfg(test)]
mod tests {
    use tutti_settings::Assignment;

    use super::*;

    fn read(bytes: &[u8], is_reproducible: bool) -> Result<Rules, String> {
        let setting = Assignment::new("coll_reproducible", &is_reproducible.to_string(), "the test");
        let mut rules = Rules::new(&Settings::with(&[setting]).unwrap()).unwrap();
        rules.add_file(&text::decode(bytes)).map(|()| rules)
    }

    #[test]
    fn a_file_is_the_same_however_it_is_saved() {
        let clean = read(b"version 1\nnetwork 1500 300 0.08\nallreduce 8- 1k-1m rabenseifner\n", false).unwrap();
        assert_eq!(clean.on_network, Model { latency: 1500.0, per_message: 300.0, per_byte: 0.08 });
        let rule = Rule {
            kind: Kind::Allreduce,
            ranks: 8..=usize::MAX,
            bytes: 1024..=1 << 20,
            algorithm: Algorithm::Rabenseifner,
        };
        assert_eq!(clean.site, [rule]);
        let saved = "\u{feff}# ours\r\nnetwork\t1500 300 0.08\r\n\r\n Allreduce 8- 1K-1M Rabenseifner # long";
        assert_eq!(read(saved.as_bytes(), false).unwrap(), clean);
    }

    #[test]
    fn a_bad_line_is_named_with_its_cause() {
        for (line, cause) in [
            ("version 2", "not 2"),
            ("bcast - -", "expected a collective"),
            ("broadcast - - direct", "`broadcast` is none of barrier, bcast"),
            ("bcast - - bruck", "which has direct, binomial"),
            ("bcast 9-3 - direct", "`9-3` is no range"),
            ("host 1 nan 1", "`nan` is no time"),
            ("scan - - chain", "not reproducible"),
        ] {
            let message = read(format!("\n{line}").as_bytes(), true).unwrap_err();
            assert!(message.starts_with("line 2: ") && message.contains(cause), "{message}");
        }
    }
}

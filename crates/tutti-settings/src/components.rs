//! Lists of components, such as `tcp,self` or `^han`.

use crate::kind::Kind;

/// Which components of one framework may be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Components {
    listed: Vec<&'static str>,
    /// Whether the list names what is forbidden.
    excluding: bool,
}

impl Components {
    /// Whether the component may be used.
    pub fn allows(&self, name: &str) -> bool {
        self.listed.contains(&name) != self.excluding
    }

    /// Whether the user excluded the component by name, and did not merely leave it out.
    pub fn forbids(&self, name: &str) -> bool {
        self.excluding && !self.allows(name)
    }

    /// Whether the user asked for the component by name, and did not merely leave it allowed.
    pub fn requests(&self, name: &str) -> bool {
        self.requested().contains(&name)
    }

    /// All components that the user asked for by name.
    pub fn requested(&self) -> &[&'static str] {
        if self.excluding { &[] } else { &self.listed }
    }

    /// Forbids all components but these. Those that are left count as asked for.
    pub fn keep_only(&mut self, names: &[&'static str]) {
        let listed = names.iter().copied().filter(|name| self.allows(name)).collect();
        *self = Components { listed, excluding: false };
    }
}

/// The components that a framework has.
pub struct ComponentList {
    pub names: &'static [&'static str],
    pub aliases: &'static [(&'static str, &'static str)],
    /// Components of Open MPI alone, and those of ours that do their work. Excluding one excludes nothing.
    pub foreign: &'static [(&'static str, &'static str)],
}

impl ComponentList {
    fn without_alias<'a>(&self, word: &'a str) -> &'a str {
        self.aliases.iter().find(|(alias, _)| *alias == word).map_or(word, |(_, name)| name)
    }

    /// Our components for one of Open MPI's, with spaces between them. `None` if it has no such component either.
    fn substitutes_for(&self, word: &str) -> Option<&'static str> {
        let (_, ours) = self.foreign.iter().find(|(theirs, _)| theirs.split(' ').any(|name| name == word))?;
        Some(ours)
    }
}

impl Kind<Components> for ComponentList {
    fn parse(&self, text: &str) -> Option<Components> {
        let text = text.to_ascii_lowercase();
        let excluding = text.starts_with('^');
        let mut named = Vec::new();
        for word in text.split(',').map(str::trim) {
            let word = self.without_alias(if excluding { word.trim_start_matches('^').trim_start() } else { word });
            if word.is_empty() || self.names.contains(&word) {
                named.push(word);
                continue;
            }
            let substitutes = self.substitutes_for(word)?;
            if !excluding {
                named.extend(substitutes.split_whitespace());
            }
        }
        let listed: Vec<_> = self.names.iter().copied().filter(|name| named.contains(name)).collect();
        Some(Components { excluding: excluding || listed.is_empty(), listed })
    }

    fn show(&self, value: &Components) -> String {
        let mark = if value.excluding && !value.listed.is_empty() { "^" } else { "" };
        format!("{mark}{}", value.listed.join(","))
    }

    fn describe(&self) -> String {
        format!("a list of {}; a leading ^ excludes them", self.names.join(", "))
    }
}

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

    /// Whether the user asked for the component by name, and did not merely leave it allowed.
    pub fn requests(&self, name: &str) -> bool {
        !self.excluding && self.allows(name)
    }
}

/// The components that a framework has.
pub struct ComponentList {
    pub names: &'static [&'static str],
    pub aliases: &'static [(&'static str, &'static str)],
    /// Components of Open MPI alone, and those of ours that do their work. Excluding one excludes nothing.
    pub foreign: &'static [(&'static str, &'static str)],
}

impl Kind<Components> for ComponentList {
    fn parse(&self, text: &str) -> Option<Components> {
        let text = text.to_ascii_lowercase();
        let (mut listed, excluding) = (Vec::new(), text.starts_with('^'));
        for word in text.split(',').map(str::trim) {
            let word = if excluding { word.trim_start_matches('^').trim_start() } else { word };
            let word = self.aliases.iter().find(|(alias, _)| *alias == word).map_or(word, |(_, name)| name);
            if let Some(name) = self.names.iter().find(|name| **name == word) {
                listed.push(*name);
            } else if !word.is_empty() {
                let (_, ours) = self.foreign.iter().find(|(names, _)| names.split(' ').any(|name| name == word))?;
                listed.extend(ours.split_whitespace().filter(|_| !excluding));
            }
        }
        let listed: Vec<_> = self.names.iter().copied().filter(|name| listed.contains(name)).collect();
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

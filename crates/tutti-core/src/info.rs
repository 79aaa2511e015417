//! Hints.

/// Keys with values, in the order in which they were first set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Info(Vec<(String, String)>);

impl Info {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    pub fn set(&mut self, key: &str, value: impl ToString) {
        match self.0.iter_mut().find(|entry| entry.0 == key) {
            Some(entry) => entry.1 = value.to_string(),
            None => self.0.push((key.into(), value.to_string())),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<String> {
        self.0.iter().position(|entry| entry.0 == key).map(|place| self.0.remove(place).1)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }
}

impl<'a, V: ToString> FromIterator<(&'a str, V)> for Info {
    fn from_iter<I: IntoIterator<Item = (&'a str, V)>>(entries: I) -> Info {
        let mut info = Info::default();
        entries.into_iter().for_each(|(key, value)| info.set(key, value));
        info
    }
}

//! The names that this process has published.

use tutti_base::{Result, ensure, error};

use crate::Runtime;

impl Runtime {
    pub fn publish(&self, name: &str, port: &str) -> Result {
        let is_published = self.dynamic.publications.lock().iter().any(|publication| publication.name == name);
        ensure!(!is_published, Service, "{name:?} is published already");
        let publication = self.launch.publish(name, port)?;
        self.dynamic.publications.lock().push(publication);
        Ok(())
    }

    pub fn unpublish(&self, name: &str) -> Result {
        let found = self.dynamic.publications.lock().extract_if(.., |publication| publication.name == name).next();
        drop(found.ok_or_else(|| error!(Service, "this process has not published {name:?}"))?);
        Ok(())
    }
}

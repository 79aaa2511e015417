//! The files of a profile.

use super::page::page;
use super::timeline::timeline;
use super::totals::Profile;

/// An empty path asks for no file. It gives what has gone wrong.
pub fn write_files(profile: &Profile, page_path: &str, timeline_path: &str) -> Vec<String> {
    let write = |what: &str, path: &str, make: fn(&Profile) -> String| {
        let cause = if path.is_empty() { None } else { std::fs::write(path, make(profile)).err() };
        cause.map(|cause| format!("cannot write the {what} to {path}: {cause}"))
    };
    write("profile", page_path, page).into_iter().chain(write("timeline", timeline_path, timeline)).collect()
}

//! `tutti info`, which lists the parameters and the networks.

use tutti_base::JobId;
use tutti_engine::{Needs, Networks};
use tutti_launch::Result;
use tutti_launch::installation::{self, VERSION};
use tutti_settings::{PARAMETERS, Settings};

/// Those whose names have `word` in them, with their present values.
pub fn parameters(word: &str) -> Result<String> {
    let settings = Settings::load().map_err(|error| error.message().to_owned())?;
    let mut text = format!("Tutti {VERSION} in {}\n\n", installation::prefix().display());
    for parameter in PARAMETERS.iter().filter(|parameter| parameter.name.contains(word)) {
        text += &format!("{} = {}\n", parameter.name, parameter.get(&settings));
        text += &format!("    {}\n    It takes {}.", parameter.help(), parameter.kind());
        if !parameter.aliases.is_empty() {
            text += &format!(" Also called {}.", parameter.aliases.join(", "));
        }
        text += "\n";
    }
    if ["", "btl", "pml", "networks"].contains(&word) {
        text += &networks(&settings);
    }
    Ok(text)
}

/// Opens them as a rank would that has peers on other hosts.
fn networks(settings: &Settings) -> String {
    let needs =
        Needs { job: JobId::random(), job_size: 2, local_index: 0, has_remote_peers: true, has_local_peers: false };
    let mut text = String::from("\nNetworks of this host, with these settings:\n");
    for line in Networks::open(settings, &needs).report {
        text += &format!("    {line}\n");
    }
    text
}

/// The table in the manual.
pub fn markdown_table() -> String {
    let mut table = String::from("| Parameter | Default | Meaning |\n|---|---|---|\n");
    for parameter in PARAMETERS {
        let default = if parameter.default.is_empty() { String::new() } else { format!("`{}`", parameter.default) };
        table +=
            &format!("| `{}` | {default} | {} It takes {}. |\n", parameter.name, parameter.help(), parameter.kind());
    }
    table
}

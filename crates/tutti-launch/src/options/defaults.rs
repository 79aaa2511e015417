//! The variables and parameters of other launchers that stand for flags. A flag on the command line wins.

use std::env;

use tutti_settings::{Assignment, parse_truth};

use super::flag::Given;
use super::parsed::{Options, Request};
use super::{parser, values};
use crate::environment::Environment;
use crate::error::Result;
use crate::placement::Way;

/// Variables, and the flag that they give a value. A later row wins.
#[rustfmt::skip]
const VARIABLES: &[(&str, &str)] = &[
    ("I_MPI_HYDRA_HOST_FILE", "--hostfile"),
    ("HYDRA_HOST_FILE", "-f"),
    ("I_MPI_PERHOST", "-ppn"),
    ("HYDRA_MAPPING", "-map-by"),
    ("HYDRA_BINDING", "-bind-to"),
    ("HYDRA_MEMBIND", "-membind"),
    ("HYDRA_RMK I_MPI_HYDRA_RMK", "-rmk"),
    ("HYDRA_IFACE I_MPI_HYDRA_IFACE", "-iface"),
    ("HYDRA_LAUNCHER HYDRA_BOOTSTRAP I_MPI_HYDRA_BOOTSTRAP", "-launcher"),
    ("HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC I_MPI_HYDRA_BOOTSTRAP_EXEC", "-launcher-exec"),
    ("HYDRA_LAUNCHER_EXTRA_ARGS HYDRA_LAUNCH_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "-bootstrap-exec-args"),
];

/// The same for Open MPI's parameters, which win over those. A flag that takes nothing is given if the value is true.
#[rustfmt::skip]
const PARAMETERS: &[(&str, &str)] = &[
    ("prte_default_hostfile orte_default_hostfile", "--default-hostfile"),
    ("prte_set_default_slots orte_set_default_slots", "--default-slots"),
    ("plm", "--plm"),
    ("plm_ssh_disable_qrsh plm_rsh_disable_qrsh", "--no-qrsh"),
    ("rmaps", "--rmaps"),
    ("rmaps_base_bynode", "--bynode"),
    ("rmaps_base_byslot", "--byslot"),
    ("rmaps_base_bycore", "--bycore"),
    ("rmaps_base_pernode rmaps_ppr_pernode", "--pernode"),
    ("rmaps_base_n_pernode rmaps_ppr_n_pernode", "--npernode"),
    ("rmaps_base_n_persocket rmaps_ppr_n_persocket", "--npersocket"),
    ("rmaps_base_pattern rmaps_ppr_pattern", "--ppr"),
    ("rmaps_default_mapping_policy rmaps_base_mapping_policy rmaps_base_schedule_policy", "--map-by"),
    ("rmaps_rank_file_path orte_rankfile", "--rankfile"),
    ("rmaps_default_ranking_policy rmaps_base_ranking_policy", "--rank-by"),
    ("rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", "--cpus-per-proc"),
    ("rmaps_base_oversubscribe", "--oversubscribe"),
    ("rmaps_base_no_oversubscribe", "--nooversubscribe"),
    ("rmaps_base_no_schedule_local", "--nolocal"),
    ("rmaps_base_display_map hwloc_base_report_bindings", "--report-bindings"),
    ("hwloc_base_bind_to_core mpi_paffinity_alone opal_paffinity_alone", "--bind-to-core"),
    ("hwloc_base_bind_to_socket", "--bind-to-socket"),
    ("hwloc_default_binding_policy hwloc_base_binding_policy", "--bind-to"),
    ("hwloc_default_cpu_list hwloc_base_cpu_list hwloc_base_cpu_set", "--cpu-list"),
    ("hwloc_base_use_hwthreads_as_cpus hwloc_use_hwthreads_as_cpus", "--use-hwthread-cpus"),
    ("orte_display_alloc", "--display-allocation"),
    ("orte_tag_output", "--tag-output"),
    ("orte_timestamp_output", "--timestamp-output"),
    ("orte_output_filename", "--output-filename"),
    ("iof_base_redirect_app_stderr_to_stdout", "--merge-stderr-to-stdout"),
];

/// A parameter that starts so would place ranks, so it draws a warning unless it is in the table.
const PLACING_PREFIXES: [&str; 3] = ["rmaps_", "hwloc_base_", "hwloc_default_"];
/// These change nothing about where ranks are.
const HARMLESS_ENDINGS: [&str; 3] = ["_verbose", "_priority", "_inherit"];

/// Fills in what the command line has left open. Gives the parameters that this sets, which are weaker than `assignments`.
pub fn apply_defaults(options: &mut Options, assignments: &[Assignment]) -> Result<Vec<Assignment>> {
    let mut defaults = Options { programs: vec![Request::default()], ..Options::default() };
    let variable = |name: &str| options.variables.get(name).filter(|value| !value.is_empty());
    for (names, flag) in VARIABLES {
        let is_hostfile = ["--hostfile", "-f"].contains(flag);
        if let Some((name, value)) = names.split(' ').find_map(|name| Some((name, variable(name)?)))
            && !(is_hostfile && (options.programs[0].names_hosts() || defaults.request().names_hosts()))
        {
            parser::apply(Given::standing_for(flag, name, value), flag, &mut defaults)?;
        }
    }
    for (names, flag) in PARAMETERS {
        let strongest = assignments.iter().rfind(|assignment| names.split(' ').any(|name| name == assignment.name));
        let Some(Assignment { name, value, origin }) = strongest.filter(|found| !found.value.is_empty()) else {
            continue;
        };
        let given = Given::standing_for(flag, &format!("{origin}: parameter {name}"), value.into());
        if parser::takes_argument(flag) || parse_truth(value).ok_or_else(|| given.refusal("true or false"))? {
            parser::apply(given, flag, &mut defaults)?;
        }
    }
    defaults.variables = listed_variables(assignments);
    defaults.warnings.extend(warnings(assignments));
    Ok(merge(options, defaults))
}

/// Open MPI's `mca_base_env_list`. The lines with `-x` in a parameter file add to it.
fn listed_variables(assignments: &[Assignment]) -> Environment {
    let named = |name: &'static str| assignments.iter().filter(move |assignment| assignment.name == name);
    let delimiter = named("mca_base_env_list_delimiter").next_back().map_or(";", |found| &found.value);
    let mut variables = Environment::default();
    for list in named("mca_base_env_list") {
        for item in list.value.split(delimiter).filter(|item| !item.is_empty()) {
            values::export_to(&mut variables, item.as_ref());
        }
    }
    variables
}

fn warnings(assignments: &[Assignment]) -> Vec<String> {
    let mut warnings = Vec::new();
    for Assignment { name, origin, .. } in assignments {
        if PLACING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            && !HARMLESS_ENDINGS.iter().any(|ending| name.ends_with(ending))
            && !PARAMETERS.iter().any(|(names, _)| names.split(' ').any(|known| known == name))
        {
            warnings.push(format!("{origin}: parameter {name} has no effect here"));
        }
    }
    if env::var("I_MPI_PIN_RESPECT_CPUSET").is_ok_and(|value| ["0", "no", "off", "disable"].contains(&&*value)) {
        warnings.push("I_MPI_PIN_RESPECT_CPUSET has no effect here: ranks stay on the CPUs of the job".into());
    }
    warnings
}

fn merge(options: &mut Options, mut defaults: Options) -> Vec<Assignment> {
    let mut default = defaults.programs.remove(0);
    let first = &mut options.programs[0];
    if !first.names_hosts() {
        first.hostfile = default.hostfile;
    }
    // These flags say how to bind, without `--bind-to`.
    if first.policy.width().is_some() || matches!(first.policy.way(), Way::RankFile(_)) {
        default.policy.binding = None;
    }
    first.policy = first.policy.or(&default.policy);
    options.variables = defaults.variables.then(&options.variables);
    options.default_hostfile = options.default_hostfile.take().or(defaults.default_hostfile);
    options.ignores_allocation |= defaults.ignores_allocation;
    options.launcher_arguments = options.launcher_arguments.take().or(defaults.launcher_arguments);
    options.launcher = options.launcher.or(defaults.launcher);
    options.avoided_launchers.extend(defaults.avoided_launchers);
    options.shows.allocation |= defaults.shows.allocation;
    options.shows.bindings |= defaults.shows.bindings;
    let output = &mut options.output;
    output.label = output.label.take().or(defaults.output.label);
    output.has_timestamps |= defaults.output.has_timestamps;
    output.merges_streams |= defaults.output.merges_streams;
    if output.files == [None, None] {
        output.files = defaults.output.files;
        output.copies = defaults.output.copies;
    }
    options.warnings.extend(defaults.warnings);
    defaults.assignments
}

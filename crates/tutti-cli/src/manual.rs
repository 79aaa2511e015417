//! What the commands say about their use: to people, to `man`, and to a shell.

use tutti_launch::installation::VERSION;
use tutti_settings::PARAMETERS;

use crate::compilers;

pub const USAGE: &str = "\
usage: tutti COMMAND

  run ARGUMENTS      start a job, as mpiexec does
  ps                 list your running jobs
  stack [PID]        show what every rank of a job is doing
  info [WORD]        list the parameters, or those whose name has WORD in it
  completion         print the completion script for bash and zsh
  --version          print the version
";

/// For bash and zsh.
pub fn completion() -> String {
    let with_dashes = |name: &str| format!("{}{name}", if name.len() > 2 { "--" } else { "-" });
    let flags = Vec::from_iter(tutti_launch::flag_names().map(with_dashes)).join(" ");
    let parameters = Vec::from_iter(PARAMETERS.iter().map(|parameter| parameter.name)).join(" ");
    format!(
        r#"[ -n "${{ZSH_VERSION-}}" ] && autoload -U +X bashcompinit && bashcompinit
_tutti_mpiexec() {{
  case $3:$2 in
    *mca:*) COMPREPLY=($(compgen -W "{parameters}" -- "$2")) ;;
    *:-*) COMPREPLY=($(compgen -W "{flags}" -- "$2")) ;;
  esac
}}
complete -o default -o bashdefault -F _tutti_mpiexec mpiexec mpirun
complete -W "run ps stack info completion" tutti
"#
    )
}

/// In the format of `man`.
pub fn page(command: &str) -> String {
    let (purpose, usage) = match command {
        "mpiexec" | "mpirun" => ("start a parallel job", tutti_launch::help()),
        "tutti" => ("inspect Tutti and its jobs", USAGE.into()),
        _ => ("build a program that uses MPI", compilers::USAGE.into()),
    };
    let title = command.to_uppercase();
    let usage = usage.replace('-', r"\-");
    format!(
        r#".TH {title} 1 "" "Tutti {VERSION}"
.SH NAME
{command} \- {purpose}
.SH DESCRIPTION
.nf
{usage}.fi
.SH SEE ALSO
mpiexec(1), mpicc(1), tutti(1)
"#
    )
}

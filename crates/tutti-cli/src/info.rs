//! What the commands say about themselves.

use tutti_settings::{PARAMETERS, Settings};

use crate::options::FLAGS;
use crate::{Result, VERSION};

/// With `--markdown` it is the table in the manual.
pub fn parameters(word: Option<&str>) -> Result<String> {
    if word == Some("--markdown") {
        let row = |it: &tutti_settings::Parameter| {
            let default = if it.default.is_empty() { String::new() } else { format!("`{}`", it.default) };
            format!("| `{}` | {default} | {} It takes {}. |\n", it.name, it.help(), it.kind())
        };
        return Ok(["| Parameter | Default | Meaning |\n|---|---|---|\n".into()]
            .into_iter()
            .chain(PARAMETERS.iter().map(row))
            .collect());
    }
    let settings = Settings::load().map_err(|error| error.message().to_owned())?;
    let entry = |it: &tutti_settings::Parameter| {
        let aliases =
            if it.aliases.is_empty() { String::new() } else { format!(" Also called {}.", it.aliases.join(", ")) };
        format!("{} = {}\n    {}\n    It takes {}.{aliases}\n", it.name, it.get(&settings), it.help(), it.kind())
    };
    let entries: String =
        PARAMETERS.iter().filter(|it| it.name.contains(word.unwrap_or_default())).map(entry).collect();
    Ok(format!("Tutti {VERSION} in {}\n\n{entries}", crate::prefix().display()))
}

pub fn completion() -> String {
    let flags = FLAGS.iter().filter(|flag| !flag.2.is_empty()).flat_map(|flag| flag.0.split(' '));
    let flags =
        flags.map(|name| format!("{}{name}", if name.len() > 2 { "--" } else { "-" })).collect::<Vec<_>>().join(" ");
    let parameters = PARAMETERS.iter().map(|it| it.name).collect::<Vec<_>>().join(" ");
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

pub fn manual_page(command: &str) -> String {
    let (purpose, text) = match command {
        "mpiexec" | "mpirun" => ("start a parallel job", crate::options::help()),
        "tutti" => ("inspect Tutti and its jobs", crate::USAGE.into()),
        _ => ("build a program that uses MPI", crate::compilers::USAGE.into()),
    };
    let text = text.replace('-', "\\-");
    format!(
        ".TH {} 1 \"\" \"Tutti {VERSION}\"\n.SH NAME\n{command} \\- {purpose}\n.SH DESCRIPTION\n.nf\n{text}.fi\n.SH SEE ALSO\nmpiexec(1), mpicc(1), tutti(1)\n",
        command.to_uppercase()
    )
}

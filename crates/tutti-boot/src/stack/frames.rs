//! A stack that means the same in any process, and its form as text.

use crate::pmi::{Line, MAX_VALUE, hex};

const BETWEEN_FRAMES: char = '\x1e';
const BETWEEN_FIELDS: char = '\x1f';
/// Of each kind, in a stack that is read.
const MAX_FRAMES: usize = 128;

/// The innermost frame comes first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stack {
    /// The name of the MPI call, if it is known without looking at the frames.
    pub call: Option<String>,
    pub code: Vec<CodeFrame>,
    pub script: Vec<ScriptFrame>,
}

/// An address to return to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CodeFrame {
    /// Empty if the address is in no file.
    pub file: String,
    /// From where the start of the file is mapped.
    pub offset: u64,
}

/// A call in Python or Java.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScriptFrame {
    pub function: String,
    pub file: String,
    pub line: u32,
}

/// Takes as many of a script's frames as are wanted.
pub(super) type Collect<'a> = &'a dyn Fn(&mut dyn Iterator<Item = ScriptFrame>) -> Vec<ScriptFrame>;

impl ScriptFrame {
    /// Whether it belongs to the language, to its bindings or to an installed package.
    pub fn is_in_library(&self) -> bool {
        let is_java = self.file.is_empty() || self.file.ends_with(".java");
        if is_java {
            return ["mpi.", "java.", "jdk.", "sun."].iter().any(|package| self.function.starts_with(package));
        }
        ["-packages/", "/lib/python3", "<frozen ", "mpi4py/"].iter().any(|part| self.file.contains(part))
    }
}

impl Stack {
    /// The value of `stack` in a line to the launcher.
    pub fn word(&self) -> String {
        let text = self.encode();
        hex(&text.as_bytes()[..text.len().min(MAX_VALUE / 4)])
    }

    pub fn in_line(line: &Line) -> Stack {
        Stack::decode(&line.string("stack").unwrap_or_default())
    }

    /// Text with no other control characters than its separators.
    pub fn encode(&self) -> String {
        let mut text = String::new();
        let mut add = |fields: &[&str]| {
            for field in fields {
                text.extend(field.chars().map(|letter| if letter.is_control() { '?' } else { letter }));
                text.push(BETWEEN_FIELDS);
            }
            text.push(BETWEEN_FRAMES);
        };
        if let Some(call) = &self.call {
            add(&["call", call]);
        }
        let mut last_file = None;
        for CodeFrame { file, offset } in &self.code {
            if last_file.replace(file) != Some(file) {
                add(&["file", file]);
            }
            add(&["code", &format!("{offset:x}")]);
        }
        for ScriptFrame { function, file, line } in &self.script {
            add(&["script", function, file, &line.to_string()]);
        }
        text
    }

    /// It skips what it does not understand.
    pub fn decode(text: &str) -> Stack {
        let mut stack = Stack::default();
        let mut file = "";
        for frame in text.split(BETWEEN_FRAMES) {
            match Vec::from_iter(frame.split_terminator(BETWEEN_FIELDS))[..] {
                ["call", name] => stack.call = Some(name.into()),
                ["file", name] => file = name,
                ["code", offset] if stack.code.len() < MAX_FRAMES => {
                    let offset = u64::from_str_radix(offset, 16).unwrap_or(0);
                    stack.code.push(CodeFrame { file: file.into(), offset });
                }
                ["script", function, file, line] if stack.script.len() < MAX_FRAMES => {
                    let line = line.parse().unwrap_or(0);
                    stack.script.push(ScriptFrame { function: function.into(), file: file.into(), line });
                }
                _ => {}
            }
        }
        stack
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_comes_back_from_its_text_without_control_characters() {
        let code = |file: &str, offset| CodeFrame { file: file.into(), offset };
        let script = |function: &str| ScriptFrame { function: function.into(), file: "a b.py".into(), line: 7 };
        let mut stack = Stack {
            call: Some("MPI_Send".into()),
            code: vec![code("/lib/a.so", 1), code("/lib/a.so", 2), code("", 3), code("/lib/a.so", 4)],
            script: vec![script("x\x1e\x03y")],
        };
        let decoded = Stack::decode(&stack.encode());
        stack.script = vec![script("x??y")];
        assert_eq!(decoded, stack);
    }
}

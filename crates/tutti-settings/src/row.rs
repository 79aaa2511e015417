//! A row of the table, for code that treats all parameters alike.

use tutti_base::{Result, error};

/// One run-time parameter, whose value is a field of `S`.
#[derive(Debug)]
pub struct Row<S> {
    pub name: &'static str,
    /// Other names that mean the same.
    pub aliases: &'static [&'static str],
    /// The default, as a user would write it.
    pub default: &'static str,
    pub(crate) help: &'static str,
    pub(crate) describe: fn() -> String,
    pub(crate) show: fn(&S) -> String,
    pub(crate) number: fn(&S) -> Option<i64>,
    pub(crate) assign: fn(&mut S, &str) -> Option<()>,
}

impl<S> Row<S> {
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    /// One sentence on what it does.
    pub fn help(&self) -> &'static str {
        self.help.trim()
    }

    /// The values that it takes, in words.
    pub fn kind(&self) -> String {
        (self.describe)()
    }

    /// Its current value, as text that [`Row::set`] accepts.
    pub fn get(&self, settings: &S) -> String {
        (self.show)(settings)
    }

    /// Its current value, if it takes a number or a flag.
    pub fn number(&self, settings: &S) -> Option<i64> {
        (self.number)(settings)
    }

    /// Changes it, or refuses the text and changes nothing.
    pub fn set(&self, settings: &mut S, text: &str) -> Result {
        (self.assign)(settings, text.trim())
            .ok_or_else(|| error!(Arg, "parameter {} cannot be {text:?}: it takes {}", self.name, self.kind()))
    }
}

/// Defines `Settings`, `Parameter` and `PARAMETERS` from the rows of the table.
macro_rules! parameters {
    ($(#[doc = $help:literal] $name:ident: $type:ty = $kind:expr, $default:literal $(, $alias:literal)*;)*) => {
        use $crate::kind::Kind;

        /// The value of every parameter.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct Settings {
            $(#[doc = $help] pub $name: $type,)*
        }

        impl Default for Settings {
            fn default() -> Settings {
                Settings { $($name: Kind::parse(&$kind, $default).expect("defaults are valid"),)* }
            }
        }

        /// One run-time parameter.
        pub type Parameter = $crate::row::Row<Settings>;

        impl Parameter {
            /// The parameter with this name or alias, in any case.
            pub fn find(name: &str) -> Option<&'static Parameter> {
                PARAMETERS.iter().find(|parameter| parameter.names().any(|known| known.eq_ignore_ascii_case(name)))
            }
        }

        /// Every parameter.
        pub static PARAMETERS: &[Parameter] = &[$(Parameter {
            name: stringify!($name),
            aliases: &[$($alias),*],
            default: $default,
            help: $help,
            describe: || $kind.describe(),
            show: |settings| $kind.show(&settings.$name),
            number: |settings| $kind.number(&settings.$name),
            assign: |settings, text| Kind::parse(&$kind, text).map(|value| settings.$name = value),
        }),*];
    };
}
pub(crate) use parameters;

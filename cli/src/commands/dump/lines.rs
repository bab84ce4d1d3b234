//! Variables as lines of text.

use crate::variables::Variable;

/// Bash refuses, ignores or computes what is assigned to these. Computing a value can run a command in it.
const SPECIAL_IN_BASH: &str = "_ BASHOPTS BASHPID BASH_ALIASES BASH_ARGC BASH_ARGV BASH_CMDS BASH_COMMAND BASH_LINENO \
    BASH_MONOSECONDS BASH_SOURCE BASH_SUBSHELL BASH_VERSINFO DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID FUNCNAME GROUPS \
    HISTCMD LINENO MAILCHECK OPTIND PIPESTATUS PPID RANDOM SECONDS SHELLOPTS SRANDOM UID";

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Env,
    Shell,
}

impl Dialect {
    pub fn refusal(self, Variable { name, .. }: &Variable) -> Option<String> {
        (self == Dialect::Shell && SPECIAL_IN_BASH.split(' ').any(|special| special == name))
            .then(|| format!("bash gives the variable {name} a value of its own; give it a --prefix"))
    }

    pub fn line(self, Variable { name, value, .. }: &Variable) -> String {
        match self {
            Dialect::Env => format!("{name}={}\n", dagstack_values::parse::dotenv::quote(value)),
            Dialect::Shell => format!("export {name}='{}'\n", value.replace('\'', r"'\''")),
        }
    }
}

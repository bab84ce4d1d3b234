use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{
    Cli,
    outcome::{Outcome, Verdict},
    screen::Screen,
};

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, out: &mut Screen) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
        out.exact(&String::from_utf8_lossy(&script));
        Ok(Verdict::Fine)
    }
}

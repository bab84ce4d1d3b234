//! `dagstack-config`: shows, checks and compares a configuration as the application sees it.

mod annotations;
mod commands;
mod declared;
mod diagnostics;
mod follow;
mod input;
mod json;
mod load;
mod location;
mod logger;
mod outcome;
mod paths;
mod project;
mod schema_file;
mod screen;
mod variables;

use std::process::ExitCode;

use clap::Parser;

use crate::{commands::CliCommand, load::Shared};

/// Shows, checks and compares a layered configuration as the application sees it.
#[derive(Parser)]
#[command(name = "dagstack-config", version, max_term_width = 110)]
#[command(after_help = "Exit status: 0 fine, 1 the configuration is at fault or differs, 2 wrong usage.")]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,

    #[command(flatten)]
    shared: Shared,
}

fn main() -> ExitCode {
    let Cli { command, mut shared } = Cli::parse();
    dagstack_config::host::link_sops_kms();
    let outcome = command.run(&mut shared);
    ExitCode::from(outcome::report(outcome, shared.json))
}

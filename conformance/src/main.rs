//! The runner's command line.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use conformance::case::Case;
use conformance::driver::{Driver, Language, REPLY_TIMEOUT};
use conformance::{case_file, corpus, flagd, property, rollout, run};
use lexopt::prelude::*;

struct Options {
    languages: Vec<Language>,
    commands: Vec<(Language, Vec<String>)>,
    filter: String,
    cases: PathBuf,
    seed: u64,
    rounds: u64,
    corpus: Option<PathBuf>,
    sets: Vec<String>,
    flagd_samples: Option<PathBuf>,
    verbose: bool,
    unbounded: bool,
}

impl Options {
    fn from_arguments() -> Result<Self> {
        let mut options = Options {
            languages: Language::ALL.to_vec(),
            commands: Vec::new(),
            filter: String::new(),
            cases: "conformance/cases".into(),
            seed: 1,
            rounds: 300,
            corpus: None,
            flagd_samples: None,
            sets: corpus::SETS.map(String::from).to_vec(),
            verbose: false,
            unbounded: false,
        };
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Long("languages") => {
                    let names = parser.value()?.string()?;
                    options.languages = names.split(',').map(str::parse).collect::<Result<_>>()?;
                }
                Long("driver") => {
                    let text = parser.value()?.string()?;
                    let (language, command) = text.split_once('=').context("--driver takes LANGUAGE=COMMAND")?;
                    let words = command.split_whitespace().map(String::from).collect();
                    options.commands.push((language.parse()?, words));
                }
                Long("filter") => options.filter = parser.value()?.string()?,
                Long("cases") => options.cases = parser.value()?.into(),
                Long("seed") => options.seed = parser.value()?.parse()?,
                Long("rounds") => options.rounds = parser.value()?.parse()?,
                Long("corpus") => options.corpus = Some(parser.value()?.into()),
                Long("flagd") => options.flagd_samples = Some(parser.value()?.into()),
                Long("sets") => {
                    options.sets = parser.value()?.string()?.split(',').map(String::from).collect();
                }
                Long("verbose") => options.verbose = true,
                Long("unbounded") => options.unbounded = true,
                _ => anyhow::bail!("{}; conformance/README.md lists them", argument.unexpected()),
            }
        }
        Ok(options)
    }

    fn cases(&self) -> Result<Vec<Case>> {
        let mut cases = Vec::new();
        if let Some(folder) = &self.corpus {
            for set in &self.sets {
                cases.extend(corpus::read_set(folder, set)?);
            }
        } else if let Some(samples) = &self.flagd_samples {
            cases.extend(flagd::cases(samples)?);
        } else {
            cases.extend(case_file::read_folder(&self.cases)?);
            cases.extend(rollout::cases(self.seed));
            cases.extend((0..self.rounds).map(|round| property::case(self.seed.wrapping_add(round))));
        }
        cases.retain(|case| case.title().contains(&self.filter));
        cases.iter_mut().for_each(|case| case.bounded &= !self.unbounded);
        Ok(cases)
    }

    fn driver(&self, language: Language) -> Result<Driver> {
        let command = match self.commands.iter().rfind(|(named, _)| *named == language) {
            Some((_, command)) => command.clone(),
            None => language.default_command()?,
        };
        Ok(Driver::new(language, command, REPLY_TIMEOUT))
    }
}

fn run_suite() -> Result<bool> {
    let options = Options::from_arguments()?;
    let drivers = options.languages.iter().map(|&language| options.driver(language));
    let report = run::run(&options.cases()?, &mut drivers.collect::<Result<Vec<_>>>()?)?;
    print!("{}", report.render(options.verbose));
    Ok(report.succeeded())
}

fn main() -> ExitCode {
    match run_suite() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("conformance: {error:#}");
            ExitCode::FAILURE
        }
    }
}

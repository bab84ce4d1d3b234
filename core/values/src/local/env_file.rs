//! `.env` files, which give the variables that the process lacks.

use std::{borrow::Cow, sync::Arc};

use indexmap::IndexMap;

use crate::{
    Environment, Error, Reason, Result, Text,
    error::{Place, Problem, Problems},
    finding::{Code, Finding, Lint},
    layer::Origin,
    limits::Weight,
    mask,
    parse::{
        self, closing_brace,
        dotenv::{Assignment, Dotenv, Quotes},
    },
    substitute::{Consulted, Expander},
    tree::{Node, Position},
};

const NOT_A_VARIABLE: &str = "a .env file can refer to variables alone; write this reference in a configuration file, \
                              or put the value in single quotes to keep it as text";

/// The variables of one file, with their references replaced.
pub struct EnvFile {
    pub origin: Origin,
    /// Those that the process has are left out.
    variables: IndexMap<Text, (String, Position), foldhash::fast::RandomState>,
    /// Those of them that were decrypted, or made from a secret.
    secrets: foldhash::HashSet<Text>,
    /// Each variable that refers to another, with that other, in the order of the lines.
    pub(crate) uses: Vec<(Text, Text)>,
    /// What is wrong with the file. Its other lines are read all the same, since one may kill a flag.
    pub error: Option<Error>,
}

impl PartialEq for EnvFile {
    fn eq(&self, other: &EnvFile) -> bool {
        self.variables == other.variables
            && self.secrets == other.secrets
            && self.uses == other.uses
            && self.error == other.error
    }
}

impl EnvFile {
    /// A reference sees `process`, then the lines above it, then the `earlier` files.
    pub fn parse(origin: &Origin, text: &str, earlier: &EnvFiles, process: &dyn Environment) -> EnvFile {
        let dotenv = Dotenv::new(text);
        EnvFile::of_assignments(origin, dotenv.assignments().map(|assignment| (assignment, false)), earlier, process)
    }

    /// `root` is a file's text, or a list of the lines that SOPS has given. A line that is marked as a secret holds no
    /// reference, as `${` may be part of a password.
    pub fn of_root(origin: &Origin, root: &Node, earlier: &EnvFiles, process: &dyn Environment) -> EnvFile {
        if let Some(text) = root.value.as_str() {
            return EnvFile::parse(origin, text, earlier, process);
        }
        let lines = root.value.children().map(|line| (line, Dotenv::new(line.value.as_str().unwrap_or_default())));
        let lines: Vec<_> = lines.collect();
        let assignments = lines.iter().flat_map(|(line, dotenv)| {
            dotenv.assignments().map(|mut assignment| {
                match &mut assignment {
                    Ok(assignment) => assignment.position.line = line.position.line,
                    Err(fault) => fault.position = line.position,
                }
                (assignment, line.secret().is_some())
            })
        });
        EnvFile::of_assignments(origin, assignments, earlier, process)
    }

    /// Each comes with whether it was decrypted.
    fn of_assignments<'a>(
        origin: &Origin,
        read: impl Iterator<Item = (Result<Assignment<'a>, Box<parse::Fault>>, bool)>,
        earlier: &EnvFiles,
        process: &dyn Environment,
    ) -> EnvFile {
        let (variables, secrets, uses) = Default::default();
        let mut file = EnvFile { origin: origin.clone(), variables, secrets, uses, error: None };
        let (mut added, mut unresolved) = (Weight::default(), Problems::default());
        let problem = |reason, message: String, at| Problem::new(reason, "", message).at(origin.place(at, &[]));
        let mut assignments = Vec::new();
        for (assignment, is_decrypted) in read {
            match assignment {
                Ok(assignment) => assignments.push((assignment, is_decrypted)),
                Err(fault) => file.fail(|| problem(Reason::ParseError, fault.message, fault.position)),
            }
        }
        let names: Vec<String> = assignments.iter().map(|(assignment, _)| assignment.name.into()).collect();
        let lacking = assignments.iter().zip(process.get_each(&names)).filter(|(_, set)| set.is_none());
        for ((assignment, is_decrypted), _) in lacking {
            let (at, mut is_secret, mut used) = (assignment.position, *is_decrypted, Vec::new());
            let visible = Visible { process, file: &file, earlier };
            let part = |text: Cow<'_, str>| match assignment.quotes {
                Quotes::Single => Ok(text.into_owned()),
                _ if *is_decrypted => Ok(text.into_owned()),
                _ => expand(&text, &visible, &mut added, &mut is_secret, &mut used),
            };
            match assignment.parts().into_iter().map(part).collect::<Result<Vec<_>, _>>() {
                Ok(parts) => {
                    let value = parts.join("$");
                    is_secret |= !used.is_empty() && mask::needs_hiding(&value, &used);
                    file.variables.insert(assignment.name.into(), (value, at));
                    file.secrets.extend(is_secret.then(|| assignment.name.into()));
                }
                Err((Reason::EnvUnresolved, message)) => {
                    unresolved.push(|| problem(Reason::EnvUnresolved, message, at));
                }
                Err((reason, message)) => file.fail(|| problem(reason, message, at)),
            }
            file.uses.extend(used.into_iter().map(|(used, _)| (assignment.name.into(), used)));
            if added.check_added("variables").is_err() {
                break;
            }
        }
        file.error = file.error.or(unresolved.into_result().err());
        file
    }

    /// The text in a file's bytes.
    pub fn decode(origin: &Origin, bytes: &[u8]) -> Result<Text> {
        parse::decode(bytes).map(|text| Text::from(&*text)).map_err(|fault| {
            Problem::new(Reason::ParseError, "", fault.message).at(origin.place(fault.position, &[])).into()
        })
    }

    /// A warning for each line of `text` that other common readers would read differently.
    pub fn doubts(origin: &Origin, text: &str) -> Vec<Finding> {
        let finding = |assignment: Assignment<'_>| {
            let (message, help) = assignment.doubt()?;
            let place = origin.place(assignment.position, &[assignment.name.into()]);
            Some(Finding::new(Code::Warning(Lint::AmbiguousEnvLine), &[], message).help(help.to_owned()).at(place))
        };
        Dotenv::new(text).assignments().flatten().filter_map(finding).collect()
    }

    fn fail(&mut self, problem: impl FnOnce() -> Problem) {
        self.error.get_or_insert_with(|| problem().into());
    }
}

/// Only `${` is special here. A `$$` elsewhere stays, as it may be part of a password.
fn expand(
    text: &str,
    environment: &dyn Environment,
    added: &mut Weight,
    is_secret: &mut bool,
    used: &mut Vec<(Text, String)>,
) -> Result<String, (Reason, String)> {
    let mut consulted = Consulted::default();
    let mut expander = Expander::new(environment, &mut consulted);
    let (mut value, mut rest) = (String::new(), text);
    while let Some((before, body)) = rest.split_once("${") {
        if before.ends_with('$') || body.starts_with('{') {
            value.extend([before.strip_suffix('$').unwrap_or(before), "${"]);
            rest = body;
            continue;
        }
        let length = closing_brace(body).map_or(body.len(), |at| at + 1);
        let reference = &rest[before.len()..before.len() + 2 + length];
        let expansion = expander.expand(reference, || true)?;
        if let Some(message) = expansion.unresolved.into_iter().next() {
            return Err((Reason::EnvUnresolved, message));
        }
        // A secret or a key is resolved after the merge, when no variable is read any more.
        if expansion.variables.is_empty() && reference.contains(':') {
            return Err((Reason::ParseError, NOT_A_VARIABLE.into()));
        }
        added.add(Weight { nodes: 0, bytes: expansion.text.len() });
        added.check_added("variables").map_err(|message| (Reason::ParseError, message))?;
        *is_secret |= expansion.has_secret_variable;
        value.extend([before, &expansion.text]);
        used.extend(expansion.variables.into_iter().next().map(|name| (name, expansion.text)));
        rest = &body[length..];
    }
    Ok(value + rest)
}

/// What a line of `file` can refer to.
struct Visible<'a> {
    process: &'a dyn Environment,
    file: &'a EnvFile,
    earlier: &'a EnvFiles,
}

impl Environment for Visible<'_> {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        let own = || self.file.variables.get(name).map(|(value, _)| value.as_bytes().to_vec());
        self.process.get(name).or_else(own).or_else(|| self.earlier.bytes(name))
    }

    fn is_secret(&self, name: &str) -> bool {
        self.file.secrets.contains(name) || self.earlier.has_secret(name) || self.process.is_secret(name)
    }
}

/// Several `.env` files. A later one wins.
#[derive(Clone, Default)]
pub struct EnvFiles(pub Vec<Arc<EnvFile>>);

impl EnvFiles {
    /// The variables of `process`, and these where it has none of the name.
    pub fn below(self, process: &dyn Environment) -> WithEnvFiles<'_> {
        WithEnvFiles { process, files: self }
    }

    /// The name and the value of each variable that the files add to the process's.
    pub fn variables(&self) -> Vec<(&str, &str)> {
        let all = self.0.iter().flat_map(|file| &file.variables);
        let by_name: IndexMap<_, _> = all.map(|(name, (value, _))| (name.as_str(), value.as_str())).collect();
        by_name.into_iter().collect()
    }

    /// Adds where the files set the variables of `place`. A value that is a variable and no more is placed there.
    pub fn locate(&self, mut place: Place) -> Place {
        if let [name] = place.variables.as_slice()
            && place.source_id.starts_with("env:")
            && let Some((file, (_, position))) = self.find(name)
        {
            return file.origin.place(*position, &[name.into()]);
        }
        place.env_file_lines =
            place.variables.iter().filter_map(|name| Some((name.clone(), self.line_of(name)?))).collect();
        place
    }

    /// The file and the line that set a variable, such as `.env:3`.
    pub fn line_of(&self, name: &str) -> Option<String> {
        self.find(name).map(|(file, (_, position))| format!("{}:{}", file.origin.label, position.line))
    }

    fn find(&self, name: &str) -> Option<(&EnvFile, &(String, Position))> {
        self.0.iter().rev().find_map(|file| Some((&**file, file.variables.get(name)?)))
    }

    /// What overrides a secret is likely to be one too.
    fn has_secret(&self, name: &str) -> bool {
        self.0.iter().any(|file| file.secrets.contains(name))
    }

    fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        self.find(name).map(|(_, (value, _))| value.as_bytes().to_vec())
    }
}

/// What [`EnvFiles::below`] gives.
pub struct WithEnvFiles<'a> {
    process: &'a dyn Environment,
    files: EnvFiles,
}

impl Environment for WithEnvFiles<'_> {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        self.process.get(name).or_else(|| self.files.bytes(name))
    }

    fn names(&self) -> Option<Vec<String>> {
        let mut names = self.process.names()?;
        if !self.files.0.is_empty() {
            let mut seen: foldhash::HashSet<&str> = names.iter().map(String::as_str).collect();
            let added = self.files.0.iter().flat_map(|file| file.variables.keys()).filter(|name| seen.insert(name));
            let added: Vec<String> = added.map(Text::to_string).collect();
            names.extend(added);
        }
        Some(names)
    }

    fn depth(&self, name: &str) -> u16 {
        self.files.0.iter().rev().position(|file| file.variables.contains_key(name)).map_or(0, |at| at as u16 + 1)
    }

    fn is_secret(&self, name: &str) -> bool {
        self.files.has_secret(name) || self.process.is_secret(name)
    }

    fn get_each(&self, names: &[String]) -> Vec<Option<Vec<u8>>> {
        let values = self.process.get_each(names).into_iter().zip(names);
        values.map(|(value, name)| value.or_else(|| self.files.bytes(name))).collect()
    }
}

//! The table, the failures and the verdict.

use std::collections::BTreeMap;

use crate::attempt::MEASURES_USAGE;
use crate::driver::Language;

pub struct Outcome {
    pub topic: String,
    pub name: String,
    pub failures: BTreeMap<Language, Vec<String>>,
}

pub struct Report {
    pub languages: Vec<Language>,
    pub outcomes: Vec<Outcome>,
    /// Each case's title, and what it lacks.
    pub not_run: Vec<(String, &'static str)>,
}

impl Report {
    /// A case passes when every language answers it rightly and alike.
    fn passed(&self) -> usize {
        let counts = |outcome: &&Outcome| outcome.failures.is_empty();
        if self.languages.is_empty() { 0 } else { self.outcomes.iter().filter(counts).count() }
    }

    fn failed(&self) -> usize {
        self.outcomes.iter().filter(|outcome| !outcome.failures.is_empty()).count()
    }

    pub fn succeeded(&self) -> bool {
        self.passed() > 0 && self.failed() == 0
    }

    pub fn render(&self, row_per_case: bool) -> String {
        let mut lines = self.table(row_per_case);
        lines.push(String::new());
        lines.extend(self.outcomes.iter().flat_map(Outcome::failure_lines));
        lines.extend(self.not_run.iter().map(|(title, lack)| format!("NOT RUN {title}: it needs {lack}")));
        if !MEASURES_USAGE {
            lines.push("Time and memory limits are checked on Linux only.".to_owned());
        }
        if self.passed() + self.failed() == 0 {
            lines.push("No case ran, which is a failure.".to_owned());
        }
        lines.push(format!("{} passed, {} failed\n", self.passed(), self.failed()));
        lines.join("\n")
    }

    fn table(&self, row_per_case: bool) -> Vec<String> {
        let header = self.languages.iter().map(|language| language.name().to_owned()).collect();
        let mut rows: Vec<(String, Vec<String>)> = vec![("cases".to_owned(), header)];
        for group in self.outcomes.chunk_by(|a, b| !row_per_case && a.topic == b.topic) {
            let Outcome { topic, name, .. } = &group[0];
            let label = if row_per_case { format!("{topic}/{name}") } else { topic.clone() };
            let cell = |language: &Language| {
                let right = group.iter().filter(|case| !case.failures.contains_key(language));
                format!("{}/{}", right.count(), group.len())
            };
            rows.push((label, self.languages.iter().map(cell).collect()));
        }
        let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        let line = |(label, cells): &(String, Vec<String>)| {
            cells.iter().fold(format!("{label:width$}"), |line, cell| format!("{line} {cell:>9}"))
        };
        rows.iter().map(line).collect()
    }
}

impl Outcome {
    /// Languages that fail in the same way share a line.
    fn failure_lines(&self) -> Vec<String> {
        let mut languages_by_failure: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (language, failures) in &self.failures {
            for failure in failures {
                let languages = languages_by_failure.entry(failure).or_default();
                if !languages.contains(&language.name()) {
                    languages.push(language.name());
                }
            }
        }
        let heading = (!self.failures.is_empty()).then(|| format!("FAIL {}/{}", self.topic, self.name));
        let details =
            languages_by_failure.iter().map(|(failure, languages)| format!("  {}: {failure}", languages.join(", ")));
        heading.into_iter().chain(details).collect()
    }
}

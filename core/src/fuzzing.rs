//! What the targets in `fuzz/` call, where the public way to it goes through a thread or a store on disk.

use std::path::Path;

use dagstack_engine::{source::SourceSpec, task::Signal};
use dagstack_store::{bootstrap::Bootstrap, splice};
use dagstack_values::{Format, Result, Text, Value, layer::Origin, parse};

const NO_VARIABLES: [(&str, &str); 0] = [];

/// A file's map, not yet substituted.
pub fn parse(bytes: &[u8], format: Format) -> Result<Value> {
    Ok(Origin::named("document").parse(bytes, parse::Options { format, defer_tags: true })?.value)
}

/// `text`, edited in place to hold `new`.
pub fn edited(text: &str, new: &Value) -> Option<String> {
    splice::edited_with(text, |_| new.clone())
}

/// The workers that have a block in a bootstrap file, and the variables that the file allows.
pub fn read_bootstrap(path: &Path) -> Option<(Vec<String>, Vec<Text>)> {
    let bootstrap = Bootstrap::read(path, &NO_VARIABLES).ok()?;
    Some((bootstrap.seeds.into_keys().collect(), bootstrap.variables))
}

/// The text of a bootstrap file once a store has taken over these workers' blocks.
pub fn retired(path: &Path, workers: &[&String]) -> Option<String> {
    Bootstrap::read(path, &NO_VARIABLES).ok()?.without(workers, "./config").ok()
}

/// What a remote source's follower would report, up to its first failure or for this many waits.
pub fn follow(spec: &SourceSpec, waits: usize, mut report: impl FnMut(Result<Value>)) -> Result<()> {
    let SourceSpec::Remote(source) = spec else { panic!("the source is not remote") };
    let link = source.link(&NO_VARIABLES)?;
    let (mut session, first) = link.open().map_err(|failure| link.error(failure))?;
    let mut changed = Some(first);
    for _ in 0..=waits {
        changed.into_iter().for_each(|payload| report(payload.parse(&link.origin, false).map(|root| root.value)));
        changed = session.wait(&Signal::default()).map_err(|failure| link.error(failure))?;
    }
    Ok(())
}

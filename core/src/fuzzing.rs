//! What the targets in `fuzz/` call, where the public way to it goes through a thread or a store on disk.

use dagstack_engine::{source::SourceSpec, task::Signal};
pub use dagstack_store::fuzzing::{edited, read_bootstrap, retired};
use dagstack_values::{Format, Result, Value, layer::Origin, parse};

const NO_VARIABLES: [(&str, &str); 0] = [];

/// A file's map, not yet substituted.
pub fn parse(bytes: &[u8], format: Format) -> Result<Value> {
    Ok(Origin::named("document").parse(bytes, parse::Options { format, defer_tags: true })?.value)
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

//! Has a host's schema library judge a version that is not in force yet.

use crate::{Argument, HostTask, TaskRunner, protocol::argument::Parameter};
use dagstack_engine::live::{SETTINGS_ID, SubscriptionId, Validator};
use dagstack_values::{
    Error, Reader, Reason, Result,
    section::{Issue, Section},
};

/// Judges the section at `path`. The host reads it from `candidate`, unless it is given here, `converted`.
pub(super) fn judge(
    id: SubscriptionId,
    path: &str,
    candidate: &Reader,
    converted: Option<Section>,
    runner: &dyn TaskRunner,
) -> Result<()> {
    let refusal = |outcome| match outcome {
        Argument::Error(error) => Err(error),
        Argument::Thrown(text) => {
            let details = format!("the section could not be validated: {}", candidate.scrub(&text));
            Err(Error::new(Reason::ValidationFailed, path, details))
        }
        issues => Ok(Vec::<Issue>::read(issues, "issues").unwrap_or_default()),
    };
    let Some(section) = converted else {
        return refusal(runner.run(HostTask::Validate(id, candidate.clone()))).map(drop);
    };
    let issues = refusal(runner.run(HostTask::ValidateConverted(id, section.value().clone())))?;
    if issues.is_empty() && section.is_valid() { Ok(()) } else { Err(section.error(issues)) }
}

/// Judges the whole configuration by the schema of the load.
pub(super) fn judge_settings(validator: Option<Validator>, candidate: &Reader, runner: &dyn TaskRunner) -> Result<()> {
    let converted = (validator == Some(Validator::Converted)).then(|| candidate.settings_section()).transpose()?;
    judge(SETTINGS_ID, "", candidate, converted, runner)
}

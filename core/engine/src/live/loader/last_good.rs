//! Validates the first version, and starts from the offline caches if what the servers hold does not pass.

use std::sync::Arc;

use dagstack_values::{Environment, Error, Reader, Result};

use super::Loader;
use crate::{
    live::{
        follow,
        kills::HeldKills,
        layer_source::{Content, is_same},
        monitoring::HashKey,
    },
    source::cache,
};

/// A load that has failed, and is trying its caches.
pub(super) struct Retreat {
    /// Why the servers' content was rejected. It is the load's error if no cache helps.
    error: Error,
    caches: Vec<Cached>,
    /// Each cache is tried alone, and then all together.
    attempts: usize,
}

/// Faults in a server's content that a higher layer hides. A good cache is better, but they do not stop a load.
#[derive(Default)]
pub(super) enum HiddenFaults {
    #[default]
    None,
    /// These contents have no other fault, and the load returns to them if no cache helps.
    In(Vec<Arc<Content>>),
    Borne,
}

struct Cached {
    layer_source: usize,
    rejected: Arc<Content>,
    content: Arc<Content>,
    kills: Vec<String>,
}

impl Loader {
    /// Judges the configuration by the load's schema, once no secret is wanted. `ask_host` runs the host's validator.
    /// If it gives `false`, older content has taken the place of what failed, and secrets may be wanted again.
    pub fn validate(
        &mut self,
        environment: &dyn Environment,
        ask_host: &dyn Fn(&Reader) -> Result<()>,
    ) -> Result<bool> {
        let environment = &self.env_files().below(environment);
        let built = self.built.as_ref().expect("nothing more is wanted");
        let mut cached = self.plan.checked_caches().filter(|_| !matches!(self.hidden_faults, HiddenFaults::Borne));
        let hidden = cached.try_for_each(|at| built.check_hidden(&self.plan, at, &self.secrets, ask_host));
        drop(cached);
        let visible = self.plan.check_settings(&built.state, ask_host);
        if visible.is_ok() && hidden.is_err() && matches!(self.hidden_faults, HiddenFaults::None) {
            self.hidden_faults = HiddenFaults::In(self.contents.clone());
        }
        if let Err(error) = visible.and(hidden) {
            self.built = None;
            return self.recover(error, environment).map(|()| false);
        }
        self.plan.hash_key = HashKey::of(environment)?;
        self.is_validated = true;
        self.hold_rejected(environment);
        Ok(true)
    }

    /// Whether this source's cache holds only content that a schema has passed.
    pub(super) fn has_checked_cache(&self, link: &crate::source::Link) -> bool {
        self.plan.settings.is_some() && !self.options.unchecked && link.options.cache.is_some()
    }

    /// Puts older content in the place of some that may be at fault, or else fails.
    pub(super) fn recover(&mut self, error: Error, environment: &dyn Environment) -> Result<()> {
        if self.faulty_part(&error).is_some_and(|layer_source| self.fall_back(layer_source, &error)) {
            return Ok(());
        }
        let mut retreat =
            self.retreat.take().unwrap_or_else(|| Retreat { error, caches: self.caches(environment), attempts: 0 });
        let (attempt, count) = (retreat.attempts, retreat.caches.len());
        if attempt >= count + usize::from(count > 1) {
            let HiddenFaults::In(contents) = std::mem::replace(&mut self.hidden_faults, HiddenFaults::Borne) else {
                return Err(retreat.error);
            };
            (self.contents, self.retreat) = (contents, Some(retreat));
            return Ok(());
        }
        for (at, cached) in retreat.caches.iter().enumerate() {
            let is_tried = attempt == at || attempt == count;
            self.contents[cached.layer_source] = if is_tried { &cached.content } else { &cached.rejected }.clone();
        }
        retreat.attempts += 1;
        self.retreat = Some(retreat);
        Ok(())
    }

    /// The caches that differ from what their servers gave.
    fn caches(&self, environment: &dyn Environment) -> Vec<Cached> {
        let remotes = self.plan.remotes().filter(|(_, remote)| self.has_checked_cache(&remote.link));
        let cached = remotes.filter_map(|(layer_source, remote)| {
            let (link, rejected) = (&remote.link, self.contents[layer_source].clone());
            let (served, kills) = cache::read(link.options.cache.as_ref()?, &link.server.cache_id()).ok()?;
            let reading = Some(follow::reading(link, Ok(served))).filter(|own| !is_same(own, &rejected.reading))?;
            let content = Content::new(reading, &self.plan.layer_sources[layer_source], environment).into();
            Some(Cached { layer_source, rejected, content, kills })
        });
        cached.collect()
    }

    /// Leaves each source that starts from its cache as a running process would have it: unhealthy, with the rejected
    /// content held, and with the kills in that content in force.
    fn hold_rejected(&mut self, environment: &dyn Environment) {
        let (Some(Retreat { error, caches, .. }), Some(built)) = (self.retreat.take(), &self.built) else { return };
        for Cached { layer_source, rejected, content, kills } in caches {
            let Some(raw) = content.reading.as_ref().filter(|_| Arc::ptr_eq(&self.contents[layer_source], &content))
            else {
                continue;
            };
            self.warnings.push(format!("{} starts from its last good cache, and is unhealthy: {error}", raw.origin.id));
            let earlier = HeldKills::at_paths(layer_source, &raw.origin, &kills);
            let record = &mut self.records[layer_source];
            record.kills = HeldKills::gather(
                earlier,
                &self.plan,
                &built.stack,
                layer_source,
                &rejected,
                environment,
                &self.secrets,
            );
            (record.held, record.error) = (Some(rejected), Some(error.clone()));
        }
    }
}

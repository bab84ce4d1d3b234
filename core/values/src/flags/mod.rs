//! Feature flags: a typed section of the configuration, compiled for evaluation.

mod answer;
mod compile;
mod definition;
mod evaluate;
mod flagd_list;
mod rollback;
mod spelling;
mod syntax;
mod table;
mod targeting;

use std::{fmt, sync::Arc};

pub use answer::{FlagAnswer, FlagExplanation};
use arc_swap::ArcSwap;
pub use compile::{FlagSet, is_stray_field};
pub use definition::{FlagDefinition, whole_definition};
pub use evaluate::{Evaluation, Flag, FlagReason, flag_bucket};
pub use evaluate::{FNV_OFFSET, fnv};
pub use flagd_list::with_flags_by_key;
use indexmap::IndexSet;
pub use rollback::{Violation, check_rollback};
pub use spelling::{part_with_ids_as_text, with_ids_as_text};
pub use targeting::{ALL_ATTRIBUTES, Decision, Variant};

use crate::{
    FromValue, Map, Reader, Reason, Result, Segment, Value,
    flag_fields::{EVALUATORS, is_reserved},
    parse_path,
    state::State,
};

type Hook = Arc<dyn Fn(&FlagAnswer<'_>) + Send + Sync>;

/// The flags at one version of the configuration. A request takes one, and no flag flips under it.
#[derive(Clone)]
pub struct FlagSnapshot {
    current: Arc<Versioned>,
    hook: Option<Hook>,
}

pub struct Versioned {
    pub set: Arc<FlagSet>,
    pub version: u64,
}

impl FlagSnapshot {
    /// Compiles a section of flags that is part of no configuration. Nothing in it is substituted.
    #[doc(hidden)]
    pub fn from_tree(section: &Value, version: u64) -> Result<FlagSnapshot> {
        let set = FlagSet::compile(&State::new(section.clone().into(), Vec::new()), &[], None)?;
        Ok(FlagSnapshot { current: Arc::new(Versioned { set, version }), hook: None })
    }

    /// The configuration's version.
    pub fn version(&self) -> u64 {
        self.current.version
    }

    /// Whether the flag is on for this customer. The empty id is no customer.
    ///
    /// # Errors
    /// `missing` for an unknown flag, and `type_mismatch` for one that is not boolean.
    #[inline]
    pub fn enabled(&self, key: &str, customer_id: &str) -> Result<bool> {
        self.evaluate(key, customer_id).map(|evaluation| evaluation.value)
    }

    /// As [`enabled`](Self::enabled), with the reason and the version.
    #[inline]
    pub fn evaluate<'a>(&self, key: &'a str, customer_id: &'a str) -> Result<Evaluation<'a>> {
        self.current.evaluate(&self.hook, key, customer_id)
    }

    /// As [`enabled`](Self::enabled), with the attributes that the flag's rules test.
    pub fn enabled_with(&self, key: &str, customer_id: &str, attributes: &Map) -> Result<bool> {
        self.current.switch(&self.hook, key, customer_id, attributes).map(|(is_on, _)| is_on)
    }

    /// The value of a flag of any type, with its variant, the reason and the rule that matched.
    ///
    /// # Errors
    /// `missing` for an unknown flag.
    pub fn evaluate_with<'a>(&self, key: &'a str, customer_id: &'a str, attributes: &Map) -> Result<FlagAnswer<'a>> {
        self.current.answer(&self.hook, key, customer_id, attributes)
    }

    /// The flag's value for this customer, as a `T`.
    ///
    /// # Errors
    /// `missing` for a flag that is unknown or leaves its value to the caller, and `type_mismatch` for another type.
    pub fn value<T: FromValue>(&self, key: &str, customer_id: &str, attributes: &Map) -> Result<T> {
        self.current.value(&self.hook, key, customer_id, attributes, None)
    }

    /// As [`value`](Self::value), with `default` in the place of `missing`.
    pub fn value_or<T: FromValue>(&self, key: &str, customer_id: &str, attributes: &Map, default: T) -> Result<T> {
        self.current.value(&self.hook, key, customer_id, attributes, Some(default))
    }

    /// As [`evaluate_with`](Self::evaluate_with), and says why each earlier rule did not match. No hook hears of it.
    pub fn explain<'a>(&self, key: &'a str, customer_id: &'a str, attributes: &Map) -> Result<FlagExplanation<'a>> {
        Ok(self.current.set.get(key)?.explain(self.current.answer(&None, key, customer_id, attributes)?, attributes))
    }

    /// Each flag's key and definition, in the order written.
    pub fn list(&self) -> impl ExactSizeIterator<Item = (&str, FlagDefinition)> {
        self.current.set.definitions()
    }

    /// Each flag's key, in the order written.
    #[doc(hidden)]
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.current.set.keys()
    }

    /// What a flag in flagd's format, and its file, say about it.
    #[doc(hidden)]
    pub fn metadata(&self, key: &str) -> Result<Map> {
        self.current.set.get(key).map(Flag::metadata)
    }

    /// For a binding, which converts only the attributes that a flag reads.
    #[doc(hidden)]
    #[inline]
    pub fn compiled(&self) -> &Versioned {
        &self.current
    }
}

impl Versioned {
    #[inline]
    fn evaluate<'a>(&self, hook: &Option<Hook>, key: &'a str, customer_id: &'a str) -> Result<Evaluation<'a>> {
        let flag = self.set.get(key)?;
        let (value, reason) = match flag.is_plain() && hook.is_none() {
            true => flag.decide_plain(customer_id),
            false => self.switch(hook, key, customer_id, &Map::default())?,
        };
        Ok(Evaluation { key, customer_id, value, reason, version: self.version })
    }

    #[inline(never)]
    fn switch(
        &self,
        hook: &Option<Hook>,
        key: &str,
        customer_id: &str,
        attributes: &Map,
    ) -> Result<(bool, FlagReason)> {
        let flag = self.set.get_boolean(key)?;
        let decision = flag.decide_with(customer_id, attributes);
        hook.iter().for_each(|hook| hook(&flag.answer(key, customer_id, decision, self.version)));
        Ok((flag.is_on(decision), decision.reason))
    }

    fn answer<'a>(&self, hook: &Option<Hook>, key: &'a str, id: &'a str, attributes: &Map) -> Result<FlagAnswer<'a>> {
        let flag = self.set.get(key)?;
        let answer = flag.answer(key, id, flag.decide_with(id, attributes), self.version);
        hook.iter().for_each(|hook| hook(&answer));
        Ok(answer)
    }

    fn value<T: FromValue>(
        &self,
        hook: &Option<Hook>,
        key: &str,
        customer_id: &str,
        attributes: &Map,
        default: Option<T>,
    ) -> Result<T> {
        let answer = if default.is_some() && self.set.find(key).is_none() {
            let (reason, version) = (FlagReason::UnknownFlag, self.version);
            let answer = FlagAnswer { key, customer_id, value: None, variant: None, reason, rule: None, version };
            hook.iter().for_each(|hook| hook(&answer));
            answer
        } else {
            self.answer(hook, key, customer_id, attributes)?
        };
        let no_value =
            || format!("the flag leaves its value to the caller's default, with the reason {}", answer.reason);
        match &answer.value {
            Some(value) => {
                T::from_value(value).ok_or_else(|| self.set.error(Reason::TypeMismatch, key, T::refusal(value)))
            }
            None => default.ok_or_else(|| self.set.error(Reason::Missing, key, no_value())),
        }
    }
}

/// Shows no customer id.
impl fmt::Debug for FlagSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FlagSnapshot").field("version", &self.version()).finish_non_exhaustive()
    }
}

/// The flags of one section, as they are at each call.
#[derive(Clone)]
pub struct FlagReader {
    #[doc(hidden)]
    pub path: Arc<str>,
    #[doc(hidden)]
    pub current: Arc<ArcSwap<Versioned>>,
    hook: Option<Hook>,
}

impl FlagReader {
    #[doc(hidden)]
    pub fn new(path: &str, current: Arc<ArcSwap<Versioned>>) -> FlagReader {
        FlagReader { path: path.into(), current, hook: None }
    }

    /// The same flags, whose evaluations `hook` hears of after any earlier hook.
    #[doc(hidden)]
    pub fn hooked(&self, hook: impl Fn(&FlagAnswer<'_>) + Send + Sync + 'static) -> FlagReader {
        let earlier = self.hook.clone();
        let both = move |answer: &FlagAnswer<'_>| {
            earlier.iter().for_each(|earlier| earlier(answer));
            hook(answer);
        };
        FlagReader { hook: Some(Arc::new(both)), ..self.clone() }
    }

    /// The section's path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The flags as they are now, in constant time.
    pub fn snapshot(&self) -> FlagSnapshot {
        FlagSnapshot { current: self.current.load_full(), hook: self.hook.clone() }
    }

    /// The configuration's version.
    pub fn version(&self) -> u64 {
        self.current.load().version
    }

    /// See [`FlagSnapshot::list`].
    pub fn list(&self) -> Vec<(String, FlagDefinition)> {
        self.snapshot().list().map(|(key, definition)| (key.into(), definition)).collect()
    }

    /// See [`FlagSnapshot::enabled`].
    #[inline]
    pub fn enabled(&self, key: &str, customer_id: &str) -> Result<bool> {
        self.evaluate(key, customer_id).map(|evaluation| evaluation.value)
    }

    /// See [`FlagSnapshot::evaluate`].
    #[inline]
    pub fn evaluate<'a>(&self, key: &'a str, customer_id: &'a str) -> Result<Evaluation<'a>> {
        self.current.load().evaluate(&self.hook, key, customer_id)
    }

    /// See [`FlagSnapshot::enabled_with`].
    pub fn enabled_with(&self, key: &str, customer_id: &str, attributes: &Map) -> Result<bool> {
        self.current.load().switch(&self.hook, key, customer_id, attributes).map(|(is_on, _)| is_on)
    }

    /// See [`FlagSnapshot::evaluate_with`].
    pub fn evaluate_with<'a>(&self, key: &'a str, customer_id: &'a str, attributes: &Map) -> Result<FlagAnswer<'a>> {
        self.current.load().answer(&self.hook, key, customer_id, attributes)
    }

    /// See [`FlagSnapshot::value`].
    pub fn value<T: FromValue>(&self, key: &str, customer_id: &str, attributes: &Map) -> Result<T> {
        self.current.load().value(&self.hook, key, customer_id, attributes, None)
    }

    /// See [`FlagSnapshot::value_or`].
    pub fn value_or<T: FromValue>(&self, key: &str, customer_id: &str, attributes: &Map, default: T) -> Result<T> {
        self.current.load().value(&self.hook, key, customer_id, attributes, Some(default))
    }
}

impl fmt::Debug for FlagReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Flags").field("path", &self.path).field("version", &self.version()).finish()
    }
}

/// What an OpenFeature provider calls the changed `paths` of `config`: the keys of the flags of `section` that they are
/// in, and any other path as it is. A segment or an evaluator stands for every flag that may use one.
pub fn changed_keys(config: &Reader, section: &str, paths: Vec<String>) -> Vec<String> {
    let section = parse_path(section).unwrap_or_default();
    let parent = &section[..section.len().saturating_sub(1)];
    let (mut keys, mut is_shared) = (IndexSet::new(), false);
    for path in paths {
        let segments = parse_path(&path).unwrap_or_default();
        let key_in = |map: &[Segment]| segments.strip_prefix(map)?.first()?.as_key();
        if key_in(&section).is_some_and(is_reserved) || key_in(parent) == Some(EVALUATORS) {
            is_shared = true;
        } else {
            keys.insert(key_in(&section).map_or(path, String::from));
        }
    }
    let flags = config.with_state(|state, _| state.value(&state.spelled(&section))?.as_map().cloned());
    for (key, flag) in flags.iter().filter(|_| is_shared).flat_map(Map::iter) {
        if !is_reserved(key) && flag.as_map().is_some_and(|it| it.get("rules").or(it.get("targeting")).is_some()) {
            keys.insert(key.into());
        }
    }
    keys.into_iter().collect()
}

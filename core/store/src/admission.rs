//! What every new value must pass, from a call or from a file.
//!
//! A read checks only the schema. The further rules here do not apply to a part that the write leaves as it is,
//! so a fault that is stored already never stands in the way of a kill or a repair.

use std::{sync::mpsc, time::Duration};

use dagstack_values::{
    MASKED_PLACEHOLDER, Value,
    flags::{FlagSet, is_stray_field},
    lookup::walk,
    parse::sops,
    path::{Segment, format_path},
    tree::Node,
};

use crate::{
    EntrySchema, FieldError, Result, StoreError, StoreErrorCode,
    error::unfit,
    flag_entry,
    kills::NewKills,
    patterns,
    size_limits::check_size,
    storage::{Content, Current},
    template,
};

/// How long all the checks of one value may take. Only a schema with patterns can take so long.
const TIME_LIMIT: Duration = Duration::from_secs(3);
/// The checking thread's stack, which is large because a validator recurses into the value and the schema.
const STACK_BYTES: usize = 8 * 1024 * 1024;

/// How the console's marks for a hidden value start.
const MARKS: [&str; 2] = ["[MASKED at ", "[MASKED and changed at "];

type Faults = Vec<(Vec<Segment>, String)>;

/// Whether `content` and `schema` may follow `current`.
pub(super) fn check(id: &str, content: &Content, schema: Option<&EntrySchema>, current: &Current) -> Result<()> {
    check_size(id, content, schema)?;
    let candidate = Candidate {
        id: id.into(),
        value: content.value.clone().into(),
        schema: schema.cloned(),
        stored: current.live().map(|record| record.content.value.clone().into()),
        has_new_schema: schema != current.live_schema(),
        holds_flags: flag_entry::holds_flags(id, content),
    };
    if !schema.is_some_and(patterns::has_any) {
        return candidate.check();
    }
    // One match cannot be interrupted, so the caller stops waiting for it instead.
    let (sender, verdict) = mpsc::channel();
    let thread = std::thread::Builder::new().name("dagstack-check".into()).stack_size(STACK_BYTES);
    thread.spawn(move || drop(sender.send(candidate.check()))).map_err(StoreError::adapter)?;
    let too_slow =
        |_| Err(unfit(id, &format!("cannot be checked against its schema's patterns within {TIME_LIMIT:?}")));
    verdict.recv_timeout(TIME_LIMIT).unwrap_or_else(too_slow)
}

/// As [`check`], for a registration that brings no value.
pub(super) fn check_without_value(id: &str, content: &Content, schema: &EntrySchema) -> Result<()> {
    check_size(id, content, Some(schema))?;
    schema.compiled().map(drop)
}

/// The content in force with the kills of a refused edit, if that has any new one. A mistake elsewhere in a file
/// must not keep a flag on.
pub(super) fn with_refused_kills(id: &str, current: &Current) -> Option<Content> {
    let content = &current.live()?.content;
    let kills = NewKills::between(id, &content.metadata, &content.value, current.refused.as_ref()?);
    let kills = Some(kills.certain_in(&content.value)).filter(|kills| !kills.is_empty())?;
    kills.added_to(content.clone(), |killed| check(id, killed, current.live_schema(), current)).ok()
}

struct Candidate {
    id: String,
    value: Node,
    schema: Option<EntrySchema>,
    stored: Option<Node>,
    has_new_schema: bool,
    holds_flags: bool,
}

impl Candidate {
    fn check(&self) -> Result<()> {
        let mut masks = Faults::new();
        find_masks(&self.value.value, &mut Vec::new(), &mut masks);
        self.refuse("would overwrite a secret with its mask", self.without_stored(masks))?;

        let encrypted = sops::metadata(&self.value).map(|_| (vec![Segment::Key("sops".into())], sops::REFUSAL.into()));
        self.refuse("is encrypted", self.without_stored(encrypted.into_iter().collect()))?;

        // A placeholder counts as its default. What one without a default will be, only its reader knows.
        let root = Node::from(template::with_defaults(&self.value.value));
        let is_unknown = |path: &[Segment]| {
            walk(&root, path).is_ok_and(|node| node.value.as_str().is_some_and(|text| text.contains("${")))
        };
        if let Some(schema) = self.schema.as_ref().filter(|schema| patterns::has_any(schema)) {
            patterns::check_cost(schema.value(), &root.value).map_err(|why| unfit(&self.id, &why))?;
        }
        template::check(&self.id, &self.value.value, self.schema.as_ref())?;
        if let Some(schema) = &self.schema {
            let faults = schema.as_for_a_section()?.section_faults(&root, &is_unknown);
            let faults = if self.has_new_schema { faults } else { self.without_stored(faults) };
            self.refuse("does not fit its schema", faults)?;
        }
        if self.holds_flags {
            let mut faults = FlagSet::faults(&root, &[]);
            faults.retain(|(path, _)| !is_unknown(path) || is_stray_field(path));
            // A stored fault must not block a kill. But a part that is unchanged may have a new one, as when the
            // variant that it names is removed.
            if let Some(stored) = self.stored.as_ref().filter(|_| !faults.is_empty()) {
                let known = FlagSet::faults(&template::with_defaults(&stored.value).into(), &[]);
                let known: std::collections::HashSet<_> = known.into_iter().collect();
                let scalar = |root: &Node, path: &[Segment]| {
                    walk(root, path).ok().map(|node| node.value.clone()).filter(|value| !value.is_container())
                };
                faults.retain(|fault| {
                    !known.contains(fault) || scalar(stored, &fault.0) != scalar(&self.value, &fault.0)
                });
            }
            self.refuse("has a flag that is not valid", faults)?;
        }
        Ok(())
    }

    /// Leaves out the faults of the parts that are the same in the stored value.
    fn without_stored(&self, mut faults: Faults) -> Faults {
        if let Some(stored) = &self.stored {
            let part = |root, path: &[Segment]| walk(root, path).ok().map(|node| &node.value);
            faults.retain(|(path, _)| part(stored, path).is_none_or(|old| Some(old) != part(&self.value, path)));
        }
        faults
    }

    fn refuse(&self, why: &str, faults: Faults) -> Result<()> {
        let fields = faults.into_iter().map(|(path, message)| FieldError { path: format_path(&path), message });
        let lead = format_args!("the value of '{}' {why}", self.id);
        StoreError::check_fields(StoreErrorCode::SchemaInvalid, lead, fields.collect())
    }
}

/// Finds the masks in a value. Storing a value that was shown masked would overwrite its secrets.
fn find_masks(value: &Value, path: &mut Vec<Segment>, found: &mut Faults) {
    let mut below = |segment, child| {
        path.push(segment);
        find_masks(child, path, found);
        path.pop();
    };
    match value {
        Value::Map(map) => map.entries().iter().for_each(|it| below(Segment::Key(it.key.clone()), &it.node.value)),
        Value::List(list) => list.iter().enumerate().for_each(|(at, item)| below(Segment::Index(at), item)),
        Value::String(text) if MARKS.iter().chain([&MASKED_PLACEHOLDER]).any(|mask| text.contains(mask)) => {
            let advice = "reveal the value before you copy it, or change only the other parts";
            found.push((path.clone(), format!("it holds {MASKED_PLACEHOLDER}; {advice}")));
        }
        _ => {}
    }
}

//! Flags in a live configuration: every change must leave them valid, and they are edited through the overlay.

use std::sync::Arc;

use arc_swap::ArcSwap;
use dagstack_values::{
    Error, FlagReader, FromValue, Reason, Result, Text, Value,
    flag_fields::{TARGETING_FIELDS, is_reserved},
    flags::{Versioned, whole_definition},
    layer::OVERLAY_ID,
    patch::Patch,
    path::{Segment, format_path, parse_path},
    tree::{Node, Notes},
};

use super::{Edit, Engine, Host, Notice, engine_state::EngineState, kills::KILLED};

/// A section that holds flags. Its compiled form is at the same place in each candidate's list.
#[derive(Clone)]
pub(super) struct FlagSection {
    pub path: Arc<[Segment]>,
    pub current: Arc<ArcSwap<Versioned>>,
}

/// A change to one flag.
#[derive(Clone)]
pub struct FlagEdit {
    section: Arc<ArcSwap<Versioned>>,
    key: Text,
    action: Action,
}

#[derive(Clone)]
enum Action {
    Define(Value),
    Kill,
    Revive,
}

impl Engine {
    /// Validates the flags at `path`, now and in every later change, and starts watching.
    pub fn flags(&self, path: &str, host: &dyn Host) -> Result<FlagReader> {
        let segments: Arc<[Segment]> = parse_path(path)?.into();
        let current = loop {
            if let Some(known) = self.shared.engine_state.load().flags.iter().find(|known| known.path == segments) {
                break known.current.clone();
            }
            self.check_open()?;
            let before = self.settled_under(&segments, host)?;
            let (mut next, state) = (EngineState::clone(&before), &before.accepted.state);
            let mut kills = before.kills(|_| false);
            kills.sections.push(segments.clone());
            next.accepted = Arc::new(before.accepted.with_kills(&self.shared.plan, kills, &before.secrets, state)?);
            let set = next.accepted.flags.last().expect("the section was added").clone();
            let current = Arc::new(ArcSwap::from_pointee(Versioned { set, version: next.accepted.state.version }));
            next.flags =
                before.flags.iter().cloned().chain([FlagSection { path: segments.clone(), current }]).collect();
            let warnings = next.accepted.new_warnings(&before.accepted).map(Notice::Warning).collect::<Vec<_>>();
            if let Some(notices) = self.publish(&before, next) {
                notices.into_iter().chain(warnings).for_each(|notice| host.notify(notice));
            }
        };
        self.watch(host);
        Ok(FlagReader::new(path, current))
    }

    /// Replaces a flag's whole definition, in the overlay. A kill by a source still shows through.
    pub fn set_flag(&self, flags: &FlagReader, key: &str, definition: Value, host: &dyn Host) -> Result<()> {
        self.edit_flag(flags, key, Action::Define(definition), host)
    }

    /// Kills a flag, or withdraws this process's own kill.
    pub fn kill_flag(&self, flags: &FlagReader, key: &str, killed: bool, host: &dyn Host) -> Result<()> {
        self.edit_flag(flags, key, if killed { Action::Kill } else { Action::Revive }, host)
    }

    fn edit_flag(&self, flags: &FlagReader, key: &str, action: Action, host: &dyn Host) -> Result<()> {
        self.edit(&[Edit::Flag(FlagEdit { section: flags.current.clone(), key: key.into(), action })], host).map(drop)
    }
}

impl EngineState {
    pub fn publish_flags(&self) {
        for (section, set) in self.flags.iter().zip(&self.accepted.flags) {
            section.current.store(Arc::new(Versioned { set: set.clone(), version: self.accepted.state.version }));
        }
    }
}

impl FlagEdit {
    pub(super) fn apply(&self, engine_state: &EngineState, overlay: &mut Patch) -> Result<()> {
        let at = engine_state.flags.iter().position(|section| Arc::ptr_eq(&section.current, &self.section));
        let set = &engine_state.accepted.flags[at.expect("the flags are this configuration's")];
        let flag = [set.path.as_slice(), &[Segment::Key(self.key.clone())]].concat();
        let switch = [flag.as_slice(), &[Segment::Key(KILLED.into())]].concat();
        match &self.action {
            Action::Define(_) if is_reserved(&self.key) => {
                return Err(Error::new(Reason::ValidationFailed, format_path(&flag), "this key cannot be a flag's"));
            }
            Action::Define(definition) => {
                let whole = whole_definition(definition);
                if !whole.fits_at_depth(flag.len()) {
                    return Err(Error::new(
                        Reason::ParseError,
                        format_path(&flag),
                        dagstack_values::limits::too_deep(),
                    ));
                }
                let is_alive =
                    whole.as_map().and_then(|fields| fields.get(KILLED)).and_then(bool::from_value) == Some(false);
                overlay.replace(&flag, Some(Patch::of(whole.clone().into())));
                if let Some(fields) = whole.as_map() {
                    // No variant or rule of a source's may show through, or merge with the new ones.
                    let absent_default = fields.get("default").is_none().then_some("default");
                    for field in TARGETING_FIELDS.into_iter().chain(absent_default) {
                        let path = [flag.as_slice(), &[Segment::Key(field.into())]].concat();
                        overlay.replace(&path, Some(Patch::pinned(fields.node(field).cloned())));
                    }
                }
                if is_alive {
                    overlay.replace(&switch, None);
                }
            }
            Action::Kill => {
                set.require(&self.key)?;
                overlay.set(&switch, Node::from(Value::from(true)).noted(Notes { is_kill: true, ..Notes::default() }));
            }
            Action::Revive => {
                set.require(&self.key)?;
                if engine_state.accepted.is_killed_by_a_source(&switch) {
                    let setters = engine_state.accepted.state.setters(&switch);
                    let source = setters.iter().map(|(layer, _)| &layer.origin).find(|origin| origin.id != OVERLAY_ID);
                    let (id, label) = source.map_or(("", "a source"), |origin| (&origin.id, &origin.label));
                    let message = format!("{label} kills the flag, and only a change there can revive it");
                    return Err(Error::new(Reason::ReloadRejected, format_path(&flag), message).with_source_id(id));
                }
                overlay.replace(&switch, None);
            }
        }
        Ok(())
    }
}

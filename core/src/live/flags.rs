//! Flags in a live configuration: every change must leave them valid, and they are edited through the overlay.

use std::sync::Arc;

use arc_swap::ArcSwap;

use super::{Edit, Engine, Host, candidate::Candidate, ledger::Ledger};
use crate::{
    Error, FlagDefinition, FlagReader, FromValue, Reason, Result, Text, Value, deep_merge,
    flags::{FlagSet, Versioned},
    lookup::walk,
    patch::Patch,
    path::{Segment, format_path, parse_path},
    sync::lock,
    tree::{Node, Notes},
};

const KILLED: &str = "killed";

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
            if let Some(known) = self.shared.ledger.load().flags.iter().find(|known| known.path == segments) {
                break known.current.clone();
            }
            self.check_open()?;
            let before = self.settled_under(&segments, host)?;
            let set = FlagSet::compile(&before.accepted.state, &segments, None)?;
            let runtime = self.shared.runtime.load();
            let _publishing = lock(&runtime.mailboxes);
            if Arc::ptr_eq(&before, &self.shared.ledger.load()) {
                let mut accepted = Candidate::clone(&before.accepted);
                accepted.flags.push(set.clone());
                let current = Arc::new(ArcSwap::from_pointee(Versioned { set, version: accepted.state.version }));
                let flags =
                    before.flags.iter().cloned().chain([FlagSection { path: segments.clone(), current }]).collect();
                self.shared.ledger.store(Arc::new(Ledger {
                    accepted: Arc::new(accepted),
                    flags,
                    ..Ledger::clone(&before)
                }));
            }
        };
        self.watch(host);
        Ok(FlagReader { path: path.into(), current })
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

impl Ledger {
    pub fn publish_flags(&self) {
        for (section, set) in self.flags.iter().zip(&self.accepted.flags) {
            section.current.store(Arc::new(Versioned { set: set.clone(), version: self.accepted.state.version }));
        }
    }
}

impl FlagEdit {
    /// The overlay never holds `killed: false`, which is how it cannot hide a source's kill.
    pub(super) fn apply(&self, ledger: &Ledger, overlay: &mut Patch) -> Result<()> {
        let at = ledger.flags.iter().position(|section| Arc::ptr_eq(&section.current, &self.section));
        let set = &ledger.accepted.flags[at.expect("the flags are this configuration's")];
        let flag = [set.path.as_slice(), &[Segment::Key(self.key.clone())]].concat();
        let switch = [flag.as_slice(), &[Segment::Key(KILLED.into())]].concat();
        let is_on = |value: &Value| bool::from_value(value);
        match &self.action {
            Action::Define(definition) => {
                let whole = deep_merge(&FlagDefinition::default().into(), definition);
                if !whole.fits_at_depth(flag.len()) {
                    return Err(Error::new(Reason::ParseError, format_path(&flag), crate::limits::too_deep()));
                }
                let is_alive = whole.as_map().and_then(|fields| fields.get(KILLED)).and_then(is_on) == Some(false);
                overlay.replace(&flag, Some(Patch::of(whole.into())));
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
                if walk(&ledger.accepted.below_overlay, &switch).is_ok_and(|node| is_on(&node.value) == Some(true)) {
                    let setters = ledger.accepted.state.setters(&switch);
                    let source =
                        setters.iter().map(|(layer, _)| &layer.origin).find(|origin| origin.id != super::OVERLAY_ID);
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

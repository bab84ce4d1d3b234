//! The note on a node that holds a secret, or a reference to one.

use std::{
    sync::Arc,
    time::{Instant, SystemTime},
};

use arc_swap::ArcSwapOption;
use once_cell::race::OnceBox;

use super::{Node, Notes, Text, Value};
use crate::Reason;

/// Marks a node that is always masked.
#[derive(Clone, Debug)]
pub enum Secret {
    /// In a layer. The node holds the reference's text.
    Written(Arc<Reference>),
    /// In a merged tree. The node still holds the text, and a read takes the value from the cell.
    Deferred(Arc<Reference>, Arc<Cell>),
    /// The node holds the value.
    Resolved(Arc<Cell>),
    /// The node came from a layer that is secret throughout, or stands in for a reference.
    Stored,
}

/// One answer, which never changes: a rotation makes a new cell, so that a view keeps what it first saw.
pub struct Cell {
    pub address: Arc<Address>,
    /// It has no lock for a forked child to inherit.
    pub answer: OnceBox<Answer>,
    /// Set when a refresh has failed, so that not every read waits for the backend.
    pub next_try: ArcSwapOption<Instant>,
}

impl Cell {
    pub fn new(address: &Arc<Address>, answer: Option<Answer>) -> Arc<Cell> {
        let answer = answer.map(Box::new).map_or_else(OnceBox::new, OnceBox::with_value);
        Arc::new(Cell { address: address.clone(), answer, next_try: ArcSwapOption::empty() })
    }

    /// The first answer stays.
    pub fn fill(&self, answer: &Answer) {
        self.answer.get_or_init(|| Box::new(answer.clone()));
    }

    pub fn expires_at(&self) -> Option<SystemTime> {
        self.answer.get()?.as_ref().ok()?.expires_at
    }

    pub fn is_due(&self) -> bool {
        self.expires_at().is_some_and(|expiry| expiry <= SystemTime::now())
            && self.next_try.load().as_deref().is_none_or(|next_try| *next_try <= Instant::now())
    }
}

impl Secret {
    /// `node`, with this note in place of any other.
    pub fn mark(self, node: &Node, value: Value) -> Node {
        let notes = Notes { secret: Some(self), ..node.notes.as_deref().cloned().unwrap_or_default() };
        Node::at(value, node.position).noted(notes)
    }

    pub fn cell(&self) -> Option<&Arc<Cell>> {
        match self {
            Secret::Deferred(_, cell) | Secret::Resolved(cell) => Some(cell),
            _ => None,
        }
    }
}

/// What a reference asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Address {
    pub scheme: Text,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub field: Option<String>,
}

#[derive(PartialEq)]
pub struct Reference {
    pub address: Arc<Address>,
    pub default: Option<Text>,
}

/// Why a reference has no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Miss {
    /// The secret does not exist. This is the one case that a default covers.
    Absent(String),
    Failed(Reason, String),
}

#[derive(Clone, PartialEq)]
pub struct Found {
    /// A string.
    pub value: Value,
    pub version: Option<String>,
    pub expires_at: Option<SystemTime>,
}

pub type Answer = Result<Found, Miss>;

//! Hands serde the children of a list or a map, with placeholders for those that have already failed.

use serde::de::{DeserializeSeed, MapAccess, SeqAccess};

use super::{
    de::Field,
    placeholder::Placeholder,
    refusal::DeError,
    retry::{Marks, Treatment},
};
use crate::{
    List, Map, Text, Value,
    path::Segment,
    tree::{Entry, Node},
};

type Outcome<T> = Result<T, DeError>;

fn read<'de, S: DeserializeSeed<'de>>(seed: S, node: Option<&Node>, marks: Option<&Marks>) -> Outcome<S::Value> {
    match node.filter(|_| marks.is_none_or(|marks| marks.treatment == Treatment::Read)) {
        Some(node) => seed.deserialize(Field::new(node, marks)),
        None => seed.deserialize(Placeholder::default()).map_err(|mut refusal| {
            refusal.0.failure.path.clear();
            refusal
        }),
    }
}

pub(super) struct Items<'a> {
    list: &'a List,
    marks: Option<&'a Marks>,
    next: usize,
    /// A list leaves a failed item out. A tuple needs a placeholder, or the rest would shift.
    is_tuple: bool,
}

impl<'a> Items<'a> {
    pub fn new(list: &'a List, marks: Option<&'a Marks>, is_tuple: bool) -> Self {
        Items { list, marks, next: 0, is_tuple }
    }
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = DeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        while let Some(item) = self.list.nodes().get(self.next) {
            let step = Segment::Index(self.next);
            self.next += 1;
            let marks = self.marks.and_then(|marks| marks.child(&step));
            if self.is_tuple || marks.is_none_or(|marks| marks.treatment == Treatment::Read) {
                return read(seed, Some(item), marks).map(Some).map_err(|refusal| refusal.under(step));
            }
        }
        Ok(None)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.list.len() - self.next)
    }
}

type Child<'a> = (&'a Text, Option<&'a Node>, Option<&'a Marks>);

pub(super) struct Entries<'a> {
    marks: Option<&'a Marks>,
    written: std::slice::Iter<'a, Entry>,
    /// The marked fields, which come after the rest; the next is last.
    marked: Vec<Child<'a>>,
    current: Option<Child<'a>>,
}

impl<'a> Entries<'a> {
    pub fn new(map: &'a Map, marks: Option<&'a Marks>) -> Self {
        let children = marks.into_iter().flat_map(|marks| &marks.children);
        let mut marked: Vec<Child<'a>> = children
            .filter_map(|(step, marks)| match step {
                Segment::Key(key) if marks.treatment != Treatment::Omit => Some((key, map.node(key), Some(marks))),
                _ => None,
            })
            .collect();
        marked.sort_by_key(|(_, _, marks)| std::cmp::Reverse(marks.map(|marks| marks.treatment)));
        Entries { marks, written: map.entries().iter(), marked, current: None }
    }
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = DeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let is_unmarked =
            |entry: &&Entry| self.marks.is_none_or(|marks| marks.child(&Segment::Key(entry.key.clone())).is_none());
        let unmarked = self.written.find(is_unmarked).map(|entry| (&entry.key, Some(&entry.node), None));
        self.current = unmarked.or_else(|| self.marked.pop());
        let Some((key, ..)) = self.current else { return Ok(None) };
        let read = seed.deserialize(Field::new(&Value::String(key.clone()).into(), None));
        read.map(Some).map_err(|refusal| refusal.of_key().under(Segment::Key(key.clone())))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let (key, node, marks) = self.current.take().expect("serde asks for a key first");
        read(seed, node, marks).map_err(|refusal| refusal.under(Segment::Key(key.clone())))
    }
}

use std::{fmt, sync::Arc};

use super::{Node, Value};

/// Values in order.
#[derive(Clone, Default)]
pub struct List(Arc<[Node]>);

impl List {
    #[doc(hidden)]
    pub fn from_nodes(nodes: impl Iterator<Item = Node>) -> List {
        List(nodes.collect())
    }

    #[doc(hidden)]
    pub fn nodes(&self) -> &[Node] {
        &self.0
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The item at `index`.
    pub fn get(&self, index: usize) -> Option<&Value> {
        self.0.get(index).map(|node| &node.value)
    }

    /// The items in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Value> {
        self.0.iter().map(|node| &node.value)
    }
}

impl PartialEq for List {
    fn eq(&self, other: &List) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.iter().eq(other.iter())
    }
}

impl<V: Into<Value>> FromIterator<V> for List {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> List {
        List::from_nodes(items.into_iter().map(|item| Node::from(item.into())))
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

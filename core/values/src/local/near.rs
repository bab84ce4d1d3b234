//! Finds the key that a flat name was probably meant for. Each index is made once, when it is first needed.

use std::cell::OnceCell;

use crate::{
    Map, Value,
    lookup::walk,
    path::{Segment, format_path},
    tree::Node,
    vocabulary::Vocabulary,
};

/// Enough for any file that people write.
const INDEXED_PATHS: usize = 20_000;

pub(super) struct NearKeys<'a> {
    root: &'a Node,
    paths: &'a OnceCell<Vec<String>>,
    by_path: Option<Vocabulary<'a>>,
    /// The keys of each map that a name has added to.
    by_parent: foldhash::HashMap<Vec<Segment>, Vocabulary<'a>>,
}

impl<'a> NearKeys<'a> {
    /// `paths` is an empty place for the text that an index borrows.
    pub fn new(root: &'a Node, paths: &'a OnceCell<Vec<String>>) -> Self {
        NearKeys { root, paths, by_path: None, by_parent: Default::default() }
    }

    /// The path that is most like `name`, however little that is.
    pub fn nearest_path(&mut self, name: &str) -> Option<&'a str> {
        self.by_path().nearest(name)
    }

    /// The path that `path` may be a misspelling of, up to its first new key, which is at `depth`.
    pub fn resembling(&mut self, path: &[Segment], depth: usize) -> Option<String> {
        let (parent, key) = (&path[..depth], path[depth].as_key()?);
        let siblings = walk(self.root, parent).ok()?.value.as_map().filter(|map| !map.is_empty())?;
        let keys = || Vocabulary::new(siblings.iter().map(|(key, _)| key));
        if let Some(near) = self.by_parent.entry(parent.to_vec()).or_insert_with(keys).possibly_meant(key) {
            return Some(format_path(&[parent, &[Segment::Key(near.into())]].concat()));
        }
        // One level may stand for a whole path, as `DB_POOL_SIZE` does.
        let near = (path.len() == 1).then(|| self.by_path().resembling(key))??;
        Some(near.into())
    }

    fn by_path(&mut self) -> &Vocabulary<'a> {
        self.by_path.get_or_insert_with(|| {
            let paths = self.paths.get_or_init(|| {
                let mut paths = Vec::new();
                collect(&self.root.value, &mut Vec::new(), &mut paths);
                paths
            });
            Vocabulary::new(paths.iter().map(String::as_str))
        })
    }
}

fn collect(value: &Value, path: &mut Vec<Segment>, paths: &mut Vec<String>) {
    for (key, child) in value.as_map().into_iter().flat_map(Map::iter) {
        if paths.len() == INDEXED_PATHS {
            return;
        }
        path.push(Segment::Key(key.into()));
        paths.push(format_path(path));
        collect(child, path, paths);
        path.pop();
    }
}

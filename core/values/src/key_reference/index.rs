//! Where the references are, and which keys they read.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::{
    lookup::{step, visit_noted},
    path::{Segment, parse_path},
    tree::{
        Node,
        template::{KeyReference, Template},
    },
};

/// Where a layer refers to other keys.
pub struct Site {
    pub path: Vec<Segment>,
    pub template: Arc<Template>,
}

impl Site {
    pub fn all_in(root: &Node) -> Arc<[Site]> {
        let mut sites = Vec::new();
        visit_noted(root, &mut Vec::new(), &mut |path, node| sites.extend(Site::at(path, node)));
        sites.into()
    }

    pub fn at(path: &[Segment], node: &Node) -> Option<Site> {
        Some(Site { template: node.template()?.clone(), path: path.to_vec() })
    }
}

pub(super) fn target_of(reference: &KeyReference) -> Vec<Segment> {
    let mut path = parse_path(&reference.path).expect("the path was checked when it was read");
    path.retain(|segment| *segment != Segment::All);
    path
}

/// The sites of every layer, whether or not a higher one overrides them. Each path is one site, with a number.
pub struct Index {
    layers: Vec<Arc<[Site]>>,
    pub(super) paths: Vec<Vec<Segment>>,
    /// A tree of the paths that are sites or are read. The first is the root.
    branches: Vec<Branch>,
}

#[derive(Default)]
struct Branch {
    children: IndexMap<Segment, usize, foldhash::fast::RandomState>,
    site: Option<usize>,
    /// The sites that refer to this path.
    readers: Vec<usize>,
}

impl Index {
    /// `None` if there is no site. `earlier` is given back if it was made from the same ones.
    pub fn of<'a>(layers: impl Iterator<Item = &'a Arc<[Site]>>, earlier: Option<&Arc<Index>>) -> Option<Arc<Index>> {
        let layers: Vec<Arc<[Site]>> = layers.filter(|sites| !sites.is_empty()).cloned().collect();
        if layers.is_empty() {
            return None;
        }
        let address = |sites: &Arc<[Site]>| sites.as_ptr();
        if let Some(earlier) =
            earlier.filter(|earlier| earlier.layers.iter().map(address).eq(layers.iter().map(address)))
        {
            return Some(earlier.clone());
        }
        let mut index = Index { layers: Vec::new(), paths: Vec::new(), branches: vec![Branch::default()] };
        for Site { path, template } in layers.iter().flat_map(|sites| sites.iter()) {
            let own = index.grow(path);
            let site = *index.branches[own].site.get_or_insert(index.paths.len());
            index.paths.extend((site == index.paths.len()).then(|| path.clone()));
            for reference in template.references() {
                let target = index.grow(&target_of(reference));
                index.branches[target].readers.push(site);
            }
        }
        Some(Arc::new(Index { layers, ..index }))
    }

    fn grow(&mut self, path: &[Segment]) -> usize {
        path.iter().fold(0, |parent, segment| {
            let next = self.branches.len();
            let child = *self.branches[parent].children.entry(segment.clone()).or_insert(next);
            self.branches.extend((child == next).then(Branch::default));
            child
        })
    }

    /// The branch of each step of `path`, for as long as there is one.
    fn along(&self, path: &[Segment]) -> impl Iterator<Item = usize> {
        path.iter().scan(0, |at, segment| {
            *at = *self.branches[*at].children.get(segment)?;
            Some(*at)
        })
    }

    fn branch(&self, path: &[Segment]) -> Option<usize> {
        self.along(path).nth(path.len().checked_sub(1)?)
    }

    pub(super) fn site_at(&self, path: &[Segment]) -> Option<usize> {
        self.branches[self.branch(path)?].site
    }

    /// The sites that `path` leads through, outermost first.
    pub(super) fn sites_above(&self, path: &[Segment]) -> impl Iterator<Item = usize> {
        self.along(&path[..path.len().saturating_sub(1)]).filter_map(|at| self.branches[at].site)
    }

    /// Adds the sites at or under `path`, and says how many branches that took.
    pub(super) fn sites_within(&self, path: &[Segment], sites: &mut Vec<usize>) -> usize {
        let (mut open, mut visited) = (Vec::from_iter(self.branch(path)), 0);
        while let Some(at) = open.pop() {
            sites.extend(self.branches[at].site);
            open.extend(self.branches[at].children.values().rev());
            visited += 1;
        }
        visited
    }

    /// The sites whose own node, or one that they read, may differ between two trees.
    pub(super) fn touched(&self, old: &Node, new: &Node) -> Vec<usize> {
        let mut sites = Vec::new();
        self.compare(0, Some(old), Some(new), &mut sites);
        sites
    }

    fn compare(&self, at: usize, old: Option<&Node>, new: Option<&Node>, sites: &mut Vec<usize>) {
        if old.zip(new).map_or(old.or(new).is_none(), |(old, new)| old.is_same(new)) {
            return;
        }
        let Branch { children, site, readers } = &self.branches[at];
        sites.extend(site.iter().chain(readers));
        let mut descend = |segment: &Segment, child: &usize| {
            let [old, new] = [old, new].map(|node| step(node?, segment));
            self.compare(*child, old, new, sites);
        };
        let [old_map, new_map] = [old, new].map(|node| node?.value.as_map().filter(|_| !children.is_empty()));
        match old_map.zip(new_map).and_then(|(old, new)| new.changed_keys(old)) {
            Some(keys) => keys
                .into_iter()
                .filter_map(|key| children.get_key_value(&Segment::Key(key.clone())))
                .for_each(|(segment, child)| descend(segment, child)),
            None => children.iter().for_each(|(segment, child)| descend(segment, child)),
        }
    }

    /// `sites`, and every site that reads one of them, however indirectly; in order.
    pub(super) fn with_readers(&self, mut sites: Vec<usize>) -> Vec<usize> {
        let [mut found, mut passed, mut entered] = <[foldhash::HashSet<usize>; 3]>::default();
        while let Some(site) = sites.pop() {
            if !found.insert(site) {
                continue;
            }
            let path = &self.paths[site];
            sites.extend(self.along(path).filter(|at| passed.insert(*at)).flat_map(|at| &self.branches[at].readers));
            let mut open = Vec::from_iter(self.branch(path));
            while let Some(at) = open.pop() {
                if entered.insert(at) {
                    sites.extend(&self.branches[at].readers);
                    open.extend(self.branches[at].children.values());
                }
            }
        }
        let mut found = Vec::from_iter(found);
        found.sort_unstable();
        found
    }
}

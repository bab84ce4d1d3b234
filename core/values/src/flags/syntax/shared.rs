//! Segments and flagd's evaluators. Each is compiled once, and shared by the rules that name it.

use std::{mem, sync::Arc};

use super::{Compiler, Usage, structured};
use crate::{
    Map, Segment, Text, Value,
    convert::mismatch,
    flag_fields::{EVALUATORS, SEGMENTS},
    flags::targeting::{condition::Condition, logic::Logic},
    lookup::walk,
    tree::Node,
};

/// What flags depend on, apart from their own fields.
#[derive(Default)]
pub struct Sources {
    segments: Source,
    evaluators: Source,
    /// That of a flagd file, which lies beside the flags.
    pub(super) metadata: Source,
    /// Whether the map around the section has only the keys of a flagd file.
    pub(super) is_flagd_file: bool,
    /// The evaluators lie beside the section, where no secret is fetched for the flags.
    are_evaluators_beside: bool,
}

#[derive(Default)]
pub(super) struct Source {
    pub path: Vec<Segment>,
    pub node: Node,
    /// The node's value, also if that was given as JSON text.
    value: Value,
}

impl Source {
    fn find(root: &Node, parent: &[Segment], key: &str) -> Option<Source> {
        let node = walk(root, parent).ok()?.value.as_map()?.node(key)?.clone();
        Some(Source { path: [parent, &[Segment::Key(key.into())]].concat(), value: structured(&node.value), node })
    }
}

impl Sources {
    pub fn of(root: &Node, section: &[Segment]) -> Sources {
        let parent = section.split_last().filter(|(key, _)| key.as_key() == Some("flags")).map(|(_, parent)| parent);
        let beside = |key| Source::find(root, parent?, key);
        let keys = parent.and_then(|parent| walk(root, parent).ok()?.value.as_map()).filter(|map| map.len() <= 4);
        let is_flagd_key = |(key, _): (&str, _)| matches!(key, "flags" | "metadata" | "$schema" | EVALUATORS);
        let inside = Source::find(root, section, EVALUATORS);
        Sources {
            segments: Source::find(root, section, SEGMENTS).unwrap_or_default(),
            are_evaluators_beside: inside.is_none(),
            evaluators: inside.or_else(|| beside(EVALUATORS)).unwrap_or_default(),
            metadata: beside("metadata").unwrap_or_default(),
            is_flagd_file: keys.is_some_and(|map| map.iter().all(is_flagd_key)),
        }
    }

    pub fn is_same(&self, other: &Sources) -> bool {
        let nodes =
            |sources: &Sources| [&sources.segments, &sources.evaluators, &sources.metadata].map(|it| it.node.clone());
        nodes(self).iter().zip(&nodes(other)).all(|(ours, theirs)| ours.is_same(theirs))
            && self.is_flagd_file == other.is_flagd_file
    }
}

/// It clones in constant time.
#[derive(Clone, Default)]
pub struct Shared {
    segments: Named<Condition>,
    evaluators: Named<Logic>,
}

type Named<T> = Arc<foldhash::HashMap<Text, Progress<T>>>;

enum Progress<T> {
    Started,
    Refused,
    Compiled(Arc<T>, Arc<Usage>),
}

impl<T> Clone for Progress<T> {
    fn clone(&self) -> Self {
        match self {
            Progress::Started => Progress::Started,
            Progress::Refused => Progress::Refused,
            Progress::Compiled(compiled, usage) => Progress::Compiled(compiled.clone(), usage.clone()),
        }
    }
}

/// How to compile the named things of one kind.
struct Kind<'a, T> {
    noun: &'static str,
    source: &'a Source,
    table: fn(&mut Shared) -> &mut Named<T>,
    compile: fn(&mut Compiler<'a>, &Node) -> Option<T>,
}

impl<'a> Compiler<'a> {
    fn segments(&self) -> Kind<'a, Condition> {
        let compile = |compiler: &mut Compiler<'a>, node: &Node| match structured(&node.value) {
            list @ Value::List(_) => compiler.condition(&list),
            // Two layers' maps would merge into a condition that neither has.
            other => compiler.refuse(mismatch("a list of conditions, such as [{plan: pro}]", &other)),
        };
        Kind { noun: "segment", source: &self.sources.segments, table: |shared| &mut shared.segments, compile }
    }

    fn evaluators(&self) -> Kind<'a, Logic> {
        let compile = |compiler: &mut Compiler<'a>, node: &Node| {
            if compiler.sources.are_evaluators_beside && has_secret(node) {
                return compiler
                    .refuse(format!("an evaluator with a secret must be in '{EVALUATORS}' among the flags"));
            }
            compiler.logic(&structured(&node.value))
        };
        Kind { noun: "evaluator", source: &self.sources.evaluators, table: |shared| &mut shared.evaluators, compile }
    }

    pub(super) fn segment(&mut self, name: &str) -> Option<Arc<Condition>> {
        self.use_named(&self.segments(), name)
    }

    pub(super) fn evaluator(&mut self, name: &str) -> Option<Arc<Logic>> {
        self.use_named(&self.evaluators(), name)
    }

    /// Those that no flag uses yet are checked too.
    pub(super) fn compile_shared(&mut self) {
        self.compile_all(&self.segments());
        self.compile_all(&self.evaluators());
    }

    fn compile_all<T>(&mut self, kind: &Kind<'a, T>) {
        if kind.source.value == Value::Null {
            return;
        }
        let expected = format!("a map from each {}'s name to its definition", kind.noun);
        let all: Map = self.elsewhere(kind.source, |compiler| compiler.map(&kind.source.value, &expected));
        all.iter().for_each(|(name, _)| drop(self.named(kind, name)));
    }

    pub(super) fn elsewhere<T>(&mut self, source: &Source, work: impl FnOnce(&mut Self) -> T) -> T {
        let here = mem::replace(&mut self.path, source.path.clone());
        let result = work(self);
        self.path = here;
        result
    }

    fn use_named<T>(&mut self, kind: &Kind<'a, T>, name: &str) -> Option<Arc<T>> {
        match self.named(kind, name) {
            Some(Progress::Compiled(compiled, usage)) => {
                self.count(usage.size, usage.depth)?;
                self.usage.attributes.extend(usage.attributes.iter().cloned());
                Some(compiled)
            }
            Some(Progress::Started) => self.refuse(format!("the {} refers to itself", kind.noun)),
            Some(Progress::Refused) => None,
            // The fault is in the map of them, and has been reported.
            None if !matches!(kind.source.value, Value::Map(_) | Value::Null) => None,
            None => {
                let names = kind.source.value.as_map().into_iter().flat_map(Map::iter).map(|(name, _)| name);
                let near = crate::suggest::likely_typo(name, names.take(200));
                let hint = near.map(|near| format!("; is it a misspelling of '{near}'?")).unwrap_or_default();
                self.refuse(format!("there is no such {}{hint}", kind.noun))
            }
        }
    }

    /// Compiles it unless that has been done. `None` if there is no such name.
    fn named<T>(&mut self, kind: &Kind<'a, T>, name: &str) -> Option<Progress<T>> {
        if let Some(progress) = (kind.table)(&mut self.shared).get(name) {
            return Some(progress.clone());
        }
        let node = kind.source.value.as_map()?.node(name)?;
        Arc::make_mut((kind.table)(&mut self.shared)).insert(name.into(), Progress::Started);
        // The depth goes on counting, which bounds a chain of references.
        let around = (mem::take(&mut self.usage), mem::take(&mut self.is_in_loop));
        let compiled = self.elsewhere(kind.source, |it| it.in_field(name, |compiler| (kind.compile)(compiler, node)));
        let mut usage = mem::replace(&mut self.usage, around.0);
        self.is_in_loop = around.1;
        usage.depth = usage.depth.saturating_sub(self.depth);
        let progress = match compiled.filter(|_| usage.size <= crate::limits::FLAG_PARTS) {
            Some(compiled) => Progress::Compiled(Arc::new(compiled), Arc::new(usage)),
            None => Progress::Refused,
        };
        Arc::make_mut((kind.table)(&mut self.shared)).insert(name.into(), progress.clone());
        Some(progress)
    }
}

pub(super) fn has_secret(node: &Node) -> bool {
    node.secret().is_some() || node.value.children().any(has_secret)
}

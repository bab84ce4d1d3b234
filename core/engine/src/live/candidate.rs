//! Builds a whole configuration from each layer source's content and the overlay.

use std::sync::Arc;

use dagstack_values::{
    Error, Map, Reason, Result, Value,
    flags::FlagSet,
    key_reference,
    layer::Layer,
    local::{
        dotted,
        flat_keys::{Naming, Nested, Nesting, mark_loosely_named},
    },
    lookup::walk,
    loose::Matcher,
    merge::merge,
    patch::Patch,
    path::Segment,
    section::warnings_of_unknown_keys,
    state::State,
    tree::Node,
};

use super::{
    engine_state::Plan,
    kills::Kills,
    layer_source::{Content, Feed, LayerSource, Raw},
    monitoring::Hashes,
    overlay, parts,
    references::{self, KeyReferences},
    secrets::{Bindings, Mode, Records, Resolution, Site, all_sites_in, sites_in},
};
use crate::source::{Payload, keys::Keys};

pub(super) struct Candidate {
    pub stack: Vec<Stacked>,
    pub secrets: Bindings,
    pub references: Option<KeyReferences>,
    /// What the sources say, with their references resolved.
    pub sources: Node,
    /// The same, with frozen keys held.
    pub below_overlay: Node,
    pub overlay: Arc<Patch>,
    /// What the overlay made of that. The next candidate redoes only what its edits change.
    pub with_overlay: Node,
    pub kills: Kills,
    pub state: Arc<State>,
    /// One for each of the engine state's sections of flags.
    pub flags: Vec<Arc<FlagSet>>,
    /// Each is logged when it first appears.
    pub warnings: Vec<String>,
    pub hashes: Hashes,
}

/// One layer source's layer, and the merge of it with those below.
#[derive(Clone)]
pub(super) struct Stacked {
    pub content: Arc<Content>,
    pub nested: Option<Nested>,
    layer: Option<Arc<Layer>>,
    pub sites: Arc<[Site]>,
    pub key_sites: Arc<[key_reference::Site]>,
    merged: Node,
    warnings: Vec<String>,
}

impl Stacked {
    pub fn has_layer(&self) -> bool {
        self.layer.is_some()
    }

    pub fn layer_root(&self) -> Option<&Node> {
        self.layer.as_ref().map(|layer| &layer.root)
    }

    /// Whether its own layer has a value at `path`, other than a reference to a key.
    pub fn sets(&self, path: &[Segment]) -> bool {
        self.layer.as_ref().is_some_and(|layer| walk(&layer.root, path).is_ok_and(|node| node.template().is_none()))
    }

    /// This layer once more, to go above `top`, if anything hides a value of it there. A hidden secret has not been
    /// fetched, so it stays hidden.
    pub fn raised_over(&self, top: &Node) -> Option<Stacked> {
        let (layer, mut secrets) = (self.layer.as_ref()?, Patch::default());
        for Site { path, .. } in self.sites.iter().filter(|site| site.path.iter().all(|step| step.as_key().is_some())) {
            secrets.replace(path, Some(Patch::pinned(None)));
        }
        let root = secrets.apply(Some(&layer.root))?;
        let merged = Some(merge(top, &root)).filter(|merged| !merged.reads_like(top))?;
        let layer = Some(Arc::new(Layer::new(layer.origin.clone(), root)));
        Some(Stacked { layer, merged, ..self.clone() })
    }

    fn without_layer(content: Arc<Content>, lower: Node, sites: Arc<[Site]>) -> Stacked {
        Stacked {
            warnings: content.findings.warnings.clone(),
            content,
            nested: None,
            layer: None,
            sites,
            key_sites: Arc::default(),
            merged: lower,
        }
    }
}

/// The work for the layer sources below the first one that differs from `previous` is not done again.
pub(super) fn stack(plan: &Plan, contents: Vec<Arc<Content>>, previous: &[Stacked]) -> Result<Vec<Stacked>> {
    let unchanged = previous.iter().zip(&contents).take_while(|(old, new)| Arc::ptr_eq(&old.content, new)).count();
    let mut stack = previous[..unchanged].to_vec();
    for (layer_source, content) in plan.layer_sources.iter().zip(contents).skip(unchanged) {
        let (at, lower) = (stack.len(), merged(&stack));
        stack.push(match (&layer_source.feed, previous.get(at)) {
            (Feed::Part, Some(old)) if Arc::ptr_eq(&old.content, &content) => Stacked { merged: lower, ..old.clone() },
            (Feed::Part, _) => {
                let sites = content.root.clone()?.as_ref().map(sites_in).unwrap_or_default();
                Stacked::without_layer(content, lower, sites)
            }
            (_, old) => stack_on(
                &lower,
                &stack[plan.parts_of(at)],
                plan,
                layer_source,
                content,
                old.filter(|_| at == unchanged),
            )?,
        });
    }
    require_a_file(plan, &stack)?;
    Ok(stack)
}

/// The sources' part of a state, with their secret references as written.
pub(super) fn state_of(plan: &Plan, stack: &[Stacked]) -> State {
    state_over(plan, stack, narrowed_defaults(plan, stack, &merged(stack)))
}

/// The layer of defaults, if `root` has chosen a variant of a union that leaves some of it out.
fn narrowed_defaults(plan: &Plan, stack: &[Stacked], root: &Node) -> Option<Node> {
    plan.settings.as_ref()?.shape.defaults_for(&stack.first()?.layer.as_ref()?.root, root)
}

/// `defaults` takes the place of the lowest layer.
fn state_over(plan: &Plan, stack: &[Stacked], defaults: Option<Node>) -> State {
    let mut state = State::new(merged(stack), stack.iter().filter_map(|stacked| stacked.layer.clone()).collect());
    if let Some(root) = defaults {
        state.root = state.layers[1..].iter().fold(root.clone(), |lower, layer| merge(&lower, &layer.root));
        state.layers[0] = Arc::new(Layer::new(state.layers[0].origin.clone(), root));
    }
    loosen(plan, stack, &mut state);
    state.masking = plan.masking.clone();
    state.env_files = super::env_files::among(stack[plan.env_files.clone()].iter().map(|stacked| &stacked.content));
    state.settings = plan.settings.clone();
    state
}

pub(super) fn merged(stack: &[Stacked]) -> Node {
    stack.last().map_or_else(|| Value::Map(Map::default()).into(), |top| top.merged.clone())
}

fn loosen(plan: &Plan, stack: &[Stacked], state: &mut State) {
    let added = stack.iter().flat_map(|stacked| &stacked.nested).flat_map(|nested| nested.loosely_named.iter());
    let has_added = mark_loosely_named(&mut state.root, added);
    state.loose = match plan.loose_keys {
        true => Some(Matcher::new(state.root.clone(), plan.exact.clone())),
        false => (has_added || plan.has_copy).then(|| Matcher::of_loosely_named(state.root.clone())),
    };
}

impl Candidate {
    /// It has no flags yet.
    pub fn build(
        plan: &Plan,
        stack: Vec<Stacked>,
        overlay: Arc<Patch>,
        kills: Kills,
        previous: Option<&Candidate>,
        mut resolution: Resolution<'_>,
    ) -> Result<Candidate> {
        let defaults = narrowed_defaults(plan, &stack, &merged(&stack));
        let built = Candidate::over(defaults.clone(), plan, stack, overlay, kills, previous, &mut resolution)?;
        // The overlay or a reference may have chosen the variant of a union.
        match narrowed_defaults(plan, &built.stack, &built.state.root) {
            chosen if chosen.as_ref().map(|it| &it.value) == defaults.as_ref().map(|it| &it.value) => Ok(built),
            chosen => Candidate::over(chosen, plan, built.stack, built.overlay, built.kills, previous, &mut resolution),
        }
    }

    fn over(
        defaults: Option<Node>,
        plan: &Plan,
        stack: Vec<Stacked>,
        overlay: Arc<Patch>,
        kills: Kills,
        previous: Option<&Candidate>,
        resolution: &mut Resolution<'_>,
    ) -> Result<Candidate> {
        let mut state = state_over(plan, &stack, defaults);
        let mut warnings: Vec<String> = stack.iter().flat_map(|stacked| stacked.warnings.clone()).collect();
        let (secrets, mut references) =
            references::resolve(plan, &stack, &mut state, previous, resolution, &mut warnings)?;
        let sources = state.root.clone();
        if let Some(frozen) = &plan.frozen {
            frozen.hold(&mut state, &mut warnings);
        }
        let below_overlay = state.root.clone();
        overlay::lay_over(&mut state, &overlay, previous);
        let with_overlay = state.root.clone();
        if state.overlay.is_some() || state.held_back.is_some() {
            // Either may have put a value in place of a secret reference.
            state.copies = Default::default();
        }
        references.iter_mut().try_for_each(|references| references.follow_overlay(plan, &mut state, previous))?;
        if let Some(frozen) = &plan.frozen {
            frozen.check_unchanged(&state)?;
        }
        warnings.extend(kills.enforce(plan, &stack, &sources, previous, &mut state));
        references.iter().try_for_each(|references| references.follow_kills(plan, &mut state))?;
        loosen(plan, &stack, &mut state);
        warnings.extend(warnings_of_unknown_keys(&state));
        state.built = plan.settings.as_ref().map(|_| Arc::default());
        if let Some(previous) = previous {
            let is_change = resolution.mode != Mode::Settle && !state.root.reads_like(&previous.state.root);
            state.version = previous.state.version + u64::from(is_change);
            if !is_change {
                state.built.clone_from(&previous.state.built);
            }
        }
        let state = Arc::new(state);
        Ok(Candidate {
            stack,
            secrets,
            references,
            sources,
            below_overlay,
            overlay,
            with_overlay,
            kills,
            state,
            flags: Vec::new(),
            warnings,
            hashes: Hashes::default(),
        })
    }

    /// What a new process would load from the same sources.
    pub fn after_restart(&self, plan: &Plan) -> State {
        let mut state =
            State { root: self.sources.clone(), built: Some(Arc::default()), ..state_of(plan, &self.stack) };
        loosen(plan, &self.stack, &mut state);
        state
    }

    pub fn new_warnings(&self, before: &Candidate) -> impl Iterator<Item = String> {
        let known: foldhash::HashSet<&String> = before.warnings.iter().collect();
        self.warnings.iter().filter(move |warning| !known.contains(warning)).cloned()
    }

    /// Compiles each section of flags, and shares what is the same in `previous`.
    pub fn with_flags(mut self, previous: &Candidate) -> Result<Candidate> {
        self.flags = self.compile_flags(&self.state, previous)?;
        Ok(self)
    }

    pub fn compile_flags(&self, state: &Arc<State>, previous: &Candidate) -> Result<Vec<Arc<FlagSet>>> {
        let compile = |(at, path): (usize, &Arc<[Segment]>)| FlagSet::compile(state, path, previous.flags.get(at));
        self.kills.sections.iter().enumerate().map(compile).collect()
    }

    /// The same content with other kills, as the version that follows `published`. No validator may refuse it.
    pub fn with_kills(&self, plan: &Plan, kills: Kills, records: &Records, published: &State) -> Result<Candidate> {
        let resolution = Resolution { records, mode: Mode::Keep, eager: Vec::new(), missing: &mut Vec::new() };
        let mut next = Candidate::build(plan, self.stack.clone(), self.overlay.clone(), kills, Some(self), resolution)?;
        let state = Arc::get_mut(&mut next.state).expect("it has just been built");
        state.version = published.version + u64::from(!state.root.reads_like(&published.root));
        next.with_flags(self)
    }
}

/// `earlier` is what the layer source last gave, if the layers below it are as they were then.
fn stack_on(
    lower: &Node,
    parts: &[Stacked],
    plan: &Plan,
    layer_source: &LayerSource,
    content: Arc<Content>,
    earlier: Option<&Stacked>,
) -> Result<Stacked> {
    let mut warnings = content.findings.warnings.clone();
    let (Some(raw), Some(root)) = (&content.reading, content.root.clone()?) else {
        return Ok(Stacked::without_layer(content, lower.clone(), Arc::default()));
    };
    let root = if parts.is_empty() { root } else { parts::joined(parts) };
    let mut nesting = Nesting {
        origin: &raw.origin,
        lower,
        exact: &plan.exact,
        settings: plan.settings.as_deref(),
        warnings: &mut warnings,
    };
    let earlier = earlier.and_then(|earlier| earlier.nested.as_ref());
    let nested = naming(layer_source, raw).zip(root.value.as_map()).map(|(naming, flat)| {
        earlier.and_then(|earlier| nesting.renest(earlier, flat)).map_or_else(|| nesting.nest(flat, naming), Ok)
    });
    let nested = nested.transpose()?;
    let root = nested.as_ref().map_or(root, |nested| nested.root.clone());
    let root = match &plan.settings {
        Some(settings) => settings.fitted(root),
        None => root,
    };
    let (sites, key_sites) = if content.findings.has_secrets { all_sites_in(&root) } else { Default::default() };
    dotted::refuse(lower, &root, &raw.origin, &mut warnings)?;
    let merged = merge(lower, &root);
    Ok(Stacked {
        layer: Some(Arc::new(Layer::new(raw.origin.clone(), root))),
        content,
        nested,
        sites,
        key_sites,
        merged,
        warnings,
    })
}

/// `None` unless the content is flat names, whose paths depend on the layers below.
pub(super) fn naming<'a>(layer_source: &'a LayerSource, raw: &Raw) -> Option<&'a dyn Naming> {
    match (&layer_source.feed, &raw.payload) {
        (Feed::Variables(variables), _) => Some(variables),
        (Feed::Arguments(arguments), _) => Some(arguments),
        (_, Some(Payload::Keys(_))) => Some(&Keys),
        _ => None,
    }
}

/// Each file of a directory source is optional, but one must be there.
fn require_a_file(plan: &Plan, stack: &[Stacked]) -> Result<()> {
    let mut start = 0;
    for layer_sources in plan.layer_sources.chunk_by(|a, b| a.source == b.source) {
        if !plan.env_files.contains(&start)
            && stack[start..start + layer_sources.len()].iter().all(|stacked| stacked.layer.is_none())
        {
            let names: Vec<&str> =
                layer_sources.iter().flat_map(LayerSource::files).map(|file| file.origin.label.as_str()).collect();
            return Err(Error::new(
                Reason::SourceUnavailable,
                "",
                format!("none of these files exists: {}", names.join(", ")),
            ));
        }
        start += layer_sources.len();
    }
    Ok(())
}

//! A source's kill of a flag always takes effect: through the overlay, through frozen keys, and while the rest of
//! that source's content is rejected.

use std::{collections::BTreeMap, sync::Arc};

pub(super) use dagstack_values::flag_fields::KILLED;
use dagstack_values::{
    Environment, FromValue, Map, Value,
    error::Problems,
    flag_fields::is_reserved,
    key_reference,
    layer::{Layer, Origin},
    local::flat_keys::Nesting,
    lookup::{walk, written_for},
    merge::merge,
    parse::json_value,
    patch::Patch,
    path::{Segment, format_path, parse_path},
    secret::{Address, Miss, Secret},
    state::State,
    substitute::{Findings, References, substitute},
    tree::{Entry, Node},
};

use super::{
    candidate::{self, Candidate, Stacked},
    engine_state::Plan,
    layer_source::Content,
    references,
    secrets::Records,
};

const VARIANTS: &str = "variants";

/// The kills in one layer source's rejected content. They last until the layer source's content is accepted again,
/// since reviving a flag is a change like any other.
pub(super) struct HeldKills {
    layer_source: usize,
    origin: Origin,
    /// Each `killed` key that is true. Flags may be at any path, and a program may name theirs later.
    switches: indexmap::IndexMap<Vec<Segment>, Node>,
    /// The paths of those flags among them whose variants are not booleans.
    non_boolean: indexmap::IndexSet<Vec<Segment>>,
    /// The secrets that `killed` keys refer to.
    pub secrets: Vec<Arc<Address>>,
}

/// What a candidate needs in order to enforce kills.
#[derive(Clone, Default)]
pub(super) struct Kills {
    /// The paths of the sections that hold flags.
    pub sections: Vec<Arc<[Segment]>>,
    pub held: Vec<Arc<HeldKills>>,
}

impl PartialEq for Kills {
    fn eq(&self, other: &Kills) -> bool {
        self.sections == other.sections && self.held.iter().map(Arc::as_ptr).eq(other.held.iter().map(Arc::as_ptr))
    }
}

fn is_on(node: &Node) -> bool {
    bool::from_value(&node.value) == Some(true)
}

impl Candidate {
    pub fn is_killed_by_a_source(&self, switch: &[Segment]) -> bool {
        let is_held = self.kills.held.iter().any(|held| held.switches.contains_key(switch));
        is_held || self.state.kills.contains_key(switch) || walk(&self.below_overlay, switch).is_ok_and(is_on)
    }
}

impl Kills {
    /// Puts `killed: true` wherever `state` would otherwise lose a source's kill. `sources` is the merge of the
    /// accepted layers.
    pub fn enforce(
        &self,
        plan: &Plan,
        stack: &[Stacked],
        sources: &Node,
        previous: Option<&Candidate>,
        state: &mut State,
    ) -> Vec<String> {
        let (mut pins, mut warnings) = (Patch::default(), Vec::new());
        let may_hide = state.overlay.is_some() || state.held_back.is_some();
        for section in &self.sections {
            let previous = previous.filter(|previous| previous.state.spelled(section) == state.spelled(section));
            let previous = previous.filter(|previous| previous.kills.sections.contains(section));
            let section = state.spelled(section);
            let flags = if may_hide { flags_to_check(&section, sources, &state.root, previous) } else { Vec::new() };
            for Entry { key, node } in flags {
                let Some(kill) = node.value.as_map().and_then(|fields| fields.node(KILLED)).filter(|it| is_on(it))
                else {
                    continue;
                };
                let path = [&section[..], &[Segment::Key(key.clone()), Segment::Key(KILLED.into())]].concat();
                if is_alive(state, &path)
                    && let Some(layer) = state.layers.iter().rfind(|layer| written_for(&layer.root, &path).is_some())
                {
                    let (source, flag) = (&layer.origin.label, format_path(&path[..path.len() - 1]));
                    warnings.push(format!("{source} kills '{flag}', which neither the overlay nor 'frozen' can undo"));
                    pin(state, &mut pins, path, layer.origin.clone(), kill);
                }
            }
            for held in &self.held {
                let above = &stack[plan.layer_of(held.layer_source) + 1..];
                for (path, kill) in &held.switches {
                    let is_flag = matches!(path.strip_prefix(&*section), Some([Segment::Key(key), _]) if !key.is_empty() && !is_reserved(key));
                    // A kill alone makes a boolean flag, whose `false` would take the place of the caller's default.
                    let flag = &path[..path.len() - 1];
                    if held.non_boolean.contains(flag) && walk(&state.root, flag).is_err() {
                        continue;
                    }
                    if is_flag && is_alive(state, path) && !above.iter().any(|stacked| stacked.sets(path)) {
                        pin(state, &mut pins, path.clone(), held.origin.clone(), kill);
                    }
                }
            }
        }
        if !pins.is_empty() {
            state.root = pins.apply(Some(&state.root)).expect("the root is never removed");
        }
        warnings
    }
}

/// The sources' flags in `section`, less those that are known to be as in `previous`, whose kills were enforced.
fn flags_to_check<'a>(
    section: &[Segment],
    sources: &'a Node,
    root: &Node,
    previous: Option<&Candidate>,
) -> Vec<&'a Entry> {
    fn flags_in<'a>(root: &'a Node, section: &[Segment]) -> Option<&'a Map> {
        walk(root, section).ok()?.value.as_map()
    }
    let Some(flags) = flags_in(sources, section) else { return Vec::new() };
    let changed = previous.and_then(|previous| {
        let mut keys = flags.changed_keys(flags_in(&previous.sources, section)?)?;
        keys.extend(flags_in(root, section)?.changed_keys(flags_in(&previous.state.root, section)?)?);
        let by_rank: BTreeMap<_, _> = keys.into_iter().filter_map(|key| flags.find(key)).collect();
        Some(by_rank.into_values().collect())
    });
    changed.unwrap_or_else(|| flags.entries().iter().collect())
}

/// A value that is no flag's is left as it is, for validation to refuse.
fn is_alive(state: &State, switch: &[Segment]) -> bool {
    match walk(&state.root, switch) {
        Ok(node) => bool::from_value(&node.value) == Some(false),
        Err(stop) => stop.is_missing(switch) || stop.node.value == Value::Null,
    }
}

fn pin(state: &mut State, pins: &mut Patch, path: Vec<Segment>, origin: Origin, kill: &Node) {
    pins.replace(&path, Some(Patch::pinned(Some(kill.clone()))));
    state.kills.insert(path, Layer::new(origin, kill.clone()));
}

impl HeldKills {
    /// Reads what [`paths`](Self::paths) gave.
    pub fn at_paths(layer_source: usize, origin: &Origin, paths: &[String]) -> Option<Arc<HeldKills>> {
        let ending_in = |field: &'static str| {
            let paths = paths.iter().filter_map(|path| parse_path(path).ok());
            paths.filter(move |path| path.last().and_then(Segment::as_key) == Some(field))
        };
        let switches = ending_in(KILLED).map(|path| (path, Value::from(true).into())).collect();
        let non_boolean = ending_in(VARIANTS).map(|path| path[..path.len() - 1].to_vec()).collect();
        let held = HeldKills { layer_source, origin: origin.clone(), switches, non_boolean, secrets: Vec::new() };
        (!paths.is_empty()).then(|| Arc::new(held))
    }

    pub fn reads(&self, address: &Address) -> bool {
        self.secrets.iter().any(|secret| **secret == *address)
    }

    /// The paths of the kills, and of the variants that are not booleans.
    pub fn paths(&self) -> Vec<String> {
        let variants = self.non_boolean.iter().map(|flag| [flag.as_slice(), &[Segment::Key(VARIANTS.into())]].concat());
        self.switches.keys().cloned().chain(variants).map(|path| format_path(&path)).collect()
    }

    /// The `earlier` kills of the layer source, and those that can be read in its rejected `content`.
    pub fn gather(
        earlier: Option<Arc<HeldKills>>,
        plan: &Plan,
        stack: &[Stacked],
        layer_source: usize,
        content: &Content,
        environment: &dyn Environment,
        answers: &Records,
    ) -> Option<Arc<HeldKills>> {
        let Some(raw) = &content.reading else { return earlier };
        let references = plan.layer_sources[layer_source].references;
        let salvaged = |_| expanded(&raw.remains(references == References::All)?, &raw.origin, references, environment);
        let Some(root) = content.root.clone().unwrap_or_else(salvaged) else { return earlier };
        let mut switches = earlier.as_ref().map(|earlier| earlier.switches.clone()).unwrap_or_default();
        let known = switches.len();
        let mut non_boolean = earlier.as_ref().map(|earlier| earlier.non_boolean.clone()).unwrap_or_default();
        let (mut secrets, mut has_other_variants) = (Vec::new(), foldhash::HashSet::default());
        let mut killed_now = Vec::new();
        let mut note = |path: &[Segment], switch: &Node| {
            if let Some(kill) = as_kill(switch, answers) {
                switches.insert(path.to_vec(), kill);
                killed_now.push(path[..path.len() - 1].to_vec());
            } else if let Some(Secret::Written(reference)) = switch.secret() {
                secrets.extend(plan.providers.get(&reference.address.scheme).map(|_| reference.address.clone()));
            }
        };
        // Where keys refer to others, a value under any name may be what kills a flag.
        let may_refer =
            stack.iter().any(|stacked| !stacked.key_sites.is_empty()) || !key_reference::Site::all_in(&root).is_empty();
        let mut layer = Layer::new(raw.origin.clone(), Value::from(Map::default()).into());
        let mut collect = |root: &Node| {
            each_field(root, KILLED, &mut Vec::new(), &mut note);
            each_field(root, VARIANTS, &mut Vec::new(), &mut |path, variants| {
                has_other_variants.extend(is_non_boolean(&variants.value).then(|| path[..path.len() - 1].to_vec()));
            });
            if may_refer {
                layer.root = merge(&layer.root, root);
            }
        };
        if let Some(naming) = candidate::naming(&plan.layer_sources[layer_source], raw) {
            let lower = &candidate::merged(&stack[..layer_source]);
            let mut nesting = Nesting {
                origin: &raw.origin,
                lower,
                exact: &plan.exact,
                settings: plan.settings.as_deref(),
                warnings: &mut Vec::new(),
            };
            nest_what_fits(&suspects(&root, may_refer), &mut |flat| {
                nesting.nest(&flat, naming).ok().map(|nested| collect(&nested.root))
            });
        } else {
            collect(&root);
        }
        if may_refer {
            let accepted = references::best_effort(plan, stack, None);
            let rejected = references::best_effort(plan, stack, Some((layer_source, layer)));
            each_field(&rejected, KILLED, &mut Vec::new(), &mut |path, switch| {
                if !walk(&accepted, path).is_ok_and(|known| known.value == switch.value) {
                    note(path, switch);
                }
            });
        }
        let mut is_same = switches.len() == known;
        for flag in killed_now {
            let is_non_boolean = has_other_variants.contains(&flag);
            is_same &= !if is_non_boolean { non_boolean.insert(flag) } else { non_boolean.swap_remove(&flag) };
        }
        if is_same && secrets == earlier.as_ref().map_or(&[][..], |earlier| &earlier.secrets) {
            return earlier;
        }
        Some(Arc::new(HeldKills { layer_source, origin: raw.origin.clone(), switches, non_boolean, secrets }))
    }
}

/// `node` after substitution, without the parts whose references are malformed.
fn expanded(node: &Node, origin: &Origin, references: References, environment: &dyn Environment) -> Option<Node> {
    substitute(node, origin, references, environment, &mut Problems::default(), &mut Findings::default()).ok().or_else(
        || {
            let entries = node.value.as_map()?.entries().iter().filter_map(|Entry { key, node }| {
                Some(Entry { key: key.clone(), node: expanded(node, origin, references, environment)? })
            });
            Some(node.with_value(Map::from_distinct(entries).into()))
        },
    )
}

/// A variable or a server's key gives the variants as JSON text.
fn is_non_boolean(variants: &Value) -> bool {
    let parsed = variants.as_str().and_then(json_value);
    let variants = parsed.as_ref().unwrap_or(variants).as_map();
    variants.is_some_and(|variants| variants.iter().any(|(_, value)| bool::from_value(value).is_none()))
}

/// The flat keys that may hold a kill or variants: in their name, in JSON text, in a document, or through a reference.
fn suspects(root: &Node, may_refer: bool) -> Vec<Entry> {
    let is_suspect = |Entry { key, node }: &&Entry| {
        may_refer
            || node.value.as_map().is_some()
            || node.value.as_str().is_some_and(|text| text.contains(KILLED))
            || [KILLED, VARIANTS].iter().any(|field| key.to_ascii_lowercase().contains(field))
    };
    root.value.as_map().map_or(&[][..], Map::entries).iter().filter(is_suspect).cloned().collect()
}

/// Keys that conflict or have the wrong form fail the whole set, so it is halved until they stand alone.
fn nest_what_fits(keys: &[Entry], nest: &mut impl FnMut(Map) -> Option<()>) {
    if nest(Map::from_distinct(keys.iter().cloned())).is_none() && keys.len() > 1 {
        let (first, second) = keys.split_at(keys.len() / 2);
        nest_what_fits(first, nest);
        nest_what_fits(second, nest);
    }
}

/// The node to put in force, if this `killed` is true or refers to a secret that is.
fn as_kill(switch: &Node, answers: &Records) -> Option<Node> {
    let Some(Secret::Written(reference)) = switch.secret() else { return is_on(switch).then(|| switch.clone()) };
    let value = match answers.answer(&reference.address)? {
        Ok(found) => found.value.clone(),
        Err(Miss::Absent(_)) => reference.default.clone()?.into(),
        Err(_) => return None,
    };
    Some(Secret::Stored.mark(switch, value)).filter(is_on)
}

fn each_field(node: &Node, name: &str, path: &mut Vec<Segment>, note: &mut impl FnMut(&[Segment], &Node)) {
    let keys = node.value.as_map().map_or(&[][..], Map::entries).iter();
    let items = node.value.as_list().map_or(&[][..], |list| list.nodes()).iter().enumerate();
    let keys = keys.map(|Entry { key, node }| (Segment::Key(key.clone()), node));
    // In flagd's list of flags, each one is known by its `key`.
    let is_flag_list = matches!(path.as_slice(), [Segment::Key(section)] if section == "flags");
    let key_of = |item: &Node| Some(Segment::Key(item.value.as_map()?.get("key")?.as_str()?.into()));
    let listed = items.clone().filter(|_| is_flag_list).filter_map(|(_, item)| Some((key_of(item)?, item)));
    for (step, child) in keys.chain(listed).chain(items.map(|(at, item)| (Segment::Index(at), item))) {
        let is_named = step.as_key() == Some(name);
        path.push(step);
        if is_named {
            note(path, child);
        }
        each_field(child, name, path, note);
        path.pop();
    }
}

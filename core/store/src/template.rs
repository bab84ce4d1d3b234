//! Templates: checked when they are written, and expanded when they are read.

use dagstack_values::{
    Environment, List, MASKED_PLACEHOLDER, Text, Value,
    mask::{Masking, Scrubber},
    path::{Segment, format_path},
    secret::{Reference, Secret, deferred},
    substitute::{Consulted, Expander, Expansion},
    tree::{Node, Notes},
};

use crate::{EntrySchema, FieldError, Result, StoreError, StoreErrorCode, schema_limits};

type Paths = foldhash::HashSet<Vec<Segment>>;

/// What a reader lets a template reach.
pub(super) trait Access {
    fn environment(&self) -> &dyn Environment;

    /// The error says how to allow it.
    fn check_variable(&self, name: &str) -> Result<(), String>;

    /// What takes the place of `node`: the secret, or a mark for the engine to fetch it.
    fn secret(&self, node: &Node, reference: Reference) -> Result<Node, String>;
}

const NO_VARIABLES: [(&str, &str); 0] = [];

/// Gives each string that holds a `$` to `replace`, expanded, and puts what that gives in its place.
fn rewrite(
    value: &Value,
    environment: &dyn Environment,
    mut replace: impl FnMut(&[Segment], &Node, Expansion) -> Result<Node, String>,
) -> (Node, Vec<FieldError>) {
    fn walk(node: &Node, path: &mut Vec<Segment>, replace: &mut dyn FnMut(&[Segment], &Node, &str) -> Node) -> Node {
        let mut child = |segment, child: &Node| {
            path.push(segment);
            let child = walk(child, path, replace);
            path.pop();
            child
        };
        match &node.value {
            Value::List(list) => Value::from(List::from_nodes(
                list.nodes().iter().enumerate().map(|(at, item)| child(Segment::Index(at), item)),
            ))
            .into(),
            Value::Map(map) => {
                Value::from(map.with_nodes(|_, entry| child(Segment::Key(entry.key.clone()), &entry.node))).into()
            }
            Value::String(text) if text.contains('$') => replace(path, node, text),
            value => Node::from(value.clone()).spelt_like(node),
        }
    }
    let (mut consulted, mut faults) = (Consulted::default(), Vec::new());
    let mut expander = Expander::for_templates(environment, &mut consulted);
    let root = walk(&value.clone().into(), &mut Vec::new(), &mut |path, node, text| {
        let expansion = expander.expand(text, || true).map_err(|(_, message)| message);
        expansion.and_then(|expansion| replace(path, node, expansion)).unwrap_or_else(|message| {
            faults.push(FieldError { path: format_path(path), message });
            node.clone()
        })
    });
    (root, faults)
}

/// The variables that a value's templates name.
pub(super) fn variables_in(value: &Value) -> Vec<Text> {
    let mut names = Vec::new();
    rewrite(value, &NO_VARIABLES, |_, node, expansion| {
        let secret = expansion.secret.filter(|reference| reference.address.scheme == "env");
        names.extend(
            expansion.variables.into_iter().chain(secret.map(|reference| reference.address.path.as_str().into())),
        );
        Ok(node.clone())
    });
    dagstack_values::substitute::keep_first_of_each(&mut names);
    names
}

/// With a mask in place of each template that gives a default to a secret, or to a secret-looking variable.
pub(super) fn without_secret_defaults(value: &Value, masking: &Masking) -> Value {
    let (Node { value, .. }, _) = rewrite(value, &NO_VARIABLES, |_, node, expansion| {
        let with_defaults = Value::from(expansion.text.as_str());
        let has_default = expansion.secret.map_or_else(
            || expansion.variables.iter().any(|name| masking.variable_hides(name, &with_defaults)),
            |reference| reference.default.is_some(),
        );
        Ok(if has_default { Value::from(MASKED_PLACEHOLDER).into() } else { node.clone() })
    });
    value
}

/// A reader's value notes where each scalar in it came from. If it is one scalar, that note has to be made again.
pub(super) fn noted_root(stored: &Value, expanded: Value) -> Node {
    let mut notes = Notes::default();
    if !stored.is_container() {
        rewrite(stored, &NO_VARIABLES, |_, node, expansion| {
            (notes.secret, notes.variables) = (expansion.secret.map(|_| Secret::Stored), expansion.variables);
            Ok(node.clone())
        });
        return Node::from(expanded).noted(notes);
    }
    expanded.into()
}

/// With each variable's default in its place, as text. Any other template stays as written.
pub fn with_defaults(value: &Value) -> Value {
    let (Node { value, .. }, _) = rewrite(value, &NO_VARIABLES, |_, node, expansion| {
        let is_known = expansion.secret.is_none() && expansion.unresolved.is_empty();
        Ok(if is_known { Value::from(expansion.text).into() } else { node.clone() })
    });
    value
}

/// What a reader with no variable set would get, and the places of the templates that it could not expand.
pub fn read_by_defaults(value: &Value, schema: Option<&EntrySchema>) -> (Value, Vec<Vec<Segment>>) {
    let (mut whole, mut unknown) = (Paths::default(), Vec::new());
    let (Node { value, .. }, malformed) = rewrite(value, &NO_VARIABLES, |path, node, expansion| {
        if expansion.secret.is_some() || !expansion.unresolved.is_empty() {
            unknown.push(path.to_vec());
            return Ok(node.clone());
        }
        whole.extend(expansion.is_one_reference.then(|| path.to_vec()));
        // A flag's rule reads a variable's text otherwise than a written string.
        let notes = Notes { variables: expansion.variables, ..Notes::default() };
        Ok(Node::from(Value::from(expansion.text)).noted(notes))
    });
    unknown.extend(malformed.iter().filter_map(|fault| dagstack_values::parse_path(&fault.path).ok()));
    let schema = schema.filter(|schema| !whole.is_empty() && schema_limits::can_check(schema.value(), &value));
    match schema.and_then(|schema| schema.compiled().ok()) {
        Some(schema) => (schema.convert_where(&value, &|path| whole.contains(path)).0, unknown),
        None => (value, unknown),
    }
}

/// `message`, which other code wrote, without any text or number of `value`: a variable can put a secret anywhere in it.
pub fn scrub(message: &str, value: &Value) -> String {
    Scrubber::for_secret(value).scrub(message)
}

/// Checks a value that is to be stored, by its placeholders' defaults. It reads no variable.
pub(super) fn check(id: &str, value: &Value, schema: Option<&EntrySchema>) -> Result<()> {
    let (mut whole, mut unknown, mut mixed) = (Paths::default(), Paths::default(), Paths::default());
    let (with_defaults, malformed) = rewrite(value, &NO_VARIABLES, |path, node, expansion| {
        let is_whole = expansion.is_one_reference || expansion.secret.is_some();
        let default = match expansion.secret {
            Some(reference) => reference.default,
            None => expansion.unresolved.is_empty().then(|| expansion.text.into()),
        };
        match (&default, is_whole) {
            (Some(_), true) => whole.insert(path.to_vec()),
            (None, true) => unknown.insert(path.to_vec()),
            (None, false) => mixed.insert(path.to_vec()),
            (Some(_), false) => false,
        };
        Ok(default.map_or_else(|| node.clone(), |text| Value::from(text).into()))
    });
    StoreError::check_fields(
        StoreErrorCode::SchemaInvalid,
        format_args!("the value of '{id}' has a malformed template"),
        malformed,
    )?;
    unknown.extend(mixed.iter().cloned());
    typed(id, &with_defaults.value, schema, &whole, &unknown, &mixed).map(drop)
}

/// The value as a reader gets it: expanded, converted and validated.
pub(super) fn expand(id: &str, value: &Value, schema: Option<&EntrySchema>, access: &dyn Access) -> Result<Node> {
    let mut whole = Paths::default();
    let (expanded, faults) = substitute(value, access, &mut whole);
    StoreError::check_fields(
        StoreErrorCode::ExpandFailed,
        format_args!("the value of '{id}' cannot be expanded"),
        faults,
    )?;
    let unfetched = secrets_in(&expanded, |secret| matches!(secret, Secret::Written(_)));
    whole.retain(|path| !unfetched.contains(path));
    typed(id, &expanded.value, schema, &whole, &unfetched, &Paths::default()).map(|value| expanded.with_value(value))
}

/// A template that cannot be expanded stays as written.
pub(super) fn expand_what_can_be(value: &Value, access: &dyn Access) -> Node {
    substitute(value, access, &mut Paths::default()).0
}

/// Adds the place of each string that is one placeholder to `whole`.
fn substitute(value: &Value, access: &dyn Access, whole: &mut Paths) -> (Node, Vec<FieldError>) {
    rewrite(value, access.environment(), |path, node, expansion| {
        expansion.variables.iter().try_for_each(|name| access.check_variable(name))?;
        if expansion.is_one_reference || expansion.secret.is_some() {
            whole.insert(path.to_vec());
        }
        let secrecy = expansion.has_stray_password.then_some(dagstack_values::tree::Secrecy::Secret);
        let notes = Notes { variables: expansion.variables, secrecy, ..Notes::default() };
        match expansion.secret {
            Some(reference) => access.secret(node, reference),
            None if expansion.unresolved.is_empty() => Ok(Node::from(Value::from(expansion.text)).noted(notes)),
            None => Err(expansion.unresolved.join(", ")),
        }
    })
}

pub(super) fn has_secret_reference(expanded: &Node) -> bool {
    !secrets_in(expanded, |secret| matches!(secret, Secret::Written(_))).is_empty()
}

/// Finishes [`expand`], once the engine has put secrets in place of their references.
pub(super) fn type_secrets(id: &str, expanded: &Node, schema: &EntrySchema) -> Result<Node> {
    let fetched = secrets_in(expanded, |secret| matches!(secret, Secret::Resolved(_)));
    let unfetched = secrets_in(expanded, |secret| matches!(secret, Secret::Written(_)));
    typed(id, &expanded.value, Some(schema), &fetched, &unfetched, &Paths::default()).map(Node::from)
}

fn secrets_in(root: &Node, is_wanted: fn(&Secret) -> bool) -> Paths {
    let mut paths = Paths::default();
    deferred::visit(root, &mut Vec::new(), &mut |path, _, secret| {
        paths.extend(is_wanted(secret).then(|| path.to_vec()))
    });
    paths
}

/// Only a `whole` placeholder converts. What is `unknown` passes, except that `mixed` text must be allowed to be text.
fn typed(
    id: &str,
    value: &Value,
    schema: Option<&EntrySchema>,
    whole: &Paths,
    unknown: &Paths,
    mixed: &Paths,
) -> Result<Value> {
    let Some(schema) = schema else { return Ok(value.clone()) };
    if !schema_limits::can_check(schema.value(), value) {
        let message =
            format!("the value of '{id}' and its schema's unions multiply into more cases than can be checked");
        return Err(StoreError::new(StoreErrorCode::SchemaInvalid, message));
    }
    let schema = schema.compiled()?;
    let (value, mut faults) = if whole.is_empty() && mixed.is_empty() {
        (value.clone(), Vec::new())
    } else {
        schema.convert_where(value, &|path| whole.contains(path))
    };
    faults.retain(|(path, _)| mixed.contains(path));
    faults.extend(schema.faults(&value, &|path| unknown.contains(path)));
    let fields = faults.into_iter().map(|(path, message)| FieldError { path: format_path(&path), message }).collect();
    StoreError::check_fields(
        StoreErrorCode::SchemaInvalid,
        format_args!("the value of '{id}' does not fit its schema"),
        fields,
    )
    .map(|()| value)
}

//! Reads the text of a variable, an argument or a remote key as its field's kind of value.

use super::{Expected, Form};
use crate::{
    List, Value, parse,
    substitute::written_at,
    tree::{Node, Secrecy},
};

impl Expected<'_> {
    /// `node`, or the list, map or null that its text stands for. Text that does not fit stays as it is, so that
    /// it is reported together with every other bad field.
    pub fn read(&self, node: &Node) -> Node {
        let Some(text) = node.value.as_str().filter(|text| self.is_typed() && !self.lists(text)) else {
            return node.clone();
        };
        let takes = self.takes();
        let json = || parse::json_value(text);
        let value = match text.trim_start().as_bytes().first() {
            _ if text == "null" && takes.null && !takes.text => Some(Value::Null),
            Some(b'{') if takes.map => json(),
            // A validator of the host's may split the text in its own way.
            _ if takes.list && !(takes.text || takes.scalar || takes.boolean || self.is_lenient) => list_in(text),
            Some(b'[') if takes.list => json(),
            _ if takes.list && !takes.text && !self.is_lenient && text.contains(',') => list_in(text),
            _ => None,
        };
        let needs_json = (takes.map || takes.list) && !takes.text && !self.is_lenient;
        match value {
            Some(value) => written_at(node, &value),
            // Nobody can tell which parts of malformed JSON are the secret fields.
            None if needs_json && text.trim_start().starts_with(['{', '[']) => Secrecy::Secret.mark(node),
            None => node.clone(),
        }
    }

    /// A default may be text too, as one in a Go struct's tag is.
    pub fn read_default(&self, default: &Value) -> Node {
        let bare = default.as_str().filter(|_| self.forms.len() == 1).and_then(parse::json_value);
        match (bare, self.forms.first()) {
            (Some(flag @ Value::Bool(_)), Some(Form::Bool)) => flag.into(),
            (Some(whole @ Value::Int(_)), Some(Form::Int | Form::SafeInt | Form::IntRange(..))) => whole.into(),
            (Some(number @ (Value::Int(_) | Value::Float(_))), Some(Form::Number)) => number.into(),
            _ => self.read(&default.clone().into()),
        }
    }

    /// An empty variable says nothing about a field that is not plain text.
    pub fn counts_as_unset(&self, node: &Node) -> bool {
        node.value.as_str() == Some("")
            && !node.variables().is_empty()
            && self.is_typed()
            && (self.ignores_empty || !self.takes().text)
            && !self.lists("")
    }
}

/// The list in a JSON array, or in items with commas between them.
pub(crate) fn list_in(text: &str) -> Option<Value> {
    let text = text.trim();
    let starts_with_ipv6 =
        |rest: &str| rest.split(']').next().is_some_and(|host| host.parse::<std::net::Ipv6Addr>().is_ok());
    match text.strip_prefix('[') {
        Some(rest) if !starts_with_ipv6(rest) => parse::json_value(text).filter(|value| value.as_list().is_some()),
        _ if text.is_empty() => Some(List::default().into()),
        // Several lines may be several items, or one.
        _ if text.split(',').any(|item| item.trim().contains('\n')) => None,
        _ => Some(text.split(',').map(str::trim).collect::<List>().into()),
    }
}

//! Receives a host tree in pieces, so that the core's limits stop a cycle or a huge graph
//! before the host has encoded all of it.

use dagstack_config::host::TreeBuilder;
use dagstack_config::{Result, Value};

use crate::internal_error;
use crate::wire::{Input, Tag};

pub fn feed(tree: &mut TreeBuilder, input: &mut Input) -> Result<()> {
    while !input.is_empty() {
        match input.tag()? {
            Tag::Null => tree.scalar(Value::Null)?,
            Tag::False => tree.scalar(Value::Bool(false))?,
            Tag::True => tree.scalar(Value::Bool(true))?,
            Tag::Int => tree.scalar(Value::Int(i64::from_le_bytes(input.word()?)))?,
            Tag::Float => tree.number(f64::from_le_bytes(input.word()?))?,
            Tag::String => tree.scalar(Value::String(text(tree, input)?.into()))?,
            Tag::Substituted => tree.literal(text(tree, input)?)?,
            Tag::SecretRef => {
                let (scheme, path) = (text(tree, input)?, text(tree, input)?);
                let default = if input.flag()? { Some(text(tree, input)?) } else { None };
                tree.secret_reference(scheme, path, default)?;
            }
            Tag::BigInt => tree.big_integer(text(tree, input)?)?,
            Tag::List => tree.open_list()?,
            Tag::Map => tree.open_map()?,
            Tag::Key => tree.key(text(tree, input)?)?,
            Tag::End => tree.close()?,
            Tag::Unsupported => return Err(tree.refuse(&input.label()?)),
            Tag::Duration => return Err(internal_error("a duration in a tree")),
        }
    }
    Ok(())
}

fn text<'a>(tree: &TreeBuilder, input: &mut Input<'a>) -> Result<&'a str> {
    str::from_utf8(input.bytes()?).map_err(|_| tree.refuse("a string that is not UTF-8"))
}

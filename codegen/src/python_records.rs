//! Python's enums and records that only restate the core's types.

use anyhow::{Result, bail};
use heck::{ToShoutySnakeCase, ToSnakeCase};
use indoc::formatdoc;
use syn::{Attribute, Item, Token, parse::ParseStream};

use crate::{
    PYTHON_NOTICE,
    items::{Items, doc, outermost, serde_setting},
    python::docstring,
    text::{each, joined},
};

/// The enums have a module apart, which imports little, as every error needs one.
pub fn reasons(items: &Items) -> Result<String> {
    let errors = items.invocation("reasons")?.parse_body_with(listed_reasons)?;
    let member = |(name, doc): &(String, String)| {
        format!("    {} = \"{}\"\n{}", name.to_shouty_snake_case(), name.to_snake_case(), docstring("    ", doc))
    };
    Ok(formatdoc! {r#"
        # {PYTHON_NOTICE}
        """The reasons of errors and of flags, apart so that `enum` is imported only when one is needed."""

        from enum import StrEnum


        class ConfigErrorReason(StrEnum):
            """Why a call failed. The values are the same in every language."""

        {errors}

        class FlagReason(StrEnum):
            """What decided an evaluation. The values are the same in every language."""

        {flags}"#,
        errors = each(&errors, member),
        flags = each(&variants(items, "FlagReason")?, member),
    })
}

pub fn records(items: &Items) -> Result<String> {
    let literal = |name: &str, spell: fn(&str) -> String| -> Result<String> {
        let words = each(variants(items, name)?, |(word, _)| format!("    \"{}\",\n", spell(&word)));
        Ok(format!("{name} = Literal[\n{words}]\n"))
    };
    let classes = [
        "FieldError",
        "StoreSummary",
        "StoreEntry",
        "Rollout",
        "StoreRevision",
        "StoreEvent",
        "StoreInstance",
        "FlagDefinition",
    ];
    let classes = classes.into_iter().map(|name| class(items, name)).collect::<Result<Vec<_>>>()?;
    Ok(formatdoc! {r#"
        # {PYTHON_NOTICE}
        """What a store's calls give, and what a flag says. No printed form shows a stored value."""

        from collections.abc import Collection, Mapping, Sequence
        from dataclasses import dataclass, field
        from datetime import datetime
        from typing import Any, Literal, TypedDict

        {codes}{kinds}{actions}{states}{rollout_states}{steps}

        {classes}"#,
        codes = literal("StoreErrorCode", str::to_shouty_snake_case)?,
        kinds = literal("StoreEventKind", str::to_snake_case)?,
        actions = literal("StoreAction", str::to_snake_case)?,
        states = literal("InstanceState", str::to_snake_case)?,
        rollout_states = literal("RolloutState", str::to_snake_case)?,
        steps = literal("RolloutStep", str::to_snake_case)?,
        classes = joined(classes, "\n\n", |class| class),
    })
}

fn listed_reasons(input: ParseStream<'_>) -> syn::Result<Vec<(String, String)>> {
    let reason = |input: ParseStream<'_>| {
        let (attributes, name) = (input.call(Attribute::parse_outer)?, input.parse::<syn::Ident>()?);
        input.parse::<Token![=]>()?;
        input.parse::<syn::LitStr>().map(|_| (name.to_string(), doc(&attributes)))
    };
    Ok(input.parse_terminated(reason, Token![,])?.into_iter().collect())
}

/// Each variant's name and doc comment.
fn variants(items: &Items, name: &str) -> Result<Vec<(String, String)>> {
    let Item::Enum(declared) = items.public_type(name)?.item else { bail!("{name} must be an enum") };
    Ok(declared.variants.iter().map(|variant| (variant.ident.to_string(), doc(&variant.attrs))).collect())
}

fn class(items: &Items, name: &str) -> Result<String> {
    let Item::Struct(declared) = items.public_type(name)?.item else { bail!("{name} must be a struct") };
    // A flag's definition is also the keyword arguments of `Flags.set`.
    let is_keywords = name == "FlagDefinition";
    let (mut base, mut attributes) =
        (String::from(if is_keywords { "(TypedDict, total=False)" } else { "" }), String::new());
    for field in declared.fields.iter().filter(|field| matches!(field.vis, syn::Visibility::Public(_))) {
        let (mut own, mut doc) = (each(&field.ident, ToString::to_string), doc(&field.attrs));
        let rust_type = outermost(&field.ty).0;
        if serde_setting(&field.attrs, "flatten").is_some() {
            base = format!("({rust_type})");
            continue;
        }
        let annotation = match &*rust_type {
            "u64" if doc == "In milliseconds since 1970." => {
                doc = "When the change was made, in UTC.".into();
                "datetime"
            }
            "u64" if doc.ends_with("in milliseconds since 1970.") => {
                doc = doc.replace("milliseconds since 1970", "UTC");
                "datetime"
            }
            "Option" if name == "StoreInstance" && own.ends_with("revision") => "int | None",
            "Option" if name == "StoreInstance" => "str | None",
            "BTreeMap" => "Mapping[str, str]",
            "bool" if own == "default" => {
                doc += " In a flag with variants, the name of one.";
                "bool | str"
            }
            "Option" if own == "default_variant" => {
                (own, doc) = ("defaultVariant".into(), "In flagd's format, the name of the default variant.".into());
                "str"
            }
            "Option" if is_keywords => {
                if own == "state" {
                    "str"
                } else {
                    "Mapping[str, Any]"
                }
            }
            "Option" if own == "rollout" => "Rollout | None = None",
            "Vec" if own == "stages" => "Sequence[str]",
            "RolloutState" | "RolloutStep" => &rust_type,
            "Map" => "Mapping[str, Any]",
            "Vec" if own == "rules" => "Sequence[Mapping[str, Any]]",
            "u64" => "int",
            "f64" => "float",
            "String" => "str",
            "Vec" => "Collection[str]",
            "Value" if own == "metadata" => "Any",
            "Value" | "Option" => "Any = field(repr=False)",
            "bool" | "StoreAction" | "StoreEventKind" | "InstanceState" => &rust_type,
            other => bail!("{name}.{own} has no Python type for {other}"),
        };
        attributes += &format!("    {own}: {annotation}\n{}", docstring("    ", &doc));
    }
    let decorator = if is_keywords { "" } else { "@dataclass(frozen=True)\n" };
    Ok(format!("{decorator}class {name}{base}:\n{}\n{attributes}", docstring("    ", &doc(&declared.attrs))))
}

//! Go's copies of the core's plain types, and the functions that decode them from the protocol's records.

use anyhow::{Context, Result, bail};
use heck::{ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase};
use indoc::formatdoc;
use syn::{Attribute, Expr, Ident, Item, Pat, Stmt, Token, Type, Variant, Visibility, punctuated::Punctuated};

use crate::{
    NOTICE,
    go::{comment, exported, lowered, prose},
    items::{Found, Items, doc, literal, outermost},
    text::{each, joined},
};

/// The record of each has its public fields, in the same order.
const RECORDS: [&str; 10] = [
    "FlagDefinition",
    "Explanation",
    "SourceStatus",
    "FieldError",
    "StoreSummary",
    "StoreEntry",
    "Rollout",
    "StoreRevision",
    "StoreEvent",
    "StoreInstance",
];

/// Rust's words for what Go holds in another way.
const REWORDINGS: [(&str, &str); 8] = [
    (", in milliseconds since 1970.", "."),
    ("[`Reader::explain`](crate::Reader::explain)", "[Reader.Explain]"),
    ("In milliseconds since 1970.", "The time of the change."),
    ("What was done.", "What was done: `register`, `set`, `edit`, `rollback`, `delete` or `expire`."),
    ("`None`", "Nil"),
    ("Null", "Nil"),
    ("null", "nil"),
    ("Absent for", "Zero for"),
];

struct Field {
    key: String,
    name: String,
    doc: String,
    ty: String,
    /// An expression that reads it from `r`.
    read: String,
}

pub fn file(items: &Items) -> Result<String> {
    let variants = |name| match items.public_type(name)?.item {
        Item::Enum(item) => Ok(item.variants.iter().cloned().collect::<Vec<_>>()),
        _ => bail!("{name} must be an enum"),
    };
    let reasons = items.invocation("reasons")?.parse_body_with(Punctuated::<Variant, Token![,]>::parse_terminated)?;
    let (snake, shouty) = (str::to_snake_case, str::to_shouty_snake_case);
    let mut text = formatdoc! {r#"
        // {NOTICE}

        package config

        import (
        	"time"

        	"go.dagstack.dev/config/internal/native"
        )
    "#};
    text += &constants("ErrorReason", "classifies an [Error]", "Reason", &Vec::from_iter(reasons), snake);
    text += &constants("StoreErrorCode", "classifies a [StoreError]", "Code", &variants("StoreErrorCode")?, shouty);
    text += &constants("StoreEventKind", "is what happened to an entry", "Event", &variants("StoreEventKind")?, snake);
    let meaning = "is where an instance stands with an entry's newest revision";
    text += &constants("InstanceState", meaning, "Instance", &variants("InstanceState")?, snake);
    let meaning = "names what decided an [Evaluation]";
    text += &constants("FlagReason", meaning, "FlagReason", &variants("FlagReason")?, snake);
    text += &open_feature_reasons(items.public_type("FlagReason")?)?;
    text += &structure(items, "Evaluation")?.0;
    text += &flag_definition(items)?;
    for name in RECORDS {
        let (declaration, fields) = structure(items, name)?;
        text += &formatdoc! {"
            {declaration}
            func decode{name}(record *native.Results) {name} {{
            	_, fields := record.Record()
            	return read{name}(&fields)
            }}

            func read{name}(r *native.Results) (it {name}) {{
            {reads}	return it
            }}
            ",
            reads = each(&fields, |field| format!("\tit.{} = {}\n", field.name, field.read)),
        };
    }
    Ok(text)
}

fn described(attributes: &[Attribute]) -> String {
    prose(&REWORDINGS.iter().fold(doc(attributes), |text, (rust, go)| text.replace(rust, go)), [])
}

fn constant(prefix: &str, variant: &Ident) -> String {
    format!("{prefix}{}", exported(&variant.to_string().to_snake_case()))
}

fn constants(name: &str, meaning: &str, prefix: &str, variants: &[Variant], spell: fn(&str) -> String) -> String {
    let declare = |variant: &Variant| {
        let (own, text) = (constant(prefix, &variant.ident), spell(&variant.ident.to_string()));
        let doc = comment("\t", &format!("{own}: {}", lowered(&described(&variant.attrs))));
        format!("{doc}\t{own} {name} = \"{text}\"\n")
    };
    let list = format!(
        "\nvar {}s = [...]{name}{{{}}}\n",
        lowered(name),
        joined(variants, ", ", |variant| constant(prefix, &variant.ident))
    );
    formatdoc! {"

        {doc}type {name} string

        // The values of [{name}].
        const (
        {constants})
        {list}",
        doc = comment("", &format!("{name} {meaning}. Its values are the same in every language.")),
        constants = each(variants, declare),
        list = if name == "FlagReason" { &list } else { "" },
    }
}

/// Reads the arms `Self::Variant => ("name", "OPEN_FEATURE_NAME")` of `FlagReason::names`.
fn open_feature_reasons(reason: Found<'_>) -> Result<String> {
    let blocks =
        reason.neighbours.iter().filter_map(|item| if let Item::Impl(block) = item { Some(block) } else { None });
    let arms = blocks.flat_map(|block| &block.items).find_map(|item| match item {
        syn::ImplItem::Fn(method) if method.sig.ident == "names" => match method.block.stmts.first()? {
            Stmt::Expr(Expr::Match(table), _) => Some(&table.arms),
            _ => None,
        },
        _ => None,
    });
    let case = |arm: &syn::Arm| {
        let (Pat::Path(variant), Expr::Tuple(names)) = (&arm.pat, &*arm.body) else { return None };
        let own = constant("FlagReason", &variant.path.segments.last()?.ident);
        Some(format!("\tcase {own}:\n\t\treturn \"{}\"\n", literal(names.elems.last()?)?))
    };
    let cases: Option<String> = arms.and_then(|arms| arms.iter().map(case).collect());
    Ok(formatdoc! {r#"

        // OpenFeature gives the reason that an OpenFeature provider reports for this one.
        func (r FlagReason) OpenFeature() string {{
        	switch r {{
        {cases}	}}
        	return "UNKNOWN"
        }}
        "#,
        cases = cases.context("FlagReason::names must be a match that gives pairs of texts")?,
    })
}

fn structure(items: &Items, name: &str) -> Result<(String, Vec<Field>)> {
    let Item::Struct(item) = items.public_type(name)?.item else { bail!("{name} must be a struct") };
    let public = item.fields.iter().filter(|field| matches!(field.vis, Visibility::Public(_)));
    let fields = public.map(field).collect::<Result<Vec<_>>>().with_context(|| format!("cannot describe {name}"))?;
    let declare = |Field { name, doc, ty, .. }: &Field| {
        let declaration = if name == ty { name.clone() } else { format!("{name} {ty}") };
        format!("{}\t{declaration}\n", comment("\t", doc))
    };
    let doc = comment("", &format!("{name} is {}", lowered(&described(&item.attrs))));
    Ok((format!("\n{doc}type {name} struct {{\n{}}}\n", each(&fields, declare)), fields))
}

fn field(field: &syn::Field) -> Result<Field> {
    let key = field.ident.as_ref().context("a field has no name")?.to_string();
    let (ty, read) = match &*spelling(&field.ty) {
        "u64" if key == "at" || key.ends_with("_at") => ("time.Time", "r.Time()"),
        "SystemTime" => ("time.Time", "r.Time()"),
        "String" | "str" | "StoreAction" | "Option String" => ("string", "r.Str()"),
        "RolloutState" | "RolloutStep" => ("string", "r.Str()"),
        "Vec RolloutStage" => ("[]string", "decodeStrings(r)"),
        "Option Rollout" => ("*Rollout", "decodeOptional(r, decodeRollout)"),
        "bool" => ("bool", "r.Bool()"),
        "u64" | "Option u64" => ("uint64", "r.Uint64()"),
        "f64" => ("float64", "decodeValue(r).(float64)"),
        "Option u32" => ("int", "r.Int()"),
        "Map" => ("Tree", "decodeOrZero[Tree](r)"),
        "Vec Value" => ("[]any", "decodeOrZero[[]any](r)"),
        "Value" | "Option Value" | "Option EntrySchema" => ("any", "decodeValue(r)"),
        "Vec String" => ("[]string", "decodeStrings(r)"),
        "Option Error" => ("error", "decodeError(r)"),
        "Vec Explanation" => ("[]Explanation", "decodeList(r, decodeExplanation)"),
        "Option Box Explanation" => ("*Explanation", "decodeOptional(r, decodeExplanation)"),
        "FlagReason" => ("FlagReason", "FlagReason(r.Str())"),
        "StoreEventKind" => ("StoreEventKind", "StoreEventKind(r.Str())"),
        "InstanceState" => ("InstanceState", "InstanceState(r.Str())"),
        "BTreeMap String" => ("map[string]string", "decodeLabels(r)"),
        "StoreSummary" => ("StoreSummary", "readStoreSummary(r)"),
        other => bail!("Go has no type for {key}, which is a {other}"),
    };
    // A flattened struct is embedded.
    let name = if ty == "StoreSummary" { ty.into() } else { exported(&key) };
    Ok(Field { key, name, doc: described(&field.attrs), ty: ty.into(), read: read.into() })
}

/// `Option Box T` for `Option<Box<T>>`.
fn spelling(ty: &Type) -> String {
    match (ty, outermost(ty)) {
        (Type::Reference(reference), _) => spelling(&reference.elem),
        (_, (name, Some(inner))) => format!("{name} {}", spelling(inner)),
        (_, (name, None)) => name,
    }
}

/// A definition goes to the core as a map.
fn flag_definition(items: &Items) -> Result<String> {
    let (_, fields) = structure(items, "FlagDefinition")?;
    let entries = joined(&fields, ", ", |field| format!("\"{}\": it.{}", field.key.to_lower_camel_case(), field.name));
    Ok(format!("\nfunc (it FlagDefinition) spec() Tree {{\n\treturn Tree{{{entries}}}\n}}\n"))
}

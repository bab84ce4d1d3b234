//! Node's declarations of the core's records and enums, and of the options that it passes on to the core.

use anyhow::{Context, Result, bail};
use heck::{ToShoutySnakeCase, ToSnakeCase};
use indoc::formatdoc;
use syn::{FnArg, ImplItemFn, Item, ItemStruct, Pat, Token, Variant, Visibility, punctuated::Punctuated};

use crate::{
    NOTICE,
    items::{Found, Items, doc, outermost, serde_setting},
    node::{camel, comment},
    text::{each, with_code},
};

const STORE_ENUMS: [&str; 6] =
    ["StoreErrorCode", "StoreEventKind", "StoreAction", "InstanceState", "RolloutState", "RolloutStep"];
const STORE_RECORDS: [&str; 7] =
    ["FieldError", "StoreSummary", "StoreEntry", "Rollout", "StoreRevision", "StoreEvent", "StoreInstance"];
const RECORDS: [&str; 3] = ["Explanation", "SourceStatus", "FlagDefinition"];

/// The store keeps these as numbers, and a host gets them as times.
const MILLISECONDS: &str = "In milliseconds since 1970.";

pub fn module(items: &Items) -> Result<String> {
    let reasons = items.invocation("reasons")?.parse_body_with(Punctuated::<Variant, Token![,]>::parse_terminated)?;
    let mut parts = vec![
        constants("ConfigErrorReason", "Why a call failed. The values are the same in every language.", &reasons),
        constants("FlagReason", "What decided an evaluation.", &enumeration(items, "FlagReason")?.variants),
    ];
    for name in STORE_ENUMS {
        parts.push(union(enumeration(items, name)?));
    }
    for (names, modifier) in [(&RECORDS[..], ""), (&STORE_RECORDS[..], "readonly ")] {
        for name in names {
            let Item::Struct(record) = items.public_type(name)?.item else { bail!("{name} must be a struct") };
            parts.push(interface(record, modifier).with_context(|| format!("cannot declare {name}"))?);
        }
    }
    // Several types are called `Options`.
    let load_options = items.public_type("Notice")?.neighbour("Options")?;
    parts.push(options(
        load_options,
        "CommonLoadOptions",
        &[
            "env_file",
            "lazy_secrets",
            "refresh_on_read",
            "validator",
            "strict_keys",
            "defaults",
            "env_prefix",
            "parsed_args",
            "program",
            "files",
            "interpolate",
        ],
    )?);
    parts.push(options(items.public_type("StoreOptions")?, "CommonStoreOptions", &["location", "queue_warnings"])?);
    parts.push(options(items.public_type("Registration")?, "RegisterOptions", &["schema", "name", "description"])?);
    Ok(formatdoc! {r#"
        // {NOTICE}
        import type {{ ConfigError }} from "./errors.js";
        import type {{ Tls }} from "./server-types.js";
        import type {{ ConfigValue }} from "./types.js";

        {}"#,
        parts.join("\n"),
    })
}

fn enumeration<'a>(items: &'a Items, name: &str) -> Result<&'a syn::ItemEnum> {
    let Item::Enum(found) = items.public_type(name)?.item else { bail!("{name} must be an enum") };
    Ok(found)
}

/// An object that holds each variant's name, and the type of those names.
fn constants(name: &str, summary: &str, variants: &Punctuated<Variant, Token![,]>) -> String {
    let members = each(variants, |variant| {
        let text = variant.ident.to_string().to_snake_case();
        format!("{}  {}: {text:?},\n", comment("  ", &doc(&variant.attrs)), text.to_uppercase())
    });
    formatdoc! {"
        {}export const {name} = Object.freeze({{
        {members}}} as const);

        /** One of the values of {{@link {name}}}. */
        export type {name} = (typeof {name})[keyof typeof {name}];
        ",
        comment("", summary),
    }
}

fn union(item: &syn::ItemEnum) -> String {
    let is_upper = serde_setting(&item.attrs, "rename_all").is_some_and(|case| case.starts_with("SCREAMING"));
    let members = each(&item.variants, |variant| {
        let name = variant.ident.to_string();
        let text = if is_upper { name.to_shouty_snake_case() } else { name.to_snake_case() };
        format!("{}  | {text:?}\n", comment("  ", &doc(&variant.attrs)))
    });
    // Only Rust has a public name for these.
    let export =
        if item.ident == "StoreAction" || item.ident.to_string().starts_with("Rollout") { "" } else { "export " };
    format!("{}{export}type {} =\n{};\n", comment("", &doc(&item.attrs)), item.ident, members.trim_end())
}

fn interface(record: &ItemStruct, modifier: &str) -> Result<String> {
    let (mut base, mut properties) = (String::new(), String::new());
    for field in record.fields.iter().filter(|field| matches!(field.vis, Visibility::Public(_))) {
        let name = camel(&field.ident.as_ref().context("a field has no name")?.to_string());
        if serde_setting(&field.attrs, "flatten").is_some() {
            base = format!(" extends {}", outermost(&field.ty).0);
            continue;
        }
        let (mut text, mut ty) = (doc(&field.attrs), annotation(&field.ty)?);
        if text == MILLISECONDS {
            (text, ty) = ("When the change was made.".into(), "Date".into());
        }
        if let Some(moment) = text.strip_suffix(", in milliseconds since 1970.") {
            (text, ty) = (format!("{moment}."), "Date".into());
        }
        if record.ident.to_string().starts_with("Store") && name.to_lowercase().ends_with("value") {
            text += " It is not enumerable, so that printing leaves it out.";
        }
        // A flag's definition is also an argument, which may hold constant lists.
        let list = if record.ident == "FlagDefinition" && ty.ends_with("[]") { "readonly " } else { "" };
        // It is listed as it is written, so only with the fields that it uses.
        if record.ident == "FlagDefinition" && serde_setting(&field.attrs, "skip_serializing_if").is_some() {
            properties += &comment("  ", &text);
            properties += &format!("  {name}?: {list}{};\n", ty.trim_end_matches(" | undefined"));
            continue;
        }
        if record.ident == "FlagDefinition" && name == "default" {
            (text, ty) = (text + " In a flag with variants, the name of one.", "boolean | string".into());
        }
        let absent = if ty.ends_with("undefined") { "`undefined`" } else { "Null" };
        properties += &comment("  ", &text.replace("`None`", absent));
        properties += &format!("  {modifier}{name}: {list}{ty};\n");
    }
    let summary = comment("", &without_links(&doc(&record.attrs)));
    Ok(format!("{summary}export interface {}{base} {{\n{properties}}}\n", record.ident))
}

/// An interface called `name` with the fields of one of the core's structs, less those that Node takes in another way.
/// A list of their names follows it.
fn options(found: Found<'_>, name: &str, left_out: &[&str]) -> Result<String> {
    let Item::Struct(own) = found.item else { bail!("options must be a struct") };
    let (mut properties, mut names) = (String::new(), Vec::new());
    for field in own.fields.iter().filter(|field| serde_setting(&field.attrs, "skip").is_none()) {
        let key = field.ident.as_ref().context("an option has no name")?.to_string();
        if left_out.contains(&key.as_str()) {
            continue;
        }
        let text = match doc(&field.attrs) {
            text if text.is_empty() => setter_doc(found, &key).with_context(|| format!("{key} has no doc comment"))?,
            text => text,
        };
        let unit = if key == "timeout" { " It is given in milliseconds." } else { "" };
        let ty = match annotation(&field.ty)?.trim_end_matches(" | undefined") {
            "ConfigValue" => "unknown".into(),
            list if list.ends_with("[]") => format!("readonly {list} | undefined"),
            other => format!("{other} | undefined"),
        };
        properties += &comment("  ", &(without_links(&text).replace("`None`", "Leaving it out") + unit));
        properties += &format!("  {}?: {ty};\n", camel(&key));
        names.push(camel(&key));
    }
    let (list, names) = (name.to_shouty_snake_case(), each(names, |name| format!("  {name:?},\n")));
    Ok(formatdoc! {"
        /** Options that are the same in every language. */
        export interface {name} {{
        {properties}}}

        /** @internal */
        export const {list} = [
        {names}] as const;
    "})
}

/// `ttl(…)` sets `ttl_seconds`, and `login(username, password)` sets both of those.
fn setter_doc(owner: Found<'_>, key: &str) -> Option<String> {
    let is_key = |pattern: &Pat| matches!(pattern, Pat::Ident(name) if name.ident == key);
    let has_parameter = |input: &FnArg| matches!(input, FnArg::Typed(typed) if is_key(&typed.pat));
    let is_named = |method: &ImplItemFn| method.sig.ident == key.trim_end_matches("_seconds");
    let setter = owner.methods().find(|method| is_named(method) || method.sig.inputs.iter().any(has_parameter))?;
    Some(doc(&setter.attrs))
}

fn annotation(ty: &syn::Type) -> Result<String> {
    if let syn::Type::Reference(reference) = ty {
        return annotation(&reference.elem);
    }
    let (name, argument) = outermost(ty);
    Ok(match (name.as_str(), argument) {
        ("Option", Some(inner)) if outermost(inner).0 == "EntrySchema" => "ConfigValue".into(),
        ("Option", Some(inner)) => format!("{} | undefined", annotation(inner)?),
        ("Vec", Some(inner)) => format!("{}[]", annotation(inner)?),
        ("Box", Some(inner)) => annotation(inner)?,
        ("String" | "str" | "Credential", _) => "string".into(),
        ("RolloutStage", _) => "string".into(),
        ("Rollout", _) => name,
        ("PathBuf", _) => "string | URL".into(),
        ("Tls", _) => name,
        ("bool", _) => "boolean".into(),
        ("u32" | "u64" | "f64", _) => "number".into(),
        ("SystemTime", _) => "Date".into(),
        ("Value", _) => "ConfigValue".into(),
        ("Map", _) => "Record<string, ConfigValue>".into(),
        ("BTreeMap", _) => "Readonly<Record<string, string>>".into(),
        ("Error", _) => "ConfigError".into(),
        (own, _) if own == "FlagReason" || STORE_ENUMS.contains(&own) || RECORDS.contains(&own) => name,
        _ => bail!("Node has no type for {name}"),
    })
}

/// Turns Rust's links, such as ``[`Reader::explain`](crate::Reader::explain)``, into names as JavaScript writes them.
fn without_links(text: &str) -> String {
    let linked = text.split_once("](").and_then(|(before, rest)| Some((before, rest.split_once(')')?.1)));
    let plain = linked.map_or_else(|| text.into(), |(before, after)| before.replacen('[', "", 1) + after);
    with_code(&plain, |code| format!("`{}`", code.replace("::", ".")))
}

//! Node's option types, the tables that convert them, and the classes.

use heck::ToLowerCamelCase;
use indoc::formatdoc;

use crate::{
    NOTICE,
    model::{Field, Kind, Model, Record, Type},
    text::{each, fits, joined, wrapped},
};

pub fn types(model: &Model) -> String {
    let vault_fields: Vec<_> = model.vault.required.iter().chain(&model.vault.options).cloned().collect();
    let options_of = |kind: &Kind| {
        let base = if kind.has_shared_options { " extends RemoteSourceOptions" } else { "" };
        let (name, doc) = (format!("{}Options", kind.name), comment("", &format!("Options of `{}`.", kind.name)));
        match kind.options.is_empty() {
            true if kind.has_shared_options => format!("\n{doc}export type {name} = RemoteSourceOptions;\n"),
            true => String::new(),
            false => format!("\n{doc}export interface {name}{base} {{\n{}}}\n", each(&kind.options, property)),
        }
    };
    formatdoc! {"
        // {NOTICE}
        import * as check from \"./options.js\";

        {tls}
        /** @internal */
        export const checkTls = check.record({{
        {tls_checks}}});

        {logins}
        {login_doc}export type VaultAuth = {login_names};

        const checkVaultAuth = check.oneOf({{
        {login_checks}}});

        /** Options of `VaultSource`. */
        export interface VaultSourceOptions {{
        {vault}}}

        /** @internal */
        export const checkVaultOptions = check.record({{
        {vault_checks}}});

        /** What every remote source takes. */
        export interface RemoteSourceOptions {{
        {shared}}}
        {kinds}",
        tls = interface(&model.tls),
        tls_checks = checks("  ", &model.tls.fields),
        logins = joined(&model.logins, "\n", interface),
        login_doc = comment("", &model.login_doc),
        login_names = joined(&model.logins, " | ", |login| login.name.clone()),
        login_checks = each(&model.logins, |Record { tag, fields, .. }| {
            each(tag, |tag| format!("  {tag}: {{\n{}  }},\n", checks("    ", fields)))
        }),
        vault = each(&vault_fields, property),
        vault_checks = checks("  ", &vault_fields),
        shared = each(&model.shared, property),
        kinds = each(&model.kinds, options_of),
    }
}

pub fn classes(model: &Model) -> String {
    formatdoc! {r#"
        // {NOTICE}
        import {{ BuiltInSource }} from "./built-in.js";
        import * as check from "./options.js";
        import {{ BuiltInSecretSource }} from "./secret-sources.js";
        import {{ checkTls }} from "./server-types.js";
        import type * as types from "./server-types.js";

        {classes}"#,
        classes = joined(&model.kinds, "\n", |kind| class(model, kind)),
    }
}

fn class(model: &Model, kind: &Kind) -> String {
    let Kind { name, tag, required, .. } = kind;
    let option_checks = checks("        ", model.all_options(kind));
    let mut parameters = each(required, |field| format!("    {}: {},\n", camel(&field.name), annotation(&field.ty)));
    let mut fields = each(required, |field| {
        format!(
            "      {}: {}(\"{parameter}\", {parameter}),\n",
            field.name,
            check(&field.ty),
            parameter = camel(&field.name)
        )
    });
    if kind.has_shared_options {
        fields += "      interpolate: false,\n";
    }
    if !option_checks.is_empty() {
        parameters += &format!("    options: types.{name}Options = {{}},\n");
        fields += &format!("      ...check.fieldsOf(\"options\", options, {{\n{option_checks}      }}),\n");
    }
    let (base, arguments) = match kind.scheme {
        Some(_) => ("BuiltInSecretSource", format!("\"{tag}\", fields")),
        None => ("BuiltInSource", format!("{{ kind: \"{tag}\", ...fields }}, undefined, \"remote\"")),
    };
    formatdoc! {"
        {doc}export class {name} extends {base} {{
        {constructor_doc}  constructor(
        {parameters}  ) {{
            const fields = {{
        {fields}    }};
            super({arguments});
          }}
        }}
        ",
        doc = comment("", &kind.doc),
        constructor_doc = comment("  ", &kind.constructor_doc),
    }
}

fn interface(Record { name, tag, doc, fields }: &Record) -> String {
    let kind = each(tag, |tag| format!("  readonly kind: \"{tag}\";\n"));
    let modifier = if tag.is_some() { "readonly " } else { "" };
    let properties = each(fields, |field| property_with(modifier, field));
    format!("{}export interface {name} {{\n{kind}{properties}}}\n", comment("", doc))
}

fn property(field: &Field) -> String {
    property_with("", field)
}

fn property_with(modifier: &str, Field { name, doc, ty, is_required, default }: &Field) -> String {
    let unit = if *ty == Type::Time { " It is given in milliseconds." } else { "" };
    let doc = comment("  ", &format!("{doc}{unit}{}", each(default, |text| format!(" Default: `{text}`."))));
    let (name, ty) = (camel(name), annotation(ty));
    if *is_required {
        format!("{doc}  {modifier}{name}: {ty};\n")
    } else {
        format!("{doc}  {modifier}{name}?: {ty} | undefined;\n")
    }
}

fn checks<'a>(indent: &str, fields: impl IntoIterator<Item = &'a Field>) -> String {
    each(fields, |field| match field.is_required {
        true => format!("{indent}{}: check.required({}),\n", camel(&field.name), check(&field.ty)),
        false => format!("{indent}{}: {},\n", camel(&field.name), check(&field.ty)),
    })
}

fn check(ty: &Type) -> &'static str {
    match ty {
        Type::Text | Type::Credential | Type::Pem | Type::Choice(_) => "check.checkString",
        Type::Url => "check.checkUrl",
        Type::Urls => "check.checkUrls",
        Type::Path => "check.checkPath",
        Type::Switch => "check.checkBoolean",
        Type::Count => "check.checkCount",
        Type::Time => "check.checkMilliseconds",
        Type::TextMap => "check.checkTextMap",
        Type::Tls => "checkTls",
        Type::Login => "checkVaultAuth",
    }
}

fn annotation(ty: &Type) -> String {
    match ty {
        Type::Text | Type::Credential | Type::Pem => "string".into(),
        Type::Url | Type::Path => "string | URL".into(),
        Type::Urls => "string | URL | readonly (string | URL)[]".into(),
        Type::Switch => "boolean".into(),
        Type::Count | Type::Time => "number".into(),
        Type::TextMap => "Readonly<Record<string, string>>".into(),
        Type::Choice(names) => joined(names, " | ", |name| format!("{name:?}")),
        Type::Tls => "Tls".into(),
        Type::Login => "VaultAuth".into(),
    }
}

pub fn camel(name: &str) -> String {
    name.to_lower_camel_case()
}

pub fn comment(indent: &str, doc: &str) -> String {
    let (line, margin) = (format!("{indent}/** {doc} */"), format!("{indent} * "));
    if fits(&line) { line + "\n" } else { format!("{indent}/**\n{}{indent} */\n", wrapped(&margin, &margin, doc)) }
}

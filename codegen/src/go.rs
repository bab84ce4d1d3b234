//! Go's types and methods, laid out as gofmt would. A `With` method is a method of the Rust builder.

use heck::ToUpperCamelCase;
use indoc::formatdoc;

use crate::{
    NOTICE,
    model::{Field, Kind, Model, Record, Setter, Type},
    text::{each, joined, with_code, wrapped},
};

const INITIALISMS: [&str; 7] = ["api", "ca", "id", "jwt", "pem", "tls", "url"];
/// A doc comment that starts with one of these names a thing. Any other says what a method does.
const NOUN_STARTS: [&str; 8] = ["A", "An", "How", "Its", "One", "That", "The", "Whether"];

pub fn sources(model: &Model) -> String {
    let names = |is_secret| {
        let kinds = model.kinds.iter().filter(|kind| kind.scheme.is_some() == is_secret);
        joined(kinds, ", ", |kind| format!("*{}", kind.name))
    };
    formatdoc! {r#"
        // {NOTICE}

        package config

        import (
        	"maps"
        	"slices"
        	"time"

        	"go.dagstack.dev/config/internal/native"
        )

        {tls}
        func isRemoteSource(source Source) bool {{
        	switch source.(type) {{
        	case {sources}:
        		return true
        	}}
        	return false
        }}

        func isRemoteSecretSource(source SecretSource) bool {{
        	switch source.(type) {{
        	case {secret_sources}:
        		return true
        	}}
        	return false
        }}
        {kinds}"#,
        tls = record("TLS", &model.tls),
        sources = names(false),
        secret_sources = names(true),
        kinds = each(&model.kinds, kind),
    }
}

pub fn vault(model: &Model) -> String {
    let option = |setter: &Setter| {
        let (name, (parameter, option)) = (method_name(setter), &setter.parameters[0]);
        formatdoc! {r#"

            {doc}func {name}({parameters}) Option {{
            	return func(o *options) {{ o.spec["{key}"] = {value} }}
            }}
            "#,
            doc = setter_doc(setter),
            parameters = parameters(setter),
            key = option.name,
            value = value(&unexported(parameter), &option.ty),
        }
    };
    formatdoc! {r#"
        // {NOTICE}

        package vault

        import (
        	"fmt"
        	"log/slog"
        	"maps"
        	"time"

        	"go.dagstack.dev/config"
        )

        {auth_doc}type Auth interface{{ spec() map[string]any }}
        {logins}{options}"#,
        auth_doc = comment("", &format!(
            "Auth is one of {}. fmt and slog show no credential of one.",
            joined(&model.logins, ", ", |login| format!("[{}]", login.name)),
        )),
        logins = each(&model.logins, |login| format!("\n{}{}", record(&login.name, login), masking(login))),
        // `WithTLSConfig` also takes HashiCorp's type, so it is written by hand.
        options = each(model.vault.setters.iter().filter(|setter| setter.option().ty != Type::Tls), option),
    }
}

fn kind(kind: &Kind) -> String {
    let Kind { name, tag, required, .. } = kind;
    let base = if kind.scheme.is_some() { "backend" } else { "builtIn" };
    let scheme = each(&kind.scheme, |scheme| {
        format!("\n// Scheme is \"{scheme}\".\nfunc (*{name}) Scheme() string {{ return \"{scheme}\" }}\n")
    });
    let methods = if kind.setters.is_empty() { "" } else { " Each of its With methods returns the source." };
    formatdoc! {r#"

        {doc}type {name} struct{{ {base} }}

        // New{name} gives a new [{name}].
        //
        {constructor_doc}func New{name}({parameters}) *{name} {{
        	native.Link{name}()
        	return &{name}{{{base}{{description: described(Tree{{"kind": "{tag}"{entries}}})}}}}
        }}
        {scheme}{setters}"#,
        doc = comment("", &format!("{name} is {}{methods}", continued(&prose(&kind.doc, required)))),
        constructor_doc = comment("", &prose(&kind.constructor_doc, required)),
        parameters = joined(required, ", ", |field| format!("{} {}", unexported(&field.name), go_type(&field.ty))),
        entries = each(required, |field| format!(", \"{}\": {}", field.name, value(&unexported(&field.name), &field.ty))),
        setters = each(&kind.setters, |own| setter(name, own)),
    }
}

fn setter(owner: &str, setter: &Setter) -> String {
    let steps = if setter.option().ty == Type::TextMap {
        let entry = joined(&setter.parameters, ", ", |(parameter, _)| unexported(parameter));
        format!("\ts.setEntry(\"{}\", {entry})\n", setter.option().name)
    } else {
        each(&setter.parameters, |(parameter, Field { name, ty, .. })| {
            format!(
                "\ts.set(\"{name}\", {})\n",
                if *ty == Type::Switch { "true".into() } else { value(&unexported(parameter), ty) }
            )
        })
    };
    let (doc, name, parameters) = (setter_doc(setter), method_name(setter), parameters(setter));
    format!("\n{doc}func (s *{owner}) {name}({parameters}) *{owner} {{\n{steps}\treturn s\n}}\n")
}

/// A switch has none: calling its method turns it on.
fn parameters(setter: &Setter) -> String {
    let taken = setter.parameters.iter().filter(|(_, option)| option.ty != Type::Switch);
    joined(taken, ", ", |(name, option)| format!("{} {}", unexported(name), go_type(&option.ty)))
}

pub fn method_name(setter: &Setter) -> String {
    if setter.name == "interpolate" { "WithInterpolation".into() } else { format!("With{}", exported(&setter.name)) }
}

fn setter_doc(setter: &Setter) -> String {
    let doc = prose(&setter.doc, []);
    let choices = match &setter.option().ty {
        Type::Choice(names) => format!(" It takes {}.", joined(names, " or ", |name| format!("{name:?}"))),
        _ => String::new(),
    };
    let verb = if is_noun(&doc) { "sets " } else { "" };
    comment("", &format!("{} {verb}{}{choices}", method_name(setter), lowered(&doc)))
}

fn record(name: &str, Record { tag, doc, fields, .. }: &Record) -> String {
    let declaration = |field: &Field| {
        let (name, doc) = (exported(&field.name), prose(&field.doc, []));
        let default = each(&field.default, |text| format!(" It is {text:?} if it is empty."));
        let verb = if is_noun(&doc) { "is " } else { "" };
        format!(
            "{}\t{name} {}\n",
            comment("\t", &format!("{name} {verb}{}{default}", lowered(&doc))),
            go_type(&field.ty)
        )
    };
    let entry = |field: &Field| format!("\tspec[\"{}\"] = r.{}\n", field.name, exported(&field.name));
    let (required, optional): (Vec<_>, Vec<_>) = fields.iter().partition(|field| field.is_required);
    let mut steps = each(optional, entry);
    if !steps.is_empty() {
        steps += "\tmaps.DeleteFunc(spec, func(_ string, value any) bool { return value == \"\" })\n";
    }
    steps += &each(required, entry);
    formatdoc! {"
        {doc}type {name} struct {{
        {declarations}}}

        func (r {name}) spec() map[string]any {{
        	spec := map[string]any{{{kind}}}
        {steps}	return spec
        }}
        ",
        doc = comment("", &format!("{name} is {}", continued(&prose(doc, [])))),
        declarations = each(fields, declaration),
        kind = each(tag, |tag| format!("\"kind\": \"{tag}\"")),
    }
}

/// The methods that keep a login's credentials out of fmt and slog.
fn masking(Record { name, fields, .. }: &Record) -> String {
    if fields.iter().all(|field| field.ty != Type::Credential) {
        return String::new();
    }
    formatdoc! {r#"

        // Format prints no credential, whatever the verb.
        func (r {name}) Format(f fmt.State, _ rune) {{
        	fmt.Fprintf(f, "vault.{name}{{{template}}}", {values})
        }}

        // LogValue gives slog the printed form.
        func (r {name}) LogValue() slog.Value {{ return slog.StringValue(fmt.Sprint(r)) }}
        "#,
        template = joined(fields, " ", |field| format!("{}:%v", exported(&field.name))),
        values = joined(fields, ", ", |field| match field.ty {
            Type::Credential => "config.MaskedPlaceholder".into(),
            _ => format!("r.{}", exported(&field.name)),
        }),
    }
}

/// For a map, it is the type of a key and of a value.
pub fn go_type(ty: &Type) -> &'static str {
    match ty {
        Type::Text | Type::Credential | Type::Pem | Type::Url | Type::Path | Type::Choice(_) | Type::TextMap => {
            "string"
        }
        Type::Urls => "[]string",
        Type::Switch => "bool",
        Type::Count => "int",
        Type::Time => "time.Duration",
        Type::Tls => "TLS",
        Type::Login => "Auth",
    }
}

/// A parameter, as the core reads it.
fn value(parameter: &str, ty: &Type) -> String {
    match ty {
        Type::Urls => format!("slices.Clone({parameter})"),
        Type::Time => format!("{parameter}.Seconds()"),
        Type::Tls | Type::Login => format!("{parameter}.spec()"),
        _ => parameter.into(),
    }
}

pub fn exported(name: &str) -> String {
    each(
        name.split('_'),
        |word| if INITIALISMS.contains(&word) { word.to_uppercase() } else { word.to_upper_camel_case() },
    )
}

fn unexported(name: &str) -> String {
    name.split_once('_').map_or_else(|| name.into(), |(first, rest)| format!("{first}{}", exported(rest)))
}

/// Go's comments have no backticks: a parameter stands bare, and other code is quoted.
pub fn prose<'a>(doc: &str, parameters: impl IntoIterator<Item = &'a Field>) -> String {
    let names: Vec<_> = parameters.into_iter().map(|parameter| &*parameter.name).collect();
    with_code(doc, |code| if names.contains(&code) { unexported(code) } else { format!("\"{code}\"") })
}

fn is_noun(doc: &str) -> bool {
    doc.split(' ').next().is_some_and(|word| NOUN_STARTS.contains(&word))
}

/// A sentence that continues another. A proper noun keeps its capital.
fn continued(doc: &str) -> String {
    if is_noun(doc) { lowered(doc) } else { doc.into() }
}

pub fn lowered(doc: &str) -> String {
    let mut letters = doc.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

pub fn comment(indent: &str, text: &str) -> String {
    wrapped(&format!("{indent}// "), &format!("{indent}// "), text)
}

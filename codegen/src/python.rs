//! Python's classes, laid out as ruff would.

use indoc::formatdoc;

use crate::{
    NOTICE,
    model::{Field, Kind, Model, Record, Type},
    text::{each, fits, joined, wrapped},
};

pub fn module(model: &Model) -> String {
    let mut names = class_names(model);
    names.push("RemoteOptions");
    names.sort();
    formatdoc! {r#"
        # {NOTICE}
        """Sources on other machines. Making one checks its options; the load makes the first request."""

        import os
        from collections.abc import Iterable, Mapping
        from dataclasses import dataclass, field
        from datetime import timedelta
        from typing import ClassVar, Literal, TypeAlias, TypedDict

        from ._options import RemoteSource, described, one_or_many
        from .secrets import BuiltInSecretSource

        __all__ = [
        {names}]


        {tls}

        {logins}

        _VaultAuth: TypeAlias = {login_names}


        class _VaultOptions(TypedDict, total=False):
            """The keyword arguments of `VaultSource`."""

        {vault_options}

        class RemoteOptions(TypedDict, total=False):
            """The keyword arguments that every remote source takes."""

        {shared}

        {classes}"#,
        names = each(names, |name| format!("    \"{name}\",\n")),
        tls = record(&model.tls),
        logins = joined(&model.logins, "\n\n", record),
        login_names = joined(&model.logins, " | ", |login| login.name.clone()),
        vault_options = each(&model.vault.options, keyword),
        shared = each(&model.shared, keyword),
        classes = joined(&model.kinds, "\n\n", |kind| class(model, kind)),
    }
}

pub fn class_names(model: &Model) -> Vec<&str> {
    let records = model.logins.iter().chain([&model.tls]).map(|record| &*record.name);
    let mut names: Vec<_> = model.kinds.iter().map(|kind| &*kind.name).chain(records).collect();
    names.sort();
    names
}

fn record(Record { name, tag, doc, fields }: &Record) -> String {
    let attribute = |field: &Field| {
        let is_hidden = matches!(field.ty, Type::Credential | Type::Pem);
        let value = match (default(field), is_hidden) {
            (Some(default), true) => format!(" = field(default={default}, repr=False)"),
            (Some(default), false) => format!(" = {default}"),
            (None, true) => " = field(repr=False)".into(),
            (None, false) => String::new(),
        };
        format!("    {}: {}{value}\n{}", field.name, annotation(field), docstring("    ", &field.doc))
    };
    formatdoc! {"
        @dataclass(frozen=True{keywords})
        class {name}:
        {doc}
        {tag}{attributes}",
        keywords = if fields.iter().any(|field| field.is_required) { "" } else { ", kw_only=True" },
        doc = docstring("    ", doc),
        tag = each(tag, |tag| format!("    _kind: ClassVar[str] = \"{tag}\"\n")),
        attributes = each(fields, attribute),
    }
}

fn keyword(option: &Field) -> String {
    format!("    {}: {}\n{}", option.name, annotation(option), docstring("    ", &option_doc(option)))
}

fn class(model: &Model, kind: &Kind) -> String {
    let fields: Vec<_> = kind.required.iter().chain(model.all_options(kind)).collect();
    let mut parameters: Vec<_> = fields.iter().map(|field| parameter(field)).collect();
    // If nothing is required, the first option needs no keyword.
    let positional = kind.required.len().max(1);
    if positional < parameters.len() {
        parameters.insert(positional, "*".into());
    }
    let argument = |Field { name, ty, .. }: &Field| match ty {
        Type::Urls => format!("            {name}=one_or_many({name}),\n"),
        _ => format!("            {name}={name},\n"),
    };
    let options = each(model.all_options(kind), |option| {
        wrapped(&format!("            {}: ", option.name), "                ", &option_doc(option))
    });
    formatdoc! {r#"
        class {name}({base}):
        {doc}
            def __init__(
                self,
        {parameters}    ) -> None:
                """Check the options. It makes no request.

        {constructor_doc}{options}        """
                spec = described(
                    kind="{tag}",
        {arguments}        )
                super().__init__(spec)
        "#,
        name = kind.name,
        tag = kind.tag,
        base = if kind.scheme.is_some() { "BuiltInSecretSource" } else { "RemoteSource" },
        doc = docstring("    ", &kind.doc),
        parameters = each(parameters, |parameter| format!("        {parameter},\n")),
        constructor_doc = wrapped("        ", "        ", &kind.constructor_doc),
        options = if options.is_empty() { options } else { format!("\n        Args:\n{options}") },
        arguments = each(fields, argument),
    }
}

fn parameter(field: &Field) -> String {
    format!("{}: {}{}", field.name, annotation(field), each(default(field), |default| format!(" = {default}")))
}

fn default(field: &Field) -> Option<String> {
    match (&field.default, &field.ty) {
        _ if field.is_required => None,
        (Some(text), _) => Some(format!("{text:?}")),
        (None, Type::Switch) => Some("False".into()),
        (None, _) => Some("None".into()),
    }
}

fn annotation(field: &Field) -> String {
    let ty = match &field.ty {
        Type::Text | Type::Credential | Type::Pem | Type::Url => "str",
        Type::Urls => "str | Iterable[str]",
        Type::Path => "str | os.PathLike[str]",
        Type::Switch => "bool",
        Type::Count => "int",
        Type::Time => "float | timedelta",
        Type::TextMap => "Mapping[str, str]",
        Type::Choice(names) => &format!("Literal{names:?}"),
        Type::Tls => "Tls",
        Type::Login => "_VaultAuth",
    };
    if default(field).is_some_and(|default| default == "None") { format!("{ty} | None") } else { ty.into() }
}

fn option_doc(option: &Field) -> String {
    if option.ty == Type::Time { format!("{} A number counts seconds.", option.doc) } else { option.doc.clone() }
}

pub fn docstring(indent: &str, doc: &str) -> String {
    let line = format!(r#"{indent}"""{doc}""""#);
    if fits(&line) {
        return line + "\n";
    }
    let (summary, rest) = doc.split_once(". ").map_or((doc.into(), ""), |(first, rest)| (format!("{first}."), rest));
    let rest = if rest.is_empty() { String::new() } else { format!("\n{}", wrapped(indent, indent, rest)) };
    format!("{}{rest}{indent}\"\"\"\n", wrapped(&format!("{indent}\"\"\""), indent, &summary))
}

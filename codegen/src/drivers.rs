//! How the conformance drivers call each constructor. Python's and Rust's drivers need no table.

use indoc::formatdoc;

use crate::{
    NOTICE, go,
    model::{Field, Kind, Model, Setter, Type},
    node::camel,
    text::{each, joined},
};

pub fn node(model: &Model) -> String {
    let entries = |is_secret| {
        each(
            model.kinds.iter().filter(|kind| kind.scheme.is_some() == is_secret),
            |Kind { tag, name, required, .. }| {
                let required = each(required, |field| format!("{}, ", camel(&field.name)));
                format!("  {tag}: ({{ {required}...options }}) => new api.{name}({required}options),\n")
            },
        )
    };
    let options = model.kinds.iter().chain([&model.vault]).flat_map(|kind| model.all_options(kind));
    let times: std::collections::BTreeSet<_> =
        options.filter(|option| option.ty == Type::Time).map(|option| &option.name).collect();
    formatdoc! {r#"
        // {NOTICE}
        import * as api from "@dagstack/config";

        export const TIME_OPTIONS = [{times}];

        export const remoteSources = {{
        {sources}}};

        export const remoteSecretSources = {{
        {secret_sources}}};
        "#,
        times = joined(times, ", ", |name| format!("{name:?}")),
        sources = entries(false),
        secret_sources = entries(true),
    }
}

pub fn go(model: &Model) -> String {
    let cases = |is_secret| each(model.kinds.iter().filter(|kind| kind.scheme.is_some() == is_secret), go_case);
    formatdoc! {r#"
        // {NOTICE}

        package main

        import "go.dagstack.dev/config"

        func (d *driver) remoteSource(kind string, o written) config.Source {{
        	switch kind {{
        {sources}	}}
        	panic("unknown kind of source: " + kind)
        }}

        func (d *driver) remoteSecretSource(kind string, o written) config.SecretSource {{
        	switch kind {{
        {secret_sources}	}}
        	panic("unknown kind of secret source: " + kind)
        }}
        "#,
        sources = cases(false),
        secret_sources = cases(true),
    }
}

fn go_case(Kind { tag, name, required, setters, .. }: &Kind) -> String {
    let (arguments, calls) = (joined(required, ", ", go_argument), each(setters, go_call));
    format!("\tcase \"{tag}\":\n\t\tsource := config.New{name}({arguments})\n{calls}\t\treturn source\n")
}

fn go_call(setter: &Setter) -> String {
    let (method, Field { name, ty, .. }) = (go::method_name(setter), setter.option());
    let (head, arguments) = match ty {
        Type::Switch => (format!("if field[bool](o, \"{name}\")"), String::new()),
        Type::TextMap => {
            (format!("for key, value := range field[map[string]string](o, \"{name}\")"), "key, value".into())
        }
        _ => {
            let given = joined(&setter.parameters, " || ", |(_, option)| format!("o.has(\"{}\")", option.name));
            (format!("if {given}"), joined(&setter.parameters, ", ", |(_, option)| go_argument(option)))
        }
    };
    format!("\t\t{head} {{\n\t\t\tsource.{method}({arguments})\n\t\t}}\n")
}

fn go_argument(Field { name, ty, .. }: &Field) -> String {
    match ty {
        Type::Time => format!("o.duration(\"{name}\")"),
        Type::Tls => "d.tls(o)".into(),
        _ => format!("field[{}](o, \"{name}\")", go::go_type(ty)),
    }
}

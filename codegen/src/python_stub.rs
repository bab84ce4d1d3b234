//! The type stub of Python's native module, from that module's own signatures and doc comments.

use anyhow::{Context, Result, bail};
use indoc::formatdoc;
use syn::{Attribute, Expr, FnArg, ImplItem, Item, Pat, ReturnType, Signature, Stmt, Token, Type, parse::ParseStream};

use crate::{
    PYTHON_NOTICE,
    items::{Items, doc_lines, outermost},
    text::{each, fits, joined},
};

/// The types that say more than Rust's do, by `Class.method` for a result and `Class.method.parameter` otherwise.
const ANNOTATIONS: &[(&str, &str)] = &[
    ("Evaluation.reason", "FlagReason"),
    ("FlagSnapshot.list", "dict[str, FlagDefinition]"),
    ("Flags.list", "dict[str, FlagDefinition]"),
    ("Flags.set.definition", "Unpack[FlagDefinition]"),
    ("Flags.with_hook.hook", "Callable[[Evaluation], object]"),
    ("Reader._live_host", "Host | None"),
    ("Reader.scope", "Reader[Any]"),
    ("Reader.settings", "_S"),
    ("Reader.view", "Reader[_S]"),
    ("Runner.env", "Mapping[str, str]"),
    ("interpolate.env", "Mapping[str, str]"),
    ("parse_path", "list[str | int]"),
];

pub fn stub(items: &Items) -> Result<String> {
    let (mut names, mut body) = (vec!["__version__".to_owned(), "MASKED_PLACEHOLDER".into()], Vec::new());
    for item in items.all() {
        match item {
            Item::Struct(class) if settings(&class.attrs, "pyclass").is_some() => {
                body.push((class.ident.to_string(), self::class(items, class)?));
            }
            Item::Fn(function) if settings(&function.attrs, "pyfunction").is_some() => {
                let declared = Function::read(None, &function.attrs, &function.sig)?;
                body.push((declared.name.clone(), declared.write("")));
            }
            _ => {}
        }
    }
    body.sort();
    names.extend(body.iter().map(|(name, _)| name.clone()));
    // As ruff sorts them: constants, classes, and the rest.
    names.sort_by_key(|name| (name != "MASKED_PLACEHOLDER", !name.starts_with(char::is_uppercase), name.clone()));
    Ok(formatdoc! {r#"
        # {PYTHON_NOTICE}
        """The compiled core. Import its public names from `dagstack.config` and its submodules."""

        from collections.abc import Callable, Mapping
        from datetime import datetime, timedelta
        from os import PathLike
        from typing import Any, Final, Generic, Self, Unpack, final, overload

        from typing_extensions import TypeVar, disjoint_base

        from ._host import Host
        from .errors import ConfigError
        from .flags import FlagDefinition, FlagReason
        from .json_schema import JsonSchema

        __all__ = [
        {names}]

        _T = TypeVar("_T")
        _S = TypeVar("_S", default=Any)

        __version__: Final[str]

        MASKED_PLACEHOLDER: Final[str]
        """What is shown in place of a secret."""

        {body}"#,
        names = each(names, |name| format!("    \"{name}\",\n")),
        body = joined(body, "\n", |(_, text)| text),
    })
}

fn class(items: &Items, class: &syn::ItemStruct) -> Result<String> {
    let name = class.ident.to_string();
    let (mut members, mut methods) = (Vec::new(), Vec::new());
    for field in class.fields.iter().filter(|field| settings(&field.attrs, "pyo3").is_some()) {
        let own = field.ident.as_ref().context("an attribute needs a name")?.to_string();
        members.push(Function::property(&own, annotation(&format!("{name}.{own}"), &field.ty, &name)?, &field.attrs));
    }
    for item in items.all() {
        match item {
            Item::Impl(block)
                if outermost(&block.self_ty).0 == name && settings(&block.attrs, "pymethods").is_some() =>
            {
                methods.extend(block.items.iter().cloned());
            }
            Item::Macro(item) if item.mac.path.is_ident("fields") => {
                let (owner, properties) = item.mac.parse_body_with(record_fields)?;
                members.extend(properties.into_iter().filter(|_| owner == name));
            }
            _ => {}
        }
    }
    for item in &methods {
        let ImplItem::Fn(method) = item else { continue };
        if !matches!(&*method.sig.ident.to_string(), "__repr__" | "__traverse__") {
            members.extend(Function::read(Some(&name), &method.attrs, &method.sig)?.overloads(&method.block)?);
        }
    }
    let is_base = settings(&class.attrs, "pyclass").is_some_and(|settings| settings.contains("subclass"));
    let is_generic = settings(&class.attrs, "pyclass").is_some_and(|settings| settings.contains("generic"));
    let bases = if is_generic { "(Generic[_S])" } else { "" };
    if is_generic {
        let (name, parameters) = ("__class_getitem__".into(), vec!["cls".into(), "key: Any".into()]);
        members.push(Function { decorator: None, name, parameters, result: "Any".into(), doc: Vec::new() });
    }
    let mut text = format!("@{}\nclass {name}{bases}:\n", if is_base { "disjoint_base" } else { "final" });
    text += &docstring("    ", &doc_lines(&class.attrs));
    let mut has_docstring = true;
    for member in members {
        text += if has_docstring { "\n" } else { "" };
        has_docstring = !member.doc.is_empty();
        text += &member.write("    ");
    }
    Ok(text)
}

/// Reads the use of the macro `fields!`: a class, its fields with their Python types, and its printed form.
fn record_fields(input: ParseStream<'_>) -> syn::Result<(String, Vec<Function>)> {
    let (class, mut properties, fields);
    (class, properties) = (input.parse::<syn::Ident>()?, Vec::new());
    syn::braced!(fields in input);
    while !fields.is_empty() {
        let (attributes, name) = (fields.call(Attribute::parse_outer)?, fields.parse::<syn::Ident>()?);
        if fields.peek(syn::token::Paren) {
            fields.parse::<Expr>()?;
        }
        fields.parse::<Token![:]>()?;
        properties.push(Function::property(&name.to_string(), fields.parse::<syn::LitStr>()?.value(), &attributes));
        fields.parse::<Token![,]>()?;
    }
    input.parse::<ImplItem>()?;
    Ok((class.to_string(), properties))
}

#[derive(Clone)]
struct Function {
    decorator: Option<&'static str>,
    name: String,
    parameters: Vec<String>,
    result: String,
    doc: Vec<String>,
}

impl Function {
    fn property(name: &str, result: String, attributes: &[Attribute]) -> Function {
        let parameters = vec!["self".into()];
        Function { decorator: Some("property"), name: name.into(), parameters, result, doc: doc_lines(attributes) }
    }

    fn read(class: Option<&str>, attributes: &[Attribute], signature: &Signature) -> Result<Function> {
        let (has, options) = (|name| settings(attributes, name), settings(attributes, "pyo3").unwrap_or_default());
        let renamed = options.strip_prefix("name=").map(|name| name.trim_matches('"').into());
        let name = renamed.or(has("getter").filter(|name| !name.is_empty())).or(has("new").map(|_| "__new__".into()));
        let name = name.unwrap_or_else(|| signature.ident.to_string());
        let path = joined(class.into_iter().chain([&*name]), ".", String::from);
        let own_type = if name.starts_with("__") { "Self" } else { class.unwrap_or_default() };

        let mut typed = Vec::new();
        for input in &signature.inputs {
            if let FnArg::Typed(input) = input
                && let Pat::Ident(parameter) = &*input.pat
                && parameter.ident != "this"
                && outermost(&input.ty).0 != "Python"
            {
                typed.push((parameter.ident.to_string(), &*input.ty));
            }
        }
        let listed =
            options.strip_prefix("signature=(").map(|list| list.split("),text_signature").next().unwrap_or(list));
        let listed = listed.map(|list| if options.contains("text_signature") { list } else { &list[..list.len() - 1] });
        let listed = listed.map_or_else(|| joined(&typed, ",", |(name, _)| name.clone()), String::from);
        let is_static = has("staticmethod").is_some();
        let receiver = class.filter(|_| !is_static).map(|_| if name == "__new__" { "cls" } else { "self" }.to_owned());
        let mut parameters = Vec::from_iter(receiver);
        for entry in listed.split(',').filter(|entry| !entry.is_empty()) {
            parameters.push(parameter(&path, entry, &typed, own_type)?);
        }
        let result = match &signature.output {
            ReturnType::Type(_, result) => annotation(&path, result, own_type)?,
            ReturnType::Default => "None".into(),
        };
        let decorator = has("getter").map(|_| "property").or(is_static.then_some("staticmethod"));
        Ok(Function { decorator, name, parameters, result, doc: doc_lines(attributes) })
    }

    /// A getter's result depends on whether it has a default, and a section's on its schema.
    fn overloads(self, body: &syn::Block) -> Result<Vec<Function>> {
        let overload = |last: Option<&str>, result: String| {
            let parameters = ["self", "path: str"].into_iter().chain(last).map(String::from).collect();
            Function { decorator: Some("overload"), parameters, result, ..self.clone() }
        };
        if self.name == "get_section" {
            return Ok(vec![
                overload(Some("schema: type[_T] | JsonSchema[_T]"), "_T".into()),
                overload(Some("schema: object"), "Any".into()),
            ]);
        }
        // A getter's whole body is `self.read::<T>(…)`.
        let [Stmt::Expr(Expr::MethodCall(call), None)] = &body.stmts[..] else { return Ok(vec![self]) };
        let Some(syn::GenericArgument::Type(read)) = call.turbofish.as_ref().and_then(|types| types.args.first())
        else {
            return Ok(vec![self]);
        };
        Ok(match python_type(read, "")? {
            any if any == "Any" => vec![self],
            value => vec![overload(None, value.clone()), overload(Some("default: _T"), format!("{value} | _T"))],
        })
    }

    fn write(&self, indent: &str) -> String {
        let (Function { name, result, .. }, parameters) = (self, self.parameters.join(", "));
        let ending = if self.doc.is_empty() { " ..." } else { "" };
        let mut head = format!("{indent}def {name}({parameters}) -> {result}:{ending}");
        if !fits(&head) {
            let mut lines = format!("{indent}    {parameters}");
            if !fits(&lines) {
                lines = joined(&self.parameters, "\n", |parameter| format!("{indent}    {parameter},"));
            }
            head = format!("{indent}def {name}(\n{lines}\n{indent}) -> {result}:{ending}");
        }
        let decorator = each(self.decorator, |decorator| format!("{indent}@{decorator}\n"));
        format!("{decorator}{head}\n{}", docstring(&format!("{indent}    "), &self.doc))
    }
}

/// `entry` is as a PyO3 signature has it, such as `killed=true` or `**definition`.
fn parameter(function: &str, entry: &str, typed: &[(String, &Type)], own_type: &str) -> Result<String> {
    let (starred, default) = entry.split_once('=').unwrap_or((entry, ""));
    let name = starred.trim_start_matches('*');
    let Some((_, rust_type)) = typed.iter().find(|(own, _)| own == name) else { return Ok(entry.into()) };
    let python_type = match special(&format!("{function}.{name}")) {
        None if name != starred => "Any".into(),
        special => special.map_or_else(|| python_type(rust_type, own_type), Ok)?,
    };
    let default = match default {
        "" => "",
        "None" => " = None",
        r#""""# => r#" = """#,
        "true" => " = True",
        "false" => " = False",
        _ => " = ...",
    };
    Ok(format!("{}{}: {python_type}{default}", &starred[..starred.len() - name.len()], name.trim_start_matches('_')))
}

fn special(path: &str) -> Option<String> {
    ANNOTATIONS.iter().find(|(own, _)| *own == path).map(|(_, annotation)| annotation.to_string())
}

fn annotation(path: &str, rust_type: &Type, own_type: &str) -> Result<String> {
    special(path).map_or_else(|| python_type(rust_type, own_type), Ok).with_context(|| format!("in {path}"))
}

fn python_type(rust_type: &Type, own_type: &str) -> Result<String> {
    match rust_type {
        Type::Reference(reference) => return python_type(&reference.elem, own_type),
        Type::Tuple(tuple) if tuple.elems.is_empty() => return Ok("None".into()),
        Type::Tuple(tuple) => {
            let parts = tuple.elems.iter().map(|part| python_type(part, own_type)).collect::<Result<Vec<_>>>()?;
            return Ok(format!("tuple[{}]", parts.join(", ")));
        }
        _ => {}
    }
    let (name, argument) = outermost(rust_type);
    let inner = || python_type(argument.with_context(|| format!("{name} needs a type"))?, own_type);
    Ok(match &*name {
        "Result" | "PyResult" | "Py" | "Bound" => inner()?,
        "Option" => format!("{} | None", inner()?),
        "Vec" => format!("list[{}]", inner()?),
        "HashMap" => format!("dict[str, {}]", inner()?),
        "Self" => own_type.into(),
        "Object" | "PyAny" | "Value" | "Fallback" => "Any".into(),
        "str" | "String" | "Text" | "OsString" | "PyString" => "str".into(),
        "i64" | "u64" | "ByteSize" | "c_ulong" | "SourceIndex" => "int".into(),
        "f64" => "float".into(),
        "usize" => "int".into(),
        "Attributes" => "Mapping[str, object]".into(),
        "List" => "list[Any]".into(),
        "SignedDuration" => "timedelta".into(),
        "SectionPlan" | "SettingsMaker" => name,
        "PathBuf" => "str | PathLike[str]".into(),
        "bool" | "Evaluation" | "Explanation" | "Flags" | "FlagSnapshot" | "Handle" | "Reader" | "SourceStatus" => name,
        _ => bail!("the stub has no Python type for {name}"),
    })
}

/// What is between the brackets of `#[name(…)]`, without spaces.
fn settings(attributes: &[Attribute], name: &str) -> Option<String> {
    let attribute = attributes.iter().find(|attribute| attribute.path().is_ident(name))?;
    Some(attribute.meta.require_list().map(|list| list.tokens.to_string().replace(' ', "")).unwrap_or_default())
}

fn docstring(indent: &str, lines: &[String]) -> String {
    match lines {
        [] => String::new(),
        [only] => format!("{indent}\"\"\"{only}\"\"\"\n"),
        [first, rest @ ..] => {
            let rest = each(rest, |line| if line.is_empty() { "\n".into() } else { format!("{indent}{line}\n") });
            format!("{indent}\"\"\"{first}\n{rest}{indent}\"\"\"\n")
        }
    }
}

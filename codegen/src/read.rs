//! Reads the model from the core's list of kinds and the types that it names.

use anyhow::{Context, Result, bail, ensure};
use syn::{Attribute, FnArg, Ident, ImplItemFn, Item, LitStr, Pat, ReturnType, Stmt, Token, parse::ParseStream};

use crate::{
    items::{Found, Items, doc, literal, outermost, serde_setting},
    model::{Field, Kind, Line, Model, Record, Setter, Type},
};

/// It has a constructor of one argument in each binding, and Python pickles it in a way of its own.
const WRITTEN_BY_HAND: &str = "FileSecretSource";

pub fn model(items: &Items) -> Result<Model> {
    let shared = setters(items, items.public_type("Remote")?, &mut Vec::new())?;
    let mut kinds = Vec::new();
    let lines = items.invocation("kinds")?.parse_body_with(list)?;
    for line in &lines {
        if line.name != WRITTEN_BY_HAND {
            kinds.push(kind(items, line, &shared).with_context(|| format!("cannot describe {}", line.name))?);
        }
    }
    let vault = kinds.remove(kinds.iter().position(|kind| kind.name == "VaultSource").context("Vault is not listed")?);
    let tls = items.public_type("Tls")?;
    let tls = Record { name: "Tls".into(), tag: None, doc: type_doc(tls), fields: struct_fields(items, tls)? };
    let auth = items.public_type("VaultAuth")?;
    let shared = shared.iter().map(|setter| setter.option().clone()).collect();
    Ok(Model { lines, kinds, vault, shared, tls, login_doc: type_doc(auth), logins: logins(items, auth)? })
}

/// The lines of `sources { "tag" => path::{Name}, … } secret_sources { "tag" => path::{Name} as Variant, … }`.
fn list(input: ParseStream<'_>) -> syn::Result<Vec<Line>> {
    let mut lines = Vec::new();
    for is_secret in [false, true] {
        let section;
        input.parse::<Ident>()?;
        syn::braced!(section in input);
        while !section.is_empty() {
            section.call(Attribute::parse_outer)?;
            let tag = section.parse::<LitStr>()?.value();
            section.parse::<Token![=>]>()?;
            lines.push(Line { tag, name: imported(&section.parse()?), is_secret });
            if section.parse::<Option<Token![as]>>()?.is_some() {
                section.parse::<Ident>()?;
            }
            section.parse::<Token![,]>()?;
        }
    }
    // The sections that follow name no new type.
    input.step(|_| Ok(((), syn::buffer::Cursor::empty())))?;
    Ok(lines)
}

fn imported(tree: &syn::UseTree) -> String {
    match tree {
        syn::UseTree::Path(path) => imported(&path.tree),
        syn::UseTree::Group(group) => group.items.iter().map(imported).collect(),
        syn::UseTree::Name(name) => name.ident.to_string(),
        _ => String::new(),
    }
}

fn kind(items: &Items, Line { tag, name, is_secret }: &Line, shared: &[Setter]) -> Result<Kind> {
    let public = items.public_type(name)?;
    // An alias is `Remote<T>`, whose own options are the fields of `T`.
    let alias = if let Item::Type(alias) = public.item { outermost(&alias.ty).1 } else { None };
    let mut options = struct_fields(items, alias.map_or(Ok(public), |own| public.neighbour(&outermost(own).0))?)?;

    let new = public.methods().find(|method| method.sig.ident == "new").context("it has no `new`")?;
    let mut required = Vec::new();
    for (parameter, _) in parameters(new) {
        let at = options.iter().position(|field| field.name == parameter);
        let at = at.with_context(|| format!("the parameter {parameter} of `new` is not the name of a field"))?;
        required.push(Field { is_required: true, ..options.remove(at) });
    }

    let mut setters = setters(items, public, &mut options)?;
    for Field { name, doc, .. } in &options {
        let is_set = setters.iter().flat_map(|setter| &setter.parameters).any(|(_, option)| option.name == *name);
        ensure!(is_set, "no public method sets the option {name}");
        ensure!(!doc.is_empty(), "the option {name} has no doc comment");
    }
    setters.extend(shared.iter().filter(|_| alias.is_some()).cloned());

    let own_doc = type_doc(public);
    let scheme = own_doc.split_once("${secret:").and_then(|(_, rest)| Some(rest.split_once(':')?.0.to_owned()));
    ensure!(scheme.is_some() || !is_secret, "its doc comment must show a reference, as in `${{secret:scheme:path}}`");
    Ok(Kind {
        tag: tag.clone(),
        name: name.clone(),
        doc: own_doc,
        scheme: scheme.filter(|_| *is_secret),
        constructor_doc: doc(&new.attrs),
        required,
        options,
        has_shared_options: alias.is_some(),
        setters,
    })
}

/// The builder's methods. An option with no doc comment takes its method's, and a method with no field adds an option.
fn setters(items: &Items, owner: Found<'_>, options: &mut Vec<Field>) -> Result<Vec<Setter>> {
    let takes_self = |method: &&ImplItemFn| method.sig.receiver().is_some_and(|own| own.reference.is_none());
    let gives_self =
        |method: &&ImplItemFn| matches!(&method.sig.output, ReturnType::Type(_, ty) if outermost(ty).0 == "Self");
    let mut setters = Vec::new();
    for method in owner.methods().filter(takes_self).filter(gives_self) {
        let (name, doc, given) = (method.sig.ident.to_string(), doc(&method.attrs), parameters(method));
        let mut parameters = Vec::new();
        for (parameter, ty) in &given {
            // `token(text)` sets `token`, `header(name, value)` adds to `headers`, and `login(a, b)` sets `a` and `b`.
            let names = if given.len() == 1 { vec![name.clone()] } else { vec![format!("{name}s"), parameter.clone()] };
            let known = names.iter().find_map(|name| options.iter().position(|option| option.name == *name));
            let at = known.unwrap_or(options.len());
            if known.is_none() {
                ensure!(given.len() == 1, "the parameter {parameter} of `{name}` is not the name of a field");
                let ty = option_type(items, ty)?;
                options.push(Field { name: name.clone(), doc: doc.clone(), ty, is_required: false, default: None });
            }
            if options[at].doc.is_empty() {
                options[at].doc.clone_from(&doc);
            }
            parameters.push((parameter.clone(), options[at].clone()));
        }
        ensure!(!parameters.is_empty(), "the method `{name}` takes no value");
        setters.push(Setter { name, doc, parameters });
    }
    Ok(setters)
}

fn parameters(method: &ImplItemFn) -> Vec<(String, &syn::Type)> {
    let named = |input| match input {
        &FnArg::Typed(syn::PatType { ref pat, ref ty, .. }) => match &**pat {
            Pat::Ident(name) => Some((name.ident.to_string(), &**ty)),
            _ => None,
        },
        FnArg::Receiver(_) => None,
    };
    method.sig.inputs.iter().filter_map(named).collect()
}

fn logins(items: &Items, auth: Found<'_>) -> Result<Vec<Record>> {
    let Item::Enum(methods) = auth.neighbour("Method")?.item else { bail!("Vault's Method must be an enum") };
    let login = |variant: &syn::Variant| {
        Ok(Record {
            name: format!("{}Auth", variant.ident),
            tag: Some(variant.ident.to_string().to_lowercase()),
            doc: doc(&variant.attrs),
            fields: variant.fields.iter().map(|own| field(items, auth, own, false)).collect::<Result<_>>()?,
        })
    };
    methods.variants.iter().map(login).collect()
}

fn struct_fields(items: &Items, owner: Found<'_>) -> Result<Vec<Field>> {
    let Item::Struct(own) = owner.item else { bail!("options must be a struct") };
    let has_defaults = serde_setting(&own.attrs, "default").is_some();
    own.fields.iter().map(|own| field(items, owner, own, has_defaults)).collect()
}

fn field(items: &Items, owner: Found<'_>, field: &syn::Field, has_defaults: bool) -> Result<Field> {
    let name = field.ident.as_ref().context("an option must have a name")?.to_string();
    let default_function = serde_setting(&field.attrs, "default");
    let is_required = !has_defaults && default_function.is_none() && outermost(&field.ty).0 != "Option";
    let default = default_function.and_then(|name| match owner.neighbour(&name).ok()?.item {
        Item::Fn(function) => match function.block.stmts.last()? {
            Stmt::Expr(result, None) => literal(result),
            _ => None,
        },
        _ => None,
    });
    let ty = option_type(items, &field.ty).with_context(|| format!("cannot describe the option {name}"))?;
    Ok(Field { name, doc: doc(&field.attrs), ty, is_required, default })
}

fn option_type(items: &Items, ty: &syn::Type) -> Result<Type> {
    let (name, argument) = outermost(ty);
    let argument = argument.map(|argument| option_type(items, argument)).transpose()?;
    Ok(match (name.as_str(), argument) {
        ("Option" | "Into", Some(inner)) => inner,
        ("Vec", Some(Type::Url)) => Type::Urls,
        ("BTreeMap", Some(Type::Text | Type::Credential)) => Type::TextMap,
        ("String", _) => Type::Text,
        ("Credential", _) => Type::Credential,
        ("Pem", _) => Type::Pem,
        ("ServerUrl", _) => Type::Url,
        ("PathBuf", _) => Type::Path,
        ("bool", _) => Type::Switch,
        ("u16" | "u32" | "u64" | "usize", _) => Type::Count,
        ("Duration", _) => Type::Time,
        ("Tls", _) => Type::Tls,
        ("VaultAuth", _) => Type::Login,
        _ => match items.public_type(&name).map(|found| found.item) {
            Ok(Item::Enum(choice))
                if serde_setting(&choice.attrs, "rename_all").is_some_and(|to| to == "lowercase") =>
            {
                Type::Choice(choice.variants.iter().map(|variant| variant.ident.to_string().to_lowercase()).collect())
            }
            _ => bail!("the generator has no form for the type {name}; add one to its `Type`"),
        },
    })
}

fn type_doc(found: Found<'_>) -> String {
    match found.item {
        Item::Struct(item) => doc(&item.attrs),
        Item::Type(item) => doc(&item.attrs),
        _ => String::new(),
    }
}

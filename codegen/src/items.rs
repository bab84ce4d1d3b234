//! The items of the core's source files, found by name so that a file may move.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail};
use syn::{Attribute, Expr, ImplItem, ImplItemFn, Item, Lit, Meta, Token, Type, Visibility, punctuated::Punctuated};

/// The top-level items of each file.
pub struct Items(Vec<Vec<Item>>);

/// An item, and those in its file.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub item: &'a Item,
    pub neighbours: &'a [Item],
}

impl Items {
    pub fn under(folder: &Path) -> Result<Items> {
        let mut files = Vec::new();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() && !path.ends_with("tests") && !path.ends_with("target") {
                files.extend(Items::under(&path)?.0);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let file = syn::parse_file(&fs::read_to_string(&path)?);
                files.push(file.with_context(|| format!("cannot parse {}", path.display()))?.items);
            }
        }
        Ok(Items(files))
    }

    pub fn all(&self) -> impl Iterator<Item = &Item> {
        self.0.iter().flatten()
    }

    /// The one public type of this name.
    pub fn public_type(&self, name: &str) -> Result<Found<'_>> {
        let is_public = |item: &Item| matches!(declared(item), Some((own, Visibility::Public(_))) if own == name);
        self.only(is_public).with_context(|| format!("the core must have one public type named {name}"))
    }

    /// The one use of the macro of this name.
    pub fn invocation(&self, name: &str) -> Result<&syn::Macro> {
        match self.only(|item| matches!(item, Item::Macro(item) if item.mac.path.is_ident(name))) {
            Some(Found { item: Item::Macro(item), .. }) => Ok(&item.mac),
            _ => bail!("the core must use {name}! once"),
        }
    }

    fn only(&self, is_wanted: impl Fn(&Item) -> bool) -> Option<Found<'_>> {
        let all = self.0.iter().flat_map(|neighbours| neighbours.iter().map(move |item| Found { item, neighbours }));
        let mut matches = all.filter(|found| is_wanted(found.item));
        matches.next().filter(|_| matches.next().is_none())
    }
}

impl<'a> Found<'a> {
    /// The type or function of this name in the same file.
    pub fn neighbour(self, name: &str) -> Result<Found<'a>> {
        let item = self.neighbours.iter().find(|item| declared(item).is_some_and(|(own, _)| own == name));
        Ok(Found { item: item.with_context(|| format!("{name} must be in the file that uses it"))?, ..self })
    }

    /// The type's public methods in its own file, without those of traits.
    pub fn methods(self) -> impl Iterator<Item = &'a ImplItemFn> {
        let name = declared(self.item).map(|(name, _)| name.to_string());
        let blocks = self.neighbours.iter().filter_map(move |item| match item {
            Item::Impl(block) if block.trait_.is_none() && Some(outermost(&block.self_ty).0) == name => Some(block),
            _ => None,
        });
        blocks.flat_map(|block| &block.items).filter_map(|item| match item {
            ImplItem::Fn(method) if matches!(method.vis, Visibility::Public(_)) => Some(method),
            _ => None,
        })
    }
}

fn declared(item: &Item) -> Option<(&syn::Ident, &Visibility)> {
    match item {
        Item::Struct(item) => Some((&item.ident, &item.vis)),
        Item::Enum(item) => Some((&item.ident, &item.vis)),
        Item::Type(item) => Some((&item.ident, &item.vis)),
        Item::Fn(item) => Some((&item.sig.ident, &item.vis)),
        _ => None,
    }
}

/// The `Vec` and the `T` of `Vec<T>`, or the `Into` and the `T` of `impl Into<T>`.
pub fn outermost(ty: &Type) -> (String, Option<&Type>) {
    let segment = match ty {
        Type::Path(ty) => ty.path.segments.last(),
        Type::ImplTrait(ty) => match ty.bounds.first() {
            Some(syn::TypeParamBound::Trait(bound)) => bound.path.segments.last(),
            _ => None,
        },
        _ => None,
    };
    let Some(segment) = segment else { return (String::new(), None) };
    let argument = match &segment.arguments {
        syn::PathArguments::AngleBracketed(list) => match list.args.last() {
            Some(syn::GenericArgument::Type(argument)) => Some(argument),
            _ => None,
        },
        _ => None,
    };
    (segment.ident.to_string(), argument)
}

/// The doc comment, as one paragraph.
pub fn doc(attributes: &[Attribute]) -> String {
    doc_lines(attributes).join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn doc_lines(attributes: &[Attribute]) -> Vec<String> {
    let comments = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines = comments.filter_map(|comment| literal(&comment.meta.require_name_value().ok()?.value));
    lines.map(|line| line.trim().to_owned()).collect()
}

/// The value of `#[serde(name = "value")]`, which is empty for `#[serde(name)]`.
pub fn serde_setting(attributes: &[Attribute], name: &str) -> Option<String> {
    let lists = attributes.iter().filter(|attribute| attribute.path().is_ident("serde"));
    let settings = lists.filter_map(|list| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok());
    let setting = settings.flatten().find(|setting| setting.path().is_ident(name))?;
    Some(setting.require_name_value().ok().and_then(|pair| literal(&pair.value)).unwrap_or_default())
}

/// The text of `"text"` or `"text".into()`.
pub fn literal(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        Expr::MethodCall(call) => literal(&call.receiver),
        _ => None,
    }
}

//! What one layer's references say about where secrets are. A layer outlives many versions, so it is searched once.

use super::Masking;
use crate::{
    Text,
    lookup::visit_noted,
    path::Segment,
    secret::Secret,
    tree::{Node, template::KeyReference},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Leads {
    /// The path of each secret reference.
    pub secret_references: Vec<Vec<Segment>>,
    /// The variables that it reads as `${secret:env:NAME}`.
    pub variables: Vec<Text>,
    /// Each key with a secret's name that is only a reference to another key, as `password: ${ref:code}` is.
    pub named_secrets: Vec<(Vec<Segment>, KeyReference)>,
}

impl Leads {
    pub fn in_layer(root: &Node) -> Leads {
        let mut leads = Leads::default();
        visit_noted(root, &mut Vec::new(), &mut |path, node| {
            if let Some(Secret::Written(reference)) = node.secret() {
                let address = &reference.address;
                leads.secret_references.push(path.to_vec());
                leads.variables.extend((address.scheme == "env").then(|| address.path.as_str().into()));
            } else if let Some(reference) = node.template().and_then(|template| template.whole())
                && Masking::BUILT_IN.at(root, path).secret_name().is_some()
            {
                leads.named_secrets.push((path.to_vec(), reference.clone()));
            }
        });
        leads
    }

    pub fn is_empty(&self) -> bool {
        self.secret_references.is_empty() && self.named_secrets.is_empty()
    }
}

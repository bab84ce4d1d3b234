use std::path::PathBuf;

use clap::{Args, Subcommand, ValueHint};
use dagstack_config::store::{StoreError, StoreErrorCode};
use dagstack_config_server::tokens::{Access, Token, TokenStore, check_name};
use serde_json::json;

use crate::{
    load::Shared,
    location::{Location, is_client},
    outcome::{CommandError, Outcome, Verdict},
    screen::Screen,
};

#[derive(Args)]
pub struct Tokens {
    #[command(subcommand)]
    action: Action,

    /// The file of tokens that the server was given [default: the store's own]
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath, env = "DAGSTACK_STORE_TOKENS")]
    tokens: Option<PathBuf>,

    #[command(flatten)]
    location: Location,
}

#[derive(Subcommand)]
enum Action {
    /// Print a new token. It cannot be shown again
    Create {
        /// Who or what it is for; the history shows this
        #[arg(value_parser = check_name)]
        name: String,

        /// Let it read and subscribe, but change nothing
        #[arg(long)]
        read_only: bool,

        /// Let it only evaluate flags through OFREP, so that a web page or an app may hold it
        #[arg(long, conflicts_with = "read_only")]
        evaluate_only: bool,

        /// Limit it to these entries. Repeatable
        #[arg(long = "id", visible_alias = "ids", value_name = "ID", value_delimiter = ',')]
        ids: Option<Vec<String>>,
    },
    /// List the tokens' names and rights
    List,
    /// Withdraw a token, and end its open streams
    Revoke { name: String },
}

impl Tokens {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        let token_store = self.token_store()?;
        match self.action {
            Action::Create { name, read_only, evaluate_only, ids } => {
                let access = match (evaluate_only, read_only) {
                    (true, _) => Access::EvaluateOnly,
                    (_, true) => Access::ReadOnly,
                    _ => Access::ReadWrite,
                };
                let (token, secret) = Token::new(&name, access, ids)?;
                token_store.change(&mut |tokens| match tokens.unwrap_or_default() {
                    tokens if tokens.iter().any(|known| known.name == name) => Err(StoreError::new(
                        StoreErrorCode::Conflict,
                        format!("there is a token named '{name}' already"),
                    )),
                    tokens => Ok(Some([tokens, vec![token.clone()]].concat())),
                })?;
                if shared.json {
                    out.json(&crate::json::joined(described(&token), json!({"token": secret})));
                } else {
                    out.text(&secret).end_line();
                }
            }
            Action::List if shared.json => {
                out.json(&token_store.read()?.iter().map(described).collect::<Vec<_>>());
            }
            Action::List => {
                let row = |token: Token| {
                    let access = match (token.only_evaluates(), token.read_only) {
                        (true, _) => "evaluate-only",
                        (_, true) => "read-only",
                        _ => "read-write",
                    };
                    let Token { name, ids, created_at, .. } = token;
                    [name, access.into(), created_at, ids.map_or("(all)".into(), |ids| ids.join(", "))]
                };
                out.table(["NAME", "ACCESS", "CREATED", "ENTRIES"], token_store.read()?.into_iter().map(row).collect());
            }
            Action::Revoke { name } => token_store.change(&mut |tokens| {
                let (gone, kept): (Vec<_>, _) = tokens.into_iter().flatten().partition(|token| token.name == name);
                let unknown = || StoreError::new(StoreErrorCode::NotFound, format!("there is no token named '{name}'"));
                gone.first().map(|_| Some(kept)).ok_or_else(unknown)
            })?,
        }
        Ok(Verdict::Fine)
    }

    fn token_store(&self) -> Outcome<TokenStore> {
        if let Some(path) = &self.tokens {
            return Ok(TokenStore::File(path.clone()));
        }
        if !matches!(self.action, Action::Create { .. }) {
            self.location.require_existing()?;
        }
        let options = self.location.options()?;
        let store = options.clone().open()?.into();
        if is_client(&store) {
            return Err(CommandError::Usage(
                "tokens are managed on the server's own store: a directory or etcd".into(),
            ));
        }
        Ok(TokenStore::of(&store, options)?)
    }
}

fn described(token: &Token) -> serde_json::Value {
    json!({
        "name": token.name,
        "read_only": token.read_only,
        "evaluate_only": token.only_evaluates(),
        "ids": token.ids,
        "created_at": token.created_at,
    })
}

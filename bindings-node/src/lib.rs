//! The addon behind `@dagstack/config`. `js/native.ts` declares this interface.

pub mod call;
pub mod environment;
pub mod flags;
mod from_js;
pub mod handles;
pub mod reader;
mod short_text;
pub mod support;
mod to_js;

#[napi_derive::napi]
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[napi_derive::napi]
pub const MASKED_PLACEHOLDER: &str = dagstack_config::MASKED_PLACEHOLDER;

//! The addon behind `@dagstack/config`. `js/native.ts` declares this interface and is its only caller.

pub mod engine;
mod environment;
mod failure;
pub mod flags;
mod footprint;
mod from_js;
mod handles;
pub mod helpers;
mod host;
pub mod loader;
mod off_loop;
pub mod reader;
pub mod secrets;
mod short_text;
pub mod store;
pub mod subscriptions;
mod to_js;

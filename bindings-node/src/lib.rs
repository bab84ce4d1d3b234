//! The addon behind `@dagstack/config`. `js/native.ts` declares this interface and is its only caller.

mod environment;
mod failure;
mod from_js;
mod handles;
pub mod helpers;
pub mod loader;
pub mod reader;
mod to_js;

//! The store's rules, on a directory. server-tests holds what needs etcd, a server or another process.
#![cfg(unix)]

mod admission;
mod by_hand;
mod common;
mod format;
mod large;
mod layer;
mod layout;
mod numbers;
mod paused;
mod reading;
mod rollouts;
mod seeding;
mod site;

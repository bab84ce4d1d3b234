//! The store: one suite on a directory, on etcd and through `dagstack-config serve`, and what needs other processes.
//! The rules that one process and a directory can show are tested in core/store.

// A driver's error is large, which costs a test nothing.
#![allow(clippy::result_large_err)]

/// Runs each function, which takes a [`site::Backend`], as a test on all three.
macro_rules! on_every_backend {
    ($($test:ident),* $(,)?) => {
        on_every_backend!(@ directory, Directory, $($test),*);
        on_every_backend!(@ etcd, Etcd, $($test),*);
        on_every_backend!(@ server, Server, $($test),*);
    };
    (@ $module:ident, $backend:ident, $($test:ident),*) => {
        mod $module {$(
            #[test]
            fn $test() {
                super::$test($crate::site::Backend::$backend);
            }
        )*}
    };
}

mod admission;
mod calls;
#[allow(dead_code)]
#[path = "../../../core/store/tests/directory/common.rs"]
mod common;
mod endings;
mod expiry;
mod failures;
mod format;
mod instances;
mod languages;
mod layer;
mod numbers;
mod obstacles;
mod rollout_fleet;
mod rollout_model;
mod rollouts;
mod schemas;
mod seeding;
mod site;

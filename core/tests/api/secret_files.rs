//! The `file` scheme, on a real file system.
#![cfg(target_os = "linux")]

use std::{fs, io::Write, os::unix::fs::symlink, path::Path};

use dagstack_config::{FileSecretSource, Reason, SecretBackend, SecretSpec, limits};

use crate::support::live::{Watched, eventually, write};

fn watched(yaml: &str) -> Watched {
    let prepare = |folder: &Path| {
        write(&folder.join("app.yaml"), yaml);
        write(&folder.join("secrets/key"), "old\n");
    };
    Watched::built("app.yaml", prepare, |builder, folder| {
        builder.secret_source(FileSecretSource::new(folder.join("secrets")))
    })
}

#[test]
fn a_half_written_file_is_not_used() {
    let watched = watched("x: ${secret:file:key}");
    let mut file = fs::File::create(watched.path("secrets/key")).unwrap();
    watched.hears_nothing_for(100);
    file.write_all(b"first half, ").unwrap();
    watched.hears_nothing_for(700);
    file.write_all(b"second half\n").unwrap();
    drop(file);
    watched.hears_only(&["2 x: \"old\" -> \"first half, second half\""]);
}

#[test]
fn a_refresh_does_not_use_a_half_written_file() {
    let watched = watched("x: ${secret:file:key}");
    let mut file = fs::File::create(watched.path("secrets/key")).unwrap();
    file.write_all(b"first half, ").unwrap();
    let error = watched.config.refresh_secrets().unwrap_err();
    assert!(error.to_string().contains("still being written"), "{error}");
    assert_eq!(watched.config.get_string("x").unwrap(), "old");
    file.write_all(b"second half\n").unwrap();
    drop(file);
    watched.config.refresh_secrets().unwrap();
    assert_eq!(watched.config.get_string("x").unwrap(), "first half, second half");
}

#[test]
fn a_file_that_is_replaced_in_two_steps_does_not_fall_to_its_default() {
    let watched = watched("x: ${secret:file:key:-default}");
    fs::remove_file(watched.path("secrets/key")).unwrap();
    watched.hears_nothing_for(50);
    watched.write("secrets/key", "new");
    watched.hears_only(&["2 x: \"old\" -> \"new\""]);
}

#[test]
fn a_file_that_goes_keeps_its_value_and_one_that_appears_replaces_its_default() {
    let watched = watched("x: ${secret:file:key:-default}\ny: ${secret:file:later/key:-default}");
    fs::remove_file(watched.path("secrets/key")).unwrap();
    eventually("the loss shows", || watched.config.status().iter().any(|status| !status.healthy));
    watched.write("secrets/later/key", "here");
    watched.hears_only(&["2 y: \"default\" -> \"here\""]);
    assert_eq!(watched.config.get_string("x").unwrap(), "old");
}

#[test]
fn a_saved_reference_waits_for_its_file_and_then_follows_it() {
    let watched = watched("n: 0");
    watched.write("app.yaml", "n: 0\nx: ${secret:file:late}");
    eventually("it is held", || !watched.config.status()[0].healthy);
    watched.write("secrets/late", "one");
    watched.hears(&["2 x: - -> \"one\""]);
    watched.write("secrets/late", "two");
    watched.hears_only(&["3 x: \"one\" -> \"two\""]);
}

#[test]
fn no_path_leads_out_of_the_root() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    for name in ["root/inside", "outside", "root-beside/key"] {
        write(&path(name), name);
    }
    write(&path("root/huge"), &"x".repeat(limits::SECRET_BYTES + 1));
    for (link, target) in [("root/up", ".."), ("root/out", "../outside"), ("root/in", "inside"), ("linked", "root")] {
        symlink(target, path(link)).unwrap();
    }
    let files = SecretBackend::new(SecretSpec::File(FileSecretSource::new(path("linked")))).unwrap();
    let read = |name: &str| files.resolve(name).map(|found| found.value.to_string()).map_err(|error| error.reason());

    for name in ["inside", "./inside", "in"] {
        assert_eq!(read(name), Ok("root/inside".into()), "{name}");
    }
    let absolute = path("outside").display().to_string();
    for name in ["../outside", "../absent", "x/../../outside", "out", "up/outside", "up/root-beside/key", &absolute] {
        assert_eq!(read(name), Err(Reason::SecretPermissionDenied), "{name}");
    }
    for name in [".", "huge", "inside#field", "inside?version=1"] {
        assert_eq!(read(name), Err(Reason::SecretUnresolved), "{name}");
    }
}

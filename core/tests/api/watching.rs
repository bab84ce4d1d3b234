//! Each way of changing a real file gives exactly one correct change.

use std::{
    fs,
    time::{Duration, Instant},
};
#[cfg(unix)]
use std::{fs::File, os::unix::fs::symlink};

use dagstack_config::Reason;

use crate::support::live::{Watched, eventually, write};

const GRACE: Duration = Duration::from_secs(2);

#[test]
fn a_write_in_place() {
    let watched = Watched::file("n: 0");
    for n in 1..=5 {
        watched.write("app.yaml", &format!("n: {n}"));
        watched.hears(&[&format!("{} n: {} -> {n}", n + 1, n - 1)]);
    }
    watched.hears_only(&[]);
}

#[test]
fn a_save_by_rename() {
    let watched = Watched::file("n: 0");
    for n in 1..=3 {
        watched.write("app.yaml.tmp", &format!("n: {n}"));
        fs::rename(watched.path("app.yaml.tmp"), watched.path("app.yaml")).unwrap();
        watched.hears_only(&[&format!("{} n: {} -> {n}", n + 1, n - 1)]);
    }
}

#[test]
fn a_save_that_moves_the_old_file_away_first() {
    let watched = Watched::file("n: 0");
    fs::rename(watched.path("app.yaml"), watched.path("app.yaml~")).unwrap();
    watched.hears_nothing_for(50);
    watched.write("app.yaml", "n: 1");
    watched.hears_only(&["2 n: 0 -> 1"]);
}

#[test]
#[cfg(unix)]
fn three_swaps_of_a_kubernetes_mount_with_two_files() {
    let publish = |folder: &std::path::Path, n: u32| {
        write(&folder.join(format!("..{n}/app.yaml")), &format!("base: {n}"));
        write(&folder.join(format!("..{n}/app.local.yaml")), &format!("local: {n}"));
        symlink(format!("..{n}"), folder.join("..data_tmp")).unwrap();
        fs::rename(folder.join("..data_tmp"), folder.join("..data")).unwrap();
    };
    let watched = Watched::prepared("app.yaml", |folder| {
        publish(folder, 0);
        for name in ["app.yaml", "app.local.yaml"] {
            symlink(format!("..data/{name}"), folder.join(name)).unwrap();
        }
    });
    for n in 1..=3 {
        publish(&watched.path(""), n);
        fs::remove_dir_all(watched.path(&format!("..{}", n - 1))).unwrap();
        let [base, local] = ["base", "local"].map(|key| format!("{} {key}: {} -> {n}", n + 1, n - 1));
        watched.hears_only(&[&base, &local]);
    }
}

#[test]
#[cfg(unix)]
fn a_write_to_the_target_of_a_link() {
    let watched = Watched::prepared("app.yaml", |folder| {
        write(&folder.join("elsewhere/real.yaml"), "n: 0");
        symlink("elsewhere/real.yaml", folder.join("app.yaml")).unwrap();
    });
    watched.write("elsewhere/real.yaml", "n: 1");
    watched.hears_only(&["2 n: 0 -> 1"]);
}

#[test]
fn a_local_file_appearing_and_going() {
    let watched = Watched::file("n: 0");
    watched.write("app.local.yaml", "n: 1");
    watched.hears_only(&["2 n: 0 -> 1"]);
    let removed = Instant::now();
    fs::remove_file(watched.path("app.local.yaml")).unwrap();
    watched.hears(&["3 n: 1 -> 0"]);
    assert!(removed.elapsed() >= GRACE);
    watched.hears_only(&[]);
}

/// The stall outlasts the periodic check.
#[test]
#[cfg(all(target_os = "linux", not(feature = "_notify")))]
fn a_writer_that_stalls_half_way() {
    use std::io::Write;
    let watched = Watched::file("a: 0\nb: 0\n");
    let mut file = File::create(watched.path("app.yaml")).unwrap();
    file.write_all(b"a: 1\n").unwrap();
    watched.hears_nothing_for(6000);
    file.write_all(b"b: 1\n").unwrap();
    watched.hears_nothing_for(50);
    drop(file);
    watched.hears_only(&["2 a: 0 -> 1", "2 b: 0 -> 1"]);
}

#[test]
fn the_same_bytes() {
    let watched = Watched::file("n: 0\nodd: .nan");
    watched.write("app.yaml", "n: 0\nodd: .nan");
    watched.hears_nothing_for(200);
    watched.write("app.yaml", "n: 0 # the same tree\nodd: .nan");
    watched.hears_nothing_for(200);
    watched.write("app.yaml", "n: 1\nodd: .nan");
    watched.hears_only(&["2 n: 0 -> 1"]);
}

#[test]
fn an_emptied_file_counts_once_it_stays_so() {
    let watched = Watched::file("n: 0");
    watched.write("app.yaml", "");
    watched.hears_nothing_for(100);
    watched.write("app.yaml", "n: 1");
    watched.hears(&["2 n: 0 -> 1"]);
    let emptied = Instant::now();
    watched.write("app.yaml", "");
    watched.hears(&["3 n: 1 -> -"]);
    assert!(emptied.elapsed() >= GRACE);
}

#[test]
fn a_vanished_required_file_keeps_the_last_good_tree() {
    let watched = Watched::file("n: 0");
    fs::remove_file(watched.path("app.yaml")).unwrap();
    eventually("the source is unhealthy", || !watched.config.status()[0].healthy);
    assert_eq!(watched.config.status()[0].last_error.as_ref().unwrap().reason(), Reason::SourceUnavailable);
    assert_eq!(watched.config.get_int("n").unwrap(), 0);
    watched.write("app.yaml", "n: 0");
    eventually("the source is healthy", || watched.config.status()[0].healthy);
    watched.write("app.yaml", "n: 1");
    watched.hears_only(&["2 n: 0 -> 1"]);
}

#[test]
fn a_directory_removed_and_made_again() {
    let watched = Watched::prepared("etc/app/app.yaml", |folder| write(&folder.join("etc/app/app.yaml"), "n: 0"));
    for (n, pause) in [(1, 0), (2, 100)] {
        fs::remove_dir_all(watched.path("etc")).unwrap();
        watched.hears_nothing_for(pause);
        watched.write("etc/app/app.yaml", &format!("n: {n}"));
        watched.hears_only(&[&format!("{} n: {} -> {n}", n + 1, n - 1)]);
    }
}

/// No event reaches the watched directory, so this is the periodic check's work.
#[test]
#[cfg(unix)]
fn a_directory_swapped_further_up() {
    let watched = Watched::prepared("live/etc/app.yaml", |folder| write(&folder.join("live/etc/app.yaml"), "n: 0"));
    watched.hears_nothing_for(100);
    watched.write("next/etc/app.yaml", "n: 1");
    fs::rename(watched.path("live"), watched.path("previous")).unwrap();
    fs::rename(watched.path("next"), watched.path("live")).unwrap();
    watched.hears_only(&["2 n: 0 -> 1"]);
}

#[test]
#[cfg(unix)]
fn a_save_that_sets_the_time_of_the_directory() {
    let watched = Watched::file("n: 0");
    let directory = File::open(watched.path("")).unwrap();
    for n in 1..=5 {
        watched.write("app.yaml", &format!("n: {n}"));
        directory.set_modified(std::time::UNIX_EPOCH).unwrap();
        watched.hears(&[&format!("{} n: {} -> {n}", n + 1, n - 1)]);
    }
}

#[test]
#[cfg(unix)]
fn a_save_that_sets_the_time_of_the_file_after_closing_it() {
    let watched = Watched::file("n: 0");
    watched.write("app.yaml", "n: 1");
    File::open(watched.path("app.yaml")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    watched.hears_only(&["2 n: 0 -> 1"]);
}

#[test]
fn a_change_between_the_load_and_the_first_subscription() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.yaml");
    write(&path, "n: 0");
    let config = dagstack_config::Config::load_paths([&path]).unwrap();
    write(&path, "n: 1");
    config.on_change("n", |_| {}).unwrap();
    eventually("the change is found", || config.get_int("n").unwrap() == 1);
}

#[test]
fn a_burst_of_saves_shows_only_whole_files_and_ends_on_the_last() {
    let text = |n: u32| format!("a: {n}\n{}b: {n}\n", "# padding\n".repeat(2000));
    let watched = Watched::file(&text(0));
    for n in 1..=300 {
        watched.write("app.yaml", &text(n));
        std::thread::sleep(Duration::from_micros(u64::from(n) * 13));
        let view = watched.config.view();
        assert_eq!(view.get_int("a").unwrap(), view.get_int("b").unwrap());
    }
    eventually("the last save is in force", || watched.config.get_int("b").unwrap() == 300);
}

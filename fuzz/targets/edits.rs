//! Edits in place. The input is a YAML file, and then one with the value that it is to hold.
//! The first is also tried as a bootstrap file whose blocks a store has taken over.

#![no_main]

use std::{fs, sync::LazyLock};

use dagstack_config::{
    Format, Value,
    fuzzing::{edited, parse, read_bootstrap, retired},
    host::with_ids_as_text,
};
use dagstack_config_fuzz::{is_small, parts};
use dagstack_store::admin::{check_id, format_value};
use tempfile::NamedTempFile;

/// Written as the library would not write them, so that they can only have been left alone.
const FIRST_LINES: &str = "# Above.\nfirst_key:   'kept'  # Beside.";
const LAST_LINE: &str = "last_key:   [ 1,2 ]  # Beside.";

static BOOTSTRAP: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [old, new] = parts(input);
    let Some(old_value) = value_of(old) else { return };
    if old.contains("workers") {
        retiring_blocks_keeps_the_rest(old);
    }
    assert!(edited(old, &old_value).is_none_or(|text| text == old));
    let Some(new_value) = value_of(new) else { return };
    // A file is written anew where no edit will do.
    let written = edited(old, &new_value).unwrap_or_else(|| format_value(&new_value));
    assert_eq!(value_of(&written), Some(new_value), "{written}");
    other_lines_are_left_alone(old, new);
});

/// The store takes off a byte-order mark before it edits, and keeps a customer id as it is written.
fn value_of(text: &str) -> Option<Value> {
    let value = parse(text.as_bytes(), Format::Yaml).ok();
    let value = value.filter(|value| is_small(value) && !text.starts_with('\u{FEFF}'))?;
    Some(with_ids_as_text(&value).unwrap_or(value))
}

fn other_lines_are_left_alone(old: &str, new: &str) {
    let [old, new] = [old, new].map(|text| format!("{FIRST_LINES}\n{text}\n{LAST_LINE}\n"));
    let Some(new) = value_of(&old).and(value_of(&new)) else { return };
    let Some(written) = edited(&old, &new) else { return };
    assert!(written.starts_with(FIRST_LINES) && written.contains(LAST_LINE), "{written}");
}

fn retiring_blocks_keeps_the_rest(text: &str) {
    let path = BOOTSTRAP.path();
    fs::write(path, text).unwrap();
    let Some((workers, variables)) = read_bootstrap(path) else { return };
    let (stored, mut others): (Vec<_>, Vec<_>) = workers.iter().partition(|name| check_id(name).is_ok());
    let Some(rewritten) = retired(path, &stored) else { return };

    let mut lines = text.split(['\n', '\r']);
    for line in rewritten.split(['\n', '\r']).filter(|line| !line.contains("# config: now the entry")) {
        assert!(lines.any(|earlier| earlier == line), "{line:?} is new in {rewritten}");
    }
    fs::write(path, &rewritten).unwrap();
    let (mut left, allowed) = read_bootstrap(path).unwrap();
    left.sort();
    others.sort();
    assert!(left.iter().eq(others), "{rewritten}");
    // A comment in a block goes with the block.
    if !text.contains("# config: now the entry") {
        assert!(variables.iter().all(|name| allowed.contains(name)), "{variables:?} became {allowed:?}");
        assert!(allowed.iter().all(|name| variables.contains(name)), "{variables:?} became {allowed:?}");
    }
}

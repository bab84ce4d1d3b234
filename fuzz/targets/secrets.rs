//! Secret references, and masking. The input is a string, and then a reference's path, field and default.
//! Only the `env` scheme and one of the target's own are registered, so no reference leads to a file or a server.

#![no_main]

use dagstack_config::{
    Config, Error, InMemorySource, Map, Reason, Result, SecretSource, SecretValue, Value, host::TreeBuilder,
    inspect::Secrets, mask_value, store,
};
use dagstack_config_fuzz::{CANARY, assert_hidden, parts};

libfuzzer_sys::fuzz_target!(|input: &str| {
    if input.contains(CANARY) {
        return;
    }
    let [text, path, field, default] = parts(input);
    a_secret_shows_only_when_it_is_read(text);
    the_parts_arrive_as_written(path, field, default);
    a_password_is_masked_in_any_text(text, path);
    a_secret_is_scrubbed_from_any_message(text, path, field);
});

/// Answers with the canary and what it was asked, unless that starts with `absent`.
struct Echo;

impl SecretSource for Echo {
    fn scheme(&self) -> String {
        "echo".into()
    }

    fn resolve(&self, path: &str) -> Result<SecretValue> {
        match path.starts_with("absent") {
            true => Err(Error::new(Reason::SecretUnresolved, "", "there is no such secret")),
            false => Ok(SecretValue::new(format!("{CANARY}{path}"))),
        }
    }
}

fn load(value: impl Into<Value>, interpolate: bool) -> Result<Config> {
    let source = InMemorySource::new(Map::from_iter([("value", value.into())])).interpolate(interpolate);
    Config::builder().source(source).secret_source(Echo).env([("KEY", CANARY)]).watch(false).load()
}

fn a_secret_shows_only_when_it_is_read(text: &str) {
    let config = match load(text, text.len().is_multiple_of(2)) {
        Ok(config) => config,
        Err(error) => {
            assert_eq!(error.path(), "value", "{error}");
            return assert_hidden(&error);
        }
    };
    let Some(written) = config.unresolved().unwrap().references.pop() else { return };
    assert_hidden(&(config.snapshot(), config.explain("value"), config.status(), &config));
    assert_hidden(&(config.inspect(Secrets::Masked).yaml_with_origins(""), config.get_list("value")));

    // A host that copies a configuration gives each reference back in parts.
    let mut copy = TreeBuilder::new();
    copy.open_list().unwrap();
    copy.secret_reference(&written.scheme, &written.path, written.default.as_deref()).unwrap();
    copy.close().unwrap();
    assert_eq!(load(copy.finish().unwrap(), false).and_then(|copy| copy.get("value[0]")), config.get("value"));
}

fn the_parts_arrive_as_written(path: &str, field: &str, default: &str) {
    // These have no escape, or would run together with the mark before or after them.
    let can_be_written = |part: &str| !part.is_empty() && !part.contains('}') && !part.ends_with(':');
    if !can_be_written(path) || !can_be_written(field) || field.starts_with('#') || default.contains('}') {
        return;
    }
    let escaped = |part: &str| part.replace('?', "??").replace('#', "##").replace(":-", "::-");
    let reference = format!("${{secret:echo:x{}#{}:-{default}}}", escaped(path), escaped(field));
    let read = |reference: &str| load(reference, true).and_then(|config| config.get_string("value"));
    assert_eq!(read(&reference), Ok(format!("{CANARY}x{path}#{field}")), "{reference}");
    assert_eq!(read(&reference.replacen("echo:x", "echo:absent", 1)).as_deref(), Ok(default), "{reference}");
}

fn a_password_is_masked_in_any_text(before: &str, after: &str) {
    for secret in [format!("postgres://user:{CANARY}@host/db"), format!("password={CANARY}")] {
        assert_hidden(&mask_value("note", &format!("{before} {secret} {after}").into()));
    }
}

fn a_secret_is_scrubbed_from_any_message(before: &str, rest: &str, after: &str) {
    let secret = format!("{CANARY}{rest}");
    for quoted in [secret.clone(), format!("{secret:?}")] {
        assert_hidden(&store::scrub(&format!("{before}{quoted}{after}"), &secret.as_str().into()));
    }
}

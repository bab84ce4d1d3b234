//! A `.env` file. The input is the file, and is also taken as one variable's value.

#![no_main]

use dagstack_config::Reason;
use dagstack_config_fuzz::{CANARY, assert_hidden};
use dagstack_values::{
    layer::Origin,
    local::env_file::{EnvFile, EnvFiles},
    parse::dotenv::quote,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if text.contains(CANARY) {
        return;
    }
    let origin = Origin::named(".env");
    let parse = |text: &str| EnvFile::parse(&origin, text, &EnvFiles::default(), &[("SET", CANARY)]);

    let file = parse(text);
    if let Some(error) = &file.error {
        let lines = text.matches(['\n', '\r']).count() + 1;
        assert!(matches!(error.reason(), Reason::ParseError | Reason::EnvUnresolved), "{error}");
        assert!(error.line().is_some_and(|line| (1..=lines).contains(&(line as usize))), "{error}");
        assert_hidden(error);
    }
    assert!(EnvFile::doubts(&origin, text).iter().all(|doubt| doubt.help.is_some()));
    if !text.contains('\r') {
        assert!(parse(&text.replace('\n', "\r\n")) == file);
    }
    assert!(EnvFiles(vec![file.into()]).variables().iter().all(|(name, _)| *name != "SET"));

    let written = parse(&format!("A={}\nB=1", quote(text)));
    assert_eq!(written.error, None);
    assert_eq!(EnvFiles(vec![written.into()]).variables(), [("A", text), ("B", "1")]);
});

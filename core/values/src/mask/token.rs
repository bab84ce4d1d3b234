//! Secrets that are known by their own form, under any name.

use std::ops::Range;

/// How the tokens of well-known issuers start. `eyJ` starts a JWT, and `dsc_` a token of the store's server.
const PREFIXES: [&str; 22] = [
    "eyJ",
    "dsc_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "hvs.",
    "AIza",
    "npm_",
    "pypi-",
    "SG.",
    "AGE-SECRET-KEY-",
];

/// None of those is shorter.
const ISSUED_LENGTH: usize = 24;

pub(super) fn issued_tokens(text: &str, secrets: &mut Vec<Range<usize>>) {
    if text.len() < ISSUED_LENGTH {
        return;
    }
    let mut start = 0;
    for word in text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'-' | b'.')) {
        let place = start..start + word.len();
        start = place.end + 1;
        if word.len() >= ISSUED_LENGTH
            && PREFIXES.iter().any(|prefix| word.starts_with(prefix.as_bytes()))
            && looks_random(&text[place.clone()])
        {
            secrets.push(place);
        }
    }
}

/// A PEM block whose label says that it is private. A certificate beside it stays in view.
pub(super) fn private_keys(text: &str, secrets: &mut Vec<Range<usize>>) {
    const BEGIN: &str = "-----BEGIN ";
    for (start, _) in text.match_indices(BEGIN) {
        let block = text[start + BEGIN.len()..].split(BEGIN).next().unwrap_or_default();
        if block.split('-').next().is_some_and(|label| label.contains("PRIVATE KEY")) {
            secrets.push(start..start + BEGIN.len() + block.len());
        }
    }
}

/// The value of an `Authorization` header, without the header's name.
pub(super) fn authorizations(text: &str, secrets: &mut Vec<Range<usize>>) {
    for scheme in ["Bearer ", "bearer ", "Basic "] {
        for (at, _) in text.match_indices(scheme) {
            let start = at + scheme.len();
            let word = text[start..].split([' ', '\n', '"', '\'', ',']).next().unwrap_or_default();
            // "Basic plan" and "use Bearer authentication" are prose.
            let is_all = at == 0 && start + word.len() == text.trim_end().len() && scheme != "Basic ";
            if is_all || word.len() >= 8 && looks_random(word) {
                secrets.push(start..start + word.len());
            }
        }
    }
}

/// Whether the text has what words seldom have: a digit, or a capital that does not start it.
pub(super) fn looks_random(text: &str) -> bool {
    text.bytes().skip(1).any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
}

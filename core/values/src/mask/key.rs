//! What a name says about its value. The name is a key's, a variable's, a parameter's or an option's.

use std::borrow::Cow;

/// How likely a value is to be a secret.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    #[default]
    Open,
    /// A scalar may be a secret, but a map is a section of settings: `redis.auth`, `cookie`.
    IfScalar,
    /// The name mentions a secret, and may only describe one: `password_reset`, `secret_id`.
    Doubtful,
    /// The name is that of a secret: `db_password`.
    Secret,
    /// The program or a schema says so.
    Declared,
}

/// Whether text under the key `name` is masked.
/// `clientSecret`, `client-secret` and `client.secret` are read as `client_secret`.
pub fn is_secret_field(name: &str) -> bool {
    level_of(name, "") > Level::Open
}

/// `parent` is the key above, which says what a bare `key` or `auth` is for. It is empty if there is none.
pub(super) fn level_of(name: &str, parent: &str) -> Level {
    if has_telling_letters(name) { level_by_words(name, parent) } else { Level::Open }
}

/// Passes over most names quickly. Every word that can make a name secret holds one of these runs of letters.
#[rustfmt::skip]
fn has_telling_letters(name: &str) -> bool {
    let mut recent = [0; 3];
    name.bytes().any(|byte| {
        recent = [recent[1], recent[2], byte.to_ascii_lowercase()];
        matches!(
            &recent,
            b"aut" | b"bea" | b"coo" | b"cre" | b"jwt" | b"key" | b"mne" | b"otp" | b"pas" | b"pat" | b"pep"
                | b"pin" | b"psk" | b"sal" | b"sas" | b"tok" | b"web" | [_, b'p', b'w']
        )
    })
}

fn level_by_words(name: &str, parent: &str) -> Level {
    let name = snake_case(name);
    let mut words = words_backwards(&name).skip_while(|word| is_variant(word));
    let Some(last) = words.next() else { return Level::Open };
    let mut earlier = words.clone();
    let before = earlier.next();
    let by_last_word = match (before, last) {
        (None, "key" | "keys" | "auth" | "authentication") if parent.is_empty() => Level::Open,
        (None, "key" | "keys") => match words_backwards(&snake_case(parent)).next() {
            Some(owner) => {
                level_of_key(owner, last).min(if is_guarded(owner) { Level::Secret } else { Level::IfScalar })
            }
            None => Level::Open,
        },
        (Some(owner), "key" | "keys") => level_of_key(owner, last),
        (None, "auth") | (_, "authentication") => Level::IfScalar,
        (Some(_), "auth") | (Some("pass"), "word" | "phrase" | "code") => Level::Secret,
        (Some("auth"), "users" | "header" | "headers") | (Some("proxy"), "pass") => Level::Doubtful,
        (Some("webhook"), "url" | "uri" | "urls") => Level::IfScalar,
        // Kubernetes and Helm name a Secret in this way.
        (Some("pull"), "secrets") => return Level::Open,
        (_, "tokens") if words.clone().any(is_count) => return Level::Open,
        _ => level_of_word(last),
    };
    let level = match by_last_word {
        Level::Open | Level::IfScalar if !is_label(last) && mentions_secret(&name) => Level::Doubtful,
        level => level,
    };
    // Helm's `existingSecret` and `existingSecretKey` say where a secret is.
    if level > Level::Open && name.contains("existing_secret") { Level::Open } else { level }
}

fn level_of_word(word: &str) -> Level {
    const SECRETS: [&str; 11] = [
        "password",
        "passwords",
        "passwd",
        "passphrase",
        "passcode",
        "pwd",
        "secret",
        "secrets",
        "token",
        "credential",
        "credentials",
    ];
    const NOT_PASSWORDS: [&str; 8] =
        ["bypass", "compass", "surpass", "lowpass", "highpass", "bandpass", "multipass", "overpass"];
    match word {
        "authorization" | "bearer" | "creds" | "psk" | "mnemonic" | "masterauth" | "basicauth" => Level::Secret,
        "salt" | "pepper" | "pin" | "otp" | "totp" | "jwt" | "pat" | "sas" | "cookie" | "webhook" => Level::IfScalar,
        "tokens" => Level::Doubtful,
        _ if SECRETS.iter().any(|secret| word.ends_with(secret)) => Level::Secret,
        // As in `rootpw`. Two letters at the end of a long word are chance.
        _ if word.ends_with("pw") && word.len() <= 8 => Level::Secret,
        _ if word.ends_with("pass") && !NOT_PASSWORDS.contains(&word) => Level::Secret,
        // A variable's name gives words with no mark between them, as in `accountkey`.
        _ => match word.strip_suffix("key").or_else(|| word.strip_suffix("keys")) {
            Some("" | "don" | "hoc" | "hot" | "joc" | "tur" | "turn" | "val" | "whis") | None => Level::Open,
            Some(owner) if owner.ends_with("mon") => Level::Open,
            Some(owner) => level_of_key(owner, &word[owner.len()..]),
        },
    }
}

/// `noun` is `key` or `keys`, and `owner` is the word before it.
fn level_of_key(owner: &str, noun: &str) -> Level {
    match owner {
        // These are keys of data, or of a keyboard, or are meant to be published.
        "public" | "pub" | "publishable" | "foreign" | "partition" | "sort" | "range" | "shard" | "sharding"
        | "clustering" | "routing" | "binding" | "cache" | "topology" | "idempotency" | "dedup" | "group" | "row"
        | "object" | "unique" | "lookup" | "index" | "label" | "labels" | "tag" | "tags" | "attribute"
        | "attributes" | "annotation" | "message" | "time" | "level" | "name" | "hot" | "shortcut" | "ref"
        | "selector" | "expressions" | "tolerations" | "taints" | "items" | "exact" | "loose" | "masked"
        | "targeting" => Level::Open,
        _ if is_count(owner) => Level::Open,
        _ if is_guarded(owner) => Level::Secret,
        // A table has a primary key, and so has an Azure account. Helm's `passwordKey` names a field.
        "primary" | "password" => Level::Doubtful,
        _ if noun == "keys" => Level::Doubtful,
        _ => Level::Secret,
    }
}

/// Whether a key of this is a credential beyond doubt.
#[rustfmt::skip]
fn is_guarded(owner: &str) -> bool {
    matches!(
        owner,
        "api" | "access" | "secret" | "private" | "signing" | "encryption" | "master" | "jwt" | "hmac" | "tls"
            | "ssl" | "ssh"
    )
}

fn mentions_secret(name: &str) -> bool {
    const STARTS: [&str; 8] =
        ["password", "passwd", "passphrase", "credential", "bearer", "apikey", "privatekey", "accesskeysecret"];
    let mut next = "";
    words_backwards(name).any(|word| {
        let after = std::mem::replace(&mut next, word);
        word == "token"
            || word.starts_with("secret") && !word.starts_with("secretar")
            || STARTS.iter().any(|start| word.starts_with(start))
            || matches!(word, "api" | "private" | "signing" | "encryption" | "master") && after.starts_with("key")
    })
}

/// Whether the word only says which copy of a value is meant, or in what form: `client_key_data`, `token_old`.
#[rustfmt::skip]
fn is_variant(word: &str) -> bool {
    matches!(
        word,
        "data" | "value" | "values" | "content" | "contents" | "string" | "text" | "raw" | "json" | "pem" | "hex"
            | "base" | "b" | "hash" | "list" | "v" | "old" | "new" | "previous" | "current" | "next" | "primary"
            | "secondary" | "live" | "prod" | "production" | "staging" | "test" | "dev"
    )
}

fn is_count(word: &str) -> bool {
    matches!(word, "max" | "min" | "num" | "total" | "input" | "output" | "budget")
}

/// Whether a name that ends in this word labels a secret without holding it: `secretName`, `token_type`.
#[rustfmt::skip]
pub(super) fn is_label(word: &str) -> bool {
    matches!(
        word,
        "name" | "names" | "namespace" | "ref" | "refs" | "type" | "kind" | "mode" | "method" | "format"
            | "algorithm" | "alg" | "encoding" | "encoder" | "hashers" | "validators" | "policy" | "rules"
            | "strategy" | "provider" | "backend" | "issuer" | "audience" | "scope" | "scopes" | "field" | "pattern"
            | "regex" | "host" | "hostname" | "region" | "user" | "username" | "stdin"
    )
}

/// Whether a name that ends in this word holds an amount: `password_min_length`, `token_ttl`.
#[rustfmt::skip]
pub(super) fn is_quantity(word: &str) -> bool {
    matches!(
        word,
        "length" | "len" | "size" | "bits" | "bytes" | "count" | "limit" | "attempts" | "retries" | "rounds"
            | "cost" | "iterations" | "percentage" | "port" | "ttl" | "timeout" | "interval" | "lifetime"
            | "duration" | "age" | "period" | "validity" | "leeway" | "expiry" | "expires" | "expiration" | "in"
            | "time" | "ms" | "millis" | "sec" | "secs" | "seconds" | "minute" | "minutes" | "hours" | "days"
    )
}

/// The words of a name in snake case, last first. Digits at the end of a word are dropped, as in `password2`.
pub(super) fn words_backwards(name: &str) -> impl Iterator<Item = &str> + Clone {
    name.rsplit('_').map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit())).filter(|word| !word.is_empty())
}

/// Only the end of a very long name is read, because a list's name is read again for each of its items.
pub(super) fn snake_case(name: &str) -> Cow<'_, str> {
    const LONGEST_NAME: usize = 256;
    let name = (name.len().saturating_sub(LONGEST_NAME)..).find_map(|start| name.get(start..)).unwrap_or(name);
    let bytes = name.as_bytes();
    if bytes.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')) {
        return name.into();
    }
    let mut snake = String::with_capacity(name.len() + 4);
    for (at, character) in name.char_indices() {
        if character.is_ascii_uppercase() && at > 0 && bytes[at - 1].is_ascii_alphanumeric() {
            // A word starts after a small letter, or at the last capital of a run: `APIKey`.
            let ends_capitals = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if !bytes[at - 1].is_ascii_uppercase() || ends_capitals {
                snake.push('_');
            }
        }
        snake.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { '_' });
    }
    snake.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_test_passes_over_no_word_that_counts() {
        let source = include_str!("key.rs").split(|c: char| !c.is_ascii_lowercase());
        let words: std::collections::BTreeSet<&str> = source.collect();
        for name in words.iter().flat_map(|first| words.iter().map(move |last| format!("{first}_{last}"))) {
            assert_eq!(level_of(&name, "parent"), level_by_words(&name, "parent"), "{name}");
        }
    }
}

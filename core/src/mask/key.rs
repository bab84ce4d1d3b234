//! Which keys look as if they hold a secret.

const NAMES: [&str; 9] =
    ["api_key", "apikey", "password", "passwd", "pw", "token", "secret", "credentials", "authorization"];
const SUFFIXES: [&str; 9] =
    ["_key", "_secret", "_token", "_password", "_passphrase", "_credentials", "_credential", "_auth", "_authorization"];
/// As a variable's name gives them, with no mark between the words.
const RUN_TOGETHER: [&str; 9] = [
    "password",
    "clientsecret",
    "apisecret",
    "accesstoken",
    "refreshtoken",
    "authtoken",
    "apitoken",
    "accesskey",
    "privatekey",
];
const PREFIXES: [&str; 7] = ["api_key", "api_token", "secret", "password", "private_key", "access_token", "bearer"];

/// Whether values at or under the key `name` are masked.
/// `clientSecret`, `client-secret` and `client.secret` are read as `client_secret`.
pub fn is_secret_field(name: &str) -> bool {
    if name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')) {
        return matches_pattern(name);
    }
    // Splitting words alone would miss `passWord`.
    matches_pattern(&snake_case(name)) || matches_pattern(&name.to_ascii_lowercase())
}

fn matches_pattern(name: &str) -> bool {
    NAMES.contains(&name)
        || SUFFIXES.iter().chain(&RUN_TOGETHER).any(|suffix| name.ends_with(suffix))
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn snake_case(name: &str) -> String {
    let bytes = name.as_bytes();
    let mut snake = String::with_capacity(name.len() + 4);
    for (at, character) in name.char_indices() {
        if character.is_ascii_uppercase() && at > 0 && bytes[at - 1].is_ascii_alphanumeric() {
            // A word starts after a small letter, or at the last capital of a run: `APIKey`.
            let ends_capitals = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if !bytes[at - 1].is_ascii_uppercase() || ends_capitals {
                snake.push('_');
            }
        }
        snake.push(if matches!(character, '-' | '.' | ' ') { '_' } else { character.to_ascii_lowercase() });
    }
    snake
}

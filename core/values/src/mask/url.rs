//! Secrets that a URL or a database's address holds by position: a password, a token for a user, a webhook's path.

use std::ops::Range;

use super::token::looks_random;

/// A secret in a webhook's path is at least this long, and so is a token where a user's name is usual.
const TOKEN_LENGTH: usize = 16;

pub(super) fn url_secrets(text: &str, secrets: &mut Vec<Range<usize>>) {
    let (mut offset, mut before) = (0, "");
    for (at, url) in text.split("://").enumerate() {
        if at > 0 {
            let password = url_password(url);
            let user = token_as_user(before, url, password.clone());
            let found = [password, user, webhook_path(url)].into_iter().flatten();
            secrets.extend(found.map(|secret| offset + secret.start..offset + secret.end));
        }
        (offset, before) = (offset + url.len() + "://".len(), url);
    }
}

/// As in `https://TOKEN@host` and `https://TOKEN:x-oauth-basic@host`. `before` ends with the scheme.
fn token_as_user(before: &str, url: &str, password: Option<Range<usize>>) -> Option<Range<usize>> {
    const ACCOUNTS: [&str; 4] = ["git", "user", "admin", "root"];
    // Under other schemes a name with no password is an account, as in `postgres://app@db`.
    const TOKEN_SCHEMES: [&str; 7] = ["http", "https", "ws", "wss", "redis", "rediss", "nats"];
    let end = match &password {
        Some(password) => password.start - 1,
        None => url.split(|c: char| matches!(c, '/' | '?' | '#') || c.is_whitespace()).next()?.rfind('@')?,
    };
    let user = &url[..end];
    let scheme = before.rsplit(|c: char| !c.is_ascii_alphabetic()).next()?;
    let stands_alone =
        password.is_none_or(|password| matches!(&url[password], "" | "x" | "X" | "x-oauth-basic" | "api_token"));
    let takes_token = TOKEN_SCHEMES.iter().any(|known| scheme.eq_ignore_ascii_case(known));
    let is_token = stands_alone && takes_token && !ACCOUNTS.contains(&user);
    (is_token || user.len() >= TOKEN_LENGTH && looks_random(user)).then_some(0..end)
}

/// Whoever knows the URL of a chat's webhook can post to it.
fn webhook_path(url: &str) -> Option<Range<usize>> {
    let url = url.split(|c: char| matches!(c, '"' | '\'' | ',' | '?') || c.is_whitespace()).next()?;
    let (authority, path) = url.split_once('/')?;
    let host = authority.rsplit('@').next()?;
    let is_for_hooks = host.starts_with("hooks.")
        || host.starts_with("hook.")
        || host.contains("webhook.")
        || host == "api.telegram.org" && path.starts_with("bot")
        || host.contains("discord") && path.contains("webhooks/");
    if is_for_hooks {
        return Some(authority.len() + 1..url.len());
    }
    // A chat server of one's own has any host, and a path such as `/hooks/TOKEN`.
    let (_, rest) = path[path.find("hook")?..].split_once('/')?;
    let is_token = |part: &str| part.len() >= TOKEN_LENGTH && (looks_random(part) || !part.contains(['-', '_']));
    rest.split('/').any(is_token).then(|| url.len() - rest.len()..url.len())
}

/// `url` starts after `://`. People leave `@`, `/`, `#` and spaces in a password unescaped, so where
/// its end is in doubt this takes the later one.
fn url_password(url: &str) -> Option<Range<usize>> {
    let line = url.lines().next()?;
    let colon = line.find(|character: char| matches!(character, ':' | '/' | '?' | '#') || character.is_whitespace())?;
    let rest = line[colon..].strip_prefix(':').filter(|_| !line.starts_with('['))?;
    let first_at = rest.find('@')?;
    if is_port(&rest[..first_at]) {
        return None;
    }
    let tail = rest[first_at..].split(|character: char| character == '?' || character.is_whitespace()).next()?;
    // `/@scope/package` is a path.
    let (last_at, _) = tail.rmatch_indices('@').find(|(at, _)| !tail[..*at].ends_with('/'))?;
    Some(colon + 1..colon + 1 + first_at + last_at)
}

/// Whether what follows a colon is a port and then a path, a query or more text, rather than a password.
fn is_port(text: &str) -> bool {
    let after = text.trim_start_matches(|character: char| character.is_ascii_digit());
    text[..text.len() - after.len()].parse::<u16>().is_ok() && after.starts_with(['/', '?', ',', ';', ' '])
}

/// `user:password@tcp(host)/db`, which has no scheme.
pub(super) fn mysql_password(text: &str) -> Option<Range<usize>> {
    let end = text.rfind("@tcp(").or_else(|| text.rfind("@unix("))?;
    let colon = text[..end].find(':')?;
    (!text[colon..].starts_with("://")).then_some(colon + 1..end)
}

/// `user:password@host:port`, which has no scheme. Without a port it may as well be `user:ada@example.com`.
pub(super) fn bare_login_password(text: &str) -> Option<Range<usize>> {
    let (login, place) = text.rsplit_once('@')?;
    let (user, password) = login.split_once(':')?;
    let (host, port) = place.split(['/', '?']).next()?.rsplit_once(':')?;
    let is_address = port.parse::<u16>().is_ok() && !host.contains(char::is_whitespace);
    let is_user = !user.contains(|c: char| c == '/' || c.is_whitespace()) && !matches!(user, "sip" | "sips" | "jdbc");
    (is_address && is_user && !password.contains("://") && !password.starts_with("//"))
        .then_some(user.len() + 1..login.len())
}

/// `jdbc:oracle:thin:user/password@host`
pub(super) fn oracle_password(text: &str) -> Option<Range<usize>> {
    let login = &text[..text.rfind('@').filter(|_| text.starts_with("jdbc:oracle:"))?];
    Some(login.find('/')? + 1..login.len())
}

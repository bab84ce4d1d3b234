//! The grammar of `${secret:scheme:path}`.

/// Checks what follows `${secret:`, and gives the scheme.
pub(super) fn parse(text: &str, is_whole_value: bool) -> Result<&str, &'static str> {
    let (body, after) = text.split_once('}').ok_or("it has no closing brace")?;
    if !is_whole_value || !after.is_empty() {
        return Err("it must be the whole value, with no text around it");
    }
    let (scheme, path) = body.split_once(':').ok_or("expected ${secret:scheme:path}")?;
    let is_scheme = scheme.starts_with(|first: char| first.is_ascii_lowercase())
        && scheme.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if !is_scheme {
        return Err("a scheme is a lower-case letter, then lower-case letters, digits or '_'");
    }
    if path.is_empty() {
        return Err("the path is empty");
    }
    Ok(scheme)
}

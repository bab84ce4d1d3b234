//! Lays out text, so that the output needs no formatter.

const WIDTH: usize = 120;

/// `text` in lines that fit. The first starts with `first`, and the others with `rest`.
pub fn wrapped(first: &str, rest: &str, text: &str) -> String {
    let (mut lines, mut line, mut is_empty) = (String::new(), first.to_owned(), true);
    for word in text.split_whitespace() {
        if !is_empty && !fits(&format!("{line} {word}")) {
            lines += &format!("{line}\n");
            (line, is_empty) = (rest.to_owned(), true);
        }
        line += if is_empty { "" } else { " " };
        line += word;
        is_empty = false;
    }
    format!("{lines}{line}\n")
}

pub fn fits(line: &str) -> bool {
    line.chars().count() <= WIDTH
}

/// The texts that `write` gives, end to end.
pub fn each<T>(items: impl IntoIterator<Item = T>, write: impl FnMut(T) -> String) -> String {
    joined(items, "", write)
}

pub fn joined<T>(items: impl IntoIterator<Item = T>, separator: &str, write: impl FnMut(T) -> String) -> String {
    items.into_iter().map(write).collect::<Vec<_>>().join(separator)
}

/// `text`, with what is between backticks rewritten.
pub fn with_code(text: &str, rewrite: impl Fn(&str) -> String) -> String {
    each(text.split('`').enumerate(), |(at, part)| if at % 2 == 1 { rewrite(part) } else { part.into() })
}

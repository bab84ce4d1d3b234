//! Output. All text passes through here, so that none from a file can drive the terminal.

use std::{
    fmt::Write as _,
    io::{self, IsTerminal, Write},
};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use dagstack_config::inspect::is_unprintable;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const HINT: Style = AnsiColor::Cyan.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const ADDED: Style = AnsiColor::Green.on_default();

/// A longer cell pushes the rest of its own row along, and leaves the other rows alone.
const WIDEST_COLUMN: usize = 48;

/// Collects text for one stream until [`flush`](Self::flush).
pub struct Screen {
    stream: Box<dyn Write>,
    buffer: String,
    has_colour: bool,
    is_terminal: bool,
    is_closed: bool,
}

impl Screen {
    pub fn stdout() -> Screen {
        Screen::new(AutoStream::choice(&io::stdout()), io::stdout())
    }

    pub fn stderr() -> Screen {
        Screen::new(AutoStream::choice(&io::stderr()), io::stderr())
    }

    fn new(colour: ColorChoice, stream: impl Write + IsTerminal + 'static) -> Screen {
        Screen {
            buffer: String::new(),
            has_colour: colour != ColorChoice::Never,
            is_terminal: stream.is_terminal(),
            is_closed: false,
            stream: Box::new(stream),
        }
    }

    /// Part of a line.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.escaped(text, &[]);
        self
    }

    pub fn styled(&mut self, style: Style, text: &str) -> &mut Self {
        let style = if self.has_colour { style } else { PLAIN };
        let _ = write!(self.buffer, "{style}");
        self.text(text);
        let _ = write!(self.buffer, "{style:#}");
        self
    }

    /// A cell of a table, and the gap after it.
    pub fn cell(&mut self, style: Style, text: &str, width: usize) -> &mut Self {
        self.styled(style, text).text(&" ".repeat(width.saturating_sub(text.chars().count()) + 2))
    }

    pub fn table<const N: usize>(&mut self, heading: [&str; N], rows: Vec<[String; N]>) {
        let heading = heading.map(String::from);
        let rows = || [(STRONG, &heading)].into_iter().chain(rows.iter().map(|row| (PLAIN, row)));
        let widths: [usize; N] = std::array::from_fn(|column| width(rows().map(|(_, row)| &row[column])));
        for (style, row) in rows() {
            let last = row.iter().rposition(|cell| !cell.is_empty()).unwrap_or(0);
            for (cell, width) in row[..last].iter().zip(widths) {
                self.cell(style, cell, width);
            }
            self.styled(style, &row[last]).end_line();
        }
    }

    pub fn end_line(&mut self) -> &mut Self {
        self.buffer.push('\n');
        self
    }

    /// Text for a program, which gets it byte for byte. A terminal gets its control characters escaped.
    pub fn exact(&mut self, text: &str) -> &mut Self {
        if self.is_terminal {
            self.escaped(text, &['\n', '\t']);
        } else {
            self.buffer.push_str(text);
        }
        self
    }

    /// One line of JSON. The escapes that [`text`](Self::text) adds to it are JSON's own.
    pub fn json(&mut self, json: &impl serde::Serialize) -> &mut Self {
        self.text(&dagstack_values::json::exact::to_string(json)).end_line()
    }

    /// A reader that has gone, as `head` does, is no error.
    pub fn flush(&mut self) -> io::Result<()> {
        let written = self.stream.write_all(self.buffer.as_bytes()).and_then(|()| self.stream.flush());
        self.buffer.clear();
        self.is_closed = written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        if self.is_closed { Ok(()) } else { written }
    }

    /// For output without bound, which is flushed as it comes.
    pub fn is_full(&self) -> bool {
        self.buffer.len() > 256 * 1024
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn escaped(&mut self, text: &str, kept: &[char]) {
        for character in text.chars() {
            match character {
                _ if !is_unprintable(character) || kept.contains(&character) => self.buffer.push(character),
                '\n' => self.buffer.push_str("\\n"),
                _ => drop(write!(self.buffer, "\\u{:04x}", character as u32)),
            }
        }
    }
}

/// The width of a column with these cells.
pub fn width(cells: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
    let widths = cells.into_iter().map(|cell| cell.as_ref().chars().count());
    widths.filter(|width| *width <= WIDEST_COLUMN).max().unwrap_or(0)
}

/// Such as `1 error` or `2 errors`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

//! Turns a byte offset into a line and a column.

use crate::tree::Position;

pub(super) struct Lines {
    starts: Vec<u32>,
    /// The bytes that do not begin a character. With them, a column costs no walk along a long line.
    continuations: Vec<u32>,
}

impl Lines {
    /// `text` ends its lines with `\n`.
    pub fn of(text: &str) -> Lines {
        let mut lines = Lines { starts: vec![0], continuations: Vec::new() };
        for (byte, at) in text.bytes().zip(0..) {
            match byte {
                b'\n' => lines.starts.push(at + 1),
                0x80..=0xBF => lines.continuations.push(at),
                _ => {}
            }
        }
        lines
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = offset as u32;
        let line = self.starts.partition_point(|start| *start <= offset);
        let characters_before = |offset: u32| offset - self.continuations.partition_point(|at| *at < offset) as u32;
        Position { line: line as u32, column: characters_before(offset) - characters_before(self.starts[line - 1]) + 1 }
    }
}

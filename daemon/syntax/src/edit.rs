//! Changes to text.

use crate::{TextRange, TextSize, span};

/// In a list, edits are in order, do not overlap, and all refer to the text before any of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEdit {
    pub range: TextRange,
    pub text: String,
}

impl TextEdit {
    pub fn new(range: TextRange, text: impl Into<String>) -> TextEdit {
        TextEdit { range, text: text.into() }
    }

    pub fn apply(edits: &[TextEdit], old: &str) -> String {
        let mut new = String::with_capacity(old.len());
        let mut done = 0;
        for TextEdit { range, text } in edits {
            new.extend([&old[done..range.start().into()], text]);
            done = range.end().into();
        }
        new + &old[done..]
    }

    /// The edits that bring `old` back.
    pub fn inverse(edits: &[TextEdit], old: &str) -> Vec<TextEdit> {
        let mut added = TextSize::new(0);
        let mut removed = TextSize::new(0);
        let invert = |TextEdit { range, text }: &TextEdit| {
            let start = range.start() + added - removed;
            (added, removed) = (added + TextSize::of(text), removed + range.len());
            TextEdit::new(TextRange::at(start, TextSize::of(text)), &old[*range])
        };
        edits.iter().map(invert).collect()
    }

    /// One edit that covers all that differs between two texts.
    pub fn between(old: &str, new: &str) -> TextEdit {
        const BLOCK: usize = 256;
        let a = old.as_bytes();
        let b = new.as_bytes();
        let equal = |(a, b): &(&[u8], &[u8])| a == b;
        let same =
            a.chunks_exact(BLOCK).zip(b.chunks_exact(BLOCK)).take_while(equal).count() * BLOCK;
        let rest = a[same..].iter().zip(&b[same..]).take_while(|(a, b)| a == b).count();
        let start = old.floor_char_boundary(same + rest);
        let a = &a[start..];
        let b = &b[start..];
        let same =
            a.rchunks_exact(BLOCK).zip(b.rchunks_exact(BLOCK)).take_while(equal).count() * BLOCK;
        let rest =
            a.iter().rev().zip(b.iter().rev()).skip(same).take_while(|(a, b)| a == b).count();
        let end = old.ceil_char_boundary(old.len() - same - rest);
        TextEdit::new(span(start, end), &new[start..new.len() - (old.len() - end)])
    }
}

/// The line end that a text uses.
pub fn line_end(text: &str) -> &'static str {
    match memchr::memchr2(b'\r', b'\n', text.as_bytes()).map(|at| &text.as_bytes()[at..]) {
        Some([b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    }
}

/// Text with `\n` for each line end.
pub fn plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

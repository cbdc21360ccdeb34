//! Indents a listing as Stella does. No line moves, and no comment is lost.

use super::layout::{Head, Layout, Span, StockLine, text_range};
use rustc_hash::FxHashSet;
use stockflow_syntax::{Key, TextEdit};

const SPACES: [char; 2] = [' ', '\t'];

struct Tidier<'a> {
    text: &'a str,
    edits: Vec<TextEdit>,
}

impl Tidier<'_> {
    fn put(&mut self, span: Span, new: &str) {
        if self.text[span.clone()] != *new {
            self.edits.push(TextEdit::new(text_range(span), new));
        }
    }

    /// The spaces that start at an offset.
    fn gap(&self, start: usize) -> Span {
        start..self.text.len() - self.text[start..].trim_start_matches(SPACES).len()
    }

    fn indent(&mut self, line_start: usize, width: usize) {
        self.put(self.gap(line_start), &" ".repeat(width));
    }

    /// One space on each side of the `=` that ends at an offset.
    fn space_sign(&mut self, end: usize) {
        self.put(self.text[..end - 1].trim_end_matches(SPACES).len()..end - 1, " ");
        let gap = self.gap(end);
        let is_blank = self.text[gap.end..].chars().next().is_none_or(|c| c == '\n' || c == '\r');
        self.put(gap, if is_blank { "" } else { " " });
    }

    /// A further line keeps any indentation beyond what marks it as one.
    fn further_lines(&mut self, value: Span, outer: usize) {
        for (at, _) in self.text[value.clone()].match_indices('\n') {
            let gap = self.gap(value.start + at + 1);
            let rest = &self.text[gap.end..];
            if rest.starts_with("Points:") {
                self.indent(gap.start, outer);
            } else if !rest.starts_with(['\n', '\r']) && gap.len() < outer + 12 {
                self.indent(gap.start, outer + 12);
            }
        }
    }
}

pub(super) fn tidy(text: &str, layout: &Layout) -> Vec<TextEdit> {
    let mut tidier = Tidier { text, edits: Vec::new() };
    // The flows of the last stock, and whether a label has come since.
    let mut flows = FxHashSet::default();
    let mut is_labelled = false;
    let mut outer = 0;
    for entry in &layout.entries {
        if entry.head == Head::Stock {
            let names = StockLine::read(text, entry.value.clone()).flows.into_iter();
            flows = names.map(|(name, _)| Key::new(&text[name])).collect();
            is_labelled = false;
        }
        if let Some(label) = &entry.label {
            is_labelled = true;
            tidier.indent(label.start, 4);
        }
        if entry.head != Head::Init {
            let is_nested = is_labelled && flows.contains(&Key::new(&text[entry.name.clone()]));
            outer = if is_nested { 8 } else { 0 };
        }
        tidier.indent(entry.range.start, if entry.head == Head::Init { outer + 4 } else { outer });
        if text[..entry.value.start].ends_with('=') {
            tidier.space_sign(entry.value.start);
        }
        tidier.further_lines(entry.value.clone(), outer);
        for (_, value) in &entry.properties {
            tidier.indent(
                text[..value.start].rfind(['\n', '\r']).map_or(0, |end| end + 1),
                outer + 4,
            );
            tidier.further_lines(value.clone(), outer);
        }
    }
    tidier.edits.sort_by_key(|edit| edit.range.start());
    tidier.edits
}

//! Tables, for CSV files and for summaries.

use std::io::Write;
use std::path::Path;
use stockflow_api::run::{push_number, push_text};
use stockflow_api::{Control, Error};

/// The rows that a summary shows of one table.
const ROWS_SHOWN: usize = 40;

pub(super) struct Table<'a> {
    file: &'a mut dyn Write,
    path: &'a Path,
    control: &'a Control,
    line: Vec<u8>,
}

impl<'a> Table<'a> {
    pub(super) fn new(file: &'a mut dyn Write, path: &'a Path, control: &'a Control) -> Table<'a> {
        Table { file, path, control, line: Vec::new() }
    }

    pub(super) fn texts(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        texts.into_iter().for_each(|text| push_text(&mut self.line, text.as_ref()));
        self
    }

    /// One that is undefined is an empty cell.
    pub(super) fn numbers(
        &mut self,
        values: impl IntoIterator<Item = impl Into<Option<f64>>>,
    ) -> &mut Self {
        for value in values {
            match value.into().filter(|value: &f64| !value.is_nan()) {
                Some(value) => push_number(&mut self.line, value),
                None => self.line.push(b','),
            }
        }
        self
    }

    pub(super) fn end_row(&mut self) -> Result<(), Error> {
        self.line.pop();
        self.line.push(b'\n');
        self.file.write_all(&self.line).map_err(|error| Error::writing(self.path, &error))?;
        self.line.clear();
        self.control.check()
    }
}

/// Columns under headings, after a line break.
pub(super) fn aligned<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut rows = rows.into_iter();
    let shown: Vec<[String; N]> =
        [headings.map(String::from)].into_iter().chain(rows.by_ref().take(ROWS_SHOWN)).collect();
    let widths: [usize; N] = std::array::from_fn(|at| {
        shown.iter().map(|row| row[at].chars().count().min(60)).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    let more =
        Some(rows.count()).filter(|&count| count > 0).map(|count| format!("... and {count} more"));
    crate::lines(shown.iter().map(line).chain(more))
}

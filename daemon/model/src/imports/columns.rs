//! Tables of numbers that an analysis reads: observations, and lists of runs.

use crate::Names;
use stockflow_formats::sheet::{Cell, Column, Sheet};

pub struct DataColumn {
    pub heading: String,
    /// It holds only words, or nothing.
    pub is_remarks: bool,
    /// One for each row that holds anything, with `None` for a gap. The error is a clause that names a cell.
    pub values: Result<Vec<Option<f64>>, String>,
}

/// Reads a file as imports are read, whether its headings run across or down.
pub fn columns(names: Names<'_>, bytes: &[u8], file_name: &str) -> Result<Vec<DataColumn>, String> {
    let is_name = |heading: &str| !heading.is_empty() && names.find(heading).is_ok();
    let read = |horizontal| Sheet::read(bytes, file_name, None, horizontal, &is_name);
    let numbers = |sheet: &Sheet| {
        let named = sheet.columns.iter().filter(|column| is_name(&column.heading));
        named.flat_map(Column::values).filter(|cell| sheet.number(cell).is_ok()).count()
    };
    let sheet = std::cmp::max_by_key(read(true)?, read(false)?, numbers);
    if !sheet.has_heading(&is_name) {
        return Err("has no heading that names a variable of this model".into());
    }
    let stray =
        sheet.columns.iter().filter(|column| column.is_past_headings && sheet.may_split_numbers);
    if let Some(cell) = stray.flat_map(Column::values).find(|cell| sheet.number(cell).is_ok()) {
        return Err(format!(
            "has `{}` in row {}, past the last heading; a number with a comma needs quotes",
            cell.text, cell.row
        ));
    }
    let height = sheet.columns.iter().map(|column| column.cells.len()).max().unwrap_or(0);
    // A row with no number in it is blank, a note, or a line of units.
    let has_number = |&row: &usize| {
        let mut cells = sheet.columns.iter().filter_map(|column| column.cells.get(row));
        cells.any(|cell| sheet.number(cell).is_ok() || cell.is_figure())
    };
    let rows: Vec<usize> = (0..height).filter(has_number).collect();
    let convert = |column: &Column| {
        let value = |&row: &usize| {
            let cell = column.cells.get(row).filter(|cell| !cell.is_gap());
            cell.map(|cell| sheet.number(cell)).transpose()
        };
        DataColumn {
            heading: column.heading.clone(),
            is_remarks: !column.values().any(Cell::is_figure),
            values: rows.iter().map(value).collect(),
        }
    };
    let is_used = |column: &&Column| !column.heading.is_empty() || column.values().count() > 0;
    Ok(sheet.columns.iter().filter(is_used).map(convert).collect())
}

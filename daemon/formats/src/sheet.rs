//! Reads a text file or a worksheet as columns under headings, as people really save them.

use calamine::{Data, Reader};
use std::io::Cursor;

/// What spreadsheets and statistics programs write for a value that is missing.
const GAPS: [&str; 10] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"];

#[derive(Clone, Default)]
pub struct Cell {
    pub text: String,
    /// A workbook's own number, which needs no parsing.
    exact: Option<f64>,
    /// It holds a formula, but not the formula's result.
    is_uncomputed: bool,
    /// From 1.
    pub row: usize,
    pub column: usize,
}

pub struct Column {
    pub heading: String,
    /// The row of headings ends before it, as when a comma in a number has split a cell.
    pub is_past_headings: bool,
    /// One for each row below the headings.
    pub cells: Vec<Cell>,
}

pub struct Sheet {
    pub columns: Vec<Column>,
    /// The character before a fraction, if the file's numbers or its separator show it.
    decimal: Option<char>,
    /// Commas separate its columns, so one inside a number shifts the rest of its row.
    pub may_split_numbers: bool,
}

type Rows = Vec<Vec<Cell>>;

impl Sheet {
    /// `is_name` tells which row holds the headings, and so which character separates them.
    pub fn read(
        bytes: &[u8],
        file_name: &str,
        worksheet: Option<&str>,
        horizontal: bool,
        is_name: &dyn Fn(&str) -> bool,
    ) -> Result<Sheet, String> {
        match file_name.to_lowercase().rsplit('.').next() {
            Some("xlsx" | "xlsm" | "xlsb" | "xls" | "ods") => {
                Sheet::from_workbook(bytes, worksheet, horizontal, is_name)
            }
            Some("xml") => Err("is XML, from which importing is not supported".into()),
            _ => Ok(Sheet::from_text(bytes, horizontal, is_name)),
        }
    }

    fn from_text(bytes: &[u8], horizontal: bool, is_name: &dyn Fn(&str) -> bool) -> Sheet {
        // Excel on Windows saves plain CSV in the Western code page. A byte order mark wins over either.
        let is_utf_8 = str::from_utf8(bytes).is_ok();
        let text =
            if is_utf_8 { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 }.decode(bytes).0;
        let read = |separator: u8| {
            let sheet = Sheet::new(split(&text, separator), horizontal, is_name);
            let named = sheet.columns.iter().filter(|column| is_name(&column.heading)).count();
            let stray = sheet
                .columns
                .iter()
                .filter(|column| column.heading.is_empty() && column.values().count() > 0);
            ((named, std::cmp::Reverse(stray.count()), separator == b','), separator, sheet)
        };
        let mut best = read(b',');
        for separator in [b';', b'\t']
            .into_iter()
            .filter(|separator| text.as_bytes().contains(separator) || *separator == b';')
        {
            best = std::cmp::max_by_key(read(separator), best, |(score, ..)| *score);
        }
        let (_, separator, sheet) = best;
        // Spreadsheets separate with `;` where the comma is the decimal sign, and with `,` where it is not.
        let usual = match separator {
            b',' => Some('.'),
            b';' if text.contains(';') && text.contains(',') => Some(','),
            _ => None,
        };
        Sheet {
            decimal: sheet.decimal.or(usual),
            may_split_numbers: separator == b',' && !horizontal,
            ..sheet
        }
    }

    fn from_workbook(
        bytes: &[u8],
        worksheet: Option<&str>,
        horizontal: bool,
        is_name: &dyn Fn(&str) -> bool,
    ) -> Result<Sheet, String> {
        let mut workbook =
            calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
        let names = workbook.sheet_names();
        let wanted = |name: &&String| {
            worksheet.is_none_or(|wanted| wanted.to_lowercase() == name.to_lowercase())
        };
        // A cover or a page of notes may come before the data.
        let mut first = None;
        for name in names.iter().filter(wanted) {
            let sheet = Sheet::from_worksheet(&mut workbook, name, horizontal, is_name);
            if sheet.as_ref().is_ok_and(|sheet| sheet.has_heading(is_name)) {
                return sheet;
            }
            first.get_or_insert(sheet);
        }
        first.unwrap_or_else(|| {
            let wanted = worksheet.unwrap_or_default();
            Err(format!("has no worksheet `{wanted}`, only {}", names.join(", ")))
        })
    }

    fn from_worksheet(
        workbook: &mut calamine::Sheets<Cursor<&[u8]>>,
        name: &str,
        horizontal: bool,
        is_name: &dyn Fn(&str) -> bool,
    ) -> Result<Sheet, String> {
        let range = workbook.worksheet_range(name).map_err(unreadable)?;
        let (top, left) = range.start().unwrap_or_default();
        let row = |(cells, row): (&[Data], usize)| {
            let cell = |(data, column): (&Data, usize)| {
                let exact = if let Data::Float(value) = data { Some(*value) } else { None };
                Cell {
                    text: data.to_string().trim().to_owned(),
                    exact,
                    is_uncomputed: false,
                    row,
                    column,
                }
            };
            cells.iter().zip(left as usize + 1..).map(cell).collect()
        };
        let mut rows: Rows = range.rows().zip(top as usize + 1..).map(row).collect();
        // Programs that write workbooks leave their formulas for a spreadsheet to work out.
        let formulas = workbook.worksheet_formula(name).unwrap_or_default();
        let origin = formulas.start().unwrap_or_default();
        let result = |down: usize, across: usize| {
            range
                .get_value((origin.0 + down as u32, origin.1 + across as u32))
                .unwrap_or(&Data::Empty)
        };
        // Some give each an empty text, which is a real result only where a formula can make one.
        let is_blank = |data: &Data| data.to_string().is_empty();
        let none_is_computed = formulas.used_cells().all(|(down, across, formula)| {
            is_blank(result(down, across)) && !formula.contains(['"', '!'])
        });
        for (down, across, formula) in formulas.used_cells() {
            if !none_is_computed && *result(down, across) != Data::Empty {
                continue;
            }
            let row = origin.0 as usize + down;
            let column = origin.1 as usize + across;
            let text = format!("={formula}");
            let cell =
                Cell { text, exact: None, is_uncomputed: true, row: row + 1, column: column + 1 };
            let (Some(down), Some(across)) =
                (row.checked_sub(top as usize), column.checked_sub(left as usize))
            else {
                continue;
            };
            rows.resize_with(rows.len().max(down + 1), Vec::new);
            let cells = &mut rows[down];
            cells.resize_with(cells.len().max(across + 1), Cell::default);
            cells[across] = cell;
        }
        Ok(Sheet::new(rows, horizontal, is_name))
    }

    fn new(rows: Rows, horizontal: bool, is_name: &dyn Fn(&str) -> bool) -> Sheet {
        let rows = if horizontal { transpose(rows) } else { rows };
        // Titles and notes may stand above the headings.
        let names_in = |row: &Vec<Cell>| row.iter().filter(|cell| is_name(&cell.text)).count();
        let top = rows
            .iter()
            .take(50)
            .enumerate()
            .max_by_key(|&(at, row)| (names_in(row), std::cmp::Reverse(at)));
        let top = top.map_or(0, |(at, _)| at);
        let width = rows.get(top).map_or(0, Vec::len);
        let column = |(at, mut cells): (usize, Vec<Cell>)| Column {
            heading: cells.remove(0).text,
            is_past_headings: at >= width,
            cells,
        };
        let columns: Vec<Column> = transpose(rows.into_iter().skip(top).collect())
            .into_iter()
            .enumerate()
            .map(column)
            .collect();
        let decimal =
            columns.iter().flat_map(Column::values).find_map(|cell| decimal_sign(&cell.text));
        Sheet { columns, decimal, may_split_numbers: false }
    }

    pub fn has_heading(&self, is_name: &dyn Fn(&str) -> bool) -> bool {
        self.columns.iter().any(|column| is_name(&column.heading))
    }

    /// The error is a clause that names the cell.
    pub fn number(&self, cell: &Cell) -> Result<f64, String> {
        let fault = |what: &str| {
            format!("has `{}` in row {}, column {}, which {what}", cell.text, cell.row, cell.column)
        };
        if let Some(value) = cell.exact {
            return Ok(value);
        } else if cell.is_uncomputed {
            return Err(fault(
                "has no saved result; open the workbook in a spreadsheet and save it",
            ));
        }
        let (text, scale) =
            cell.text.strip_suffix('%').map_or((&*cell.text, 1.0), |text| (text, 100.0));
        let decimal = match (self.decimal, decimal_sign(text)) {
            (Some(in_file), Some(in_cell)) if in_file != in_cell => {
                return Err(fault(&format!(
                    "does not use `{in_file}` for decimals as the rest do"
                )));
            }
            (None, None) if text.contains(',') && is_numeric(text) => {
                return Err(fault("may have a decimal comma or a thousands comma"));
            }
            (in_file, in_cell) => in_file.or(in_cell).unwrap_or('.'),
        };
        let is_grouping =
            |c: char| c != decimal && matches!(c, '.' | ',' | ' ' | '\'' | '\u{a0}' | '\u{202f}');
        let whole = text.split(decimal).next().unwrap_or(text).trim_end();
        let well_grouped = whole.split(is_grouping).skip(1).all(|group| group.len() == 3);
        let plain = text.replace(is_grouping, "").replace(decimal, ".").replace('−', "-");
        let value = plain.parse::<f64>().ok().filter(|_| well_grouped);
        value.map(|value| value / scale).ok_or_else(|| fault("is not a number"))
    }
}

impl Cell {
    pub fn is_gap(&self) -> bool {
        GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(&self.text))
    }

    /// It was meant as a number, as `$5`, `(0.25)` and `#DIV/0!` were, whether or not it can be read.
    pub fn is_figure(&self) -> bool {
        let bare = self.text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '#');
        bare.starts_with(char::is_numeric)
            || self.text.starts_with('=')
            || self.text.starts_with('#') && self.text.ends_with(['!', '?']) && !bare.contains(' ')
    }
}

impl Column {
    pub fn values(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| !cell.text.is_empty())
    }
}

fn unreadable(error: calamine::Error) -> String {
    format!("is not a workbook that can be read: {error}")
}

fn is_numeric(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_digit() || "+-−.,eE%' \u{a0}\u{202f}".contains(c))
}

/// The decimal sign that a number proves. `1,234` and `1.234` prove nothing.
fn decimal_sign(text: &str) -> Option<char> {
    let at = text.rfind(['.', ',']).filter(|_| is_numeric(text))?;
    let before = &text[..at];
    let sign = char::from(text.as_bytes()[at]);
    let after = &text[at + 1..];
    if before.contains(sign) {
        return None;
    }
    let leading = before.trim_start_matches(['+', '-', '−']);
    let could_group =
        after.len() == 3 && (1..=3).contains(&leading.len()) && !leading.starts_with('0');
    (!could_group || after.contains(['e', 'E'])).then_some(sign)
}

fn split(text: &str, separator: u8) -> Rows {
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(separator).trim(csv::Trim::All);
    let mut rows = Rows::new();
    let bytes = text.as_bytes();
    for record in reader.from_reader(bytes).into_records().map_while(Result::ok) {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        rows.resize_with(rows.len() + blank_lines(bytes, start), Vec::new);
        let row = rows.len() + 1;
        let fields = rejoined(&record).into_iter().zip(1..);
        rows.push(
            fields.map(|(text, column)| Cell { text, row, column, ..Cell::default() }).collect(),
        );
    }
    rows
}

/// How many empty lines the reader passes over at `start`. In one column, each is a blank cell.
fn blank_lines(bytes: &[u8], start: usize) -> usize {
    let is_break = |byte: &&u8| matches!(byte, b'\r' | b'\n');
    let (before, after) = bytes.split_at(start);
    let breaks = before.iter().rev().take_while(is_break).chain(after.iter().take_while(is_break));
    let ending = if breaks.clone().any(|&byte| byte == b'\n') { b'\n' } else { b'\r' };
    breaks.filter(|&&byte| byte == ending).count().saturating_sub(usize::from(start > 0))
}

/// A record's fields, with each unquoted `name[a,b]` put together again.
fn rejoined(record: &csv::StringRecord) -> Vec<String> {
    let mut fields = Vec::with_capacity(record.len());
    let mut at = 0;
    while let Some(field) = record.get(at) {
        let mut end = at + 1;
        if field.contains('[') && !field.contains(']') {
            let bracket = (end..record.len()).find(|&next| record[next].contains(['[', ']']));
            end = bracket.filter(|&last| !record[last].contains('[')).map_or(end, |last| last + 1);
        }
        fields.push((at + 1..end).fold(field.to_owned(), |text, next| text + "," + &record[next]));
        at = end;
    }
    fields
}

fn transpose(rows: Rows) -> Rows {
    let mut columns: Rows = Vec::new();
    for (at, row) in rows.into_iter().enumerate() {
        columns.resize_with(columns.len().max(row.len()), Vec::new);
        for (column, cell) in columns.iter_mut().zip(row) {
            column.resize_with(at, Cell::default);
            column.push(cell);
        }
    }
    columns
}

//! Between the protocol's types and the service's.

use std::path::PathBuf;
use stockflow_api::{Error, Position, Problem};
use stockflow_workspace::TextChange;
use stockflow_workspace::features::Sort;
use tower_lsp::{jsonrpc, ls_types as lsp};

pub(crate) fn position(position: lsp::Position) -> Position {
    Position { line: position.line, column: position.character }
}

pub(crate) fn positions(range: lsp::Range) -> (Position, Position) {
    (position(range.start), position(range.end))
}

pub(crate) fn range((start, end): (Position, Position)) -> lsp::Range {
    lsp::Range::new(
        lsp::Position::new(start.line, start.column),
        lsp::Position::new(end.line, end.column),
    )
}

pub(crate) fn change(change: lsp::TextDocumentContentChangeEvent) -> TextChange {
    TextChange { range: change.range.map(positions), text: change.text }
}

pub(crate) fn edit((start, end, text): (Position, Position, String)) -> lsp::TextEdit {
    lsp::TextEdit::new(range((start, end)), text)
}

/// `None` unless it names a file on this computer, or a Windows share.
pub(crate) fn local_path(uri: &lsp::Uri) -> Option<PathBuf> {
    let host = uri.authority().map_or("", |authority| authority.host());
    let is_local = cfg!(windows) || host.is_empty() || host.eq_ignore_ascii_case("localhost");
    let is_file = uri.scheme().as_str().eq_ignore_ascii_case("file");
    Some(uri.to_file_path().filter(|_| is_file && is_local)?.into_owned())
}

pub(crate) fn markup(markdown: impl Into<String>, is_understood: bool) -> lsp::MarkupContent {
    match (is_understood, markdown.into()) {
        (true, value) => lsp::MarkupContent { kind: lsp::MarkupKind::Markdown, value },
        (false, text) => {
            lsp::MarkupContent { kind: lsp::MarkupKind::PlainText, value: plain(&text) }
        }
    }
}

/// The service's Markdown has only fences and escapes to take out.
fn plain(markdown: &str) -> String {
    let mut text = String::new();
    let mut fence = None;
    for line in markdown.split_inclusive('\n') {
        let ticks = line.len() - line.trim_start_matches('`').len();
        match fence {
            None if ticks >= 3 => fence = Some(ticks),
            Some(length) if ticks >= length => fence = None,
            Some(_) => text += line,
            None => {
                let mut rest = line.chars();
                while let Some(letter) = rest.next() {
                    text.extend(if letter == '\\' { rest.next() } else { Some(letter) });
                }
            }
        }
    }
    text.trim_end().into()
}

pub(crate) fn diagnostic(problem: &Problem) -> lsp::Diagnostic {
    let position = |line: u32, column: u32| lsp::Position::new(line - 1, column - 1);
    lsp::Diagnostic {
        range: lsp::Range::new(
            position(problem.line, problem.column),
            position(problem.end_line, problem.end_column),
        ),
        severity: Some(if problem.is_error() {
            lsp::DiagnosticSeverity::ERROR
        } else {
            lsp::DiagnosticSeverity::WARNING
        }),
        code: Some(lsp::NumberOrString::String(problem.code.into())),
        source: Some("stockflow".into()),
        message: format!("{}\n{}", problem.message, problem.hint),
        ..lsp::Diagnostic::default()
    }
}

pub(crate) fn failure(error: Error) -> jsonrpc::Error {
    const REQUEST_FAILED: i64 = -32803;
    jsonrpc::Error {
        code: REQUEST_FAILED.into(),
        message: format!("{}. {}", error.message, error.hint).into(),
        data: Some(serde_json::json!(error)),
    }
}

pub(crate) fn kinds(sort: Sort, knows_later: bool) -> (lsp::SymbolKind, lsp::CompletionItemKind) {
    use lsp::{CompletionItemKind as Item, SymbolKind as Symbol};
    match sort {
        Sort::Stock => (Symbol::CLASS, Item::CLASS),
        Sort::Flow => (Symbol::METHOD, Item::METHOD),
        Sort::Aux | Sort::Parameter => (Symbol::VARIABLE, Item::VARIABLE),
        Sort::Table => (Symbol::PROPERTY, Item::PROPERTY),
        Sort::Submodel => (Symbol::MODULE, Item::MODULE),
        Sort::Dimension => (Symbol::ENUM, Item::ENUM),
        Sort::Element if knows_later => (Symbol::ENUM_MEMBER, Item::ENUM_MEMBER),
        Sort::Element => (Symbol::CONSTANT, Item::VALUE),
        Sort::Macro | Sort::Builtin => (Symbol::FUNCTION, Item::FUNCTION),
        Sort::Unit => (Symbol::CONSTANT, Item::UNIT),
        Sort::Keyword | Sort::Number | Sort::Operator | Sort::Comment => {
            (Symbol::KEY, Item::KEYWORD)
        }
    }
}

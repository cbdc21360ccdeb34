//! Problems and errors for the terminal.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use std::io::{ErrorKind, Write};
use stockflow_api::{Error, Problem};

/// An error shows this many of the problems behind it.
const PROBLEMS_SHOWN: usize = 20;

/// Colours are kept only on a terminal. A reader that has gone, such as `head`, is no error.
pub fn print(text: &str) {
    let _ = anstream::stdout().write_all(text.as_bytes());
}

/// Standard output for a table. A reader that has gone is no error here either, but a full disk is.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        match std::io::stdout().write(bytes) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(bytes.len()),
            written => written,
        }
    }

    fn flush(&mut self) -> std::io::Result<()> {
        match std::io::stdout().flush() {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            flushed => flushed,
        }
    }
}

pub fn problems(problems: &[Problem]) -> String {
    let renderer = Renderer::styled();
    let render = |problem: &Problem| {
        let (excerpt, fault) = &problem.excerpt;
        let level = if problem.is_error() { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(&problem.message).id(problem.code);
        let line = problem.line as usize;
        let column = problem.column as usize;
        let label = problem.variable.as_ref().map(|name| format!("in {name}"));
        let mark = AnnotationKind::Primary.span(fault.clone()).label(label);
        let snippet = Snippet::source(excerpt).line_start(line).annotation(mark);
        // The column is worked out from the excerpt, unless that lacks the start of its line.
        let is_whole = !excerpt.is_empty() && excerpt[..fault.start].chars().count() + 1 == column;
        let place = Origin::path(&problem.file).line(line).char_column(column);
        let group = match is_whole {
            true => title.element(snippet.path(&problem.file)),
            false => title.element(place).elements((!excerpt.is_empty()).then_some(snippet)),
        };
        renderer.render(&[group.element(Level::HELP.message(printable(&problem.hint)))]) + "\n\n"
    };
    problems.iter().map(render).collect()
}

pub fn error(error: &Error) {
    let details = problems(&error.issues[..error.issues.len().min(PROBLEMS_SHOWN)]);
    let hint = error.issues.is_empty().then(|| Level::HELP.message(printable(&error.hint)));
    let report = Level::ERROR.primary_title(&error.message).id(error.code.as_str()).elements(hint);
    let _ = writeln!(anstream::stderr(), "{details}{}", Renderer::styled().render(&[report]));
}

pub fn warning(message: &str) {
    let report = annotate_snippets::Group::with_title(Level::WARNING.primary_title(message));
    let _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[report]));
}

/// Text from a model must not reach the terminal as control codes.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn count((count, noun): (usize, &str)) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

//! Reads a list of checks, one to a line.

use crate::error::{Result, invalid};

const FORMS: &str = "Write `always`, `eventually` or `finally` and a condition, `given NAME = NUMBER; ...`, \
    `given nothing`, `tolerance SHARE` or `tolerance off`.";

/// The share of a stock's greatest size by which it may move when DT is halved.
const TOLERANCE: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum When {
    Always,
    Eventually,
    Finally,
}

pub(super) struct Assertion {
    pub line: usize,
    pub text: String,
    pub when: When,
    pub condition: String,
}

/// The assertions about one run.
pub(super) struct Section {
    pub line: usize,
    pub given: Option<String>,
    pub overrides: Vec<(String, f64)>,
    /// `None` if DT is not to be halved.
    pub tolerance: Option<f64>,
    pub assertions: Vec<Assertion>,
}

fn setting(text: &str) -> Option<(String, f64)> {
    // Two settings with a comma between them must not pass for one with a long name.
    let (name, value) =
        text.rsplit_once('=').filter(|(name, _)| name.contains('"') || !name.contains('='))?;
    Some((name.trim().to_owned(), value.trim().parse().ok()?))
}

/// A `#` starts a comment, unless it is in a quoted name or in an equation's own comment.
fn without_comment(line: &str) -> &str {
    let mut closer = None;
    let starts_comment = |c: char| {
        match (closer, c) {
            (None, '"') => closer = Some('"'),
            (None, '{') => closer = Some('}'),
            _ => closer = closer.filter(|&wanted| wanted != c),
        }
        c == '#' && closer.is_none()
    };
    line.split(starts_comment).next().unwrap_or(line).trim()
}

/// The first section is about the model as it stands. A tolerance holds for its section and those after.
pub(super) fn parse(text: &str) -> Result<Vec<Section>> {
    let mut done = Vec::new();
    let mut section = Section {
        line: 0,
        given: None,
        overrides: Vec::new(),
        tolerance: Some(TOLERANCE),
        assertions: Vec::new(),
    };
    for (text, line) in text.lines().map(without_comment).zip(1..) {
        if text.is_empty() {
            continue;
        }
        let unreadable =
            || invalid(format!("line {line} of the checks, `{text}`, cannot be read"), FORMS);
        let (word, rest) = text.split_once([' ', '\t', ':']).ok_or_else(unreadable)?;
        let rest = rest.trim();
        let mut assert = |when| {
            section.assertions.push(Assertion {
                line,
                text: text.into(),
                when,
                condition: rest.into(),
            })
        };
        match word.to_lowercase().as_str() {
            "always" => assert(When::Always),
            "eventually" => assert(When::Eventually),
            "finally" => assert(When::Finally),
            "tolerance" if rest.eq_ignore_ascii_case("off") => section.tolerance = None,
            "tolerance" => {
                let share = rest.parse().ok().filter(|&share: &f64| share >= 0.0);
                section.tolerance = Some(share.ok_or_else(unreadable)?);
            }
            "given" => {
                let given = (!rest.eq_ignore_ascii_case("nothing")).then(|| rest.to_owned());
                let settings =
                    given.iter().flat_map(|settings| settings.split_terminator(';')).map(setting);
                let overrides = settings.collect::<Option<_>>().ok_or_else(unreadable)?;
                let next = Section {
                    line,
                    given,
                    overrides,
                    tolerance: section.tolerance,
                    assertions: Vec::new(),
                };
                done.push(std::mem::replace(&mut section, next));
            }
            _ => return Err(unreadable()),
        }
    }
    done.push(section);
    Ok(done)
}

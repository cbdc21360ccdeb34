//! Entities in character data and attribute values.

use std::borrow::Cow;

/// The character of the entity that `raw` starts with, and the entity's length.
pub(super) fn entity(raw: &str) -> Option<(char, usize)> {
    const LONGEST: usize = 16;
    let length = raw.bytes().take(LONGEST).position(|byte| byte == b';')? + 1;
    let decoded = quick_xml::escape::unescape(&raw[..length]).ok()?;
    Some((decoded.chars().next()?, length))
}

/// Visits each run of plain text and each entity, as it is written and as it is meant.
///
/// A bad entity stands for itself.
pub(super) fn parts(raw: &str, mut visit: impl FnMut(&str, &str)) {
    let mut done = 0;
    for at in memchr::memchr_iter(b'&', raw.as_bytes()) {
        if let Some((c, length)) = entity(&raw[at..]).filter(|_| at >= done) {
            visit(&raw[done..at], &raw[done..at]);
            done = at + length;
            visit(&raw[at..done], c.encode_utf8(&mut [0; 4]));
        }
    }
    visit(&raw[done..], &raw[done..]);
}

pub(super) fn decode(raw: &str) -> Cow<'_, str> {
    if !raw.contains('&') {
        return raw.into();
    }
    let mut decoded = String::with_capacity(raw.len());
    parts(raw, |_, meant| decoded.push_str(meant));
    decoded.into()
}

pub fn escape_text(text: &str) -> Cow<'_, str> {
    quick_xml::escape::partial_escape(text)
}

/// For a value in double quotes.
pub fn escape_attribute(value: &str) -> String {
    let value = escape_text(value).replace('"', "&quot;");
    value.replace('\n', "&#10;").replace('\r', "&#13;").replace('\t', "&#9;")
}

//! The embedded font, which has Arial's widths, and the measuring of text.

use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};
use std::sync::LazyLock;

pub const DATA: &[u8] = include_bytes!("../fonts/LiberationSans-Regular.ttf");
pub const FAMILIES: &str = "Liberation Sans, Arial, Helvetica, sans-serif";
/// The distance between lines, in font sizes.
pub const LEADING: f64 = 1.2;

/// In font sizes. What the font lacks is mostly square, as Chinese is.
fn look_up(c: char) -> f64 {
    let advance = FontRef::new(DATA).ok().and_then(|font| {
        let metrics = font.glyph_metrics(Size::new(2048.0), LocationRef::default());
        metrics.advance_width(font.charmap().map(c)?)
    });
    advance.map_or(1.0, |advance| f64::from(advance) / 2048.0)
}

pub fn width(text: &str, size: f64) -> f64 {
    static ASCII: LazyLock<Vec<f64>> = LazyLock::new(|| ('\0'..='~').map(look_up).collect());
    let advance = |c: char| ASCII.get(c as usize).copied().unwrap_or_else(|| look_up(c));
    text.chars().map(advance).sum::<f64>() * size
}

/// Breaks at spaces, and at the text's own line ends.
pub fn wrap(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let mut line = String::new();
        let mut used = 0.0;
        for word in paragraph.split_whitespace() {
            let needed = width(word, size);
            if !line.is_empty() && used + needed > room {
                lines.push(std::mem::take(&mut line));
                used = 0.0;
            }
            line.extend([if line.is_empty() { "" } else { " " }, word]);
            used += needed + width(" ", size);
        }
        lines.push(line);
    }
    lines
}

/// Cuts out the middle of what is too long, since names often differ only at their ends.
pub fn shorten(text: &str, size: f64, room: f64) -> String {
    if width(text, size) <= room {
        return text.into();
    }
    let half = |chars: &mut dyn Iterator<Item = char>| -> Vec<char> {
        let mut left = (room - size) / 2.0;
        let fits = |c: &char| {
            left -= width(c.encode_utf8(&mut [0; 4]), size);
            left >= 0.0
        };
        chars.take_while(fits).collect()
    };
    let end = half(&mut text.chars().rev());
    half(&mut text.chars()).into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}

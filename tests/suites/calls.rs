//! The block that calls commands over MCP.

use crate::support::Client;
use serde_json::Value;

/// The expected value of a key that must be missing, which `null` does not match.
const ABSENT: &str = "(absent)";

pub fn run(agent: &mut Client, body: &str) -> Result<(), String> {
    let body = body.replace("\n ", " ");
    let mut lines = body.lines().peekable();
    while let Some(line) = lines.next() {
        let (command, arguments) = line.split_once(' ').unwrap_or((line, "{}"));
        let got = agent.call(command, parse(arguments)?);
        let expectation = lines.next_if(|next| next.starts_with('>'));
        let wanted = parse(expectation.map_or("{}", |next| &next[1..]))?;
        if !is_like(&got, &wanted) || got.get("error").is_some() != wanted.get("error").is_some() {
            return Err(format!("`{line}`\nwanted {wanted}\ngot {got}"));
        }
    }
    Ok(())
}

fn parse(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("{error} in `{text}`"))
}

/// Objects may have further keys, `*words*` is any text with those words, and a last item `"..."`
/// is any further items.
fn is_like(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (Value::Object(got), Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| match got.get(key) {
                Some(got) => is_like(got, wanted),
                None => wanted == ABSENT,
            })
        }
        (Value::Array(got), Value::Array(wanted)) => {
            let (items, has_length) = match wanted.strip_suffix(&["...".into()]) {
                Some(first) => (first, got.len() >= first.len()),
                None => (&wanted[..], got.len() == wanted.len()),
            };
            has_length && got.iter().zip(items).all(|(got, wanted)| is_like(got, wanted))
        }
        (Value::String(got), Value::String(wanted)) => {
            match wanted.strip_prefix('*').and_then(|rest| rest.strip_suffix('*')) {
                Some(words) => got.contains(words),
                None => got == wanted,
            }
        }
        _ => match (got.as_f64(), wanted.as_f64()) {
            (Some(got), Some(wanted)) => (got - wanted).abs() <= 1e-9 + 1e-6 * wanted.abs(),
            _ => got == wanted,
        },
    }
}

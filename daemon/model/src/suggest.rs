//! "Did you mean".

use stockflow_syntax::Key;

/// The value of the candidate that is spelt most like `wanted`, if one is close.
pub fn closest<'a, T>(wanted: &Key, candidates: impl Iterator<Item = (&'a Key, T)>) -> Option<T> {
    let wanted = wanted.as_str();
    let letters = |word: &str| word.bytes().fold(0u64, |set, byte| set | 1 << (byte % 64));
    let wanted_letters = letters(wanted);
    let mut limit = (wanted.len() / 3).clamp(1, 4);
    let mut best = None;
    for (key, value) in candidates {
        let key = key.as_str();
        // Each edit changes the length by at most one, and the set of letters by at most two.
        if key.len().abs_diff(wanted.len()) > limit
            || (letters(key) ^ wanted_letters).count_ones() as usize > 2 * limit
            || key.len() > 500
        {
            continue;
        }
        let distance = strsim::osa_distance(key, wanted);
        if (1..=limit).contains(&distance) && distance < wanted.len() {
            (best, limit) = (Some(value), distance - 1);
        }
    }
    best
}

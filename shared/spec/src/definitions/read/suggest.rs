//! What to tell someone who wrote a word that is not valid.

use crate::text;

/// The candidate that `word` is a slip of the fingers for.
///
/// Likeness alone would take `targetFormat` for `targetMethod`, and following that advice would
/// change what a definition means.
pub fn slip_for<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = letters(word);
    let close = candidates.into_iter().filter(|candidate| {
        let meant = letters(candidate);
        let same_start = written.chars().next() == meant.chars().next();
        let slips = if meant.len() >= 8 && same_start { 2 } else { 1 };
        written.len().abs_diff(meant.len()) <= slips
            && strsim::osa_distance(&written, &meant) <= slips
    });
    let close: Vec<_> = close.collect();
    // Two swapped letters leave too little likeness in a word as short as `url`.
    text::nearest(word, close.iter().copied()).or(close.first().copied())
}

/// Whether `word` is the start of `key`, as `from` is of `fromClause`.
pub fn abbreviates(word: &str, key: &str) -> bool {
    let written = letters(word);
    written.len() >= 3 && letters(key).starts_with(&written)
}

/// Names what was probably `meant`, or else lists what is valid.
pub fn remedy<'a>(meant: Option<&str>, valid: impl IntoIterator<Item = &'a str>) -> String {
    if let Some(meant) = meant {
        return format!("did you mean {meant}?");
    }
    match valid.into_iter().collect::<Vec<_>>()[..] {
        [only] => format!("use {only}"),
        ref several => format!("use one of {}", several.join(", ")),
    }
}

fn letters(word: &str) -> String {
    word.to_lowercase().replace([' ', '_', '-'], "")
}

//! Users' text in SQL.

use std::path::Path;

use sluss_spec::{Error, Result};

pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

pub fn path_text(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    path.to_str().map(str::to_owned).ok_or_else(|| {
        Error::refused(format!("the path {} is not UTF-8", path.display()))
            .remedy("move the project to a folder whose path is")
    })
}

/// The glob pattern for exactly this file. DuckDB takes every path for a pattern.
pub fn pattern(path: &str) -> String {
    if !path.contains(['*', '?', '[']) {
        return path.to_owned();
    }
    let escaped = path.chars().map(|c| match c {
        '*' | '?' | '[' => format!("[{c}]"),
        // Patterns are split at backslashes, even within brackets.
        '\\' => "?".to_owned(),
        plain => plain.to_string(),
    });
    escaped.collect()
}

/// What follows each place where `word` stands by itself in `sql`, strings and comments included.
/// Both are in lower case.
pub(super) fn after_word<'a>(sql: &'a str, word: &'a str) -> impl Iterator<Item = &'a str> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    sql.match_indices(word)
        .map(|(start, word)| (&sql[..start], &sql[start + word.len()..]))
        .filter(move |(before, after)| !before.ends_with(in_word) && !after.starts_with(in_word))
        .map(|(_, after)| after)
}

/// Whether `sql`, in lower case, may refer to `name`.
pub(super) fn mentions(sql: &str, name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let spellings = [name.replace('"', "\"\""), name.replace('\'', "''")];
    (spellings.iter()).any(|spelling| after_word(sql, spelling).next().is_some())
}

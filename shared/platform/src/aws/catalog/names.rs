//! Names, types and comments as Glue and Athena take them.

const LONGEST_BYTES: usize = 255;
const DIGEST_LENGTH: usize = 8;

/// For a database or a table, which Athena wants in lower-case ASCII letters, digits and `_`.
pub fn identifier(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let name = name.to_lowercase().replace('-', "_");
    if name.chars().all(is_plain) {
        return shortened(name);
    }
    with_digest(&name.replace(|c| !is_plain(c), "_"), &name)
}

/// Engines take a column's exact name from the Iceberg metadata.
pub fn column(name: &str) -> String {
    shortened(name.to_lowercase())
}

pub fn column_type(iceberg_type: &str) -> String {
    match iceberg_type {
        "long" => "bigint".to_owned(),
        "timestamptz" => "timestamp".to_owned(),
        same => same.replace(' ', ""),
    }
}

pub fn comment(description: &str) -> String {
    let words = description.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    start(&words.join(" "), LONGEST_BYTES).to_owned()
}

fn shortened(name: String) -> String {
    match name.len() {
        ..=LONGEST_BYTES => name,
        _ => with_digest(&name, &name),
    }
}

/// The digest tells names apart that have lost what made them differ.
fn with_digest(readable: &str, original: &str) -> String {
    let readable = start(readable, LONGEST_BYTES - DIGEST_LENGTH - 1);
    let digest = blake3::hash(original.as_bytes()).to_hex();
    format!("{readable}_{}", &digest[..DIGEST_LENGTH])
}

fn start(text: &str, most_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(most_bytes)]
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn plain_names_stay_readable() {
        assert_eq!(identifier("Sluss-prod_shop"), "sluss_prod_shop");
        assert_eq!(identifier("orders__lines"), "orders__lines");
        assert_eq!(column("__exportedAt"), "__exportedat");
    }

    #[test]
    fn other_names_fit_and_stay_apart() {
        let long = |letter: &str, end| letter.repeat(300) + end;
        let names = [
            "räkor".to_owned(),
            "råkor".to_owned(),
            "r_kor".to_owned(),
            long("a", "1"),
            long("a", "2"),
            long("å", "1"),
            long("å", "2"),
        ];
        for fit in [identifier, column] {
            let fitted: HashSet<String> = names.iter().map(|name| fit(name)).collect();
            assert_eq!(fitted.len(), names.len());
            assert!(fitted.iter().all(|name| name.len() <= LONGEST_BYTES));
        }
        assert!(names.iter().all(|name| identifier(name).is_ascii()));
    }

    #[test]
    fn a_comment_is_one_short_line() {
        assert_eq!(comment(" Net,\r\nin\0öre\n"), "Net, in öre");
        assert_eq!(comment(&"å".repeat(300)), "å".repeat(127));
    }
}

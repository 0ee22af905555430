//! Single values as text: reading them exactly, and writing them back.

pub mod number;
pub mod time;

/// `true` and `false` in any case.
pub fn read_boolean(text: &[u8]) -> Option<bool> {
    if text.eq_ignore_ascii_case(b"true") {
        Some(true)
    } else if text.eq_ignore_ascii_case(b"false") {
        Some(false)
    } else {
        None
    }
}

/// Also the spellings that mean a Boolean only where one is declared.
pub fn read_declared_boolean(text: &[u8]) -> Option<bool> {
    match text.to_ascii_lowercase().as_slice() {
        b"1" | b"t" | b"y" | b"yes" => Some(true),
        b"0" | b"f" | b"n" | b"no" => Some(false),
        other => read_boolean(other),
    }
}

/// `\x` and two hex digits a byte.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().map(|byte| format!("{byte:02x}"));
    std::iter::once("\\x".to_owned()).chain(digits).collect()
}

//! The encoding that an XML declaration names.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use quick_xml::Reader;
use quick_xml::events::Event;
use sluss_spec::text::quoted;
use sluss_spec::{Error, Result};

pub fn declared(head: &[u8]) -> Result<Option<&'static Encoding>> {
    match head {
        [b'<', 0, ..] => return Ok(Some(UTF_16LE)),
        [0, b'<', ..] => return Ok(Some(UTF_16BE)),
        _ => {}
    }
    let Ok(Event::Decl(declaration)) = Reader::from_reader(head.trim_ascii_start()).read_event()
    else {
        return Ok(None);
    };
    let Some(label) = declaration.encoding().transpose().map_err(super::broken)? else {
        return Ok(None);
    };
    // The library would take any byte in ASCII for a letter of Windows-1252.
    if label.to_lowercase().ends_with("ascii") {
        return Ok(None);
    }
    let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::data(format!("its encoding {} is not known", quoted(&label)))
            .remedy("set fileEncoding in the sourcefile, such as windows-1252")
    })?;
    // A declaration that could be read as it is cannot be in UTF-16, whatever it says.
    Ok(Some(encoding.output_encoding()))
}

/// The encoding of a text whose sourcefile has `set` one. A declaration goes first, but may be
/// wrong. Text in another encoding is hardly ever valid UTF-8, so the bytes speak for or against that.
pub fn reconciled(head: &[u8], set: &'static Encoding) -> &'static Encoding {
    let Ok(Some(declared)) = declared(head) else {
        return set;
    };
    // The head may end inside a character.
    let is_utf8 = (str::from_utf8(head).err()).is_none_or(|error| error.error_len().is_none());
    if declared == UTF_8 && !is_utf8 || set == UTF_8 && is_utf8 && declared.is_ascii_compatible() {
        set
    } else {
        declared
    }
}

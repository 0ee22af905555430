//! One JSON object a line on stdout, which Lambda sends to CloudWatch. No line holds a cell's value.

use std::io::{self, Write};
use std::panic;

use jiff::Timestamp;
use serde_json::{Value, json};
use sluss_spec::{Error, ErrorKind};

#[derive(Clone, Copy)]
pub enum Level {
    Info,
    Warn,
    Error,
}

/// `fields` are objects, whose members follow the time, the level and the message.
pub fn write(level: Level, message: &str, fields: impl IntoIterator<Item = Value>) {
    let level = match level {
        Level::Info => "INFO",
        Level::Warn => "WARN",
        Level::Error => "ERROR",
    };
    let mut line = json!({ "timestamp": Timestamp::now(), "level": level, "message": message });
    for object in fields {
        if let (Value::Object(line), Value::Object(members)) = (&mut line, object) {
            line.extend(members);
        }
    }
    // There is nowhere else to say that this has failed.
    writeln!(io::stdout().lock(), "{line}").ok();
}

/// What may be logged of an error. Its details quote rows, and so can any error about content.
pub fn summary(error: &Error) -> &str {
    match error.kind {
        ErrorKind::Data => "the content cannot be taken as it is",
        _ => &error.message,
    }
}

/// Says only where, because a panic's message can quote the text that was being read.
pub fn report_panics() {
    panic::set_hook(Box::new(|panic| {
        let at = panic.location().map(ToString::to_string);
        write(Level::Error, "panicked", [json!({ "at": at })]);
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_quotes_no_cell() {
        let of_content = Error::data(r#"row 7: "Åsa" is not an Integer"#);
        assert!(!summary(&of_content).contains("Åsa"));
        let of_a_rebuild = Error::refused("delivery 3 does not fit").detail("row 7: Åsa");
        assert_eq!(summary(&of_a_rebuild), "delivery 3 does not fit");
    }
}

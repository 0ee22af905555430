//! Finds the records of a JSON file: lines, the items of an array, or one document.

use std::ops::Range;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType};
use serde::{Deserialize, Serialize};
use sluss_spec::{Error, Result};

use super::too_deep;
use crate::input::text::Pending;

/// Where the file stands between two records.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Splitter {
    #[default]
    Outside,
    AfterBracket,
    AfterItem,
    AfterComma,
}

impl Splitter {
    /// Adds the whole records at the start of `pending`, and returns the length that it has used.
    pub fn cut(&mut self, pending: &Pending, records: &mut Vec<Range<usize>>) -> Result<usize> {
        let bytes = pending.bytes;
        let broken = |at: usize, problem: &dyn std::fmt::Display| {
            Error::data(format!(
                "{}: the JSON is broken: {problem}",
                pending.line_of(at)
            ))
            .remedy("mend the file, or have it sent again")
        };
        let mut at = 0;
        loop {
            at = bytes.len() - bytes[at..].trim_ascii_start().len();
            *self = match (*self, bytes.get(at)) {
                (_, None) => return Ok(at),
                (Self::Outside, Some(b'[')) => Self::AfterBracket,
                (Self::AfterBracket | Self::AfterItem, Some(b']')) => Self::Outside,
                (Self::AfterItem, Some(b',')) => Self::AfterComma,
                (Self::AfterItem, _) => return Err(broken(at, &"expected `,` or `]`")),
                _ => {
                    let mut parser = Jiter::new(&bytes[at..]).with_allow_inf_nan();
                    let parsed = parser.next_skip().map(|()| at + parser.current_index());
                    match parsed {
                        // A number may go on in what has not been read yet.
                        Ok(end) if end == bytes.len() && !pending.is_all => return Ok(at),
                        Ok(end) => {
                            records.push(at..end);
                            at = end;
                        }
                        Err(error) if is_too_deep(&error) => {
                            return Err(too_deep().within(pending.line_of(at)));
                        }
                        Err(error) if may_go_on(&error, bytes.len() - at) && !pending.is_all => {
                            return Ok(at);
                        }
                        Err(error) => return Err(broken(at + error.index, &error.error_type)),
                    }
                    if *self != Self::Outside {
                        *self = Self::AfterItem;
                    }
                    continue;
                }
            };
            at += 1;
        }
    }

    pub fn finish(self) -> Result<()> {
        if self == Self::Outside {
            return Ok(());
        }
        Err(
            Error::data("the JSON array is never closed, so the file is cut short")
                .remedy("have the file sent again"),
        )
    }
}

fn is_too_deep(error: &JiterError) -> bool {
    error.error_type == JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded)
}

/// Whether the error is so near the end that more bytes could mend it.
fn may_go_on(error: &JiterError, length: usize) -> bool {
    const LONGEST_TOKEN: usize = r"\ud83d\ude00".len();
    error.index + LONGEST_TOKEN >= length
}

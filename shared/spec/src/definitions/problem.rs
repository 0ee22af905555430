//! The files that are read, and what is found wrong in them.

use std::fmt::{self, Display};

use crate::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceText {
    /// As it is shown to users.
    pub path: String,
    pub text: String,
}

/// One mistake in a file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub path: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub remedy: Option<String>,
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            path, line, column, ..
        } = self;
        write!(f, "{path}:{line}:{column}: {}", self.message)?;
        match &self.remedy {
            Some(remedy) => write!(f, "\n  fix:  {remedy}"),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub path: &'a str,
    pub line: usize,
    pub column: usize,
}

impl Place<'_> {
    pub fn problem(self, message: impl Display, remedy: impl Display) -> Problem {
        self.locate(Error::invalid(message).remedy(remedy))
    }

    pub fn locate(self, error: Error) -> Problem {
        Problem {
            path: self.path.to_owned(),
            line: self.line,
            column: self.column,
            message: error.message,
            remedy: error.hints.into_iter().next().map(|hint| hint.text),
        }
    }
}

impl Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

//! Deciding, before anything runs, that a user's SQL is one query.
//!
//! The driver runs all statements but the last as it prepares them, and `COPY` may write any file
//! that may be read, so this is part of the sandbox. DuckDB's own parser decides: another could
//! disagree with it on where a string or a comment ends.

use duckdb::Connection;
use serde::Deserialize;
use sluss_spec::{Error, Result};

use super::failure::MEND;
use super::session::engine_error;
use super::syntax::after_word;

/// The first two change settings in spite of the lock, and write files. The others run SQL that is
/// computed, and so cannot be checked.
const REFUSED_FUNCTIONS: [&str; 5] = [
    "enable_logging",
    "enable_profiling",
    "json_execute_serialized_sql",
    "query",
    "query_table",
];

/// A syntax error anywhere but in a string, a quoted name or a comment.
const STRAY: &str = "\u{1}";

pub(super) struct Query<'a> {
    /// Without a closing semicolon.
    pub text: &'a str,
    /// Whether it has a `PIVOT` whose columns are known only once it has run.
    pub columns_depend_on_data: bool,
}

impl<'a> Query<'a> {
    pub fn check(connection: &Connection, sql: &'a str) -> Result<Self> {
        let parser = Parser(connection);
        if sql.contains('\0') {
            return Err(Error::refused("the SQL holds a NUL character").remedy("write chr(0)"));
        }
        let (text, rest) = match parser.parse(sql)? {
            Parsed::Invalid(message) => return Err(Error::refused(message).remedy(MEND)),
            Parsed::Nothing => return Err(not_a_query("there is no SQL to run")),
            _ => parser.split_first(sql)?,
        };
        if !matches!(parser.parse(rest)?, Parsed::Nothing) {
            return Err(Error::refused("the SQL has more than one statement")
                .remedy("run one query at a time"));
        }
        // Alone, DuckDB shows only the default schema, where no table is.
        let words = text.split_whitespace().map(str::to_ascii_lowercase);
        let shows_tables = words.eq(["show", "tables"]);
        let text = if shows_tables {
            "SHOW ALL TABLES"
        } else {
            text
        };

        // Only a query can stand in a FROM clause.
        let tree = match parser.parse(&format!("FROM ({text}\n)"))? {
            Parsed::Selects(tree) => Some(tree.to_ascii_lowercase()),
            Parsed::Other => None,
            Parsed::Invalid(_) | Parsed::Nothing => {
                return Err(not_a_query("only queries can be run: tables are read-only"));
            }
        };
        let called = |function: &&str| match &tree {
            Some(tree) => tree.contains(&format!(r#""function_name":"{function}""#)),
            None => may_call(text, function),
        };
        if let Some(function) = REFUSED_FUNCTIONS.into_iter().find(called) {
            return Err(Error::refused(format!("{function}() is not available"))
                .remedy("query the tables by name, as in FROM shop.orders"));
        }
        Ok(Self {
            text,
            columns_depend_on_data: tree.is_none(),
        })
    }
}

fn not_a_query(message: &str) -> Error {
    Error::refused(message)
        .remedy("start with SELECT, FROM, WITH, PIVOT, DESCRIBE, SUMMARIZE or SHOW")
}

/// Judges by the text where DuckDB gives no syntax tree, and so errs towards yes.
fn may_call(sql: &str, function: &str) -> bool {
    let sql = sql.to_ascii_lowercase();
    let has_escaped_name = sql.contains("u&\"");
    has_escaped_name
        || after_word(&sql, function).any(|after| {
            let next = after.trim_start_matches(|c: char| !c.is_ascii_graphic() || c == '"');
            ["(", "--", "/*"].iter().any(|sign| next.starts_with(sign))
        })
}

enum Parsed {
    /// Only blanks, comments and semicolons.
    Nothing,
    /// Their syntax tree, as JSON.
    Selects(String),
    /// Valid, but not plain `SELECT`s. A `PIVOT` that does not list its columns is among these.
    Other,
    Invalid(String),
}

struct Parser<'a>(&'a Connection);

impl Parser<'_> {
    fn parse(&self, sql: &str) -> Result<Parsed> {
        #[derive(Deserialize)]
        struct Answer {
            error_type: Option<String>,
            #[serde(default)]
            error_message: String,
        }
        let json: String = (self.0)
            .query_row("SELECT json_serialize_sql(?::VARCHAR)", [sql], |row| {
                row.get(0)
            })
            .map_err(engine_error)?;
        // A tree is left unparsed: it can be very deep, and holds infinities that are not JSON.
        if json.starts_with(r#"{"error":false,"statements":[{"#) {
            return Ok(Parsed::Selects(json));
        }
        let answer: Answer = serde_json::from_str(&json)?;
        Ok(match answer.error_type {
            None => Parsed::Nothing,
            Some(_) if answer.error_message.starts_with("Only SELECT") => Parsed::Other,
            Some(_) => Parsed::Invalid(format!("Parser Error: {}", answer.error_message)),
        })
    }

    /// Splits valid SQL at the first semicolon that ends a statement. That is the first one whose
    /// replacement by a stray character makes the SQL invalid.
    fn split_first<'s>(&self, sql: &'s str) -> Result<(&'s str, &'s str)> {
        let semicolons: Vec<usize> = sql.match_indices(';').map(|(at, _)| at).collect();
        let (mut low, mut high) = (0, semicolons.len());
        while low < high {
            let middle = low.midpoint(high);
            match self.parse(&sql.replacen(';', STRAY, middle + 1))? {
                Parsed::Invalid(_) => high = middle,
                _ => low = middle + 1,
            }
        }
        Ok(sql.split_at(semicolons.get(low).copied().unwrap_or(sql.len())))
    }
}

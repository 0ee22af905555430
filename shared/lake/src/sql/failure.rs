//! What a user is told when a query fails.

use sluss_spec::{Error, text};

use super::Catalogued;
use super::session::without_excerpt;
use super::syntax::mentions;

pub(super) const MEND: &str =
    "mend the SQL; sluss tables lists the tables, and DESCRIBE shows the columns of one";

pub(super) struct Failures<'a> {
    pub sql: &'a str,
    pub tables: &'a [Catalogued],
}

impl Failures<'_> {
    /// For the SQL as the user wrote it, where the line that DuckDB quotes is theirs.
    pub fn verbatim(&self, error: &duckdb::Error) -> Error {
        self.explain(&error.to_string())
    }

    /// For the user's SQL within some of Sluss's own.
    pub fn wrapped(&self, error: &duckdb::Error) -> Error {
        self.explain(&without_excerpt(error))
    }

    fn explain(&self, message: &str) -> Error {
        let mut lines = message.lines().filter(|line| !line.trim().is_empty());
        let headline = lines.next().unwrap_or_default();
        let error = Error::refused(headline);
        if let Some(name) = missing_table(headline) {
            // DuckDB's own suggestion knows only the tables that the query mentions.
            let excerpt = lines.skip_while(|line| !line.starts_with("LINE "));
            let error = excerpt.fold(error, Error::detail);
            return error.remedy(match self.nearest_table(name) {
                Some(table) => format!("did you mean {table}? sluss tables lists them all"),
                None => "sluss tables lists the tables".to_owned(),
            });
        }
        if headline.starts_with("Out of Memory") {
            // DuckDB goes on to advise settings, which are locked.
            return error.remedy("select fewer columns or rows, or use a larger engine");
        }
        let remedy = if headline.starts_with("Permission") {
            "a query reads only the project's tables, which sluss tables lists"
        } else {
            MEND
        };
        lines.fold(error, Error::detail).remedy(remedy)
    }

    fn nearest_table(&self, name: &str) -> Option<String> {
        let sql = self.sql.to_ascii_lowercase();
        let bare = name.rsplit('.').next().unwrap_or(name);
        let names = self.tables.iter().map(|table| table.entry.name.as_str());
        let nearest = text::nearest(bare, names)?;
        let namesakes = self.tables.iter().filter(|t| t.entry.name == nearest);
        let table = namesakes.max_by_key(|table| mentions(&sql, table.system.as_str()))?;
        Some(format!("{}.{nearest}", table.system))
    }
}

/// The table that a query has failed for want of, perhaps with its system in front.
pub fn missing_table(headline: &str) -> Option<&str> {
    let rest = headline.strip_prefix("Catalog Error: Table with name ")?;
    let (name, _) = rest.split_once(" does not exist")?;
    Some(name.trim_matches('"'))
}

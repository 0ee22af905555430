//! Finding rows that repeat a key.

use sluss_platform::Platform;
use sluss_spec::records::DataFile;
use sluss_spec::{Context, Result};

use super::session::{Setup, engine_error};
use super::syntax::{identifier, joined};

/// In order, the `__row` of each row whose key equals that of a row with a lower `__row`.
///
/// The files have the same columns. NULL equals NULL, and without a key nothing repeats.
pub fn repeated_rows(platform: &Platform, files: &[DataFile], key: &[&str]) -> Result<Vec<i64>> {
    if files.is_empty() || key.is_empty() {
        return Ok(Vec::new());
    }
    let mut setup = Setup::new(platform)?;
    let files = setup.admit(files.iter().map(|file| &file.at))?;
    let session = setup.lock()?;
    let key = joined(key.iter().map(|column| identifier(column)));
    let sql = format!(
        "SELECT __row FROM read_parquet({files})
         QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY __row) > 1
         ORDER BY __row"
    );
    (session.connection.prepare(&sql))
        .and_then(|mut statement| statement.query_map([], |row| row.get(0))?.collect())
        .map_err(engine_error)
        .within(|| "looking for repeated keys")
}

//! The warehouse's file, open for writing.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use duckdb::Connection;
use sluss_lake::syntax::{identifier, literal, path_text};
use sluss_lake::{connect, without_excerpt};
use sluss_platform::{Platform, local};
use sluss_spec::definitions::Warehouse;
use sluss_spec::{Context, Error, Result};
use tempfile::TempDir;

/// The file is attached under a name that no system can have.
pub const CATALOG: &str = "_warehouse";

const BASE_MEMORY_BYTES: u64 = 512 << 20;
/// DuckDB holds the index of a primary key in memory, and a second one until the commit.
const MEMORY_BYTES_A_KEY: u64 = 400;

pub struct Place {
    pub file: PathBuf,
    lock: PathBuf,
}

/// The fields are dropped in this order.
pub struct Database {
    pub connection: Connection,
    scratch: TempDir,
    _turn: File,
}

impl Place {
    pub fn of(platform: &Platform, warehouse: &Warehouse) -> Result<Self> {
        let (Some(project), Some(path)) = (&platform.project, &warehouse.path) else {
            return Err(Error::refused("a DuckDB file needs a path, on one machine")
                .remedy("give the warehouse a path or, on a stack, type: postgresql"));
        };
        Ok(Self {
            file: project.join(path),
            lock: local::data_folder(project).join("warehouse.lock"),
        })
    }
}

impl Database {
    pub fn open(platform: &Platform, place: &Place) -> Result<Self> {
        Self::attach(platform, place).within(|| format!("opening {}", place.file.display()))
    }

    fn attach(platform: &Platform, place: &Place) -> Result<Self> {
        // Sluss's own workers take turns. DuckDB's lock does not wait, nor keep out another thread.
        let turn = File::create(&place.lock)?;
        turn.lock()?;
        fs::create_dir_all(&platform.scratch)?;
        fs::create_dir_all(place.file.parent().unwrap_or(&place.file))?;
        let scratch = TempDir::with_prefix_in("copy-", &platform.scratch)?;
        let database = Self {
            connection: connect(&path_text(scratch.path())?).map_err(explain)?,
            scratch,
            _turn: turn,
        };
        let file = literal(&path_text(&place.file)?);
        database.run(&format!("ATTACH {file} AS {CATALOG} (TYPE duckdb)"))?;
        Ok(database)
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn make_room_for_keys(&self, keys: u64) -> Result<()> {
        let bytes = BASE_MEMORY_BYTES + keys * MEMORY_BYTES_A_KEY;
        self.run(&format!("SET memory_limit = '{bytes}B'"))
    }

    pub fn make_schema(&self, name: &str) -> Result<()> {
        let name = identifier(name);
        self.run(&format!("CREATE SCHEMA IF NOT EXISTS {CATALOG}.{name}"))
    }

    pub fn run(&self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).map_err(explain)
    }

    /// The rows of a query with two columns of text.
    pub fn pairs(&self, sql: &str) -> Result<Vec<(String, Option<String>)>> {
        let mut statement = self.connection.prepare(sql).map_err(explain)?;
        let rows = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)));
        rows.and_then(Iterator::collect).map_err(explain)
    }
}

pub fn sql_name(schema: &str, table: &str) -> String {
    format!("{CATALOG}.{}.{}", identifier(schema), identifier(table))
}

pub fn explain(error: duckdb::Error) -> Error {
    let message = without_excerpt(&error);
    let headline = message.lines().next().unwrap_or_default();
    // DuckDB's own words for the first two quote values.
    if headline.to_lowercase().contains("constraint") {
        Error::data("a key is NULL or repeated, which a primary key cannot be")
            .remedy("sluss replay checks earlier deliveries against today's key")
    } else if headline.starts_with("Conversion") {
        Error::data("DuckDB cannot hold one of the values").remedy("declare its field a Varchar")
    } else if headline.contains("Could not set lock") {
        Error::transient("another program has the file open")
            .remedy("close it there: DuckDB lets nobody write to a file that another has open")
    } else if headline.contains("not a valid DuckDB database") {
        Error::refused("it is not a DuckDB file, so it is left alone")
            .remedy("give the warehouse another path")
    } else if headline.starts_with("IO Error") {
        Error::transient(headline)
    } else {
        Error::refused(headline)
    }
}

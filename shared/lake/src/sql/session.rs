//! A DuckDB in memory, with bounded resources and no reach beyond the files that it is given.

use std::fs;

use duckdb::{Config, Connection};
use sluss_platform::{Platform, cores};
use sluss_spec::records::Location;
use sluss_spec::{Context, Error, Result};
use tempfile::TempDir;

use super::syntax::{joined, literal, path_text, pattern};

/// Leaves room under 1 GB for what DuckDB does not count, and for the rest of the process.
const MEMORY_LIMIT: &str = "512MB";
/// Each thread needs its share of the memory.
const MOST_THREADS: usize = 4;

/// A session that is being given its files. Users' SQL is only parsed here.
pub(super) struct Setup<'a> {
    platform: &'a Platform,
    session: Session,
    readable: Vec<String>,
}

pub(super) struct Session {
    pub connection: Connection,
    /// For local copies of objects and for spilling. Declared last, so it outlives the connection.
    scratch: TempDir,
}

impl<'a> Setup<'a> {
    pub fn new(platform: &'a Platform) -> Result<Self> {
        let scratch = fs::create_dir_all(&platform.scratch)
            .and_then(|()| TempDir::with_prefix_in("sql-", &platform.scratch))
            .within(|| format!("making a folder in {}", platform.scratch.display()))?;
        let connection = connect(&path_text(scratch.path())?)
            .map_err(engine_error)
            .within(|| "starting DuckDB")?;
        Ok(Self {
            platform,
            session: Session {
                connection,
                scratch,
            },
            readable: Vec::new(),
        })
    }

    pub fn connection(&self) -> &Connection {
        &self.session.connection
    }

    /// Lets the session read these Parquet files, and returns the first arguments of the
    /// `read_parquet` that does.
    pub fn admit<'f>(&mut self, files: impl IntoIterator<Item = &'f Location>) -> Result<String> {
        let mut patterns = Vec::new();
        for at in files {
            let file = (self.platform.objects).local_file(at, self.session.scratch.path())?;
            let path = path_text(&file)?;
            let pattern = pattern(&path);
            patterns.push(literal(&pattern));
            if pattern != path {
                self.readable.push(pattern);
            }
            self.readable.push(path);
        }
        // A file's bounds leave NaN out, so a filter that trusted them would lose rows.
        Ok(format!(
            "[{}], hive_partitioning = false, can_have_nan = true",
            joined(patterns)
        ))
    }

    /// Shuts out all other files, and fixes the settings.
    pub fn lock(self) -> Result<Session> {
        let readable = joined(self.readable.iter().map(|path| literal(path)));
        self.session.run(&format!(
            "SET allowed_paths = [{readable}];
             SET enable_external_access = false;
             SET lock_configuration = true"
        ))?;
        Ok(self.session)
    }
}

impl Session {
    /// Runs SQL of Sluss's own.
    pub fn run(&self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).map_err(engine_error)
    }
}

/// An empty DuckDB in memory, which spills to the folder `scratch`.
pub fn connect(scratch: &str) -> duckdb::Result<Connection> {
    let threads = cores().min(MOST_THREADS);
    let config = Config::default()
        .enable_autoload_extension(false)?
        .max_memory(MEMORY_LIMIT)?
        .with("threads", threads.to_string())?
        .with("temp_directory", format!("{scratch}/spill"))?
        .with("extension_directory", format!("{scratch}/extensions"))?
        .with("allow_community_extensions", "false")?;
    let connection = Connection::open_in_memory_with_flags(config)?;
    // The time zone and the calendar would otherwise follow the machine's locale.
    connection.execute_batch(&format!(
        "SET home_directory = {};
         SET allow_persistent_secrets = false;
         SET TimeZone = 'UTC';
         SET Calendar = 'gregorian'",
        literal(scratch)
    ))?;
    Ok(connection)
}

/// A failure of Sluss's own SQL.
pub(super) fn engine_error(error: duckdb::Error) -> Error {
    let message = without_excerpt(&error);
    if message.starts_with("IO Error") {
        Error::transient(message)
    } else {
        Error::internal(message)
    }
}

/// DuckDB's message without the line of SQL that it quotes.
pub fn without_excerpt(error: &duckdb::Error) -> String {
    let mut message = error.to_string();
    if let Some(excerpt) = message.rfind("\n\nLINE ") {
        message.truncate(excerpt);
    }
    message
}

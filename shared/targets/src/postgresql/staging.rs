//! Rows that may not be sent before the deadline go to staging tables first, a file at a time.
//! The server then moves them in by itself, in an invocation of its own.

use sluss_lake::syntax::identifier;
use sluss_postgres::Session;
use sluss_spec::{Error, Result};

use super::catalog::texts;
use super::plan::Plan;
use super::{access, names, rows};
use crate::position::{OWN_SCHEMA, Rows};
use crate::{Job, digest};

/// What even a small server takes in a second.
const SURE_ROWS_A_SECOND: u64 = 2_000;
const SURE_PARQUET_BYTES_A_SECOND: u64 = 100_000;

const TABLES: &str = "
    SELECT relname::text FROM pg_class
    WHERE relnamespace = $1::regnamespace AND relkind = 'r' AND starts_with(relname, $2)";
/// A staging table's comment is the number of files in it.
const FILES_DONE: &str = "SELECT obj_description($1::regclass, 'pg_class')::bigint";

pub struct Staging<'a> {
    job: &'a Job<'a>,
    /// The source's staging tables that are there, wanted or not.
    found: Vec<String>,
    /// One for each plan, or none if the rows go straight in.
    tables: Vec<Staged<'a>>,
}

struct Staged<'a> {
    /// It says which rows and columns the table is for.
    sql_name: String,
    plan: &'a Plan<'a>,
    rows: &'a Rows,
}

impl<'a> Staging<'a> {
    pub fn new(
        session: &mut Session,
        job: &'a Job,
        plans: &'a [Plan],
        rows: &'a [Rows],
    ) -> Result<Self> {
        let prefix = format!("staged_{}_", digest(job.source)?);
        let found = texts(session, TABLES, &[&identifier(OWN_SCHEMA), &prefix])?;
        let found = Vec::from_iter((found.iter()).map(|name| names::qualified(OWN_SCHEMA, name)));
        let mut tables = Vec::new();
        if !found.is_empty() || !is_sure_to_fit(job, rows) {
            for (plan, rows) in plans.iter().zip(rows) {
                let name = prefix.clone() + &digest(&(plan.table, &rows.added))?;
                tables.push(Staged {
                    sql_name: names::qualified(OWN_SCHEMA, &name),
                    plan,
                    rows,
                });
            }
        }
        Ok(Self { job, found, tables })
    }

    /// Stages files until the deadline. Returns whether there were any left to stage.
    pub fn fill(&self, session: &mut Session, reader: Option<&str>) -> Result<bool> {
        let mut has_staged = false;
        for staged in self.tables.iter().filter(|staged| staged.has_rows()) {
            let (table, files) = (&staged.sql_name, &staged.rows.added);
            let done = match self.found.contains(table) {
                true => session.value::<i64>(FILES_DONE, &[table])?,
                false => 0,
            };
            for index in usize::try_from(done).map_err(Error::internal)?..files.len() {
                if has_staged && self.job.deadline.has_passed() {
                    return Ok(true);
                }
                if index == 0 {
                    staged.create(session, reader)?;
                }
                rows::copy(session, self.job, staged.plan, table, &files[index..=index])?;
                session.execute(&format!("COMMENT ON TABLE {table} IS '{}'", index + 1))?;
                has_staged = true;
            }
        }
        Ok(has_staged)
    }

    /// The staging table with the rows of the plan at `index`.
    pub fn table(&self, index: usize) -> Option<&str> {
        let staged = self.tables.get(index).filter(|staged| staged.has_rows());
        staged.map(|staged| staged.sql_name.as_str())
    }

    pub fn clear(&self, session: &mut Session) -> Result<()> {
        (self.found.iter()).try_for_each(|table| session.execute(&format!("DROP TABLE {table}")))
    }
}

impl Staged<'_> {
    fn has_rows(&self) -> bool {
        !self.rows.added.is_empty()
    }

    fn create(&self, session: &mut Session, reader: Option<&str>) -> Result<()> {
        let (table, columns) = (&self.sql_name, self.plan.column_definitions());
        session.execute(&format!("CREATE TABLE {table} ({columns})"))?;
        access::revoke_defaults(session, table)?;
        access::exposure(session, self.plan, table, reader)?.map_or(Ok(()), Err)
    }
}

fn is_sure_to_fit(job: &Job, rows: &[Rows]) -> bool {
    let files = || rows.iter().flat_map(|rows| &rows.added);
    job.deadline.time_left().is_none_or(|left| {
        let count: u64 = files().map(|file| file.live_rows()).sum();
        let bytes: u64 = files().map(|file| file.data.bytes).sum();
        count <= left.as_secs() * SURE_ROWS_A_SECOND
            && bytes <= left.as_secs() * SURE_PARQUET_BYTES_A_SECOND
    })
}

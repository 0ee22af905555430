//! Reads a table that is too large for one snapshot, in ranges of its primary key.
//!
//! A range is read a page at a time, and left between two pages. Each page has both its bounds
//! before it is read, so pages meet exactly, whatever is written meanwhile.

use std::time::{Duration, Instant};

use sluss_platform::{Deadline, MOST_SHARES};
use sluss_postgres::{Session, explain};
use sluss_spec::{Error, Result};

use super::ranges::copy;
use super::snapshot::Table;
use crate::KeyRange;
use crate::parts::RangeWriter;

const SAMPLE_ROWS: u64 = 10_000;
const FIRST_PAGE_ROWS: u64 = 100;
/// A page is to take about this share of an invocation's time, so that the last ends in time.
const PAGES_AN_INVOCATION: u32 = 10;
const SHORTEST_PAGE: Duration = Duration::from_millis(20);

/// Divides the key into ranges of about equal size. The first and the last are open.
pub(super) fn divide(session: &mut Session, table: &Table) -> Result<Vec<KeyRange>> {
    let key = Key::of(table)?;
    let percent = (100.0 * SAMPLE_ROWS as f64 / table.relation.estimated_rows as f64).min(100.0);
    let sql = format!(
        "SELECT {bound} FROM (SELECT {list} FROM {name} TABLESAMPLE SYSTEM ({percent}) LIMIT {limit}) sample ORDER BY {list}",
        bound = key.bound,
        list = key.list,
        name = table.relation.name,
        limit = SAMPLE_ROWS * 2,
    );
    let sample = session.rows(&sql, &[])?;
    let step = sample.len().div_ceil(MOST_SHARES).max(1);
    let bounds = sample
        .iter()
        .step_by(step)
        .skip(1)
        .map(|row| row.try_get(0).map(Some));
    let bounds: Vec<Option<String>> = bounds.collect::<Result<_, _>>().map_err(explain)?;
    let afters = [None].into_iter().chain(bounds.clone());
    let range = |(after, through)| KeyRange {
        key: key.list.clone(),
        after,
        through,
        page_rows: FIRST_PAGE_ROWS,
        ..KeyRange::default()
    };
    Ok(afters
        .zip(bounds.into_iter().chain([None]))
        .map(range)
        .collect())
}

/// Reads pages until the deadline. Returns whether the range has ended.
pub(super) fn read(
    session: &mut Session,
    table: &Table,
    range: &mut KeyRange,
    writer: &mut RangeWriter,
    deadline: Deadline,
) -> Result<bool> {
    let key = Key::of(table)?;
    if key.list != range.key {
        return Err(
            Error::refused("its primary key changed during the export").remedy("run it again")
        );
    }
    let page_time =
        (deadline.time_left().unwrap_or(Duration::MAX) / PAGES_AN_INVOCATION).max(SHORTEST_PAGE);
    loop {
        let started = Instant::now();
        let sql = format!(
            "SELECT {bound} FROM (SELECT {list} FROM {name} WHERE {rest} ORDER BY {list} OFFSET {offset} LIMIT 1) last",
            bound = key.bound,
            list = key.list,
            name = table.relation.name,
            rest = key.between(&range.after, &range.through),
            offset = range.page_rows - 1,
        );
        let last = session
            .rows(&sql, &[])?
            .first()
            .map(|row| row.try_get(0))
            .transpose()
            .map_err(explain)?;
        let page = key.between(
            &range.after,
            if last.is_some() {
                &last
            } else {
                &range.through
            },
        );
        copy(session, table, &page, writer, Deadline::NONE, |_| Ok(true))?;
        if last.is_none() {
            return Ok(true);
        }
        range.after = last;
        let growth = page_time.div_duration_f64(started.elapsed()).min(4.0);
        range.page_rows = ((range.page_rows as f64 * growth) as u64).max(1);
        if deadline.has_passed() {
            return Ok(false);
        }
    }
}

struct Key {
    /// `id, line`
    list: String,
    /// An expression for a row's key as SQL literals, which the server quotes: `'7', '2'`.
    bound: String,
}

impl Key {
    fn of(table: &Table) -> Result<Self> {
        let mut columns: Vec<_> = table
            .columns
            .iter()
            .filter(|column| column.extract.key_order > 0)
            .collect();
        if columns.is_empty() {
            let message = format!(
                "{} cannot be read in one invocation, and has no primary key to resume by",
                table.relation.name
            );
            return Err(Error::refused(message)
                .remedy("export a table with a primary key, or less of it with whereClause"));
        }
        columns.sort_by_key(|column| column.extract.key_order);
        let names: Vec<&str> = columns
            .iter()
            .map(|column| column.identifier.as_str())
            .collect();
        let literals: Vec<String> = names
            .iter()
            .map(|name| format!("quote_literal({name})"))
            .collect();
        Ok(Self {
            list: names.join(", "),
            bound: literals.join(" || ', ' || "),
        })
    }

    fn between(&self, after: &Option<String>, through: &Option<String>) -> String {
        let compare = |operator, bound: &Option<String>| match bound {
            Some(bound) => format!("({}) {operator} ({bound})", self.list),
            None => "true".to_owned(),
        };
        format!("{} AND {}", compare(">", after), compare("<=", through))
    }
}

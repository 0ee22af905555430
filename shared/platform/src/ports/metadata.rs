//! A small key-value store, shaped by DynamoDB's limits, which every adapter enforces.

use std::collections::HashSet;
use std::fmt::{self, Display};

use sluss_spec::{Context, Error, Result};

pub const MAX_ITEM_BYTES: usize = 400_000;
pub const MAX_TRANSACTION_WRITES: usize = 100;
pub const MAX_TRANSACTION_BYTES: usize = 4_000_000;
pub const MAX_PAGE_BYTES: usize = 1_000_000;
pub const MAX_PARTITION_KEY_BYTES: usize = 2048;
pub const MAX_SORT_KEY_BYTES: usize = 1024;

/// Items of a partition are ordered by the bytes of `sort`. Neither part may be empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

impl Key {
    pub fn new(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self {
            partition: partition.into(),
            sort: sort.into(),
        }
    }

    /// What the key adds to the size of its item.
    pub fn bytes(&self) -> usize {
        self.partition.len() + self.sort.len()
    }

    pub fn check(&self) -> Result<()> {
        check_key_part("a partition key", &self.partition, MAX_PARTITION_KEY_BYTES)?;
        check_key_part("a sort key", &self.sort, MAX_SORT_KEY_BYTES)
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.sort, self.partition)
    }
}

/// The id of the transaction that last wrote an item. No two transactions share one, so a writer
/// whose reply was lost can look up whether it committed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version(pub String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub key: Key,
    pub version: Version,
    pub value: String,
}

/// What must be true of an item for its transaction to commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expect {
    Anything,
    Absent,
    Version(Version),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Put(String),
    Delete,
    /// Only the expectation counts.
    Check,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    pub key: Key,
    pub expect: Expect,
    pub action: Action,
}

/// The items of one partition whose sort keys start with `prefix`.
#[derive(Clone, Debug, Default)]
pub struct Range {
    pub partition: String,
    pub prefix: String,
    /// Go on from a [`Page::next`].
    pub after: Option<String>,
    pub descending: bool,
    /// The most items in a page.
    pub limit: Option<usize>,
}

impl Range {
    pub fn check(&self) -> Result<()> {
        check_key_part("a partition key", &self.partition, MAX_PARTITION_KEY_BYTES)?;
        check_limit("a prefix", self.prefix.len(), MAX_SORT_KEY_BYTES, "bytes")
    }
}

#[derive(Clone, Debug)]
pub struct Page {
    pub items: Vec<Item>,
    /// Set when more may follow, also after a short or empty page.
    pub next: Option<String>,
}

/// Reads see every transaction that has committed.
pub trait Metadata: Send + Sync {
    fn get(&self, key: &Key) -> Result<Option<Item>>;

    fn page(&self, range: &Range) -> Result<Page>;

    /// Applies all of `writes`, each to a different item, or none. An unmet expectation is a
    /// `Conflict` error. After a `Transient` error it may or may not have committed.
    fn transact(&self, version: &Version, writes: &[Write]) -> Result<()>;
}

impl dyn Metadata + '_ {
    /// Follows pages until the range ends or has given `range.limit` items.
    pub fn scan(&self, mut range: Range) -> Result<Vec<Item>> {
        let wanted = range.limit;
        let mut items = Vec::new();
        loop {
            let page = self.page(&range)?;
            items.extend(page.items);
            range.limit = wanted.map(|wanted| wanted.saturating_sub(items.len()));
            range.after = page.next;
            if range.after.is_none() || range.limit == Some(0) {
                return Ok(items);
            }
        }
    }
}

/// Refuses a transaction that is past a limit. Every adapter calls this before it writes.
pub fn check_transaction(writes: &[Write]) -> Result<()> {
    check_limit(
        "a transaction",
        writes.len(),
        MAX_TRANSACTION_WRITES,
        "writes",
    )?;
    let mut keys = HashSet::new();
    let mut total = 0;
    for Write { key, action, .. } in writes {
        key.check()?;
        if !keys.insert(key) {
            return Err(Error::internal(format!("a transaction names {key} twice")));
        }
        let bytes = match action {
            Action::Put(value) => key.bytes() + value.len(),
            Action::Delete | Action::Check => key.bytes(),
        };
        check_limit("an item", bytes, MAX_ITEM_BYTES, "bytes").within(|| key)?;
        total += bytes;
    }
    check_limit("a transaction", total, MAX_TRANSACTION_BYTES, "bytes")
}

fn check_key_part(what: &str, part: &str, most: usize) -> Result<()> {
    if part.is_empty() {
        return Err(Error::internal(format!("{what} in metadata is empty")));
    }
    check_limit(what, part.len(), most, "bytes")
}

fn check_limit(what: &str, count: usize, most: usize, unit: &str) -> Result<()> {
    if count > most {
        let message = format!("{what} in metadata has {count} {unit}, and the limit is {most}");
        return Err(Error::refused(message));
    }
    Ok(())
}

//! A small key-value store, shaped by DynamoDB's limits, which every adapter enforces.

use sluss_spec::Result;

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

//! Metadata in one DynamoDB table. Every read is strongly consistent.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{AttributeValue, ConditionCheck, Delete, Put, TransactWriteItem};
use sluss_spec::{Error, Result};

use super::clients::Clients;
use super::describe;
use crate::{
    Action, Expect, Item, Key, MAX_PAGE_BYTES, Metadata, Page, Range, Version, Write,
    check_transaction,
};

const PARTITION: &str = "pk";
const SORT: &str = "sk";
const VERSION: &str = "ver";
const VALUE: &str = "val";

/// How often a transaction is sent while others overlap it. The SDK does not retry those.
const TRIES: u32 = 8;
const FIRST_BACK_OFF: Duration = Duration::from_millis(25);

type Attributes = HashMap<String, AttributeValue>;

pub struct DynamoMetadata {
    clients: Arc<Clients>,
    table: String,
}

impl DynamoMetadata {
    pub fn new(clients: Arc<Clients>, table: &str) -> Self {
        let table = table.to_owned();
        Self { clients, table }
    }

    fn action(&self, version: &Version, write: &Write) -> Result<TransactWriteItem, BuildError> {
        let (condition, values) = match &write.expect {
            Expect::Anything => (None, None),
            Expect::Absent => (Some(format!("attribute_not_exists({PARTITION})")), None),
            Expect::Version(Version(expected)) => (
                Some(format!("{VERSION} = :expected")),
                Some(attributes([(":expected", expected)])),
            ),
        };
        // The three builders have these methods in common, but no trait.
        macro_rules! on_condition {
            ($builder:expr) => {
                $builder
                    .table_name(&self.table)
                    .set_condition_expression(condition)
                    .set_expression_attribute_values(values)
                    .build()?
            };
        }
        let mut key = key_attributes(&write.key);
        let action = TransactWriteItem::builder();
        let action = match &write.action {
            Action::Put(value) => {
                key.extend(attributes([(VERSION, &version.0), (VALUE, value)]));
                action.put(on_condition!(Put::builder().set_item(Some(key))))
            }
            Action::Delete => action.delete(on_condition!(Delete::builder().set_key(Some(key)))),
            Action::Check => {
                action.condition_check(on_condition!(ConditionCheck::builder().set_key(Some(key))))
            }
        };
        Ok(action.build())
    }
}

impl Metadata for DynamoMetadata {
    fn get(&self, key: &Key) -> Result<Option<Item>> {
        key.check()?;
        let request = (self.clients.dynamodb().get_item())
            .table_name(&self.table)
            .set_key(Some(key_attributes(key)))
            .consistent_read(true);
        let answer = (self.clients.runtime.block_on(request.send()))
            .map_err(|error| describe(&format!("reading {key}"), error))?;
        answer.item.map(item).transpose()
    }

    fn page(&self, range: &Range) -> Result<Page> {
        range.check()?;
        if range.limit == Some(0) {
            let items = Vec::new();
            return Ok(Page { items, next: None });
        }
        let mut condition = format!("{PARTITION} = :partition");
        let mut values = attributes([(":partition", &range.partition)]);
        if !range.prefix.is_empty() {
            condition += &format!(" AND begins_with({SORT}, :prefix)");
            values.extend(attributes([(":prefix", &range.prefix)]));
        }
        let start = |after| key_attributes(&Key::new(&range.partition, after));
        let request = (self.clients.dynamodb().query())
            .table_name(&self.table)
            .key_condition_expression(condition)
            .set_expression_attribute_values(Some(values))
            .set_exclusive_start_key(range.after.as_ref().map(start))
            .scan_index_forward(!range.descending)
            .set_limit(range.limit.and_then(|limit| limit.try_into().ok()))
            .consistent_read(true);
        let answer = (self.clients.runtime.block_on(request.send()))
            .map_err(|error| describe(&format!("reading {}", range.partition), error))?;

        let items = answer.items.into_iter().flatten().map(item);
        let last = answer.last_evaluated_key;
        Ok(within_page_limit(Page {
            items: items.collect::<Result<_>>()?,
            next: last.map(|mut key| take(&mut key, SORT)).transpose()?,
        }))
    }

    fn transact(&self, version: &Version, writes: &[Write]) -> Result<()> {
        check_transaction(writes)?;
        let writes: Vec<&Write> = writes.iter().filter(|write| has_effect(write)).collect();
        if writes.is_empty() {
            return Ok(());
        }
        let actions = writes.iter().map(|write| self.action(version, write));
        let actions = actions.collect::<Result<_, _>>().map_err(Error::internal)?;
        // With the same token, a try after a lost reply succeeds instead of meeting its own write.
        let token = blake3::hash(version.0.as_bytes()).to_hex();
        let request = (self.clients.dynamodb().transact_write_items())
            .set_transact_items(Some(actions))
            .client_request_token(&token[..32]);

        for tries in 0..TRIES {
            let Err(error) = self.clients.runtime.block_on(request.clone().send()) else {
                return Ok(());
            };
            match error.as_service_error().map(setback) {
                Some(Setback::Unmet(index)) if index < writes.len() => {
                    let key = &writes[index].key;
                    return Err(Error::conflict(format!("another writer changed {key}")));
                }
                Some(Setback::Busy) => {
                    thread::sleep((FIRST_BACK_OFF * (1 << tries)).mul_f64(fastrand::f64()));
                }
                _ => return Err(describe("committing to DynamoDB", error)),
            }
        }
        Err(Error::transient(
            "committing to DynamoDB: it stayed busy with other writes to the same items",
        ))
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Setback {
    /// The expectation of the write at this index.
    Unmet(usize),
    /// It overlapped another transaction or was throttled, which says nothing of its expectations.
    Busy,
    Other,
}

fn setback(error: &TransactWriteItemsError) -> Setback {
    let reasons = match error {
        TransactWriteItemsError::TransactionCanceledException(it) => it.cancellation_reasons(),
        TransactWriteItemsError::TransactionInProgressException(_) => return Setback::Busy,
        _ => return Setback::Other,
    };
    let first = |codes: &[&str]| {
        (reasons.iter()).position(|reason| reason.code().is_some_and(|code| codes.contains(&code)))
    };
    let busy = [
        "ProvisionedThroughputExceeded",
        "ThrottlingError",
        "TransactionConflict",
    ];
    match (first(&["ConditionalCheckFailed"]), first(&busy)) {
        (Some(index), _) => Setback::Unmet(index),
        (None, Some(_)) => Setback::Busy,
        (None, None) => Setback::Other,
    }
}

/// DynamoDB refuses a check without a condition.
fn has_effect(write: &Write) -> bool {
    write.action != Action::Check || write.expect != Expect::Anything
}

/// DynamoDB ends a page only after the item that takes it past the limit.
fn within_page_limit(mut page: Page) -> Page {
    let mut bytes = 0;
    let excess = page.items.iter().position(|item| {
        bytes += item.key.bytes() + item.value.len();
        bytes > MAX_PAGE_BYTES
    });
    if let Some(excess) = excess {
        page.items.truncate(excess);
        page.next = page.items.last().map(|last| last.key.sort.clone());
    }
    page
}

fn attributes<const N: usize>(texts: [(&str, &String); N]) -> Attributes {
    texts
        .map(|(name, text)| (name.to_owned(), AttributeValue::S(text.clone())))
        .into()
}

fn key_attributes(key: &Key) -> Attributes {
    attributes([(PARTITION, &key.partition), (SORT, &key.sort)])
}

fn item(mut stored: Attributes) -> Result<Item> {
    let key = Key::new(take(&mut stored, PARTITION)?, take(&mut stored, SORT)?);
    let mut take = |name| take(&mut stored, name).map_err(|error| error.within(&key));
    Ok(Item {
        version: Version(take(VERSION)?),
        value: take(VALUE)?,
        key,
    })
}

fn take(stored: &mut Attributes, name: &str) -> Result<String> {
    match stored.remove(name) {
        Some(AttributeValue::S(text)) => Ok(text),
        _ => Err(Error::internal(format!("an item has no text in {name}"))
            .remedy("let only Sluss write to the stack's DynamoDB table")),
    }
}

#[cfg(test)]
mod tests {
    use aws_sdk_dynamodb::types::CancellationReason;
    use aws_sdk_dynamodb::types::error::TransactionCanceledException;

    use super::*;

    fn cancelled(codes: [&str; 2]) -> Setback {
        let reasons = codes.map(|code| CancellationReason::builder().code(code).build());
        let exception = TransactionCanceledException::builder()
            .set_cancellation_reasons(Some(reasons.into()))
            .build();
        setback(&TransactWriteItemsError::TransactionCanceledException(
            exception,
        ))
    }

    #[test]
    fn an_overlap_is_not_an_unmet_expectation() {
        assert_eq!(cancelled(["None", "TransactionConflict"]), Setback::Busy);
        assert_eq!(cancelled(["ThrottlingError", "None"]), Setback::Busy);
        assert_eq!(
            cancelled(["TransactionConflict", "ConditionalCheckFailed"]),
            Setback::Unmet(1)
        );
        assert_eq!(cancelled(["None", "ValidationError"]), Setback::Other);
    }
}

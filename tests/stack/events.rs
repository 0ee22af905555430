//! Events that are lost, repeated, out of order or broken.

use std::sync::LazyLock;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::stack::{SHARED, Stack, call};
use crate::support::{Project, pick};

/// It gets only the events that a test writes.
static UNNOTIFIED: LazyLock<Stack> = LazyLock::new(|| {
    let stack = Stack::deploy(Project::with_sourcefile("targetMethod: OVERWRITE"), "");
    stack.stop_notifications();
    stack
});

/// In the shape that S3 documents.
fn created(stack: &Stack, key: &str, version: &str) -> String {
    let record = json!({
        "eventVersion": "2.3",
        "eventSource": "aws:s3",
        "eventName": "ObjectCreated:Put",
        "s3": {
            "bucket": { "name": stack.output("LandingBucket") },
            "object": { "key": key, "versionId": version },
        },
    });
    json!({ "Records": [record] }).to_string()
}

/// Hands the archive function one batch, and returns the places of the messages that it fails.
fn failed_of(stack: &Stack, bodies: &[&str]) -> Vec<usize> {
    let record = |(place, body): (usize, _)| json!({ "messageId": place.to_string(), "receiptHandle": "none", "body": body });
    let records = Value::from_iter(bodies.iter().enumerate().map(record));
    let answer = stack.invoke("archive", &json!({ "Records": records }));
    let failures = answer["batchItemFailures"].as_array();
    let place = |failure: &Value| failure["itemIdentifier"].as_str().unwrap().parse().unwrap();
    failures
        .unwrap_or_else(|| panic!("{answer}"))
        .iter()
        .map(place)
        .collect()
}

#[test]
fn a_file_whose_event_is_lost_is_found_by_the_scheduler() {
    let stack = &*UNNOTIFIED;
    stack.drop_file("events/lost/a.csv", "id\n1\n");
    stack.await_rows(&["events.lost"], 1);
    assert_eq!(stack.table("events.lost"), json!([[1]]));
}

#[test]
fn a_key_written_twice_is_archived_in_order_whatever_the_order_of_its_events() {
    let (stack, key) = (&*UNNOTIFIED, "events/twice/a.csv");
    let contents = ["id\n1\n", "id\n2\n"];
    let [first, second] =
        contents.map(|content| created(stack, key, &stack.drop_file(key, content)));
    for event in [&second, &first, &second] {
        assert!(failed_of(stack, &[event]).is_empty());
    }

    stack.await_rows(&["events.twice"], 2);
    stack.await_empty_landing(key);
    assert!(failed_of(stack, &[&first, &second]).is_empty());
    assert_eq!(stack.table("events.twice"), json!([[1], [2]]));
    assert_eq!(stack.raw("events/twice/"), contents.map(str::as_bytes));
    assert_eq!(stack.report("trace events.twice").len(), 2);
}

#[test]
fn the_last_file_written_overwrites_whatever_the_order_of_events() {
    let stack = &*UNNOTIFIED;
    let events = [("shop/orders/b.csv", 1), ("orders_a.csv", 2)].map(|(key, id)| {
        // S3 dates a write to the second.
        sleep(Duration::from_secs(1));
        created(stack, key, &stack.drop_file(key, format!("id\n{id}\n")))
    });
    for event in events.iter().rev() {
        assert!(failed_of(stack, &[event]).is_empty());
    }
    stack.await_that("both files have settled", || {
        let is_settled = |state: &String| state == "published" || state == "superseded";
        stack.states().iter().all(is_settled)
    });
    assert_eq!(stack.orders(), json!([[2]]));
}

#[test]
fn of_a_mixed_batch_only_the_broken_message_is_tried_again() {
    let stack = &*UNNOTIFIED;
    let [first, second] = [1, 2].map(|id| {
        let version = stack.drop_file(&format!("events/batch/å {id}+.csv"), format!("id\n{id}\n"));
        created(stack, &format!("events/batch/%C3%A5+{id}%2B.csv"), &version)
    });
    let test_event = r#"{"Service":"Amazon S3","Event":"s3:TestEvent","Bucket":"landing"}"#;

    let failed = failed_of(stack, &[&first, test_event, r#"{"Records":[{"#, &second]);
    assert_eq!(failed, [2]);
    let names = pick(&stack.report("trace events.batch"), &["name"]);
    assert_eq!(names, json!([["å 1+.csv"], ["å 2+.csv"]]));
    stack.await_rows(&["events.batch"], 2);
    assert_eq!(stack.table("events.batch"), json!([[1], [2]]));
}

#[test]
fn a_poison_message_is_set_aside_shows_in_status_and_blocks_no_source() {
    let stack = &*SHARED;
    stack.send("ArchiveQueue", "not JSON");
    stack.drop_file("events/beside/a.csv", "id\n1\n");
    stack.await_rows(&["events.beside"], 1);

    let dead_letters = stack.output("ArchiveDeadLetterQueue");
    stack.await_that("status names the dead-letter queue", || {
        stack.sluss("status").to_string().contains(dead_letters)
    });
    let request = json!({ "QueueUrl": dead_letters, "MaxNumberOfMessages": 10 });
    let messages = &call("sqs", "AmazonSQS.ReceiveMessage", &request)["Messages"];
    assert_eq!(messages.as_array().unwrap().len(), 1);
    assert_eq!(messages[0]["Body"], "not JSON");
}

//! What arrives on a queue: our own messages, and S3's notifications about Landing.

use serde::Deserialize;
use sluss_spec::records::{Location, Zone};
use sluss_spec::text::quoted;
use sluss_spec::{Error, Result};

use super::objects::{decode_key, is_folder};
use crate::{Message, RESERVED_PREFIX};

#[derive(Deserialize)]
#[serde(untagged)]
enum Body {
    Ours(Message),
    Notification {
        #[serde(rename = "Records")]
        records: Vec<Record>,
    },
    /// S3 sends one when a bucket's notifications are set up.
    Test {
        #[serde(rename = "Event")]
        _event: TestEvent,
    },
}

#[derive(Deserialize)]
enum TestEvent {
    #[serde(rename = "s3:TestEvent")]
    Test,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    event_version: String,
    event_name: String,
    s3: Subject,
}

#[derive(Deserialize)]
struct Subject {
    object: Written,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    key: String,
    version_id: Option<String>,
}

/// The messages in the body of an SQS message. S3's test event gives none, and nor do Sluss's own
/// parts and the empty objects that stand for folders.
pub fn messages_in(sqs_body: &str) -> Result<Vec<Message>> {
    let body = serde_json::from_str(sqs_body)
        .map_err(|_| unreadable("it is neither from Sluss nor a notification from S3"))?;
    let mut messages = match body {
        Body::Ours(message) => vec![message],
        Body::Notification { records } => records.into_iter().map(landed).collect::<Result<_>>()?,
        Body::Test { .. } => Vec::new(),
    };
    messages.retain(|message| {
        !matches!(message, Message::Landed(Location { key, .. })
            if key.starts_with(RESERVED_PREFIX) || is_folder(key))
    });
    Ok(messages)
}

fn landed(record: Record) -> Result<Message> {
    // A higher minor version only adds fields.
    if record.event_version.split('.').next() != Some("2") {
        let version = quoted(&record.event_version);
        return Err(unreadable(&format!("its eventVersion is {version}, not 2")));
    }
    if !record.event_name.starts_with("ObjectCreated:") {
        let name = quoted(&record.event_name);
        return Err(unreadable(&format!("it tells of {name}, not a new object")));
    }
    Ok(Message::Landed(Location {
        zone: Zone::Landing,
        key: decode_key(&record.s3.object.key)?,
        version: record.s3.object.version_id,
    }))
}

fn unreadable(why: &str) -> Error {
    Error::invalid(format!("a message cannot be read: {why}"))
        .remedy("let only Sluss, and Landing's s3:ObjectCreated:* events, send to the queue")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const TEST_EVENT: &str = r#"{"Service":"Amazon S3","Event":"s3:TestEvent",
        "Time":"2027-01-02T15:57:02.089Z","Bucket":"landing","RequestId":"5582815E1AEA5ADF",
        "HostId":"8cLeGAmw098X5cv4Zkwcmo8vvZa3eH3eKxsPzbB9wrR+YstdA6Knx4Ip8EXAMPLE"}"#;

    /// In the shape that S3's user guide gives under "Event message structure".
    fn record(key: &str) -> Value {
        json!({
            "eventVersion": "2.1",
            "eventSource": "aws:s3",
            "awsRegion": "eu-north-1",
            "eventTime": "2027-01-02T00:00:00.000Z",
            "eventName": "ObjectCreated:Put",
            "userIdentity": { "principalId": "AWS:EXAMPLE" },
            "requestParameters": { "sourceIPAddress": "127.0.0.1" },
            "responseElements": { "x-amz-request-id": "C3D13FE58DE4C810", "x-amz-id-2": "FMyU" },
            "s3": {
                "s3SchemaVersion": "1.0",
                "configurationId": "landed",
                "bucket": {
                    "name": "landing",
                    "ownerIdentity": { "principalId": "EXAMPLE" },
                    "arn": "arn:aws:s3:::landing"
                },
                "object": {
                    "key": key,
                    "size": 1024,
                    "eTag": "d41d8cd98f00b204e9800998ecf8427e",
                    "versionId": "096fKK+XTRTtl3on89fVO.nfljtsv6qko",
                    "sequencer": "0055AED6DCD90281E5"
                }
            }
        })
    }

    fn notification(records: &[Value]) -> String {
        json!({ "Records": records }).to_string()
    }

    fn landed(key: &str) -> Message {
        Message::Landed(Location {
            version: Some("096fKK+XTRTtl3on89fVO.nfljtsv6qko".into()),
            ..Zone::Landing.at(key)
        })
    }

    #[test]
    fn a_key_is_decoded_once_and_a_version_not_at_all() {
        let body = notification(&[record("year%3D2027/%C3%A5+b%2Bc%2520.csv")]);
        assert_eq!(
            messages_in(&body).unwrap(),
            [landed("year=2027/å b+c%20.csv")]
        );
    }

    #[test]
    fn in_a_mixed_batch_only_the_broken_message_is_an_error() {
        let good = |key| notification(&[record(key)]);
        let batch = [&good("a"), TEST_EVENT, r#"{"Records":[{"ev"#, &good("b")];
        assert_eq!(
            batch.map(|body| messages_in(body).ok()),
            [
                Some(vec![landed("a")]),
                Some(vec![]),
                None,
                Some(vec![landed("b")])
            ]
        );
    }

    #[test]
    fn parts_and_folders_are_left_out() {
        let records = ["a", "_sluss/part", "shop/orders/", "shop%2F", "b"].map(record);
        assert_eq!(
            messages_in(&notification(&records)).unwrap(),
            [landed("a"), landed("b")]
        );
    }

    #[test]
    fn any_new_object_of_any_minor_version_is_taken() {
        for (field, value, is_taken) in [
            ("eventVersion", "2.10", true),
            ("eventVersion", "3.0", false),
            ("eventVersion", "21", false),
            ("eventName", "ObjectCreated:CompleteMultipartUpload", true),
            ("eventName", "ObjectRemoved:Delete", false),
            ("aFutureField", "", true),
        ] {
            let mut record = record("a");
            record[field] = value.into();
            let messages = messages_in(&notification(&[record]));
            assert_eq!(messages.is_ok(), is_taken, "{value}");
        }
    }

    #[test]
    fn our_own_messages_come_back_as_sent() {
        for message in [Message::Lane("shop.orders/tables".into()), landed("a+%20")] {
            let body = serde_json::to_string(&message).unwrap();
            assert_eq!(messages_in(&body).unwrap(), [message]);
        }
    }

    #[test]
    fn anything_else_is_an_error() {
        let not_utf8 = notification(&[record("%FF")]);
        for body in ["", "{}", "[]", "7", r#"{"Event":"other"}"#, &not_utf8] {
            assert!(messages_in(body).is_err(), "{body}");
        }
    }
}

//! What all the adapters share: threads, errors and the process.

use std::time::Duration;

use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_s3::config::IdentityCache;
use secrecy::ExposeSecret;
use serde_json::json;
use sluss_platform::{Message, Stage};
use sluss_spec::Error;
use sluss_spec::ErrorKind::{self, Refused, Transient};
use sluss_spec::records::Zone::{Landing, Raw};

use super::relay::dropping_after;
use super::stack::Stack;

#[track_caller]
fn assert_explains(error: &Error, kind: ErrorKind, parts: &[&str]) {
    let text = error.to_string();
    assert_eq!(error.kind, kind, "{text}");
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    assert!(!error.hints.is_empty() && !text.contains('{'), "{text}");
}

#[test]
fn each_platform_is_a_process_with_a_scratch_folder() {
    let Stack {
        platform,
        aws,
        resources,
    } = Stack::new();
    let other = aws.platform(&resources).unwrap();
    assert!(aws.requests().is_empty());
    let (id, scratch) = (other.presence.id().to_owned(), other.scratch.clone());
    assert!(scratch.is_dir() && scratch != platform.scratch && id != platform.presence.id());
    drop(other);
    assert!(!scratch.exists() && !platform.presence.has_ended(&id));
}

#[test]
fn a_port_may_be_used_and_dropped_in_another_runtime() {
    let ask_often = || {
        let stack = Stack::new();
        stack.store_secret("A", "a");
        // More often than tokio lets a task go on without yielding.
        (0..150).all(|_| stack.platform.secrets.get("A").unwrap().expose_secret() == "a")
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    assert!(runtime.block_on(async { ask_often() }));
    assert!(runtime.block_on(runtime.spawn_blocking(ask_often)).unwrap());
}

#[test]
fn a_missing_bucket_is_not_a_missing_object() {
    let error = Stack::new().platform.objects.get(&Raw.at("a")).unwrap_err();
    assert_explains(&error, Refused, &["reading a in Raw", "deployed"]);
}

#[test]
fn a_lost_connection_is_transient() {
    let silent = dropping_after(0, &Stack::new());
    let error = silent.platform.objects.get(&Raw.at("a")).unwrap_err();
    assert_explains(&error, Transient, &["reading a in Raw", "did not answer"]);
}

#[test]
fn missing_credentials_say_how_to_sign_in() {
    let Stack { aws, resources, .. } = Stack::new();
    let none = provide_credentials_fn(|| async { Err(CredentialsError::not_loaded_no_source()) });
    let config = (aws.config().to_builder())
        .credentials_provider(SharedCredentialsProvider::new(none))
        .identity_cache(IdentityCache::no_cache());
    let stack = Stack::of(aws.with_config(config.build()), resources);
    let error = stack.platform.secrets.get("A").unwrap_err();
    assert_explains(&error, Refused, &["credentials", "AWS_PROFILE"]);
}

#[test]
fn a_secret_that_is_not_there_says_how_to_make_or_restore_it() {
    let stack = Stack::new();
    let id = format!("sluss/{}/A", stack.resources.stack);
    let error = || stack.platform.secrets.get("A").unwrap_err();
    assert_explains(&error(), Refused, &["create-secret", &id]);

    stack.store_secret("A", "a");
    let secrets = aws_sdk_secretsmanager::Client::new(stack.aws.config());
    stack.done(secrets.delete_secret().secret_id(&id).send());
    assert_explains(&error(), Refused, &["restore-secret", &id]);
}

#[test]
fn each_record_of_a_notification_is_received_by_itself() {
    let stack = Stack::new().with_queues();
    let records = ["a", "b"].map(|key| {
        let s3 = json!({ "object": { "key": key } });
        json!({ "eventVersion": "2.1", "eventName": "ObjectCreated:Put", "s3": s3 })
    });
    let request = (stack.sqs().send_message())
        .queue_url(&stack.resources.queues[&Stage::Archive])
        .message_body(json!({ "Records": records }).to_string());
    stack.done(request.send());

    let queue = &stack.platform.queue;
    let receive = || queue.receive(Stage::Archive, Duration::MAX).unwrap();
    let messages = Vec::from_iter(std::iter::from_fn(receive).map(|received| received.message));
    assert_eq!(
        messages,
        ["a", "b"].map(|key| Message::Landed(Landing.at(key)))
    );
}

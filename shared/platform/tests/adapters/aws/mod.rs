//! The AWS adapters, on the emulator that `scripts/with-aws` starts.

mod stack;

use std::thread;

use self::stack::Stack;
use crate::conformance;

#[test]
fn s3_conforms() {
    let stack = Stack::new().with_queues().with_buckets();
    let platform = &stack.platform;
    conformance::objects::suite(&*platform.objects, &*platform.queue, &platform.scratch);
}

#[test]
fn dynamodb_conforms() {
    let stack = Stack::new().with_table();
    conformance::metadata::suite(&*stack.platform.metadata);
}

#[test]
fn sqs_conforms() {
    let stack = Stack::new().with_queues();
    // The emulators notice a little late that a time has passed.
    conformance::queue::suite(&*stack.platform.queue, &|time| thread::sleep(time * 5 / 4));
}

#[test]
fn secrets_manager_conforms() {
    let stack = Stack::new();
    conformance::secrets::suite(&*stack.platform.secrets, &|name, value| {
        stack.store_secret(name, value)
    });
}

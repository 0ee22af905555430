//! SNS sends nothing to an address until its owner has confirmed it.

use sluss_platform::aws::describe;

use super::Account;
use crate::output::tell;

/// What SNS gives instead of an ARN.
const PENDING: &str = "PendingConfirmation";

/// The stack is deployed by now, so being unable to look is only a note.
pub fn tell_pending(account: &Account, topic: &str) {
    let sns = aws_sdk_sns::Client::new(account.aws.config());
    let pages = sns.list_subscriptions_by_topic().topic_arn(topic);
    let listed = pages.into_paginator().items().send().try_collect();
    match account.aws.block_on(listed) {
        Ok(mut subscriptions) => {
            subscriptions.retain(|one| one.subscription_arn() == Some(PENDING));
            for address in subscriptions.iter().filter_map(|one| one.endpoint()) {
                tell(format!(
                    "note: {address} gets no alarms until it confirms its subscription\n  \
                     fix:  follow the link that AWS Notifications has sent there"
                ));
            }
        }
        Err(error) => {
            let error = describe("the alarms' subscriptions are not checked", error);
            tell(format!("note: {}", error.message));
        }
    }
}

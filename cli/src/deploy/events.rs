//! Follows CloudFormation while it works on a stack.

use std::collections::HashSet;
use std::time::Duration;

use aws_sdk_cloudformation::operation::describe_events::builders::DescribeEventsFluentBuilder;
use aws_sdk_cloudformation::types::{EventFilter, StackEvent, StackStatus};
use sluss_api::Watcher;
use sluss_platform::aws::describe;
use sluss_spec::{Error, Result};

use super::Account;
use crate::output::tell;
use crate::progress::Bars;

const FIRST_POLL: Duration = Duration::from_millis(250);
const LONGEST_POLL: Duration = Duration::from_secs(4);
/// How a reason says that the real ones are kept elsewhere.
pub const SEE_VALIDATION: &str = "DescribeEvents";

pub struct Operation<'a> {
    account: &'a Account,
    stack_id: &'a str,
    last_event: Option<String>,
}

impl<'a> Operation<'a> {
    /// Notes where the stack's events end, so that an earlier failure is not taken for this one's.
    pub fn before(account: &'a Account, stack_id: &'a str) -> Result<Self> {
        let mut operation = Self {
            account,
            stack_id,
            last_event: None,
        };
        let (newest, _) = operation.page(None)?;
        operation.last_event = newest.into_iter().next().and_then(|event| event.event_id);
        Ok(operation)
    }

    pub fn wait(mut self, doing: &str, resources: usize, bars: &Bars) -> Result<()> {
        use StackStatus::{CreateComplete, DeleteComplete, UpdateComplete};
        let activity = format!("{doing} {}", self.account);
        tell(format!(
            "{activity}; CloudFormation goes on if you stop waiting"
        ));
        let progress = bars.watch(&activity);
        progress.start(resources as u64);
        let (mut events, mut done) = (Vec::new(), HashSet::new());
        let mut pause = FIRST_POLL;
        loop {
            // Just after the request, the status can still be that of the operation before.
            let has_begun = !events.is_empty();
            let stack = self.account.describe(self.stack_id)?;
            let status = stack
                .and_then(|stack| stack.stack_status)
                .unwrap_or(DeleteComplete);
            for event in self.new_events()? {
                if has_status(&event, "_COMPLETE") && done.insert(event.logical_resource_id.clone())
                {
                    progress.advance(1);
                }
                events.push(event);
            }
            match status {
                DeleteComplete => return Ok(()),
                _ if !has_begun || status.as_str().ends_with("_IN_PROGRESS") => {}
                CreateComplete | UpdateComplete => return Ok(()),
                _ => return Err(self.failure(&activity, &status, &events)),
            }
            std::thread::sleep(pause);
            pause = (pause + pause / 4).min(LONGEST_POLL);
        }
    }

    fn failure(&self, activity: &str, status: &StackStatus, events: &[StackEvent]) -> Error {
        let mut error = Error::refused(format!("{activity} failed, and left it {status}"));
        for event in events.iter().filter(|event| has_status(event, "_FAILED")) {
            let reason = event.resource_status_reason().unwrap_or_default();
            // The others were only stopped because of the first.
            if !reason.ends_with("cancelled") {
                let name = event.logical_resource_id().unwrap_or_default();
                let kind = event.resource_type().unwrap_or_default();
                error = error.detail(format!("{name} ({kind}): {reason}"));
            }
        }
        if error
            .details
            .iter()
            .any(|line| line.contains(SEE_VALIDATION))
        {
            let request = self.account.cloudformation.describe_events();
            error.details.extend(invalid_resources(
                self.account,
                request.stack_name(self.stack_id),
            ));
        }
        if error.details.iter().any(|line| line.contains("MemorySize")) {
            return error.remedy(
                "give --parameter MemorySize=3008, which is all that a new account allows",
            );
        }
        if *status == StackStatus::UpdateRollbackFailed {
            return error.remedy("mend that, then run aws cloudformation continue-update-rollback");
        }
        error.remedy("mend that, and run the command again")
    }

    /// Oldest first.
    fn new_events(&mut self) -> Result<Vec<StackEvent>> {
        let (mut events, mut token) = (Vec::new(), None);
        loop {
            let (page, next) = self.page(token)?;
            let seen = page
                .iter()
                .position(|event| event.event_id == self.last_event);
            events.extend(page.into_iter().take(seen.unwrap_or(usize::MAX)));
            if seen.is_some() || next.is_none() {
                break;
            }
            token = next;
        }
        if let Some(newest) = events.first() {
            self.last_event = newest.event_id.clone();
        }
        events.reverse();
        Ok(events)
    }

    /// Newest first.
    fn page(&self, token: Option<String>) -> Result<(Vec<StackEvent>, Option<String>)> {
        let request = self
            .account
            .cloudformation
            .describe_stack_events()
            .stack_name(self.stack_id);
        let page = (self
            .account
            .aws
            .block_on(request.set_next_token(token).send()))
        .map_err(|error| describe(&format!("following {}", self.account), error))?;
        Ok((page.stack_events.unwrap_or_default(), page.next_token))
    }
}

fn has_status(event: &StackEvent, ending: &str) -> bool {
    (event.resource_status()).is_some_and(|status| status.as_str().ends_with(ending))
}

/// What CloudFormation's validation has found, before it touched anything.
pub fn invalid_resources(account: &Account, request: DescribeEventsFluentBuilder) -> Vec<String> {
    let failed = EventFilter::builder().failed_events(true).build();
    match account.aws.block_on(request.filters(failed).send()) {
        Ok(reply) => (reply.operation_events().iter())
            .filter_map(|event| {
                event
                    .logical_resource_id()
                    .zip(event.validation_status_reason())
            })
            .map(|(name, reason)| format!("{name}: {reason}"))
            .collect(),
        Err(error) => vec![describe("asking why", error).message],
    }
}

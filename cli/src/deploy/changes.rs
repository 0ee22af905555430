//! CloudFormation's plan for the stack.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_sdk_cloudformation::types::{
    Capability, ChangeAction, ChangeSetStatus, ChangeSetType, Parameter, Replacement,
    ResourceChange, StackStatus,
};
use sluss_platform::aws::describe;
use sluss_spec::text::count;
use sluss_spec::{Error, Result};

use super::Account;
use super::events::{Operation, SEE_VALIDATION, invalid_resources};
use super::parameters::Parameters;
use crate::output::say;
use crate::progress::Bars;

const POLL: Duration = Duration::from_millis(500);
/// CloudFormation reports a change set with nothing to do as one that failed, in these words.
const NO_CHANGES: [&str; 2] = ["didn't contain changes", "No updates are to be performed"];

pub struct ChangeSet<'a> {
    account: &'a Account,
    id: String,
    stack_id: String,
    creates: bool,
    /// `None` if the stack is as it should be.
    resources: Option<Vec<ResourceChange>>,
}

impl<'a> ChangeSet<'a> {
    pub fn create(
        account: &'a Account,
        template_url: &str,
        parameters: &Parameters,
        creates: bool,
    ) -> Result<Self> {
        let parameter = |(key, value)| {
            Parameter::builder()
                .parameter_key(key)
                .parameter_value(value)
                .build()
        };
        let request = (account.cloudformation.create_change_set())
            .stack_name(&account.stack_name)
            .change_set_name(format!("sluss-{}", jiff::Timestamp::now().as_microsecond()))
            .change_set_type(if creates {
                ChangeSetType::Create
            } else {
                ChangeSetType::Update
            })
            .template_url(template_url)
            .set_parameters(Some(parameters.iter().map(parameter).collect()))
            .capabilities(Capability::CapabilityIam)
            .capabilities(Capability::CapabilityAutoExpand);
        let created = (account.aws.block_on(request.send()))
            .map_err(|error| describe(&format!("planning {account}"), error))?;
        let mut changes = Self {
            account,
            id: created.id.unwrap_or_default(),
            stack_id: created.stack_id.unwrap_or_default(),
            creates,
            resources: None,
        };
        match changes.read() {
            Ok(resources) => changes.resources = resources,
            Err(error) => return changes.discard().and(Err(error)),
        }
        Ok(changes)
    }

    fn read(&self) -> Result<Option<Vec<ResourceChange>>> {
        let Account {
            aws,
            cloudformation,
            ..
        } = self.account;
        let (mut resources, mut token) = (Vec::new(), None);
        loop {
            let request = cloudformation
                .describe_change_set()
                .change_set_name(&self.id);
            let page = (aws.block_on(request.set_next_token(token.clone()).send()))
                .map_err(|error| describe(&format!("planning {}", self.account), error))?;
            let reason = page.status_reason().unwrap_or_default();
            match page.status() {
                Some(ChangeSetStatus::CreateComplete) => {}
                Some(ChangeSetStatus::CreatePending | ChangeSetStatus::CreateInProgress) => {
                    std::thread::sleep(POLL);
                    continue;
                }
                _ if NO_CHANGES.iter().any(|words| reason.contains(words)) => return Ok(None),
                _ => return Err(self.failure(reason)),
            }
            let changes = page.changes.into_iter().flatten();
            resources.extend(changes.filter_map(|change| change.resource_change));
            token = page.next_token;
            if token.is_none() {
                return Ok(Some(resources));
            }
        }
    }

    fn failure(&self, reason: &str) -> Error {
        let mut error = Error::refused(format!(
            "CloudFormation cannot plan {}: {reason}",
            self.account
        ));
        if reason.contains(SEE_VALIDATION) {
            let request = self.account.cloudformation.describe_events();
            error.details = invalid_resources(self.account, request.change_set_name(&self.id));
        }
        error
    }

    pub fn is_needed(&self) -> bool {
        self.resources.is_some()
    }

    pub fn show(&self) {
        let Some(resources) = &self.resources else {
            return;
        };
        let verb = if self.creates { "create" } else { "update" };
        say(format!(
            "{verb} {}: {}",
            self.account,
            count(resources.len() as u64, "resource")
        ));
        let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for resource in resources {
            let kind = resource.resource_type().unwrap_or_default();
            let group = groups
                .entry((action(resource), kind.trim_start_matches("AWS::")))
                .or_default();
            group.extend(resource.logical_resource_id());
        }
        for ((action, kind), names) in groups {
            say(format!("  {action} {kind}: {}", names.join(", ")));
        }
    }

    pub fn execute(&self, bars: &Bars) -> Result<()> {
        let Some(resources) = &self.resources else {
            return self.discard();
        };
        let Account {
            aws,
            cloudformation,
            ..
        } = self.account;
        let operation = Operation::before(self.account, &self.stack_id)?;
        let request = cloudformation
            .execute_change_set()
            .change_set_name(&self.id);
        (aws.block_on(request.send()))
            .map_err(|error| describe(&format!("deploying {}", self.account), error))?;
        operation.wait("deploying", resources.len(), bars)
    }

    /// Planning a new stack makes an empty one, which goes too.
    pub fn discard(&self) -> Result<()> {
        let Account {
            aws,
            cloudformation,
            ..
        } = self.account;
        let doing = "discarding the plan";
        let request = cloudformation.delete_change_set().change_set_name(&self.id);
        aws.block_on(request.send())
            .map_err(|error| describe(doing, error))?;
        // Another deployment may have filled it in the meantime.
        let stack = self.account.describe(&self.stack_id)?;
        if stack.and_then(|stack| stack.stack_status) == Some(StackStatus::ReviewInProgress) {
            let request = cloudformation.delete_stack().stack_name(&self.stack_id);
            aws.block_on(request.send())
                .map_err(|error| describe(doing, error))?;
        }
        Ok(())
    }
}

fn action(change: &ResourceChange) -> &'static str {
    match (change.action(), change.replacement()) {
        (Some(ChangeAction::Add), _) => "add",
        (Some(ChangeAction::Remove), _) => "remove",
        (_, Some(Replacement::True)) => "replace",
        (_, Some(Replacement::Conditional)) => "change or replace",
        _ => "change",
    }
}

//! Removes a stack. The template has CloudFormation keep the data.

use aws_sdk_cloudformation::types::Stack;
use sluss_platform::aws::describe;
use sluss_spec::Result;

use super::account::{Standing, output};
use super::events::Operation;
use super::{Account, artifacts, secrets};
use crate::output::{say, tell};
use crate::place::Place;
use crate::progress::Bars;
use crate::versions::ask;

pub fn destroy(place: &Place, yes: bool) -> Result<()> {
    let account = &place.account()?;
    let (Standing::Running(stack) | Standing::Stillborn(stack)) = account.standing()? else {
        return Err(account.missing());
    };
    say(format!(
        "delete {account}: its functions, queues, schedule, roles, logs and alarms"
    ));
    for kept in kept(account, &stack) {
        say(format!("  keep {kept}"));
    }
    ask(yes)?;
    delete(account, &stack, &place.bars)?;
    say(format!("{account} is deleted, and its data is kept"));
    tell(format!(
        "  to take it up again:  sluss deploy --stack {}",
        account.stack_name
    ));
    Ok(())
}

pub fn delete(account: &Account, stack: &Stack, bars: &Bars) -> Result<()> {
    let Account {
        aws,
        cloudformation,
        ..
    } = account;
    let id = stack.stack_id().unwrap_or_default();
    let doing = format!("deleting {account}");
    let resources = cloudformation.describe_stack_resources().stack_name(id);
    let resources = aws
        .block_on(resources.send())
        .map_err(|error| describe(&doing, error))?;
    let operation = Operation::before(account, id)?;
    (aws.block_on(cloudformation.delete_stack().stack_name(id).send()))
        .map_err(|error| describe(&doing, error))?;
    operation.wait("deleting", resources.stack_resources().len(), bars)
}

fn kept(account: &Account, stack: &Stack) -> Vec<String> {
    let names = stack
        .outputs()
        .iter()
        .filter_map(|output| output.output_key());
    let buckets = names
        .filter(|name| name.ends_with("Bucket"))
        .map(|name| ("bucket", name));
    let mut kept: Vec<String> = (buckets.chain([("table", "Table"), ("key", "KmsKey")]))
        .filter_map(|(kind, name)| Some(format!("the {kind} {}", output(stack, name)?)))
        .collect();
    kept.extend([
        "its databases in Glue".to_owned(),
        format!("the secrets under {}", secrets::prefix(account)),
        format!(
            "the bucket {}, which all stacks share",
            artifacts::bucket_name(account)
        ),
    ]);
    kept
}

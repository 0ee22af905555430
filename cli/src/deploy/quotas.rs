//! Lambda's quotas, as far as the account tells them. It does not tell its limit on memory.

use sluss_platform::Stage;
use sluss_platform::aws::describe;
use sluss_spec::{Error, Result};

use super::Account;
use super::artifacts::Artifacts;
use super::parameters::Parameters;
use crate::output::tell;

pub fn check(account: &Account, artifacts: &Artifacts, parameters: &Parameters) -> Result<()> {
    let lambda = aws_sdk_lambda::Client::new(account.aws.config());
    let settings = match account.aws.block_on(lambda.get_account_settings().send()) {
        Ok(settings) => settings,
        Err(error) => {
            tell(format!(
                "note: {}",
                describe("Lambda's quotas are not checked", error).message
            ));
            return Ok(());
        }
    };
    let (Some(limit), Some(usage)) = (settings.account_limit, settings.account_usage) else {
        return Ok(());
    };
    let room = u64::try_from(limit.total_code_size - usage.total_code_size).unwrap_or(0);
    if room < artifacts.bytes()? {
        return Err(Error::refused(format!(
            "Lambda's code storage in {} has no room for the functions",
            account.region
        ))
        .remedy("delete old versions of functions, or raise the quota in Service Quotas"));
    }
    let each = parameters
        .get("MaximumConcurrency")
        .and_then(|value| value.parse::<i64>().ok());
    // And one for the scheduler.
    let wanted = each
        .unwrap_or(0)
        .saturating_mul(Stage::ALL.len() as i64)
        .saturating_add(1);
    let allowed = limit
        .unreserved_concurrent_executions
        .unwrap_or(limit.concurrent_executions);
    if i64::from(allowed) < wanted {
        tell(format!(
            "note: this account runs {allowed} functions at once, and a busy stack wants {wanted}, so work may be throttled\n  \
             fix:  raise Lambda's concurrent executions in Service Quotas, or add --parameter MaximumConcurrency=2"
        ));
    }
    Ok(())
}

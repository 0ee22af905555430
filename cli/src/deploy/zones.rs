//! The zones' names, which are part of their buckets'.

use aws_sdk_cloudformation::types::Stack;
use sluss_platform::aws::describe;
use sluss_spec::definitions::Settings;
use sluss_spec::records::Zone;
use sluss_spec::{Error, Result};

use super::Account;
use super::account::parameter;
use super::parameters::{KEPT_KEY, Parameters};

const LONGEST_BUCKET_NAME: usize = 63;

/// The parameters for the zones that the settings give another name.
pub fn named_in(settings: &Settings) -> Parameters {
    let defaults = Settings::default();
    let is_named = |zone: &Zone| settings.zone_name(*zone) != defaults.zone_name(*zone);
    let name = |zone| settings.zone_name(zone).to_lowercase().replace('_', "-");
    let named = Zone::ALL.into_iter().filter(is_named);
    named.map(|zone| (parameter_of(zone), name(zone))).collect()
}

/// Refuses a name that no bucket can have, or that would leave the zone's data behind.
pub fn check(account: &Account, parameters: &Parameters, running: Option<&Stack>) -> Result<()> {
    let takes_over =
        running.is_none() && parameters.get(KEPT_KEY).is_some_and(|key| !key.is_empty());
    for zone in Zone::ALL {
        let key = parameter_of(zone);
        let Some(name) = parameters.get(&key) else {
            continue;
        };
        let (label, bucket) = (format!("{zone:?}").to_lowercase(), bucket(account, name));
        let before = running.map(|stack| parameter(stack, &key).unwrap_or(&label));
        let (fault, remedy) = if !bucket.is_ascii() || bucket.len() > LONGEST_BUCKET_NAME {
            let remedy = format!("keep it to {LONGEST_BUCKET_NAME} characters, in ASCII");
            (format!("{bucket} cannot name a bucket"), remedy)
        } else if let Some(before) = before.filter(|before| before != name) {
            let remedy = format!("set {label}ZoneName back to {before}, or deploy another stack");
            ("a bucket cannot be renamed".to_owned(), remedy)
        } else if takes_over && !has_bucket(account, name)? {
            let remedy = format!("set {label}ZoneName to the name in the kept bucket's");
            (format!("the kept data has no bucket {bucket}"), remedy)
        } else {
            continue;
        };
        return Err(
            Error::invalid(format!("{label}ZoneName is {name}, but {fault}")).remedy(remedy),
        );
    }
    Ok(())
}

pub fn has_bucket(account: &Account, zone_name: &str) -> Result<bool> {
    let bucket = bucket(account, zone_name);
    let head = (account.aws.s3().head_bucket())
        .bucket(&bucket)
        .expected_bucket_owner(&account.id);
    match account.aws.block_on(head.send()) {
        Ok(_) => Ok(true),
        Err(error) if (error.as_service_error()).is_some_and(|error| error.is_not_found()) => {
            Ok(false)
        }
        Err(error) => Err(describe(
            &format!("looking for kept data in {bucket}"),
            error,
        )),
    }
}

fn parameter_of(zone: Zone) -> String {
    format!("{zone:?}ZoneName")
}

/// As the template names it.
fn bucket(account: &Account, zone_name: &str) -> String {
    format!(
        "{}-{zone_name}-{}-{}",
        account.stack_name, account.id, account.region
    )
}

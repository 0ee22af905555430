//! Counts requests, which is what AWS bills.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aws_sdk_s3::config::interceptors::BeforeTransmitInterceptorContextRef;
use aws_sdk_s3::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_s3::error::BoxError;
use aws_smithy_runtime_api::client::orchestrator::Metadata;

/// As the SDK names it: `S3` and `PutObject`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Operation {
    pub service: String,
    pub name: String,
}

impl Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.service, self.name)
    }
}

pub type RequestCounts = BTreeMap<Operation, u64>;

#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<Mutex<RequestCounts>>);

impl Counter {
    pub fn read(&self) -> RequestCounts {
        self.counts().clone()
    }

    pub fn take(&self) -> RequestCounts {
        mem::take(&mut self.counts())
    }

    fn counts(&self) -> MutexGuard<'_, RequestCounts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Intercept for Counter {
    fn name(&self) -> &'static str {
        "SlussRequestCounter"
    }

    fn read_before_transmit(
        &self,
        _: &BeforeTransmitInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        request: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        if let Some(metadata) = request.load::<Metadata>() {
            let operation = Operation {
                service: metadata.service().replace(' ', ""),
                name: metadata.name().to_owned(),
            };
            *self.counts().entry(operation).or_default() += 1;
        }
        Ok(())
    }
}

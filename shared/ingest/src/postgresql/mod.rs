//! PostgreSQL, read with binary COPY in parallel ranges of one snapshot.

mod catalog;
mod connect;
mod decode;
mod errors;
mod ranges;
mod session;
mod snapshot;
mod tls;
mod types;
mod url;

use std::time::Duration;

use secrecy::ExposeSecret;
use sluss_platform::Platform;
use sluss_spec::Result;
use sluss_spec::definitions::{Connection, Export};

use self::session::Session;
use self::url::Url;
use crate::operator::{Operator, url_of};
use crate::parts::Parts;
use crate::{ExportJob, Extract};

/// How long to wait for a table that is being altered or reloaded.
const EXPORT_LOCK_WAIT: Duration = Duration::from_mins(5);
const CHECK_LOCK_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct Postgresql;

impl Operator for Postgresql {
    fn check_connection(&self, platform: &Platform, connection: &Connection) -> Result<()> {
        snapshot::begin(&mut open(platform, connection)?, CHECK_LOCK_WAIT)
    }

    fn check_export(
        &self,
        platform: &Platform,
        connection: &Connection,
        export: &Export,
    ) -> Result<()> {
        let mut session = open(platform, connection)?;
        snapshot::take(&mut session, export, CHECK_LOCK_WAIT).map(drop)
    }

    fn export(&self, platform: &Platform, job: &ExportJob) -> Result<Extract> {
        let mut leader = open(platform, job.connection)?;
        leader.hang_up_when(job.cancelled.clone());
        let table = snapshot::take(&mut leader, job.export, EXPORT_LOCK_WAIT)?;
        job.progress.start(table.relation.estimated_rows);
        let columns = table.columns.iter().map(|column| column.extract.clone());
        let parts = Parts::new(platform, job, columns.collect());
        parts.finish(ranges::read(&mut leader, &table, &parts, job.cancelled)?)
    }
}

fn open(platform: &Platform, connection: &Connection) -> Result<Session> {
    let url = Url::parse(url_of(platform, connection)?.expose_secret())?;
    connect::to_first_server(url)
}

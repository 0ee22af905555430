use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sluss_platform::{ManualClock, Message, Stage, local};
use sluss_spec::definitions::Settings;

use super::{database, new_project};
use crate::conformance;

#[test]
fn conforms() {
    let project = tempfile::tempdir().unwrap();
    let clock = Arc::new(ManualClock::new(Timestamp::UNIX_EPOCH));
    let platform =
        local::open_with_clock(project.path(), &Settings::default(), clock.clone()).unwrap();
    conformance::queue::suite(&*platform.queue, &|time| clock.advance(time));
}

#[test]
fn opening_and_an_empty_receive_need_no_write_lock() {
    let (project, platform) = new_project();
    platform
        .queue
        .send(Stage::Trust, &Message::Lane("a".into()), Duration::MAX)
        .unwrap();
    let rival = database(project.path());
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();

    let queue = super::open(project.path()).queue;
    assert!(
        queue
            .receive(Stage::Trust, Duration::ZERO)
            .unwrap()
            .is_none()
    );
}

use std::iter;
use std::time::Duration;

use sluss_platform::{MAX_RECEIVES, Message, Queue, Received, Stage};

use super::race;

const WHILE: Duration = Duration::from_secs(2);

/// `wait` lets that much of the queue's time pass.
pub fn suite(queue: &dyn Queue, wait: &dyn Fn(Duration)) {
    each_stage_has_its_own_messages(queue, wait);
    a_delayed_message_waits(queue, wait);
    an_unacknowledged_message_returns_until_it_is_set_aside(queue, wait);
    racing_receivers_share_no_message(queue);
}

fn send(queue: &dyn Queue, stage: Stage, delay: Duration) -> Message {
    let message = Message::Lane(format!("å \"\0\u{ffff}{}", uuid::Uuid::new_v4()));
    queue.send(stage, &message, delay).unwrap();
    message
}

fn receive(queue: &dyn Queue, stage: Stage) -> Option<Received> {
    queue.receive(stage, WHILE).unwrap()
}

fn take(queue: &dyn Queue, stage: Stage) -> Option<Message> {
    let received = receive(queue, stage)?;
    queue.acknowledge(stage, &received.receipt).unwrap();
    Some(received.message)
}

fn each_stage_has_its_own_messages(queue: &dyn Queue, wait: &dyn Fn(Duration)) {
    let sent = Stage::ALL.map(|stage| (stage, send(queue, stage, Duration::ZERO)));
    for (stage, message) in sent.into_iter().rev() {
        assert_eq!(take(queue, stage), Some(message));
    }
    wait(WHILE);
    assert!(
        Stage::ALL
            .iter()
            .all(|stage| receive(queue, *stage).is_none())
    );
}

fn a_delayed_message_waits(queue: &dyn Queue, wait: &dyn Fn(Duration)) {
    let later = send(queue, Stage::Export, WHILE);
    let now = send(queue, Stage::Export, Duration::ZERO);
    assert_eq!(take(queue, Stage::Export), Some(now));
    assert_eq!(take(queue, Stage::Export), None);
    wait(WHILE);
    assert_eq!(take(queue, Stage::Export), Some(later));
}

fn an_unacknowledged_message_returns_until_it_is_set_aside(
    queue: &dyn Queue,
    wait: &dyn Fn(Duration),
) {
    let set_aside = || Stage::ALL.map(|stage| Some(queue.dead_letters(stage).unwrap()?.count));
    let message = send(queue, Stage::Trust, Duration::ZERO);
    assert_eq!(set_aside(), Stage::ALL.map(|_| None));
    for _ in 0..MAX_RECEIVES {
        assert_eq!(receive(queue, Stage::Trust).unwrap().message, message);
        assert!(receive(queue, Stage::Trust).is_none());
        wait(WHILE);
    }
    assert!(receive(queue, Stage::Trust).is_none());
    assert_eq!(
        set_aside(),
        Stage::ALL.map(|stage| (stage == Stage::Trust).then_some(1))
    );
}

fn racing_receivers_share_no_message(queue: &dyn Queue) {
    let stage = Stage::Publish;
    let sent = race(|_| [(); 10].map(|()| send(queue, stage, Duration::ZERO))).concat();
    let taken = race(|_| iter::from_fn(|| take(queue, stage)).collect::<Vec<_>>()).concat();
    assert_eq!(taken.len(), sent.len());
    assert!(sent.iter().all(|message| taken.contains(message)));
}

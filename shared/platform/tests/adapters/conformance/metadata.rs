use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sluss_platform::*;
use sluss_spec::ErrorKind::{Conflict, Internal, Refused};
use sluss_spec::Result;
use uuid::Uuid;

use super::{RACERS, failure, race};

pub fn suite(metadata: &dyn Metadata) {
    a_transaction_is_all_or_nothing(metadata);
    ranges_agree_with_a_sorted_set(metadata);
    pages_are_bounded_in_bytes(metadata);
    limits_are_exact(metadata);
    racing_writers_lose_no_update(metadata);
}

fn commit(metadata: &dyn Metadata, writes: &[Write]) -> Result<Version> {
    let version = Version(Uuid::new_v4().to_string());
    metadata.transact(&version, writes).map(|()| version)
}

fn write(key: &Key, expect: Expect, action: Action) -> Write {
    let key = key.clone();
    Write {
        key,
        expect,
        action,
    }
}

fn put(key: &Key, value: &str) -> Write {
    write(key, Expect::Anything, Action::Put(value.into()))
}

/// `count` items of exactly `bytes` each.
fn sized(partition: &str, count: usize, bytes: usize) -> Vec<Write> {
    (0..count)
        .map(|number| Key::new(partition, format!("{number:03}")))
        .map(|key| put(&key, &"x".repeat(bytes - key.bytes())))
        .collect()
}

fn a_transaction_is_all_or_nothing(metadata: &dyn Metadata) {
    let [a, b, absent] = ["a", "b", "c"].map(|sort| Key::new("atomic", sort));
    let value = "å '\0 007";
    let first = commit(metadata, &[put(&a, value)]).unwrap();
    let current = Expect::Version(first.clone());

    for unmet in [
        write(&a, Expect::Absent, Action::Put("new".into())),
        write(&a, Expect::Version(Version("other".into())), Action::Delete),
        write(&absent, current.clone(), Action::Check),
    ] {
        assert_eq!(
            failure(commit(metadata, &[put(&b, ""), unmet])),
            Some(Conflict)
        );
        assert_eq!(metadata.get(&b).unwrap(), None);
    }

    let checks = [
        write(&a, current.clone(), Action::Check),
        write(&absent, Expect::Absent, Action::Check),
        put(&b, ""),
    ];
    let second = commit(metadata, &checks).unwrap();
    let checked = metadata.get(&a).unwrap().unwrap();
    assert_eq!((checked.version, checked.value.as_str()), (first, value));
    assert_eq!(metadata.get(&b).unwrap().unwrap().version, second);
    assert_eq!(metadata.get(&absent).unwrap(), None);

    commit(metadata, &[write(&a, current, Action::Delete)]).unwrap();
    assert_eq!(metadata.get(&a).unwrap(), None);
}

fn ranges_agree_with_a_sorted_set(metadata: &dyn Metadata) {
    let text = |length| {
        let letters = select(&['\0', '%', 'A', 'a', 'å', '\u{ffff}', char::MAX][..]);
        vec(letters, length).prop_map(String::from_iter)
    };
    let cases = (
        btree_set(text(1..4), 1..60),
        text(0..2),
        any::<bool>(),
        1..6usize,
    );
    let mut runner = TestRunner::new(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let outcome = runner.run(&cases, |(sorts, prefix, descending, limit)| {
        let partition = Uuid::new_v4().to_string();
        let writes: Vec<_> = sorts
            .iter()
            .map(|sort| put(&Key::new(&partition, sort), ""))
            .collect();
        commit(metadata, &writes)?;
        let mut expected: Vec<_> = sorts
            .into_iter()
            .filter(|sort| sort.starts_with(&prefix))
            .collect();
        if descending {
            expected.reverse();
        }

        let mut range = Range {
            partition,
            prefix,
            after: None,
            descending,
            limit: Some(limit),
        };
        prop_assert_eq!(
            metadata.scan(range.clone())?.len(),
            limit.min(expected.len())
        );
        let mut found = Vec::new();
        loop {
            let page = metadata.page(&range)?;
            prop_assert!(page.items.len() <= limit);
            found.extend(page.items.into_iter().map(|item| item.key.sort));
            range.after = page.next;
            if range.after.is_none() {
                break;
            }
        }
        prop_assert_eq!(found, expected);
        Ok(())
    });
    outcome.unwrap();
}

fn pages_are_bounded_in_bytes(metadata: &dyn Metadata) {
    commit(metadata, &sized("paged", 7, MAX_ITEM_BYTES)).unwrap();
    let range = Range {
        partition: "paged".into(),
        ..Range::default()
    };
    let page = metadata.page(&range).unwrap();
    assert!(page.items.len() * MAX_ITEM_BYTES <= MAX_PAGE_BYTES);
    assert_eq!(metadata.scan(range).unwrap().len(), 7);
}

fn limits_are_exact(metadata: &dyn Metadata) {
    let keyed = |partition, sort| vec![put(&Key::new("p".repeat(partition), "s".repeat(sort)), "")];
    for (excess, expected) in [(1, Some(Refused)), (0, None)] {
        for writes in [
            sized("limits", 1, MAX_ITEM_BYTES + excess),
            sized("limits", MAX_TRANSACTION_WRITES + excess, 20),
            sized("limits", 20, MAX_TRANSACTION_BYTES / 20 + excess),
            keyed(MAX_PARTITION_KEY_BYTES + excess, 1),
            keyed(1, MAX_SORT_KEY_BYTES + excess),
        ] {
            assert_eq!(failure(commit(metadata, &writes)), expected);
        }
    }
    for writes in [
        keyed(0, 1),
        keyed(1, 0),
        [keyed(1, 1), keyed(1, 1)].concat(),
    ] {
        assert_eq!(failure(commit(metadata, &writes)), Some(Internal));
    }
}

fn racing_writers_lose_no_update(metadata: &dyn Metadata) {
    let key = Key::new("race", "counter");
    let increment = || {
        let (expect, count) = match metadata.get(&key)? {
            Some(item) => (Expect::Version(item.version), item.value.parse().unwrap()),
            None => (Expect::Absent, 0),
        };
        commit(
            metadata,
            &[write(&key, expect, Action::Put((count + 1).to_string()))],
        )
    };
    race(|_| {
        for _ in 0..10 {
            while let Err(error) = increment() {
                assert_eq!(error.kind, Conflict);
            }
        }
    });
    assert_eq!(
        metadata.get(&key).unwrap().unwrap().value,
        (RACERS * 10).to_string()
    );
}

use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;
use std::{fs, iter, thread};

use jiff::Timestamp;
use sluss_platform::{Message, Objects, Queue, RESERVED_PREFIX, Stage};
use sluss_spec::ErrorKind::NotFound;
use sluss_spec::records::Location;
use sluss_spec::records::Zone::{self, Landing, Profile, Published, Raw, Trusted};

use super::{failure, race};

/// `queue` is where the adapter's events arrive.
pub fn suite(objects: &dyn Objects, queue: &dyn Queue, scratch: &Path) {
    landing_raises_events(objects, queue);
    an_object_appears_only_when_finished(objects);
    // Landing's are read by version.
    for at in [
        Raw.at("large"),
        Landing.at(format!("{RESERVED_PREFIX}large")),
    ] {
        a_large_object_is_read_in_any_way(objects, &at, scratch);
    }
    a_write_is_dated(objects);
    keys_hold_any_text(objects);
    a_list_is_ordered_and_cut_at_any_prefix(objects);
    a_copy_outlives_its_source(objects);
    a_version_never_means_other_bytes(objects);
    racing_readers_see_whole_objects(objects);
    racing_deletes_spare_neighbours_and_newer_versions(objects);
}

fn keys(objects: &dyn Objects, zone: Zone, prefix: &str) -> Vec<String> {
    let listed = objects.list(zone, prefix).unwrap();
    listed.into_iter().map(|info| info.at.key).collect()
}

fn a_write_is_dated(objects: &dyn Objects) {
    let before = Timestamp::now() - objects.clock_step().unwrap_or_default();
    let at = objects.put(&Raw.at("dated"), b"a").unwrap().at;
    let after = Timestamp::now();
    assert!((before..=after).contains(&objects.open(&at).unwrap().written_at()));
    objects.delete(&at).unwrap();
}

fn landing_raises_events(objects: &dyn Objects, queue: &dyn Queue) {
    let part = Landing.at(format!("{RESERVED_PREFIX}part"));
    objects.put(&part, b"a").unwrap();
    objects.put(&Raw.at("quiet"), b"b").unwrap();
    let written = objects.put(&Landing.at("shop/å +%20.csv"), b"c").unwrap();
    let copied = objects.copy(&part, &Landing.at("shop/copy")).unwrap();

    let receive = || {
        queue
            .receive(Stage::Archive, Duration::from_secs(600))
            .unwrap()
    };
    // An event may come a while after its write.
    let awaited = || {
        (0..600).find_map(|_| {
            receive().or_else(|| {
                thread::sleep(Duration::from_millis(50));
                None
            })
        })
    };
    let events: Vec<_> = iter::from_fn(awaited)
        .take(2)
        .chain(iter::from_fn(receive))
        .map(|event| event.message)
        .collect();
    assert_eq!(events.len(), 2, "{events:?}");
    for info in [written, copied] {
        assert!(info.at.version.is_some());
        assert!(events.contains(&Message::Landed(info.at)));
    }
}

fn an_object_appears_only_when_finished(objects: &dyn Objects) {
    let at = Raw.at("whole/a");
    let mut upload = objects.create(&at).unwrap();
    upload.write_all(b"half").unwrap();
    upload.flush().unwrap();
    assert_eq!(failure(objects.open(&at)), Some(NotFound));
    drop(upload);
    assert!(keys(objects, Raw, "whole").is_empty());

    let info = objects.put(&at, b"").unwrap();
    assert_eq!(objects.get(&at).unwrap(), "");
    assert_eq!(objects.list(Raw, "whole").unwrap(), [info]);
    for other in [Raw.at("whole"), Raw.at("whole/a/b"), Trusted.at("whole/a")] {
        assert_eq!(failure(objects.open(&other)), Some(NotFound));
        objects.delete(&other).unwrap();
    }
    assert_eq!(keys(objects, Raw, "whole"), ["whole/a"]);
}

fn a_large_object_is_read_in_any_way(objects: &dyn Objects, at: &Location, scratch: &Path) {
    let bytes = (0..251).collect::<Vec<u8>>().repeat(150_000);
    let info = objects.put(at, &bytes).unwrap();
    assert_eq!(info.bytes, bytes.len() as u64);
    let object = objects.open(&info.at).unwrap();
    assert_eq!(object.info(), &info);

    race(|racer| {
        let start = racer * 5_000_001;
        let range = object
            .read_range(start as u64..start as u64 + 1000)
            .unwrap();
        assert_eq!(range, bytes[start..start + 1000]);
        let mut rest = Vec::new();
        object
            .stream_from(start as u64)
            .unwrap()
            .read_to_end(&mut rest)
            .unwrap();
        assert!(rest == bytes[start..]);
    });
    assert_eq!(
        object
            .stream_from(info.bytes)
            .unwrap()
            .read(&mut [0])
            .unwrap(),
        0
    );
    assert!(object.read_range(1..info.bytes + 1).is_err());
    assert!(fs::read(objects.local_file(&info.at, scratch).unwrap()).unwrap() == bytes);
}

fn keys_hold_any_text(objects: &dyn Objects) {
    let mut all = [
        "a b",
        "a+b",
        "a%20b",
        "å/日本",
        "a\\b",
        "...",
        ".a",
        "*?#'\"",
        " / ",
    ];
    all.sort_unstable();
    for key in all {
        objects.put(&Profile.at(key), key.as_bytes()).unwrap();
    }
    assert_eq!(keys(objects, Profile, ""), all);
    for key in all {
        assert_eq!(objects.get(&Profile.at(key)).unwrap(), key);
        assert!(objects.url(&Profile.at(key)).ends_with(&format!("/{key}")));
    }
}

fn a_list_is_ordered_and_cut_at_any_prefix(objects: &dyn Objects) {
    let all = ["a-b", "a/b.c", "a/b/c", "a/b/d/e", "a/bc", "a0", "b"];
    for key in all.iter().rev() {
        objects.put(&Published.at(*key), b"x").unwrap();
    }
    for prefix in [
        "", "a", "a/", "a/b", "a/b/", "a/b/d/e", "a/.", "a0/", "c", "c/d/",
    ] {
        let expected: Vec<_> = all
            .into_iter()
            .filter(|key| key.starts_with(prefix))
            .collect();
        assert_eq!(keys(objects, Published, prefix), expected, "{prefix}");
    }
}

fn a_copy_outlives_its_source(objects: &dyn Objects) {
    let (from, to) = (Raw.at("copy/from"), Trusted.at("copy/to"));
    objects.put(&to, b"replaced").unwrap();
    objects.put(&from, b"first").unwrap();
    objects.copy(&from, &to).unwrap();
    let again = objects.copy(&from, &to).unwrap();

    objects.put(&from, b"second").unwrap();
    objects.delete(&from).unwrap();
    assert_eq!(failure(objects.copy(&from, &to)), Some(NotFound));
    assert_eq!(objects.get(&again.at).unwrap(), "first");
}

/// An adapter may keep a replaced version or forget it.
fn a_version_never_means_other_bytes(objects: &dyn Objects) {
    let at = Landing.at("versions/a");
    let old = objects.put(&at, b"old").unwrap().at;
    let new = objects.put(&at, b"new").unwrap().at;
    match objects.get(&old) {
        Ok(bytes) => assert_eq!(bytes, "old"),
        Err(error) => assert_eq!(error.kind, NotFound),
    }

    objects.delete(&old).unwrap();
    assert_eq!(objects.get(&at).unwrap(), "new");
    assert_eq!(failure(objects.open(&old)), Some(NotFound));
    assert_eq!(
        failure(objects.copy(&old, &Raw.at("versions/a"))),
        Some(NotFound)
    );
    objects.delete(&new).unwrap();
    assert_eq!(failure(objects.open(&at)), Some(NotFound));
}

fn racing_readers_see_whole_objects(objects: &dyn Objects) {
    let (at, copy) = (Raw.at("race/one"), Trusted.at("race/one"));
    race(|racer| {
        for _ in 0..10 {
            objects.put(&at, &vec![racer as u8; 200_000]).unwrap();
            objects.copy(&at, &copy).unwrap();
            let bytes = objects.get(&copy).unwrap();
            assert!(bytes == vec![bytes[0]; 200_000]);
        }
    });
}

fn racing_deletes_spare_neighbours_and_newer_versions(objects: &dyn Objects) {
    race(|racer| {
        for _ in 0..20 {
            let info = objects
                .put(&Landing.at(format!("race/a/b/{racer}")), b"x")
                .unwrap();
            assert!(keys(objects, Landing, "race/").contains(&info.at.key));
            objects.delete(&info.at).unwrap();
        }
    });
    assert!(keys(objects, Landing, "race/").is_empty());

    let at = Landing.at("race/replaced");
    for _ in 0..20 {
        let old = objects.put(&at, b"old").unwrap().at;
        race(|racer| match racer {
            0 => drop(objects.put(&at, b"new").unwrap()),
            _ => objects.delete(&old).unwrap(),
        });
        assert_eq!(objects.get(&at).unwrap(), "new");
    }
}

//! `sluss serve`: the drop folder, the schedules, and definitions that change under it.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::support::{Project, Running, pick};

pub fn serve(project: &Project) -> Running {
    let mut serving = Running::start(&mut project.command("serve"));
    serving.has_said("serving");
    serving
}

#[test]
fn dropped_files_become_rows_and_what_is_not_for_taking_stays() {
    let project = Project::new();
    let left = [
        "shop/orders/.hidden.csv",
        "shop/orders/.sync/a.csv",
        "shop/orders/a.csv.part",
        "shop/orders/~$a.csv",
    ];
    for name in left {
        project.write(&format!("drop/{name}"), "id\n0\n");
    }
    symlink(
        ".hidden.csv",
        project.folder().join("drop/shop/orders/link.csv"),
    )
    .unwrap();
    // As a crash leaves one that had been replaced when it was to be removed.
    project.write("drop/shop/orders/1/.sluss-aside-x/å b.csv", "id\n1\n");
    let mut serving = serve(&project);
    project.write("drop/shop/orders/2/å b.csv", "id\n2\n");
    serving.has_said("(1/å b.csv): 1 row published");
    serving.has_said("(2/å b.csv): 1 row published");
    project.write("drop/shop/orders/ragged.csv", "id,note\n3,a\n4,b,c\n");
    serving.has_said("(ragged.csv) is held");
    serving.signal("TERM");
    let outcome = serving.end().succeeds();

    assert_eq!(project.orders(), json!([[1], [2]]));
    let is_there = |name: &str| project.folder().join("drop").join(name).exists();
    assert!(left.into_iter().all(is_there));
    assert!(!is_there("shop/orders/1/.sluss-aside-x") && !is_there("shop/orders/ragged.csv"));
    assert_eq!(
        fs::read(project.folder().join("drop/.gitignore")).unwrap(),
        b"*\n"
    );
    for once in ["link.csv stays where it is", "is held"] {
        assert_eq!(outcome.stderr.matches(once).count(), 1, "{outcome}");
    }
}

#[test]
fn a_file_is_not_taken_while_its_writer_rests() {
    let project = Project::with_sourcefile("");
    let mut serving = serve(&project);
    let mut slow = File::create(project.folder().join("drop/shop/orders/slow.csv")).unwrap();
    slow.write_all(b"id\n1").unwrap();
    // Once a later file has been taken, the first has been quiet for long enough.
    project.write("drop/shop/other/later.csv", "id\n1\n");
    serving.has_said("(later.csv): 1 row published");
    slow.write_all(b"0\n20\n").unwrap();
    drop(slow);
    serving.has_said("(slow.csv): 2 rows published");
    assert_eq!(project.orders(), json!([[10], [20]]));
}

#[test]
fn a_crash_before_a_dropped_file_is_removed_doubles_nothing() {
    // Before and after the commit that makes it a delivery.
    for point in 0..2 {
        let project = Project::new();
        project.load("first.csv", "id\n1\n").succeeds();
        project.write("drop/shop/orders/a.csv", "id\n2\n");
        let failpoints = format!("pipeline::crash={point}*off->return");
        let crashed = Running::start(project.command("serve").env("FAILPOINTS", failpoints)).end();
        assert_eq!(crashed.status, None, "{crashed}");
        assert!(project.folder().join("drop/shop/orders/a.csv").exists());

        let mut serving = serve(&project);
        serving.has_said("(a.csv): 1 row published");
        serving.has_said("a repeat of delivery 2");
        serving.signal("INT");
        serving.end().succeeds();
        assert_eq!(project.orders(), json!([[1], [2]]));
    }
}

#[test]
fn changed_definitions_are_applied_and_broken_ones_are_not() {
    let project = Project::with_sourcefile("fields: [{ fieldKey: id, dataType: Varchar }]");
    let mut serving = serve(&project);
    project.sourcefile("feilds: []");
    serving.has_said("orders.yaml:4:1: unknown key feilds");
    serving.has_said("the last good definitions stay in force");
    project.write("drop/shop/orders/a.csv", "id\n1\n");
    serving.has_said("1 row published");
    assert_eq!(project.orders(), json!([["1"]]));
    project.sluss("serve").refuses_to_start();

    project.sourcefile("active: false");
    project.write(
        "definitions/other.yaml",
        "{ kind: sourcefile, system: a, sourceFilename: b }",
    );
    serving.has_said("2 definitions in force");
    project.write("drop/shop/orders/b.csv", "id\n2\n");
    serving.has_said("the source is inactive");
}

#[test]
fn a_slot_is_run_when_it_comes() {
    let project = Project::new();
    project
        .database()
        .run("create table orders as select 1 as id");
    // If the server starts later than this, the slot a minute on is the first.
    let first = Timestamp::now() + SignedDuration::from_secs(4);
    let keys = format!("scheduleCycle: minutely\nscheduleDoNotStartBeforeTime: {first:.0}");
    project.export("orders", &keys);
    let mut serving = serve(&project);
    serving.has_said("shop.orders: run 1 exported 1 row");
    serving.has_said("1 row published");
    let runs = pick(&project.report("status"), &["state", "trigger"]);
    assert_eq!(runs[0], json!(["succeeded", "schedule"]));
}

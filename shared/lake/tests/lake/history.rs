//! Tables over many commits, and in projects that are moved.

use std::fs;
use std::process::Command;

use jiff::SignedDuration;
use sluss_spec::records::Zone;

use crate::project::{Project, orders, table};

#[test]
fn many_commits_keep_their_order_and_little_metadata() {
    let mut project = Project::new();
    let rows = Vec::from_iter((0..75).map(|row| row.to_string()));
    for row in &rows {
        project.append(
            &table("t", &[(10, &format!("name {row}"), "Integer")]),
            &[row],
        );
    }
    assert_eq!(project.rows("from shop.t"), rows);

    let entry = &project.tables[0].entry;
    let metadata = project.metadata(entry);
    assert_eq!(metadata.snapshots().len(), 20);
    assert_eq!(metadata.history().len(), 20);
    assert_eq!(metadata.metadata_log().len(), 20);
    assert_eq!(metadata.schemas_iter().len(), 20);
    let current = metadata.current_snapshot().unwrap();
    assert_eq!(current.schema_id(), Some(metadata.current_schema_id()));

    let manifests = project.manifests(entry);
    let sizes = Vec::from_iter(manifests.iter().map(|manifest| manifest.entries().len()));
    assert_eq!(sizes, [75]);
    let entries = manifests.iter().flat_map(|manifest| manifest.entries());
    assert!(
        entries
            .map(|entry| entry.sequence_number().unwrap())
            .eq(1..=75)
    );
}

#[test]
fn a_clock_that_went_backwards_does_not_fail_a_commit() {
    let mut project = Project::with_orders();
    for _ in 0..3 {
        project.now -= SignedDuration::from_hours(24);
        project.append(&orders(), &["egg|4"]);
    }
    let metadata = project.metadata(&project.tables[0].entry);
    assert!(
        metadata
            .history()
            .is_sorted_by(|a, b| a.timestamp_ms < b.timestamp_ms)
    );
}

#[test]
fn a_copied_project_uses_its_own_objects() {
    let original = Project::with_orders();
    let folder = original.parent.path().join("copy");
    let copied = Command::new("cp")
        .arg("-R")
        .args([&original.folder, &folder])
        .status();
    assert!(copied.unwrap().success());
    let mut copy = Project::at(original.parent.clone(), "copy");
    copy.tables = original.tables.clone();
    let objects = &original.platform.objects;
    for object in objects.list(Zone::Published, "").unwrap() {
        objects
            .put(&Zone::Published.at(object.at.key), b"spoilt")
            .unwrap();
    }
    assert_eq!(copy.rows("select count(*) from shop.orders"), ["3"]);

    let entry = copy.append(&orders(), &["egg|4"]);
    assert_eq!(entry.rows, 4);
    assert_eq!(
        copy.rows("select __row from shop.orders"),
        ["1", "2", "3", "4"]
    );
    for file in copy.manifests(&entry)[0].entries() {
        let bytes = fs::read(file.file_path().strip_prefix("file://").unwrap()).unwrap();
        assert!(bytes.starts_with(b"PAR1"));
        assert!(file.data_file().lower_bounds().contains_key(&2));
    }
}

#[test]
fn a_path_is_not_a_pattern_or_a_partition() {
    let parent = Project::new().parent;
    for name in ["it's \"här\" #1 %20", "a[1]*?/item=x", r"b\c", r"b\[c]"] {
        let mut project = Project::at(parent.clone(), name);
        project.append(&orders(), &["tea|1"]);
        project.append(&orders(), &["jam|2"]);
        assert_eq!(
            project.rows("from shop.orders"),
            ["tea|1", "jam|2"],
            "{name}"
        );
    }
}

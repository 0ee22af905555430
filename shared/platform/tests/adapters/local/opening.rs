use std::fs;

use sluss_platform::local;
use sluss_spec::ErrorKind::{Invalid, Refused};
use sluss_spec::definitions::Settings;
use sluss_spec::records::Zone::Raw;

use super::{database, new_project};
use crate::conformance::failure;

fn named(raw: &str, trusted: &str) -> Settings {
    Settings {
        raw_zone_name: raw.into(),
        trusted_zone_name: trusted.into(),
        ..Settings::default()
    }
}

#[test]
fn the_data_is_hidden_from_git() {
    let (project, _platform) = new_project();
    assert_eq!(
        fs::read_to_string(project.path().join(".sluss/.gitignore")).unwrap(),
        "*\n"
    );
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let (project, _platform) = new_project();
    database(project.path())
        .pragma_update(None, "user_version", 7)
        .unwrap();
    let error = local::open(project.path(), &Settings::default())
        .err()
        .unwrap();
    assert_eq!(error.kind, Refused);
    assert!(error.message.contains("format 7"), "{error}");
}

#[test]
fn a_zone_needs_a_folder_of_its_own() {
    let project = tempfile::tempdir().unwrap();
    for name in [
        "",
        "..",
        "a/b",
        "Trusted",
        "state",
        "scratch",
        "sluss.db-wal",
    ] {
        let opened = local::open(project.path(), &named(name, "trusted"));
        assert_eq!(failure(opened), Some(Invalid), "{name}");
    }
}

#[test]
fn a_zone_with_data_is_renamed_only_with_its_folder() {
    let (project, platform) = new_project();
    platform.objects.put(&Raw.at("a/b"), b"kept").unwrap();
    let open = |raw, trusted| local::open(project.path(), &named(raw, trusted));
    let root = project.path().join(".sluss");

    // An empty zone may change its name freely.
    open("raw", "silver").unwrap();
    let error = open("bronze", "silver").err().unwrap();
    assert!(
        error.to_string().contains("set rawZoneName back"),
        "{error}"
    );
    assert_eq!(failure(open("silver", "raw")), Some(Invalid));
    fs::create_dir(root.join("bronze")).unwrap();
    assert_eq!(failure(open("bronze", "silver")), Some(Invalid));

    fs::rename(root.join("raw"), root.join("bronze")).unwrap();
    let renamed = open("bronze", "silver").unwrap();
    assert_eq!(renamed.objects.get(&Raw.at("a/b")).unwrap(), "kept");
    assert_eq!(failure(open("raw", "silver")), Some(Invalid));
}

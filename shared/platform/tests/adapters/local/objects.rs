use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use sluss_spec::ErrorKind::{Invalid, NotFound, Refused};
use sluss_spec::records::Zone::{Landing, Raw, Trusted};

use super::{entries, new_project};
use crate::conformance::{self, failure};

#[test]
fn conform_and_leave_no_temporary_file() {
    let (_project, platform) = new_project();
    conformance::objects::suite(&*platform.objects, &*platform.queue, &platform.scratch);
    assert_eq!(entries(&platform.scratch), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn conform_with_a_zone_on_another_file_system() {
    let (project, platform) = new_project();
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    let raw = project.path().join(".sluss/raw");
    fs::remove_dir(&raw).unwrap();
    std::os::unix::fs::symlink(&elsewhere, &raw).unwrap();
    let staging = raw.join(".sluss-staging");
    fs::create_dir(&staging).unwrap();
    fs::write(staging.join("ended.part"), "left by a killed process").unwrap();
    assert!(platform.objects.list(Raw, "").unwrap().is_empty());

    conformance::objects::suite(&*platform.objects, &*platform.queue, &platform.scratch);
    assert_eq!(entries(staging), 0);
}

#[test]
fn no_key_leaves_its_zone() {
    let (_project, platform) = new_project();
    let objects = platform.objects;
    let good = objects.put(&Raw.at("good"), b"x").unwrap().at;
    let long = "x".repeat(256);
    for key in [
        "",
        "/a",
        "a/",
        "a//b",
        ".",
        "a/./b",
        "../raw/good",
        "a\0",
        &long,
    ] {
        let at = Landing.at(key);
        let failures = [
            failure(objects.create(&at)),
            failure(objects.open(&at)),
            failure(objects.copy(&good, &at)),
            failure(objects.copy(&at, &good)),
            failure(objects.delete(&at)),
            failure(objects.list(Landing, &format!("{key}/"))),
        ];
        assert_eq!(failures, [Some(Invalid); 6], "{key:?}");
    }
    assert!(objects.list(Landing, "..").unwrap().is_empty());
}

#[test]
fn a_name_cannot_be_both_file_and_folder() {
    let (_project, platform) = new_project();
    platform.objects.put(&Raw.at("a/b"), b"x").unwrap();
    for key in ["a", "a/b/c", "a/b/c/d"] {
        assert_eq!(
            failure(platform.objects.put(&Raw.at(key), b"y")),
            Some(Refused)
        );
    }
}

#[test]
fn a_copy_is_a_link_whose_url_is_its_path() {
    let (_project, platform) = new_project();
    let objects = platform.objects;
    let from = objects.put(&Raw.at("a"), b"x").unwrap().at;
    let to = objects.copy(&from, &Trusted.at("å b/100%")).unwrap().at;
    let url = objects.url(&to);
    assert_eq!(
        fs::metadata(url.strip_prefix("file://").unwrap())
            .unwrap()
            .nlink(),
        2
    );
}

#[test]
fn each_write_has_a_version_that_ends_with_the_next() {
    let (_project, platform) = new_project();
    let put = || platform.objects.put(&Raw.at("a"), b"same").unwrap().at;
    let versions: HashSet<_> = (0..50).map(|_| put()).collect();
    assert_eq!(versions.len(), 50);
    put();
    for old in versions {
        assert_eq!(failure(platform.objects.open(&old)), Some(NotFound));
    }
}

#[test]
fn deleting_leaves_no_empty_folders() {
    let (project, platform) = new_project();
    let written =
        ["a/b/c/d", "a/e"].map(|key| platform.objects.put(&Landing.at(key), b"x").unwrap());
    for info in written {
        platform.objects.delete(&info.at).unwrap();
    }
    assert_eq!(entries(project.path().join(".sluss/landing")), 0);
}

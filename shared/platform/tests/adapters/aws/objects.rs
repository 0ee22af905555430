//! What S3 asks for beyond the suite.

use std::fs;
use std::io::{Read, Write};

use aws_sdk_s3::types::{MultipartUpload, ServerSideEncryption};
use sluss_spec::ErrorKind::{Invalid, NotFound, Transient};
use sluss_spec::records::Zone::{self, Landing, Raw, Trusted};

use super::relay::dropping_after;
use super::stack::Stack;
use crate::conformance::{failure, race};

const MIB: usize = 1 << 20;
const ODD_KEY: &str = "year=2027/å b+c%20?#.csv";

fn stack() -> Stack {
    Stack::new().with_queues().with_buckets()
}

fn pattern(bytes: usize) -> Vec<u8> {
    let mut pattern = (0..251).collect::<Vec<u8>>().repeat(bytes.div_ceil(251));
    pattern.truncate(bytes);
    pattern
}

fn unfinished(stack: &Stack, zone: Zone) -> Vec<MultipartUpload> {
    let bucket = &stack.resources.buckets[&zone];
    let request = stack.aws.s3().list_multipart_uploads().bucket(bucket);
    stack.done(request.send()).uploads.unwrap_or_default()
}

#[test]
fn a_small_object_takes_one_request_each_way() {
    let stack = stack();
    let (objects, at) = (&stack.platform.objects, Raw.at("small"));
    stack.requests();
    assert_eq!(objects.put(&at, b"small").unwrap().at, at);
    for _ in 0..2 {
        let file = objects.local_file(&at, &stack.platform.scratch).unwrap();
        assert_eq!(fs::read(file).unwrap(), b"small");
    }
    assert_eq!(stack.requests(), ["S3.GetObject 1", "S3.PutObject 1"]);
    let bucket = &stack.resources.buckets[&Raw];
    assert_eq!(objects.url(&at), format!("s3://{bucket}/small"));
}

#[test]
fn an_object_of_whole_parts_gets_no_empty_one() {
    let stack = stack();
    let objects = &stack.platform.objects;
    for (bytes, uploads) in [(8 * MIB, "S3.PutObject 1"), (16 * MIB, "S3.UploadPart 2")] {
        let bytes = pattern(bytes);
        let info = objects.put(&Landing.at(ODD_KEY), &bytes).unwrap();
        assert_eq!(stack.requests().last().unwrap(), uploads);
        assert!(info.at.version.is_some() && objects.get(&info.at).unwrap() == bytes);
    }
}

#[test]
fn a_dropped_upload_leaves_no_parts() {
    let stack = stack();
    let mut upload = stack.platform.objects.create(&Raw.at("dropped")).unwrap();
    upload.write_all(&pattern(9 * MIB)).unwrap();
    assert_eq!(unfinished(&stack, Raw).len(), 1);
    drop(upload);
    assert_eq!(unfinished(&stack, Raw), []);
    assert_eq!(stack.platform.objects.list(Raw, "").unwrap(), []);
}

#[test]
fn an_upload_that_has_lost_a_part_cannot_be_finished() {
    let stack = stack();
    let mut upload = stack.platform.objects.create(&Raw.at("lost")).unwrap();
    upload.write_all(&pattern(9 * MIB)).unwrap();
    let abort = (stack.aws.s3().abort_multipart_upload())
        .bucket(&stack.resources.buckets[&Raw])
        .key("lost")
        .upload_id(unfinished(&stack, Raw)[0].upload_id().unwrap());
    stack.done(abort.send());
    upload.write_all(&pattern(9 * MIB)).ok();
    assert_eq!(failure(upload.finish()), Some(Transient));
    assert_eq!(stack.platform.objects.list(Raw, "").unwrap(), []);
}

#[test]
fn a_large_version_is_copied_in_parts() {
    let stack = stack();
    let objects = &stack.platform.objects;
    let bytes = pattern(128 * MIB + 1);
    let from = objects.put(&Landing.at(ODD_KEY), &bytes).unwrap().at;
    objects.put(&Landing.at(ODD_KEY), b"newer").unwrap();
    let copy = objects.copy(&from, &Raw.at(ODD_KEY)).unwrap();
    assert!(stack.requests().contains(&"S3.UploadPartCopy 2".into()));
    assert_eq!(copy.bytes, bytes.len() as u64);
    assert!(objects.get(&copy.at).unwrap() == bytes);
    // The emulators keep objects in memory.
    objects.delete(&from).unwrap();
    objects.delete(&copy.at).unwrap();
}

#[test]
fn a_read_goes_on_where_its_connection_dropped() {
    let stack = stack();
    let (at, bytes) = (Raw.at("resumed"), pattern(MIB));
    stack.platform.objects.put(&at, &bytes).unwrap();

    let faulty = dropping_after(100_000, &stack);
    let object = faulty.platform.objects.open(&at).unwrap();
    let mut rest = Vec::new();
    let mut stream = object.stream_from(7).unwrap();
    stream.read_to_end(&mut rest).unwrap();
    assert!(rest == bytes[7..]);
    assert!(object.read_range(9..500_000).unwrap() == bytes[9..500_000]);
    assert!(faulty.aws.requests().values().sum::<u64>() > 15);
}

#[test]
fn a_read_never_mixes_two_writes() {
    let stack = stack();
    let (objects, at) = (&stack.platform.objects, Raw.at("replaced"));
    objects.put(&at, &vec![1; MIB]).unwrap();
    let object = objects.open(&at).unwrap();
    objects.put(&at, &vec![2; MIB]).unwrap();
    assert_eq!(failure(object.read_range(0..MIB as u64)), Some(NotFound));
}

#[test]
fn landing_lists_every_version_oldest_first_and_deletes_for_good() {
    let stack = stack();
    let objects = &stack.platform.objects;
    let put = |key: &str| objects.put(&Landing.at(key), b"x").unwrap();
    let (neighbour, versions) = (put("a/bc"), [put("a/b"), put("a/b"), put("a/b")]);
    put("a/folder/");
    let listed = objects.list(Landing, "a/").unwrap();
    assert_eq!(listed.split_last(), Some((&neighbour, &versions[..])));

    objects.delete(&Landing.at("a/b")).unwrap();
    assert_eq!(objects.list(Landing, "a/").unwrap(), [neighbour]);
}

#[test]
fn a_list_goes_past_one_page() {
    let stack = stack();
    let objects = &stack.platform.objects;
    let keys: Vec<_> = (0..1008).map(|n| format!("{ODD_KEY}{n:04}")).collect();
    for zone in [Landing, Raw] {
        race(|racer| {
            for key in keys.chunks(126).nth(racer).unwrap() {
                objects.put(&zone.at(key), b"").unwrap();
            }
        });
        let listed = objects.list(zone, ODD_KEY).unwrap();
        assert!(listed.iter().map(|info| &info.at.key).eq(&keys), "{zone:?}");
    }
}

#[test]
fn every_write_names_the_key() {
    let mut stack = stack();
    let key =
        "arn:aws:kms:us-east-1:000000000000:key/5e1f0000-0000-4000-8000-000000000000".to_owned();
    stack.resources.kms_key = Some(key.clone());
    let stack = Stack::of(stack.aws, stack.resources);
    let objects = &stack.platform.objects;
    for written in [
        objects.put(&Raw.at("whole"), b"x"),
        objects.put(&Raw.at("parts"), &pattern(9 * MIB)),
        objects.copy(&Raw.at("whole"), &Trusted.at("copy")),
    ] {
        let at = written.unwrap().at;
        let bucket = &stack.resources.buckets[&at.zone];
        let head = stack.done(
            stack
                .aws
                .s3()
                .head_object()
                .bucket(bucket)
                .key(&at.key)
                .send(),
        );
        assert_eq!(
            (head.server_side_encryption, head.ssekms_key_id),
            (Some(ServerSideEncryption::AwsKms), Some(key.clone())),
            "{at}"
        );
    }
}

#[test]
fn a_key_that_s3_cannot_hold_is_refused_before_any_request() {
    let stack = Stack::new();
    for key in [String::new(), " ".into(), "å".repeat(513)] {
        let at = Raw.at(key);
        assert_eq!(failure(stack.platform.objects.create(&at)), Some(Invalid));
        assert_eq!(failure(stack.platform.objects.open(&at)), Some(Invalid));
    }
    assert!(stack.requests().is_empty());
}

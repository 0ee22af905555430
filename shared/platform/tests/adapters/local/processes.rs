//! Real processes, made by starting this test program again.

use std::env;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use sluss_spec::records::Zone::{Landing, Raw};

use super::{entries, new_project, open};
use crate::conformance::{RACERS, race};

const PROJECT_VARIABLE: &str = "SLUSS_TEST_PROJECT";

#[test]
#[ignore = "the child process of the other tests here"]
fn child() {
    let Some(project) = env::var_os(PROJECT_VARIABLE) else {
        return;
    };
    io::stdin().read_exact(&mut [0]).unwrap();
    let platform = open(project.as_ref());
    let id = platform.presence.id();
    platform
        .objects
        .put(&Landing.at(format!("a/{id}")), b"x")
        .unwrap();
    let mut unfinished = platform.objects.create(&Raw.at(id)).unwrap();
    unfinished.write_all(&vec![0; 1 << 20]).unwrap();
    eprintln!("{id}");
    io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

fn spawn(project: &Path) -> Child {
    Command::new(env::current_exe().unwrap())
        .args([
            "--exact",
            "local::processes::child",
            "--ignored",
            "--nocapture",
        ])
        .env(PROJECT_VARIABLE, project)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn let_open(child: &mut Child) {
    child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
}

fn id_once_open(child: &mut Child) -> String {
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    lines.next().unwrap().unwrap()
}

#[test]
fn many_open_an_empty_project_at_once() {
    for _ in 0..5 {
        let project = tempfile::tempdir().unwrap();
        let mut children = [(); RACERS].map(|()| spawn(project.path()));
        children.iter_mut().for_each(let_open);
        for mut child in children {
            assert!(child.wait().unwrap().success());
        }
        assert_eq!(entries(project.path().join(".sluss/scratch")), 0);
        assert_eq!(
            open(project.path())
                .objects
                .list(Landing, "")
                .unwrap()
                .len(),
            RACERS
        );
    }
}

#[test]
fn a_killed_process_has_ended_and_leaks_nothing() {
    let (project, platform) = new_project();
    let mut child = spawn(project.path());
    let_open(&mut child);
    let id = id_once_open(&mut child);
    let scratch = platform.scratch.with_file_name(&id);

    open(project.path());
    assert!(!platform.presence.has_ended(&id));
    assert_eq!(entries(&scratch), 1);

    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(race(|_| platform.presence.has_ended(&id)), [true; RACERS]);
    open(project.path());
    assert!(!scratch.exists() && !scratch.with_extension("lock").exists());
    assert!(platform.objects.list(Raw, "").unwrap().is_empty());
}

#[test]
fn each_open_counts_as_a_process() {
    let (project, watcher) = new_project();
    for other in race(|_| open(project.path())) {
        let (id, scratch) = (other.presence.id().to_owned(), other.scratch.clone());
        assert!(!watcher.presence.has_ended(&id) && scratch.is_dir());
        drop(other);
        assert!(watcher.presence.has_ended(&id) && !scratch.exists());
    }
    assert!(!watcher.presence.has_ended(watcher.presence.id()));
}

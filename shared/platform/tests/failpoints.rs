//! Failpoints are global to a process, so they are tested apart from everything else.

use sluss_platform::{Action, Expect, Key, Version, Write, local};
use sluss_spec::ErrorKind;
use sluss_spec::definitions::Settings;

#[test]
fn only_a_lost_reply_has_committed() {
    let project = tempfile::tempdir().unwrap();
    let platform = local::open(project.path(), &Settings::default()).unwrap();

    for (failpoint, commits) in [
        ("metadata::before_commit", false),
        ("metadata::lost_reply", true),
    ] {
        let (key, version) = (Key::new("p", failpoint), Version(failpoint.into()));
        let write = Write {
            key: key.clone(),
            expect: Expect::Absent,
            action: Action::Put("v".into()),
        };
        fail::cfg(failpoint, "1*return").unwrap();

        let error = platform.metadata.transact(&version, &[write]).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Transient);
        let stored = platform
            .metadata
            .get(&key)
            .unwrap()
            .map(|item| item.version);
        assert_eq!(stored, commits.then_some(version));
    }
}

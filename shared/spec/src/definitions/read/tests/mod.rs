mod bounds;
mod messages;
mod schedules;
mod values;

use crate::definitions::*;

const CONNECTION: &str = "kind: connection\nsystem: shop\ntype: database\noperator: postgresql\n";
const EXPORT: &str = "kind: export\nsystem: shop\nalias: orders\n";
const SOURCEFILE: &str = "kind: sourcefile\nsystem: shop\nsourceFilename: orders\n";

fn file(path: &str, text: &str) -> SourceText {
    let (path, text) = (path.to_owned(), text.to_owned());
    SourceText { path, text }
}

fn settings() -> Settings {
    let text = "vars: { bucket: dev, level: 7 }\nnotifications: { data-team: { email: a@b.se } }";
    read_settings(&file("sluss.yaml", text)).unwrap()
}

fn read(text: &str) -> Result<Vec<Definition>, Vec<Problem>> {
    read_definitions(&[file("a.yaml", text)], &settings())
}

fn sourcefile(keys: &str) -> Sourcefile {
    match read(&format!("{SOURCEFILE}{keys}")).unwrap().remove(0) {
        Definition::Sourcefile(sourcefile) => sourcefile,
        other => panic!("{other:?}"),
    }
}

/// Expects exactly these problems, each by its line and a part of its text.
#[track_caller]
fn assert_problems<T>(result: Result<T, Vec<Problem>>, expected: &[(usize, &str)]) {
    let problems = result.err().unwrap_or_default();
    assert_eq!(problems.len(), expected.len(), "{problems:#?}");
    for (problem, (line, part)) in problems.iter().zip(expected) {
        let matches = problem.line == *line && problem.to_string().contains(part);
        assert!(matches, "expected line {line}, {part:?}, but got {problem}");
    }
}

/// The keys start on line 4.
#[track_caller]
fn assert_sourcefile_problems(keys: &str, expected: &[(usize, &str)]) {
    assert_problems(read(&format!("{SOURCEFILE}{keys}")), expected);
}

//! However a command is stopped, readers see whole deliveries, and running it again gives the rows
//! exactly once.

use std::fs;
use std::thread::{self, sleep};
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{Outcome, Project, Route, Sheet, pick};

/// More than any command here has.
const MOST_CRASH_POINTS: usize = 128;

struct Scenario {
    /// Makes the project as it is before the command.
    prepare: fn() -> Project,
    command: &'static str,
    /// The rows of every table: at first, after each delivery, and last when all is done.
    stages: Vec<Value>,
}

impl Scenario {
    fn run_with(&self, failpoints: &str) -> (Project, Outcome) {
        println!("{failpoints}");
        let project = (self.prepare)();
        let outcome = Outcome::of(project.command(self.command).env("FAILPOINTS", failpoints));
        (project, outcome)
    }

    /// There is a point before and a point after each commit. `None` past the last one.
    fn crash_at(&self, point: usize) -> Option<Project> {
        let (project, outcome) = self.run_with(&format!("pipeline::crash={point}*off->return"));
        if outcome.status.is_none() {
            return Some(project);
        }
        outcome.succeeds();
        None
    }

    fn crash_points(&self) -> usize {
        let points = Vec::from_iter(0..MOST_CRASH_POINTS);
        let count = points.partition_point(|point| self.crash_at(*point).is_some());
        assert!((1..MOST_CRASH_POINTS).contains(&count));
        count
    }

    fn survives_a_crash_at_every_point(&self) {
        let seen = side_by_side(MOST_CRASH_POINTS, |point| {
            Some(self.recover(&self.crash_at(point)?))
        });
        // Workers race, so the number of points differs a little from run to run.
        assert!(seen.len() > self.stages.len() && seen[0] == 0, "{seen:?}");
    }

    fn survives_any_lost_reply(&self) {
        side_by_side(self.crash_points() / 2, |commit| {
            let failpoints = format!("metadata::lost_reply={commit}*off->1*return->off");
            let (project, outcome) = self.run_with(&failpoints);
            outcome.succeeds();
            self.assert_done(&project);
            Some(())
        });
    }

    fn survives_any_failed_commit(&self) {
        side_by_side(self.crash_points() / 2, |commit| {
            let failpoints = format!("metadata::before_commit={commit}*off->1*return->off");
            let (project, outcome) = self.run_with(&failpoints);
            if outcome.status == Some(0) {
                self.assert_done(&project);
            } else {
                outcome.fails().says(&["metadata"]);
                self.recover(&project);
            }
            Some(())
        });
    }

    /// Runs the command again, and tells which stage the tables were found at.
    fn recover(&self, project: &Project) -> usize {
        let found = contents(project);
        let stage = self.stages.iter().position(|stage| *stage == found);
        let stage = stage.unwrap_or_else(|| panic!("neither old nor new: {found}"));
        project.sluss(self.command).succeeds();
        self.assert_done(project);
        stage
    }

    fn assert_done(&self, project: &Project) {
        assert_eq!(Some(&contents(project)), self.stages.last());
        assert_settled(project);
    }
}

/// Tries the numbers below `end` until `trial` gives `None`. Trials mostly wait for the disk, so
/// several run at once.
fn side_by_side<T: Send>(end: usize, trial: impl Fn(usize) -> Option<T> + Sync) -> Vec<T> {
    const THREADS: usize = 4;
    let share = |first| Vec::from_iter((first..end).step_by(THREADS).map_while(&trial));
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|first| scope.spawn(move || share(first))));
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    })
}

fn contents(project: &Project) -> Value {
    let names = project.table_names().into_iter();
    names
        .map(|name| (name.clone(), project.table(&name)))
        .collect()
}

/// Nothing is left half-way, and Raw holds the bytes of every file in `in/`.
fn assert_settled(project: &Project) {
    let left = project.files("landing");
    assert!(left.is_empty(), "Landing holds {left:?}");
    for state in project.states() {
        let is_final = ["published", "repeat", "superseded", "skipped"].contains(&state.as_str());
        assert!(is_final, "a delivery is {state}");
    }
    if let Ok(files) = fs::read_dir(project.folder().join("in")) {
        let originals = files.map(|file| fs::read(file.unwrap().path()).unwrap());
        assert!(project.raw() == originals.collect(), "Raw differs");
    }
}

fn first_file() -> Scenario {
    Scenario {
        prepare: || {
            let project = Project::new();
            project.write("in/a.csv", "id\n1\n2\n");
            project
        },
        command: "load shop.orders in/a.csv",
        stages: vec![json!({}), json!({"shop.orders": [[1], [2]]})],
    }
}

fn several_files() -> Scenario {
    Scenario {
        prepare: || {
            let project = Project::new();
            for (route, id) in [(Route::Csv, 1), (Route::Json, 3), (Route::Parquet, 5)] {
                let bytes = Sheet::of_ids([id, id + 1]).bytes(route);
                project.write(&route.file_name("in/a"), bytes);
            }
            project
        },
        command: "load shop.orders in/a.csv in/a.json in/a.parquet",
        stages: vec![
            json!({}),
            json!({"shop.orders": Sheet::of_ids(1..=2).rows}),
            json!({"shop.orders": Sheet::of_ids(1..=4).rows}),
            json!({"shop.orders": Sheet::of_ids(1..=6).rows}),
        ],
    }
}

/// The new file also widens a column, so that the tables are rebuilt.
fn nested_file() -> Scenario {
    Scenario {
        prepare: || {
            let project = Project::new();
            project
                .load("in/old.json", r#"{"id":1,"tags":["x"]}"#)
                .succeeds();
            project.write("in/new.json", r#"{"id":"two","tags":["y","z"]}"#);
            project
        },
        command: "load shop.orders in/new.json",
        stages: vec![
            json!({"shop.orders": [[1]], "shop.orders__tags": [["x"]]}),
            json!({"shop.orders": [["1"], ["two"]], "shop.orders__tags": [["x"], ["y"], ["z"]]}),
        ],
    }
}

fn overwrite_beside_a_neighbour() -> Scenario {
    Scenario {
        prepare: || {
            let project = Project::with_sourcefile("targetMethod: OVERWRITE");
            project.load("in/old.csv", "id\n1\n").succeeds();
            project.sluss("load shop.orders_2026 in/old.csv").succeeds();
            project.write("in/new.csv", "id\n2\n3\n");
            project
        },
        command: "load shop.orders in/new.csv",
        stages: vec![
            json!({"shop.orders": [[1]], "shop.orders_2026": [[1]]}),
            json!({"shop.orders": [[2], [3]], "shop.orders_2026": [[1]]}),
        ],
    }
}

fn with_a_hold() -> Project {
    let project = Project::with_sourcefile("fields: [{ fieldKey: id, dataType: Integer }]");
    project.load("in/a.csv", "id\n1\nx\n").fails();
    project
}

fn release() -> Scenario {
    let rejects = json!([["id", "is not an Integer", "x", "x"]]);
    Scenario {
        prepare: with_a_hold,
        command: "release shop.orders --delivery 1",
        stages: vec![
            json!({"shop.orders__rejects": rejects}),
            json!({"shop.orders": [[1]], "shop.orders__rejects": rejects}),
        ],
    }
}

fn withdrawal() -> Scenario {
    Scenario {
        prepare: || {
            let project = Project::new();
            project.write("in/a.csv", "id\n1\n");
            project.write("in/b.csv", "id\n2\n");
            project
                .sluss("load shop.orders in/a.csv in/b.csv")
                .succeeds();
            project
        },
        command: "skip shop.orders --delivery 1",
        stages: vec![
            json!({"shop.orders": [[1], [2]]}),
            json!({"shop.orders": [[2]]}),
        ],
    }
}

fn export() -> Scenario {
    Scenario {
        prepare: || {
            let project = Project::new();
            project
                .deliver(Route::Postgres, &Sheet::of_ids([1, 2]))
                .succeeds();
            project.database().run("update orders set id = id * 10");
            project
        },
        command: "run",
        stages: vec![
            json!({"shop.orders": [[1], [2]]}),
            json!({"shop.orders": [[10], [20]]}),
        ],
    }
}

#[test]
fn the_first_load_survives_a_crash_at_every_point() {
    first_file().survives_a_crash_at_every_point();
}

#[test]
fn a_load_of_several_files_survives_a_crash_at_every_point() {
    several_files().survives_a_crash_at_every_point();
}

#[test]
fn parents_and_children_change_together_at_every_crash() {
    nested_file().survives_a_crash_at_every_point();
}

#[test]
fn an_overwrite_is_all_or_nothing_at_every_crash() {
    overwrite_beside_a_neighbour().survives_a_crash_at_every_point();
}

#[test]
fn a_run_survives_a_crash_at_every_point() {
    export().survives_a_crash_at_every_point();
}

#[test]
fn a_decision_survives_a_crash_at_every_point() {
    release().survives_a_crash_at_every_point();
    withdrawal().survives_a_crash_at_every_point();
}

#[test]
fn a_lost_reply_in_a_load_deletes_nothing_and_doubles_nothing() {
    several_files().survives_any_lost_reply();
    nested_file().survives_any_lost_reply();
}

#[test]
fn a_lost_reply_in_a_run_deletes_nothing_and_doubles_nothing() {
    export().survives_any_lost_reply();
}

#[test]
fn a_commit_that_fails_can_be_made_again() {
    first_file().survives_any_failed_commit();
    export().survives_any_failed_commit();
}

#[test]
fn a_load_that_is_killed_at_random_moments_gives_its_rows_once() {
    const LOAD: &str = "load shop.orders in/a.jsonl";
    const RECORDS: usize = 10_000;
    let record = |id| format!("{{\"id\":{id},\"note\":\"{id:>60}\",\"tags\":[1,2]}}\n");
    let file: String = (0..RECORDS).map(record).collect();
    let prepare = || {
        let project = Project::new();
        project.write("in/a.jsonl", &file);
        project
    };
    let whole = json!([[RECORDS], [2 * RECORDS]]);

    let start = Instant::now();
    prepare().sluss(LOAD).succeeds();
    let span = start.elapsed();

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..8 {
        let project = prepare();
        // The second kill may land in the recovery from the first.
        for _ in 0..2 {
            let mut child = project.command(LOAD).spawn().unwrap();
            sleep(span.mul_f64(random.f64()));
            child.kill().unwrap();
            child.wait().unwrap();
            let counts = pick(&project.report("tables"), &["rows"]);
            assert!(counts == json!([]) || counts == whole, "{counts}");
        }
        project.sluss(LOAD).succeeds();
        assert_eq!(
            project.rows(
                "select count(*), count(distinct id), (select count(*) from shop.orders__tags)
                 from shop.orders"
            ),
            json!([[RECORDS, RECORDS, 2 * RECORDS]]),
        );
        assert_settled(&project);
    }
}

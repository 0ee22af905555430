//! TABLE copies under deadlines and ticks, in the PostgreSQL of `scripts/with-postgres`.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sluss_pipeline::Pipeline;
use sluss_spec::definitions::{SourceText, read_definitions, read_settings};
use uuid::Uuid;

use crate::faults::{Stalling, kill_at_each_boundary, recover};
use crate::world::World;

const ROWS: &str = "select id from shop.orders order by 1";
const STAGED: &str = "select count(*) from pg_tables where tablename like 'staged%'";

fn server() -> String {
    std::env::var("SLUSS_TEST_POSTGRES_URL").expect("use scripts/with-postgres")
}

fn psql(url: &str, sql: &str) -> Vec<String> {
    let output = Command::new("psql")
        .args(["-XqAt", "-c", sql, url])
        .output();
    let output = output.unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    printed.lines().map(str::to_owned).collect()
}

/// A database of its own.
struct Warehouse(String);

impl Warehouse {
    fn yet_to_be_made() -> Self {
        Self(format!("w{}", Uuid::new_v4().simple()))
    }

    fn make(self) -> Self {
        psql(&server(), &format!("create database {}", self.0));
        self
    }

    fn url(&self) -> String {
        format!("{}/{}", server().rsplit_once('/').unwrap().0, self.0)
    }

    fn run(&self, sql: &str) -> Vec<String> {
        psql(&self.url(), sql)
    }

    /// With a file waiting for each of the ids.
    fn world(&self, ids: &[u32]) -> World {
        let file = |text: String| SourceText {
            path: "shop.yaml".into(),
            text,
        };
        let settings = format!("warehouse: {{ type: postgresql, url: '{}' }}", self.url());
        let settings = read_settings(&file(settings)).unwrap();
        let source =
            "{ kind: sourcefile, system: shop, sourceFilename: orders, targetFormat: TABLE }";
        let definitions = read_definitions(&[file(source.into())], &settings).unwrap();
        let world = World::new("");
        crate::definitions::apply(&world.pipeline(), &settings, &definitions);
        for id in ids {
            world.drop_file(&format!("{id}.csv"), format!("id\n{id}\n"));
        }
        world
    }
}

#[test]
fn a_reload_is_staged_a_file_at_a_time_and_readers_see_the_old_rows_meanwhile() {
    let warehouse = Warehouse::yet_to_be_made().make();
    let world = warehouse.world(&[1, 2, 3, 4]);
    world.run(&world.pipeline());
    world.pipeline().skip(&world.source, 4).unwrap();

    let mut rounds_with_staging = 0;
    world.run_with(&world.hurried(), || {
        if warehouse.run(STAGED) == ["1"] {
            rounds_with_staging += 1;
            assert_eq!(warehouse.run(ROWS), ["1", "2", "3", "4"]);
        }
    });
    assert_eq!(rounds_with_staging, 3);
    assert_eq!(warehouse.run(ROWS), world.query(ROWS));
    assert_eq!(world.query(ROWS).len(), 3);
    assert_eq!(warehouse.run(STAGED), ["0"]);
}

#[test]
fn a_worker_killed_at_any_boundary_of_a_staged_copy_doubles_nothing() {
    let warehouse = Warehouse::yet_to_be_made().make();
    let start = || {
        warehouse.run("drop schema if exists shop, _sluss cascade");
        warehouse.world(&[1, 2])
    };
    kill_at_each_boundary(3, start, |_| {
        assert_eq!(warehouse.run(ROWS), ["1", "2"]);
        assert_eq!(warehouse.run(STAGED), ["0"]);
    });
}

#[test]
fn a_worker_that_pauses_past_its_lease_does_not_touch_the_copy() {
    let warehouse = Arc::new(Warehouse::yet_to_be_made().make());
    let world = Arc::new(warehouse.world(&[1]));
    let stall = {
        let (world, warehouse) = (world.clone(), warehouse.clone());
        move || {
            world.drop_file("2.csv", "id\n2\n");
            recover(&world, &world.pipeline());
            warehouse.run("alter table shop.orders rename to seen");
        }
    };
    let watcher = Stalling {
        activity: "to its copy",
        stall: Mutex::new(Some(stall)),
    };
    world.run(&Pipeline::new(world.platform.clone(), Arc::new(watcher)));
    assert_eq!(
        warehouse.run("select id from shop.seen order by 1"),
        ["1", "2"]
    );
    assert_eq!(
        warehouse.run("select to_regclass('shop.orders') is null"),
        ["t"]
    );
}

#[test]
fn a_tick_brings_up_a_copy_that_has_failed() {
    let warehouse = Warehouse::yet_to_be_made();
    let world = warehouse.world(&[1]);
    let pipeline = world.pipeline();
    let problem = || pipeline.store().source(&world.source).unwrap().copy_problem;
    world.run(&pipeline);
    assert_eq!(world.states(), ["published"]);
    assert!(problem().unwrap().message.contains("does not exist"));

    let warehouse = warehouse.make();
    world.clock.advance(Duration::from_secs(60));
    pipeline.tick().unwrap();
    world.run(&pipeline);
    assert_eq!(problem(), None);
    assert_eq!(warehouse.run(ROWS), ["1"]);
}

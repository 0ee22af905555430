//! Workers that stall or die, and events that repeat or are lost.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use sluss_pipeline::{Pipeline, Watcher};
use sluss_platform::{
    Item, Key, Metadata, Page, Platform, Progress, Range, Stage, Unwatched, Version, Write,
};
use sluss_spec::{Error, Result};

use crate::world::{PAST_ANY_LEASE, World, csv};

/// Runs `stall` when the work named starts, as if its worker had paused there.
pub struct Stalling<F> {
    pub activity: &'static str,
    pub stall: Mutex<Option<F>>,
}

impl<F: FnOnce() + Send> Watcher for Stalling<F> {
    fn watch(&self, activity: &str) -> Box<dyn Progress> {
        if let Some(stall) = self
            .stall
            .lock()
            .unwrap()
            .take_if(|_| activity.ends_with(self.activity))
        {
            stall();
        }
        Box::new(Unwatched)
    }
}

/// Lets every lease and back-off run out until the source's work is done.
pub fn recover(world: &World, pipeline: &Pipeline) {
    for _ in 0..3 {
        world.clock.advance(PAST_ANY_LEASE);
        pipeline.tick().unwrap();
        world.run(pipeline);
    }
}

#[test]
fn a_worker_that_pauses_past_its_lease_has_its_commit_refused() {
    for activity in ["to Raw", "to Trusted", "to Published"] {
        let world = Arc::new(World::new(""));
        world.drop_file("a.csv", "id\n1\n2\n");
        let taken_over = Arc::new(Mutex::new(None));
        let stall = {
            let (world, taken_over) = (world.clone(), taken_over.clone());
            move || {
                recover(&world, &world.pipeline());
                let state = world.pipeline().store().source(&world.source).unwrap();
                *taken_over.lock().unwrap() = Some((world.deliveries(), state));
            }
        };
        let watcher = Stalling {
            activity,
            stall: Mutex::new(Some(stall)),
        };
        world.run(&Pipeline::new(world.platform.clone(), Arc::new(watcher)));

        let state = world.pipeline().store().source(&world.source).unwrap();
        assert_eq!(
            taken_over.lock().unwrap().take(),
            Some((world.deliveries(), state)),
            "{activity}"
        );
        assert_eq!(world.query("select id from shop.orders"), ["1", "2"]);
        world.assert_nothing_is_left();
    }
}

#[test]
fn events_that_come_twice_and_out_of_order_change_nothing() {
    let world = World::new("");
    for id in 0..6 {
        world.drop_file(
            &format!("{id}.json"),
            format!(r#"{{"id":{id},"lines":[{id},{id}]}}"#),
        );
    }
    let (pipeline, mut earlier) = (world.pipeline(), Vec::new());
    loop {
        let new = world.messages();
        if new.is_empty() {
            break;
        }
        for (stage, message) in new
            .iter()
            .rev()
            .chain(earlier.iter().rev().take(12))
            .chain(&new)
        {
            pipeline.handle(*stage, message).unwrap();
        }
        earlier.extend(new);
    }
    earlier
        .iter()
        .for_each(|(stage, message)| pipeline.handle(*stage, message).unwrap());

    assert_eq!(world.states(), ["published"; 6]);
    assert_eq!(
        world.query("select id from shop.orders order by id"),
        ["0", "1", "2", "3", "4", "5"]
    );
    assert_eq!(
        world.query("select count(*), sum(value) from shop.orders__lines"),
        ["12|30"]
    );
    world.assert_nothing_is_left();
}

/// Metadata as a worker sees it that dies at a given point. Each commit has one before and one after.
pub struct Dying {
    metadata: Arc<dyn Metadata>,
    points_left: AtomicI64,
}

impl Dying {
    fn alive(&self) -> Result<()> {
        match self.points_left.load(Ordering::SeqCst) {
            ..0 => Err(Error::transient("the worker has died")),
            _ => Ok(()),
        }
    }

    fn pass_point(&self) -> Result<()> {
        self.points_left.fetch_sub(1, Ordering::SeqCst);
        self.alive()
    }
}

impl Metadata for Dying {
    fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.alive().and_then(|()| self.metadata.get(key))
    }

    fn page(&self, range: &Range) -> Result<Page> {
        self.alive().and_then(|()| self.metadata.page(range))
    }

    fn transact(&self, version: &Version, writes: &[Write]) -> Result<()> {
        self.pass_point()?;
        self.metadata.transact(version, writes)?;
        self.pass_point()
    }
}

/// A hurried worker that dies at the commit boundary with this number.
pub fn dying_at(world: &World, point: i64) -> (Pipeline, Arc<Dying>) {
    let dying = Arc::new(Dying {
        metadata: world.platform.metadata.clone(),
        points_left: AtomicI64::new(point),
    });
    let platform = Platform {
        metadata: dying.clone(),
        ..world.platform.clone()
    };
    let doomed = Pipeline::new(platform, Arc::new(Unwatched));
    (doomed.until(std::time::Instant::now()), dying)
}

/// Kills a worker at every `step`th commit boundary in turn, each time in a world from `start`, and
/// has `check` look once the others have recovered. Returns how many boundaries there are.
pub fn kill_at_each_boundary(
    step: usize,
    start: impl Fn() -> World,
    check: impl Fn(&World),
) -> i64 {
    for point in (0..).step_by(step) {
        let world = start();
        let (doomed, dying) = dying_at(&world, point);
        let handle = |(stage, message): &(Stage, _)| doomed.handle(*stage, message);
        while let messages @ [_, ..] = world.messages().as_slice() {
            if messages.iter().try_for_each(handle).is_err() {
                break;
            }
        }
        recover(&world, &world.hurried());
        check(&world);
        if dying.alive().is_ok() {
            return point;
        }
    }
    unreachable!("the points run out first")
}

#[test]
fn a_worker_killed_at_any_commit_boundary_loses_and_doubles_nothing() {
    let file = csv(0..2500);
    let start = || {
        let world = World::new("");
        world.drop_file("a.csv", &file);
        world
    };
    let boundaries = kill_at_each_boundary(1, start, |world| {
        assert_eq!(world.states(), ["published"]);
        assert_eq!(
            world.query("select count(*), count(distinct id), max(__row) from shop.orders"),
            ["2500|2500|2500"]
        );
        assert_eq!(
            world
                .platform
                .objects
                .list(sluss_spec::records::Zone::Landing, "")
                .unwrap(),
            []
        );
    });
    assert!(boundaries >= 20, "{boundaries}");
}

#[test]
fn work_that_kills_every_worker_fails_and_frees_its_lane() {
    let world = World::new("");
    world.drop_file("a.csv", "id\n1\n");
    world.drop_file("b.csv", "id\n2\n");
    for _ in 0..20 {
        let dying = Arc::new(Dying {
            metadata: world.platform.metadata.clone(),
            points_left: AtomicI64::new(i64::MAX),
        });
        let kill = {
            let dying = dying.clone();
            move || dying.points_left.store(-1, Ordering::SeqCst)
        };
        let watcher = Stalling {
            activity: "a.csv to Trusted",
            stall: Mutex::new(Some(kill)),
        };
        let pipeline = Pipeline::new(
            Platform {
                metadata: dying,
                ..world.platform.clone()
            },
            Arc::new(watcher),
        );
        world.clock.advance(PAST_ANY_LEASE);
        pipeline.tick().unwrap();
        while let messages @ [_, ..] = world.messages().as_slice() {
            messages
                .iter()
                .for_each(|(stage, message)| drop(pipeline.handle(*stage, message)));
        }
    }
    assert_eq!(world.states(), ["failed", "published"]);
    assert!(
        world.deliveries()[0]
            .problem
            .clone()
            .unwrap()
            .message
            .contains("ran out of time or memory")
    );
    assert_eq!(world.query("select id from shop.orders"), ["2"]);
}

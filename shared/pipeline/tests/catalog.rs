//! The catalog follows the tables, and its trouble is not theirs.

#![cfg(test)]

use std::slice;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use sluss_pipeline::Pipeline;
use sluss_platform::{Catalog, CatalogTable, ManualClock, Platform, Unwatched, local};
use sluss_spec::definitions::Settings;
use sluss_spec::records::{DeliveryState, SourceState};
use sluss_spec::{Error, Result, SourceId};
use tempfile::TempDir;

#[derive(Default)]
struct Recorder {
    registered: Mutex<Vec<(Timestamp, Vec<CatalogTable>)>>,
    failure: Mutex<Option<Error>>,
}

impl Catalog for Recorder {
    fn register(&self, _: &SourceId, at: Timestamp, tables: &[CatalogTable]) -> Result<()> {
        self.failure.lock().unwrap().clone().map_or(Ok(()), Err)?;
        self.registered.lock().unwrap().push((at, tables.to_vec()));
        Ok(())
    }
}

struct Shop {
    pipeline: Pipeline,
    catalog: Arc<Recorder>,
    orders: SourceId,
    _folder: TempDir,
}

impl Shop {
    /// Its clock stands still, in a minute whose tick looks for everything.
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let clock = Arc::new(ManualClock::new("2027-01-02T03:00:00Z".parse().unwrap()));
        let catalog = Arc::new(Recorder::default());
        let platform = Platform {
            catalog: Some(catalog.clone()),
            ..local::open_with_clock(folder.path(), &Settings::default(), clock).unwrap()
        };
        Self {
            pipeline: Pipeline::new(platform, Arc::new(Unwatched)),
            catalog,
            orders: "shop.orders".parse().unwrap(),
            _folder: folder,
        }
    }

    fn load(&self, id: u64) {
        let json = format!(r#"{{"id": {id}, "lines": [{{"sku": "a"}}]}}"#);
        let (name, size) = (format!("{id}.json"), json.len() as u64);
        let delivered = (self.pipeline).deliver(&self.orders, &name, size, json.as_bytes());
        self.drain();
        let delivery = (self.pipeline.store()).delivery(&self.orders, delivered.unwrap());
        assert_eq!(delivery.unwrap().state, DeliveryState::Published);
    }

    fn drain(&self) {
        self.pipeline.drain(slice::from_ref(&self.orders)).unwrap();
    }

    fn state(&self) -> SourceState {
        self.pipeline.store().source(&self.orders).unwrap()
    }

    fn registered(&self) -> Vec<(Timestamp, Vec<CatalogTable>)> {
        self.catalog.registered.lock().unwrap().clone()
    }

    #[track_caller]
    fn assert_catalog_is_current(&self) {
        let objects = &self.pipeline.platform().objects;
        let current = self.pipeline.store().tables(&self.state()).unwrap().tables;
        let (_, registered) = self.registered().pop().unwrap();
        assert_eq!(
            Vec::from_iter(registered.into_iter().map(|it| (it.name, it.metadata_url))),
            Vec::from_iter(
                current
                    .into_iter()
                    .map(|it| (it.name, objects.url(&it.metadata)))
            ),
        );
        assert_eq!(self.state().catalog_problem, None);
    }
}

#[test]
fn each_commit_is_registered_as_later_than_the_last() {
    let shop = Shop::new();
    for id in 1..=2 {
        shop.load(id);
        shop.assert_catalog_is_current();
    }
    let [(first, _), (second, tables)] = shop.registered().try_into().unwrap();
    assert!(first < second);
    assert_eq!(tables[1].name, "orders__lines");
    let id = tables[0].columns.iter().find(|column| column.name == "id");
    assert_eq!(id.unwrap().iceberg_type, "long");
}

#[test]
fn a_failure_is_recorded_holds_nothing_up_and_is_made_good() {
    let shop = Shop::new();
    let failure = Error::transient("the catalog is down");
    *shop.catalog.failure.lock().unwrap() = Some(failure.clone());
    shop.load(1);
    shop.load(2);
    assert_eq!(shop.state().catalog_problem, Some(failure));

    *shop.catalog.failure.lock().unwrap() = None;
    for _ in 0..2 {
        shop.pipeline.tick().unwrap();
        shop.drain();
    }
    assert_eq!(shop.registered().len(), 1);
    shop.assert_catalog_is_current();
}

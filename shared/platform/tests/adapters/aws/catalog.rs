//! Glue, as another engine sees it.

use aws_sdk_glue::types::{Table, TableInput};
use jiff::Timestamp;
use sluss_platform::{CatalogColumn, CatalogTable};
use sluss_spec::ErrorKind::Refused;
use sluss_spec::Result;

use super::stack::Stack;

struct Shop {
    stack: Stack,
    glue: aws_sdk_glue::Client,
    database: String,
}

impl Shop {
    fn new() -> Self {
        let stack = Stack::new();
        Self {
            glue: aws_sdk_glue::Client::new(stack.aws.config()),
            database: format!("{}_shop", stack.resources.stack.replace('-', "_")),
            stack,
        }
    }

    /// Each table's metadata file is named by the commit.
    fn register(&self, source: &str, commit: i64, tables: &[&str]) -> Result<()> {
        let column = |(name, iceberg_type): (&str, &str)| CatalogColumn {
            name: name.into(),
            iceberg_type: iceberg_type.into(),
            description: Some("two\nlines".into()),
        };
        let columns = [
            ("id", "long"),
            ("net", "decimal(12, 2)"),
            ("__exportedAt", "timestamptz"),
        ];
        let table = |name: &&str| CatalogTable {
            name: name.to_string(),
            folder_url: format!("s3://published/shop/{name}"),
            metadata_url: commit.to_string(),
            columns: columns.map(column).into(),
        };
        self.stack.platform.catalog.as_ref().unwrap().register(
            &format!("shop.{source}").parse()?,
            Timestamp::from_second(commit).unwrap(),
            &Vec::from_iter(tables.iter().map(table)),
        )
    }

    fn tables(&self) -> Vec<Table> {
        let request = self.glue.get_tables().database_name(&self.database);
        let mut tables = self.stack.done(request.send()).table_list.unwrap();
        tables.sort_by(|a, b| a.name.cmp(&b.name));
        tables
    }

    /// Each table's name and metadata file.
    fn pointers(&self) -> Vec<String> {
        let pointer = |table: Table| {
            format!(
                "{} {}",
                table.name,
                table.parameters.unwrap()["metadata_location"]
            )
        };
        self.tables().into_iter().map(pointer).collect()
    }
}

#[test]
fn a_table_has_what_athena_needs() {
    let shop = Shop::new();
    shop.register("order-lines", 1, &["order-lines"]).unwrap();
    assert_eq!(shop.pointers(), ["order_lines 1"]);
    let table = shop.tables().remove(0);
    assert_eq!(table.parameters.unwrap()["table_type"], "ICEBERG");
    let storage = table.storage_descriptor.unwrap();
    assert_eq!(storage.location(), Some("s3://published/shop/order-lines"));
    let columns = (storage.columns().iter()).map(|it| (it.name(), it.r#type().unwrap()));
    assert_eq!(
        Vec::from_iter(columns),
        [
            ("id", "bigint"),
            ("net", "decimal(12,2)"),
            ("__exportedat", "timestamp")
        ]
    );
    assert_eq!(storage.columns()[0].comment(), Some("two lines"));
}

#[test]
fn tables_follow_their_source_and_never_go_back() {
    let shop = Shop::new();
    shop.register("items", 5, &["items"]).unwrap();
    shop.register("orders", 1, &["orders", "orders__a"])
        .unwrap();
    shop.register("orders", 2, &["orders", "orders__b"])
        .unwrap();
    shop.stack.requests();
    for (commit, child) in [(2, "orders__b"), (1, "orders__a")] {
        shop.register("orders", commit, &["orders", child]).unwrap();
        assert_eq!(shop.pointers(), ["items 5", "orders 2", "orders__b 2"]);
        assert_eq!(shop.stack.requests(), ["Glue.GetTables 1"]);
    }
}

#[test]
fn another_engines_commit_is_kept_and_told_of() {
    let shop = Shop::new();
    let tables = ["orders", "orders__lines"];
    shop.register("orders", 1, &tables).unwrap();
    let foreign = TableInput::builder()
        .name("orders")
        .set_parameters(shop.tables().remove(0).parameters)
        .parameters("metadata_location", "athena");
    let update = shop.glue.update_table().database_name(&shop.database);
    shop.stack
        .done(update.table_input(foreign.build().unwrap()).send());

    let error = shop.register("orders", 2, &tables).unwrap_err();
    assert_eq!(error.kind, Refused);
    assert!(error.message.contains("another engine"), "{error}");
    assert_eq!(shop.pointers(), ["orders athena", "orders__lines 2"]);

    let delete = shop.glue.delete_table().database_name(&shop.database);
    shop.stack.done(delete.name("orders").send());
    shop.register("orders", 2, &tables).unwrap();
    assert_eq!(shop.pointers(), ["orders 2", "orders__lines 2"]);
}

#[test]
fn a_name_that_is_taken_is_left_to_its_owner() {
    let shop = Shop::new();
    shop.register("a_b", 1, &["a_b"]).unwrap();
    let error = shop.register("a-b", 2, &["a-b"]).unwrap_err();
    assert!(error.message.contains("shop.a_b"), "{error}");
    assert_eq!(shop.pointers(), ["a_b 1"]);
}

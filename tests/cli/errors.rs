//! A mistake gets its cause, its remedy and the right exit status, and changes no table.

use serde_json::json;

use crate::support::{Outcome, Project, Route, SAMPLE_BYTES, Sheet, gzip};

/// Runs `mistake` in a project that has a table, which must stay as it is.
#[track_caller]
fn beside_a_table(route: Route, mistake: impl FnOnce(&Project) -> Outcome) -> Outcome {
    let project = Project::new();
    project.deliver(route, &Sheet::of_ids([1])).succeeds();
    let tables = project.report("tables");
    let outcome = mistake(&project).never_shows("panicked");
    let mut after = project.report("tables");
    after.retain(|table| table["name"] != "shop.orders__rejects");
    assert_eq!(after, tables);
    assert_eq!(project.orders(), json!([[1]]));
    outcome
}

#[track_caller]
fn load_broken(name: &str, bytes: impl AsRef<[u8]>) -> Outcome {
    beside_a_table(Route::Csv, |project| {
        let outcome = project.load(name, bytes).fails();
        assert_eq!(project.states(), ["published", "held"], "{outcome}");
        assert_eq!(project.files("raw").len(), 2);
        outcome.says(&[name, "held", "sluss skip shop.orders"])
    })
}

fn first_half(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len() / 2);
    bytes
}

#[test]
fn a_broken_csv_file_is_held() {
    load_broken("quote.csv", "id\n2\n\"3\n4\n").says(&["quote"]);

    load_broken("picture.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
}

#[test]
fn a_broken_json_file_is_held() {
    load_broken("cut.json", r#"[{"id":2},{"id":3"#).says(&["JSON"]);
    load_broken("unclosed.json", r#"[{"id":2},{"id":3}"#).says(&["JSON"]);
    load_broken("line.jsonl", "{\"id\":2}\n{id:3}\n{\"id\":4}\n").says(&["JSON"]);
}

#[test]
fn a_broken_parquet_file_is_held() {
    let mut whole = Sheet::of_ids(0..1_000).bytes(Route::Parquet);
    load_broken("cut.parquet", first_half(whole.clone())).says(&["Parquet"]);
    whole[4..40].fill(0xff);
    load_broken("damaged.parquet", whole).says(&["Parquet"]);
}

#[test]
fn a_gzip_cut_in_half_is_held() {
    for route in [Route::Csv, Route::Json] {
        let whole = gzip(Sheet::of_ids(0..1_000).bytes(route));
        let name = route.file_name("cut") + ".gz";
        load_broken(&name, first_half(whole)).says(&["gzip"]);
    }
}

#[test]
fn a_file_that_breaks_long_after_its_start_publishes_nothing() {
    let good = "1000000000000000\n".repeat(SAMPLE_BYTES / 4);
    load_broken("late.csv", [b"id\n", good.as_bytes(), b"\xff\n"].concat()).says(&["fileEncoding"]);
}

#[test]
fn a_missing_file_stops_the_load_before_any_is_delivered() {
    let outcome = beside_a_table(Route::Csv, |project| {
        project.write("here.csv", "id\n2\n");
        project.sluss("load shop.orders here.csv gone.csv")
    });
    outcome.refuses_to_start().says(&["gone.csv"]);
}

#[test]
fn a_mistyped_key_is_shown_with_its_place_and_the_nearest_name() {
    for command in [
        "check",
        "load shop.orders a.csv",
        "run",
        "replay shop.orders",
    ] {
        let outcome = beside_a_table(Route::Csv, |project| {
            project.write("a.csv", "id\n2\n");
            project.sourcefile("targetMetod: OVERWRITE");
            project.sluss(command)
        });
        let phrases = [
            "definitions/orders.yaml:4:1",
            "targetMetod",
            "did you mean targetMethod",
        ];
        outcome.refuses_to_start().says(&phrases);
    }
}

#[test]
fn a_wrong_password_is_named_but_never_shown_or_stored() {
    const WRONG: &str = "not-the-passw0rd";
    for command in ["check", "run"] {
        let outcome = beside_a_table(Route::Postgres, |project| {
            let database = project.database();
            project.connect_to(&database.url.replace(database.password(), WRONG));
            let outcome = project.sluss(command);
            project.sluss("--format json status").never_shows(WRONG);
            assert!(!project.stores("", WRONG));
            assert!(!project.stores("", database.password()));
            outcome
        });
        outcome
            .fails()
            .says(&["shop", "password", "fix:"])
            .never_shows(WRONG);
    }
}

#[test]
fn a_missing_table_is_named() {
    for command in ["check", "run shop.orders"] {
        let outcome = beside_a_table(Route::Postgres, |project| {
            project.database().run("drop table orders");
            project.sluss(command)
        });
        outcome
            .fails()
            .says(&["public.orders", "fix:", "fromClause"]);
    }
}

#[test]
fn a_missing_secret_is_named() {
    let outcome = beside_a_table(Route::Postgres, |project| {
        project.write(".env", "");
        project.sluss("run")
    });
    outcome.fails().says(&["SHOP_URL", ".env"]);
}

#[test]
fn wrong_usage_exits_with_2() {
    let project = Project::new();
    project.load("a.csv", "id\n1\n").succeeds();
    for words in [
        "",
        "lode",
        "load shop.orders",
        "load orders a.csv",
        "load shop.a__b a.csv",
        "load core.orders a.csv",
        "load shop.orders .",
        "--format xml tables",
        "-C nowhere tables",
        "run shop.nothing",
        "trace shop.nothing",
        "trace shop.orders --delivery 9",
        "contract shop.nothing",
        "release shop.nothing",
        "skip shop.orders --delivery 9",
        "replay shop.orders --delivery one",
    ] {
        let outcome = project.sluss(words);
        assert_eq!(outcome.status, Some(2), "{words}: {outcome}");
        assert!(
            outcome.stdout.is_empty() && !outcome.stderr.is_empty(),
            "{words}: {outcome}"
        );
    }
    assert_eq!(project.table_names(), ["shop.orders"]);
}

//! What a query cannot do. Every path here is in the test's own folder.

use std::fs;

use crate::project::{Project, orders};

#[test]
fn only_one_query_runs() {
    let project = Project::with_orders();
    for sql in [
        "create table t as select 1",
        "drop view shop.orders",
        "insert into shop.orders values ('a', 1)",
        "attach ':memory:' as other",
        "load json",
        "set memory_limit = '10GB'",
        "reset enable_external_access",
        "pragma disable_optimizer",
        "call checkpoint()",
        "explain analyze create table t as select 1",
    ] {
        assert!(
            project.refusal(sql).message.contains("only queries"),
            "{sql}"
        );
    }
    for sql in [
        "select 1; select 2",
        "select ';' -- ;\n; create table t (a int)",
        "pivot shop.orders on item; select 1",
    ] {
        assert!(
            project.refusal(sql).message.contains("more than one"),
            "{sql}"
        );
    }
    project.refusal("select 1); create table t (a int); from (select 1");
}

#[test]
fn other_files_cannot_be_read() {
    let project = Project::with_orders();
    let private = project.folder.join("private.csv");
    fs::write(&private, "a\n1\n").unwrap();
    let uncommitted = project.file(&orders(), &["egg|4"]);
    let objects = &project.platform.objects;
    let uncommitted = objects
        .local_file(&uncommitted.at, &project.folder)
        .unwrap();
    for source in [
        format!("'{}'", private.display()),
        format!("read_text('{}')", private.display()),
        format!("glob('{}/*')", project.folder.display()),
        format!("read_parquet('{}')", uncommitted.display()),
    ] {
        let error = project.refusal(&format!("from shop.orders, {source}"));
        assert!(error.message.starts_with("Permission Error"), "{error}");
    }
    project.refusal("select getenv('PATH')");
}

#[test]
fn no_file_can_be_written_not_even_a_tables_own() {
    let mut project = Project::new();
    let entry = project.append(&orders(), &["tea|1"]);
    let url = project.manifests(&entry)[0].entries()[0]
        .file_path()
        .to_owned();
    let own = url.strip_prefix("file://").unwrap();
    let before = fs::read(own).unwrap();
    let new = project.folder.join("new.csv");
    for path in [own, new.to_str().unwrap()] {
        let copy = format!("copy shop.orders to '{path}' (format csv, use_tmp_file false)");
        let log = format!("(storage = 'file', storage_path = '{path}')");
        let hidden = format!("'from enable_' || $$logging{log}$$");
        for sql in [
            format!("{copy}; select 1"),
            copy,
            format!("from system.main.\"Enable_Logging\" /**/ {log}"),
            format!("pivot (from shop.orders, \"Enable_Logging\" /**/ {log}) on item"),
            format!("from enable_profiling(save_location = '{path}')"),
            format!("from query({hidden})"),
            format!("pivot (from shop.orders, query ({hidden})) on item"),
            format!("from json_execute_serialized_sql(json_serialize_sql({hidden}))"),
        ] {
            project.refusal(&sql);
        }
    }
    assert_eq!(fs::read(own).unwrap(), before);
    assert!(!new.exists());
}

#[test]
fn the_settings_are_locked_and_nothing_is_left_behind() {
    let project = Project::new();
    let settings = project.rows(
        "select name, value from duckdb_settings() where name in ('autoinstall_known_extensions',
         'autoload_known_extensions', 'enable_external_access', 'lock_configuration') order by name",
    );
    let expected = [
        "autoinstall_known_extensions|false",
        "autoload_known_extensions|false",
        "enable_external_access|false",
        "lock_configuration|true",
    ];
    assert_eq!(settings, expected);

    let spill = &project.rows("select current_setting('temp_directory')")[0];
    assert!(spill.starts_with(project.platform.scratch.to_str().unwrap()));
    assert!(!std::path::Path::new(spill).parent().unwrap().exists());
}

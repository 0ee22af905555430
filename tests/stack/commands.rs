//! Each command with `--stack`.

use std::sync::LazyLock;

use serde_json::json;

use crate::stack::Stack;
use crate::support::{Outcome, Project, pick};

/// Its export reads a table that only the stack's vars name. No slot of it comes while tests run.
static STACK: LazyLock<Stack> = LazyLock::new(|| {
    let project = Project::new();
    project
        .database()
        .run("create table sales (id int); insert into sales values (1), (2)");
    project.export("orders", "scheduleCycle: cron\ncron: 0 0 29 2 *");
    project.replace(
        "definitions/export_orders.yaml",
        "public.orders",
        "${var:table}",
    );
    project.write(
        "definitions/files.yaml",
        "kind: sourcefile\nsystem: files\nsourceFilename: ids\nfields: [{ fieldKey: id, dataType: Integer }]",
    );
    let name = format!("test-{:x}", fastrand::u32(..));
    project.write(
        "sluss.yaml",
        format!("timeZone: Asia/Tokyo\nvars: {{ table: none }}\nstacks: {{ {name}: {{ vars: {{ table: sales }} }} }}"),
    );
    Stack::deploy_as(name, project, "")
});

fn empty_folder() -> Project {
    Project::new().on_stack(&STACK.name)
}

#[test]
fn deliveries_are_loaded_looked_at_and_decided_from_an_empty_folder() {
    let here = empty_folder();
    // Were files applied, this would be refused.
    here.write("definitions/broken.yaml", "kind: nonsense");
    let load = |name: &str, content: &str| {
        here.write(name, content);
        here.sluss(&format!("load files.ids {name}"))
    };
    load("a.csv", "id\n1\n")
        .succeeds()
        .prints(&["1 row published"]);
    load("b.csv", "id\n2\nx\n").fails().says(&["is held"]);
    here.sluss("status files").succeeds().says(&["b.csv"]);
    here.sluss("release files.ids").succeeds();
    assert_eq!(here.table("files.ids"), json!([[1], [2]]));
    here.sluss("skip files.ids --delivery 1").succeeds();
    assert_eq!(here.table("files.ids"), json!([[2]]));
    here.sluss("replay files.ids")
        .succeeds()
        .prints(&["built anew"]);

    let trace = here.report("trace files.ids");
    assert_eq!(
        pick(&trace, &["state"]),
        json!([["skipped"], ["published"]])
    );
    here.sluss("trace files.ids --delivery 2")
        .succeeds()
        .prints(&["s3://"]);
    here.sluss("trace files.ids --delivery 2 --profile")
        .succeeds()
        .prints(&["id"]);
    here.sluss("contract files.ids")
        .succeeds()
        .prints(&["dataType: Integer"]);
    here.sluss("contract files.new a.csv")
        .succeeds()
        .prints(&["fieldKey: id"]);
    assert!(here.table_names().contains(&"files.ids".to_owned()));
    assert!(!here.folder().join(".sluss").exists());
}

#[test]
fn exports_are_checked_and_run_with_the_stacks_vars_and_secrets() {
    let here = empty_folder();
    let checked = here.sluss("check").succeeds();
    checked
        .prints(&["export shop.orders: works"])
        .says(&["tried from this machine"]);
    here.sluss("run").succeeds().prints(&["2 rows published"]);
    assert_eq!(here.orders(), json!([[1], [2]]));
    here.sluss("backfill shop.orders --from 2024-02-01 --to 2024-03-01")
        .succeeds();
    let runs = here.report("status shop");
    assert_eq!(
        pick(&runs, &["state"]),
        json!([["succeeded"], ["succeeded"]])
    );

    here.sluss("pause").succeeds();
    here.sluss("status").succeeds().says(&["paused"]);
    here.sluss("resume").succeeds();
    here.sluss("status")
        .succeeds()
        .says(&["+09:00"])
        .never_shows("paused");
    here.sluss("abort shop").fails().says(&["no run under way"]);
}

#[test]
fn a_pull_writes_neither_a_secret_nor_the_stacks_vars_into_definitions() {
    let here = empty_folder();
    here.sluss("pull").succeeds();
    let shop = here.read("definitions/shop.yaml");
    assert!(
        shop.contains("${secret:SHOP_URL}") && shop.contains("${var:table}"),
        "{shop}"
    );
    let settings = here.read("sluss.yaml");
    assert!(
        settings.contains("Asia/Tokyo") && settings.contains("table: sales"),
        "{settings}"
    );
    here.sluss("apply").succeeds().prints(&["nothing to apply"]);
}

#[test]
fn fresh_checkouts_replace_their_own_versions_and_nobody_elses() {
    let checkout = |description: &str, options: &str| {
        let folder = empty_folder();
        if !description.is_empty() {
            let yaml =
                format!("kind: connection\nsystem: crm\ntype: manual\ndescription: {description}");
            folder.write("definitions/crm.yaml", yaml);
        }
        Outcome::of(
            folder
                .command(&format!("apply --yes {options}"))
                .env("USER", "a-ci-job"),
        )
    };
    checkout("one", "")
        .succeeds()
        .prints(&["add connection crm"])
        .never_shows("remove");
    checkout("two", "")
        .succeeds()
        .prints(&["+ description: two"]);

    let colleague = empty_folder();
    colleague.sluss("pull").succeeds();
    colleague.replace("definitions/crm.yaml", "two", "theirs");
    colleague.sluss("apply --yes").succeeds();

    checkout("two", "")
        .succeeds()
        .prints(&["nothing to apply"])
        .says(&["crm has been changed in the store"]);
    checkout("three", "")
        .fails()
        .says(&["- description: theirs", "+ description: three"]);
    checkout("theirs", "")
        .succeeds()
        .prints(&["nothing to apply"]);
    checkout("three", "")
        .succeeds()
        .prints(&["+ description: three"]);
    checkout("", "")
        .succeeds()
        .prints(&["nothing to apply"])
        .says(&["--prune"]);
    let pruned = checkout("", "--prune").succeeds();
    assert_eq!(pruned.stdout.matches("remove ").count(), 1, "{pruned}");
    pruned.prints(&["remove connection crm"]);
}

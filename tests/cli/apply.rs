//! From the files to the store: plans, versions and conflicts.

use serde_json::{Value, json};

use crate::support::{Outcome, Project, pick};

const ORDERS: &str = "definitions/orders.yaml";
const CSV: &str = "id\n1\n";

fn applied(keys: &str) -> Project {
    let project = Project::with_sourcefile(keys);
    project.sluss("apply --yes").succeeds();
    project
}

fn history(project: &Project) -> Value {
    pick(
        &project.report("history"),
        &["definition", "version", "change"],
    )
}

#[test]
fn the_plan_is_a_diff_and_changes_nothing() {
    let project = Project::with_sourcefile("description: first");
    let plan = project.sluss("apply --plan").succeeds();
    plan.prints(&["add sourcefile shop.orders", "+ description: first"]);
    assert!(!project.folder().join(".sluss").exists());

    project.sluss("apply --yes").succeeds();
    project.sourcefile("description: second");
    project.sluss("apply --plan").succeeds().prints(&[
        "change sourcefile shop.orders (version 1 by ",
        "- description: first\n",
        "+ description: second\n",
    ]);
    assert_eq!(project.report("history").len(), 1);
}

#[test]
fn without_a_terminal_or_yes_nothing_is_changed() {
    let project = Project::with_sourcefile("");
    let outcome = project.sluss("apply").fails().prints(&["add sourcefile"]);
    outcome.says(&["nothing has been changed", "--yes"]);
    assert_eq!(history(&project), json!([]));
}

#[test]
fn each_change_is_a_version_with_author_and_time() {
    let project = Project::with_sourcefile("description: first");
    let apply_as = |user| Outcome::of(project.command("apply --yes").env("USER", user)).succeeds();
    apply_as("ann");
    project.sourcefile("# Only a comment\ndescription: 'first'");
    apply_as("bo").prints(&["nothing to apply"]);
    project.sourcefile("description: second");
    project.write("sluss.yaml", "timeZone: Europe/Oslo");
    apply_as("cy");
    project.write(ORDERS, "");
    apply_as("di").prints(&["remove sourcefile shop.orders, keeping its data"]);

    let versions = project.report("history");
    assert_eq!(
        pick(&versions, &["definition", "version", "change", "author"]),
        json!([
            ["sourcefile shop.orders", 1, "added", "ann"],
            ["settings", 1, "added", "cy"],
            ["sourcefile shop.orders", 2, "changed", "cy"],
            ["sourcefile shop.orders", 3, "removed", "di"],
        ])
    );
    assert!(
        versions[0]["at"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .is_ok()
    );
}

#[test]
fn what_only_the_store_has_changed_is_left_alone_and_is_in_force() {
    let project = applied("description: first");
    project.edit_elsewhere(|| {
        project.replace(
            "definitions/shop.yaml",
            "description: first",
            "targetMethod: OVERWRITE",
        );
        project.write(
            "definitions/new.yaml",
            "kind: connection\nsystem: crm\ntype: manual",
        );
    });
    let before = history(&project);
    let notices = [
        "sourcefile shop.orders has been changed in the store",
        "connection crm is only in the store",
        "sluss pull",
    ];
    project.sluss("apply --yes").succeeds().says(&notices);
    project.load("a.csv", CSV).succeeds().says(&notices);
    project.load("b.csv", "id\n2\n").succeeds();
    assert_eq!(history(&project), before);
    assert_eq!(project.orders(), json!([[2]]));
}

#[test]
fn what_the_store_has_removed_does_not_come_back() {
    let project = applied("");
    project.edit_elsewhere(|| project.write("definitions/shop.yaml", ""));
    let outcome = project.sluss("apply --yes").succeeds();
    outcome.says(&["has been removed from the store"]);
    assert_eq!(project.report("history").len(), 2);
}

fn in_conflict() -> Project {
    let project = applied("description: first");
    project.edit_elsewhere(|| project.replace("definitions/shop.yaml", "first", "theirs"));
    project.sourcefile("description: ours");
    project
}

#[test]
fn a_conflict_is_shown_and_stops_everything() {
    let project = in_conflict();
    project.write(
        "definitions/new.yaml",
        "kind: connection\nsystem: crm\ntype: manual",
    );
    let shown = [
        "sourcefile shop.orders: both have changed it",
        "- description: theirs",
        "+ description: ours",
        "sluss apply --overwrite",
        "sluss pull --overwrite",
    ];
    project.sluss("apply --yes").fails().says(&shown);
    project.load("a.csv", CSV).fails().says(&shown);
    project.sluss("pull").fails().says(&shown);
    assert_eq!(project.report("history").len(), 2);
    assert!(project.read(ORDERS).contains("ours"));
}

#[test]
fn a_conflict_ends_when_one_side_is_chosen_or_both_agree() {
    for (way_out, kept) in [
        ("apply --overwrite --yes", "ours"),
        ("pull --overwrite", "theirs"),
    ] {
        let project = in_conflict();
        project.sluss(way_out).succeeds();
        assert!(project.read(ORDERS).contains(kept));
        let outcome = project.sluss("apply").succeeds();
        outcome
            .prints(&["nothing to apply"])
            .never_shows("left alone");
    }
    let project = in_conflict();
    project.sourcefile("description: theirs");
    project.sluss("apply").succeeds();
    project.sourcefile("description: later");
    project.sluss("apply --yes").succeeds();
}

#[test]
fn removing_what_the_store_has_changed_is_a_conflict() {
    let project = in_conflict();
    project.write(ORDERS, "");
    project
        .sluss("apply --yes")
        .fails()
        .says(&["- description: theirs"]);
}

#[test]
fn a_connection_stays_while_the_store_has_an_export_of_it() {
    let project = Project::new();
    project.connect_to("postgresql://127.0.0.1/shop");
    project.sluss("apply --yes").succeeds();
    project.edit_elsewhere(|| project.export("orders", ""));
    project.write("definitions/shop.yaml", "");
    project
        .sluss("apply --yes")
        .fails()
        .says(&["remove connection shop", "export shop.orders"]);
}

#[test]
fn a_password_is_neither_shown_nor_pulled_nor_sent_to_a_stack() {
    let project = Project::new();
    project.connect_to("");
    let url = "postgresql://ann:hunter1@127.0.0.1/shop";
    project.replace("definitions/shop.yaml", "${secret:SHOP_URL}", url);
    project
        .sluss("apply --yes")
        .succeeds()
        .never_shows("hunter");
    project.replace("definitions/shop.yaml", "hunter1", "hunter2");
    let plan = project
        .sluss("apply --plan")
        .succeeds()
        .never_shows("hunter");
    plan.prints(&["only a hidden value differs"]);

    for command in ["apply --yes", "deploy --yes", "check --offline"] {
        let outcome = project
            .sluss(&format!("--stack prod {command}"))
            .refuses_to_start();
        outcome
            .never_shows("hunter")
            .says(&["connection shop: write url: ${secret:SHOP_URL}"]);
    }
    project.edit_elsewhere(|| {
        let pulled = project.read("definitions/shop.yaml");
        assert!(
            pulled.contains("${secret:SHOP_URL}") && !pulled.contains("hunter"),
            "{pulled}"
        );
    });
}

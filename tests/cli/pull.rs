//! From the store to the files.

use crate::support::Project;

/// Where a pull into an empty folder puts the system `shop`.
const THEIRS: &str = "definitions/shop.yaml";

/// The file's text after the store has changed `b`'s description, or removed the source `removed`.
fn pulled(name: &str, text: &str, removed: Option<&str>) -> String {
    let project = Project::new();
    let path = format!("definitions/{name}");
    project.write(&path, text);
    project.sluss("apply --yes").succeeds();
    project.edit_elsewhere(|| match removed {
        None => project.replace(THEIRS, "description: old", "description: new"),
        Some(source) => {
            let text = project.read(THEIRS);
            let is_kept =
                |document: &&str| !document.contains(&format!("sourceFilename: {source}"));
            project.write(
                THEIRS,
                Vec::from_iter(text.split("---\n").filter(is_kept)).join("---\n"),
            );
        }
    });
    project.sluss("pull").succeeds().prints(&[&path]);
    let outcome = project.sluss("apply").succeeds();
    outcome
        .prints(&["nothing to apply"])
        .never_shows("left alone");
    project.read(&path)
}

const A: &str = "# Växjö\nkind: sourcefile   # why\nsourceFilename: a\nsystem: shop\n";
const B: &str = "kind: sourcefile\nsystem: shop\nsourceFilename: b\ndescription: old\n";
const C: &str = "\n# last\n{ kind: sourcefile, system: shop, sourceFilename: c }\n";

#[test]
fn other_definitions_and_comments_stay_as_they_are() {
    let text = format!("{A}---\n# before\n{B}# after\n---\n{C}");
    assert_eq!(pulled("all.yaml", &text, None), text.replace("old", "new"));
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(
        pulled("all.yaml", &windows, None),
        windows.replace("old", "new")
    );
}

#[test]
fn a_removed_definition_leaves_its_file() {
    let text = format!("{A}---\n{B}---\n{C}");
    assert_eq!(pulled("all.yaml", &text, Some("b")), format!("{A}---\n{C}"));
    assert_eq!(pulled("all.yaml", &format!("{A}---\n{B}"), Some("b")), A);
}

#[test]
fn lists_and_json_keep_their_form() {
    let first = "- { kind: sourcefile, system: shop, sourceFilename: a }  # why\n";
    let list = format!("{first}- {}\n", B.trim_end().replace('\n', "\n  "));
    assert_eq!(pulled("all.yaml", &list, None), list.replace("old", "new"));
    assert_eq!(pulled("all.yaml", &list, Some("b")), first);

    let a = r#"{"kind": "sourcefile", "system": "shop", "sourceFilename": "a", "folder": "}\""}"#;
    let b =
        r#"{"kind": "sourcefile", "system": "shop", "sourceFilename": "b", "description": "old"}"#;
    let json = format!("[\n  {a},\n  {b}\n]\n");
    let changed = pulled("all.json", &json, None);
    assert!(changed.contains(a));
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&changed).unwrap()[1]["description"],
        "new"
    );
    assert_eq!(
        pulled("all.json", &json, Some("a")),
        format!("[\n  {b}\n]\n")
    );
    assert_eq!(
        pulled("all.json", &json, Some("b")),
        format!("[\n  {a}\n]\n")
    );
}

#[test]
fn an_edit_that_is_not_applied_stays() {
    let project = Project::new();
    project.write("definitions/all.yaml", format!("{A}---\n{B}"));
    project.sluss("apply --yes").succeeds();
    project.edit_elsewhere(|| project.replace(THEIRS, "old", "new"));
    let edited = format!("{A}folder: mine\n---\n{B}");
    project.write("definitions/all.yaml", &edited);

    let outcome = project.sluss("pull --overwrite").succeeds();
    outcome.says(&["sourcefile shop.a has an edit that is not applied"]);
    assert_eq!(
        project.read("definitions/all.yaml"),
        edited.replace(": old", ": new")
    );
    let outcome = project.sluss("apply --yes").succeeds();
    outcome.prints(&["+ folder: mine"]).never_shows("shop.b");
}

#[test]
fn vars_stay_references_unless_their_values_are_asked_for() {
    let project = Project::new();
    project.write("sluss.yaml", "vars: { schema: sales, tries: 3 }");
    project.connect_to("postgresql://ann:hunter2@127.0.0.1/shop");
    project.export("orders", "description: old\nretries: ${var:tries}");
    let ours = "definitions/export_orders.yaml";
    project.replace(ours, "public", "${var:schema}");
    project.sluss("apply --yes").succeeds();

    project.edit_elsewhere(|| {
        assert!(project.read("sluss.yaml").contains("schema: sales"));
        assert!(project.read(THEIRS).contains("${secret:SHOP_URL}"));
        project.replace(THEIRS, "old", "new");
    });
    project.sluss("pull").succeeds();
    let text = project.read(ours);
    assert!(
        ["${var:schema}.orders", "${var:tries}", "new"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );

    project.edit_elsewhere(|| project.replace("sluss.yaml", "sales", "prod"));
    let refusal = project.sluss("pull").fails();
    refusal.says(&[
        "fromClause is written with vars",
        "+ fromClause: prod.orders",
        "--inline-vars",
    ]);
    assert_eq!(project.read(ours), text);
    project.sluss("pull --inline-vars").succeeds();
    let text = project.read(ours);
    assert!(
        text.contains("prod.orders") && text.contains("${var:tries}"),
        "{text}"
    );
}

#[test]
fn settings_are_written_only_where_there_are_none() {
    let project = Project::new();
    let ours = "timeZone: Europe/Oslo  # ours\n";
    project.write("sluss.yaml", ours);
    project.sluss("apply --yes").succeeds();
    project.edit_elsewhere(|| project.replace("sluss.yaml", "Oslo", "Paris"));
    project
        .sluss("apply")
        .succeeds()
        .says(&["settings has been changed in the store"]);
    project
        .sluss("pull")
        .fails()
        .says(&["+ timeZone: Europe/Paris", "by hand"]);
    assert_eq!(project.read("sluss.yaml"), ours);
}

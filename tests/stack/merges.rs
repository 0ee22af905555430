//! Merges, replays and upkeep give the tables that they give locally.

use serde_json::json;

use crate::stack::{Stack, assert_same_tables};
use crate::support::{Project, text};

fn project() -> Project {
    let project = Project::with_sourcefile(
        "targetMethod: LATEST VERSION\nonDrift: evolve\nfields: [{ fieldKey: id, keyOrder: 1 }]",
    );
    project.write("sluss.yaml", "keepDataInTrustedForDays: 0");
    for (name, ids) in [("a.json", 0..3000), ("b.json", 2500..5000)] {
        let records = ids.map(|id| format!("{{\"id\":{id},\"lines\":[\"{name}\"]}}\n"));
        project.write(name, String::from_iter(records));
    }
    for id in 0..16 {
        project.write(&format!("{id}.json"), format!("{{\"id\":{id}}}"));
    }
    project
}

#[test]
fn a_split_merge_a_replay_and_upkeep_give_the_tables_of_a_local_run() {
    let local = project();
    let stack = Stack::deploy(
        project(),
        "--parameter WorkSeconds=0 --parameter MaximumConcurrency=2",
    );
    let small = Vec::from_iter((0..16).map(|id| format!("{id}.json"))).join(" ");
    for words in [
        "load shop.orders a.json b.json",
        "replay shop.orders",
        &format!("load shop.orders {small}"),
    ] {
        local.sluss(words).succeeds();
        stack.sluss(words).succeeds();
        assert_same_tables(&stack, &local);
    }
    assert_eq!(
        stack.rows("select count(*) from shop.orders__lines"),
        json!([[4984]])
    );
    stack.assert_pyiceberg_agrees();

    let log = stack.log();
    let has_logged = |phrase| {
        log.iter()
            .any(|line| text(&line["message"]).contains(phrase))
    };
    assert!(has_logged("merging a share") && has_logged("compacting"));
    assert_eq!(stack.count_objects("TrustedBucket"), 0);
}

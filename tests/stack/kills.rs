//! A function's real process is killed before and after each of its transactions in turn.

use serde_json::json;

use crate::lambda::Lambda;
use crate::stack::Stack;
use crate::support::{Project, Running};

/// Starts one delivery for each boundary, until one gets through unharmed. Returns how many there were.
fn kill_at_each_boundary<T>(stack: &Stack, mut start: impl FnMut(usize) -> T) -> usize {
    let mut lambda = Lambda::take_over(stack);
    let mut deliveries = 0;
    while lambda.kills == deliveries {
        lambda.relay.stall_at(deliveries as i64);
        let _under_way = start(deliveries);
        deliveries += 1;
        lambda.work_until(&format!("delivery {deliveries} is published"), || {
            let trace = stack.report("trace");
            trace.len() == deliveries && trace.iter().all(|row| row["state"] == "published")
        });
    }
    lambda.work_until("Landing is empty", || stack.landing_is_empty(""));
    deliveries
}

#[test]
fn a_dropped_file_arrives_once() {
    let stack = Stack::deploy(Project::new(), "");
    let files = kill_at_each_boundary(&stack, |id| {
        let record = json!({ "id": id, "tags": [id] });
        stack.drop_file(&format!("shop/orders/{id}.json"), record.to_string())
    });
    assert!(files > 20, "{files}");
    let ids = json!(Vec::from_iter((0..files).map(|id| [id])));
    assert_eq!(stack.orders(), ids);
    assert_eq!(stack.table("shop.orders__tags"), ids);
    assert_eq!(stack.raw("").len(), files);
}

#[test]
fn an_export_that_is_split_by_key_arrives_once() {
    let project = Project::with_sourcefile("targetMethod: TRANSACTION");
    let table = "create table orders (id int primary key); insert into orders values (1), (2)";
    project.database().run(table);
    let stack = Stack::deploy(project, "--parameter WorkSeconds=0");
    let runs = kill_at_each_boundary(&stack, |_| Running::start(&mut stack.command("run")));
    assert!(runs > 30, "{runs}");
    let counted =
        "select id, count(*), count(distinct __delivery) from shop.orders group by id order by id";
    assert_eq!(
        stack.rows(counted),
        json!([[1, runs, runs], [2, runs, runs]])
    );
}

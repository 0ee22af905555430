//! Data outlasts changes to the stack, and the stack itself.

use serde_json::json;

use crate::stack::Stack;
use crate::support::Project;

#[test]
fn an_updated_stack_and_a_new_one_of_its_name_go_on_with_its_data() {
    let names = "landingZoneName: in_box\nrawZoneName: bronze\ntrustedZoneName: silver\n\
                 profileZoneName: stats\npublishedZoneName: gold";
    let project = Project::new();
    project.write("sluss.yaml", names);
    let stack = Stack::deploy(project, "");
    assert!(stack.output("LandingBucket").contains("-in-box-"));
    let refuses_a_new_name = |reason: &str| {
        stack.replace("sluss.yaml", "bronze", "copper");
        stack
            .sluss("deploy --yes")
            .refuses_to_start()
            .says(&[reason]);
        stack.write("sluss.yaml", names);
    };
    let deliver = |id: u64| {
        stack.drop_file(&format!("shop/orders/{id}.csv"), format!("id\n{id}\n"));
        stack.await_rows(&["shop.orders"], id);
        stack.await_empty_landing("");
    };
    deliver(1);
    refuses_a_new_name("rawZoneName back to bronze");

    stack
        .sluss("deploy --yes --parameter MemorySize=2048")
        .succeeds();
    deliver(2);

    stack.sluss("destroy --yes").succeeds();
    stack.sluss("tables").fails();
    refuses_a_new_name("the kept data has no bucket");
    stack.drop_file("shop/orders/3.csv", "id\n3\n");
    stack.sluss("deploy --yes").succeeds();
    stack.await_rows(&["shop.orders"], 3);

    stack
        .sluss("deploy --yes --parameter MemorySize=2048")
        .succeeds();
    deliver(4);
    assert_eq!(stack.orders(), json!([[1], [2], [3], [4]]));
    assert_eq!(stack.states(), ["published"; 4]);
    stack.assert_pyiceberg_agrees();
}

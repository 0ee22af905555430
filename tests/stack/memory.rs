//! What a function's process holds, in memory and in `/tmp`.

use std::fs;

use serde_json::json;
use walkdir::WalkDir;

use crate::deadlines::assert_each_row_once;
use crate::lambda::Lambda;
use crate::stack::Stack;
use crate::support::{Project, gzip};

#[test]
fn rows_of_200_kilobytes_load_twice_in_one_process_in_a_third_of_their_size() {
    const ROWS: u64 = 6000;
    const ROW_BYTES: u64 = 200_000;
    // The key makes validation use DuckDB, which looks for a home.
    let project = Project::with_sourcefile(
        "targetMethod: OVERWRITE\nfields: [{ fieldKey: id, keyOrder: 1 }, { fieldKey: text }]",
    );
    let stack = Stack::deploy(project, "--parameter MemorySize=1024");
    let mut lambda = Lambda::take_over(&stack);
    let left = lambda.scratch.path().join("sluss/timed-out");
    fs::create_dir_all(&left).unwrap();
    fs::write(left.join("spill"), "x").unwrap();

    // Gzips can be joined, so the text is compressed only once.
    let text = gzip("some text ".repeat(ROW_BYTES as usize / 10) + "\n");
    let mut file = gzip("id,text\n");
    for id in 1..=ROWS {
        file.extend(gzip(format!("{id},{id:<10}")));
        file.extend(&text);
    }
    for loads in 1..=2 {
        stack.drop_file(&format!("shop/orders/{loads}.csv.gz"), file.clone());
        lambda.work_until("the file is published", || {
            let trace = stack.report("trace");
            trace
                .get(loads - 1)
                .is_some_and(|row| row["state"] == "published")
        });
        let mut scratch = WalkDir::new(lambda.scratch.path()).into_iter();
        assert!(scratch.all(|entry| entry.unwrap().file_type().is_dir()));
    }
    for function in ["archive", "trust", "publish"] {
        let peak = lambda.peak_bytes(function);
        assert!(peak < ROWS * ROW_BYTES / 3, "{function}: {peak}");
    }
    assert_each_row_once(&stack, ROWS);
    let texts = "select min(length(text)), bool_and(text[:10]::int = id) from shop.orders";
    assert_eq!(stack.rows(texts), json!([[ROW_BYTES + 10, true]]));
}

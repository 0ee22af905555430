//! Rows that repeat a key.

use sluss_lake::repeated_rows;

use crate::project::{Project, table};

#[test]
fn all_but_the_first_row_of_a_key_are_found_across_files() {
    let project = Project::at(Project::new().parent, "b=1[x]");
    let columns = [
        (10, "a \"key\"", "Varchar"),
        (11, "b", "Integer"),
        (2, "__row", "Integer"),
    ];
    let table = table("t", &columns);
    let files = [
        project.file(&table, &["x|1|5", "X|1|6", "NULL|1|7", "x|1|8"]),
        project.file(&table, &["x|1|1", "x|2|2", "NULL|1|3", "|1|4"]),
    ];
    let repeats = |files, key| repeated_rows(&project.platform, files, key).unwrap();
    assert_eq!(repeats(&files, &["a \"key\"", "b"]), [5, 7, 8]);
    assert_eq!(repeats(&files, &["b"]), [3, 4, 5, 6, 7, 8]);
    assert!(repeats(&files, &["__row"]).is_empty());
    assert!(repeats(&[], &["b"]).is_empty());
}

//! Rules for a sourcefile's tree of fields.

use std::collections::HashMap;

use crate::definitions::Problem;
use crate::definitions::read::checked::Checked;
use crate::limits::{COLUMNS, TABLES};
use crate::text::{quoted, thousands};

pub fn check_fields(sourcefile: &Checked, problems: &mut Vec<Problem>) {
    check_level(sourcefile, false, problems);
    for field in sourcefile.items("fields") {
        let alias = field.text("fieldAlias").unwrap_or_default();
        if is_list(field) && alias.eq_ignore_ascii_case("rejects") {
            let message = "this list's table would have the name of the source's rejects";
            let at = field.place_of("fieldAlias");
            problems.push(at.problem(message, "use another fieldAlias"));
        }
    }
    let tables = count_tables(sourcefile, problems);
    if tables > TABLES {
        let remedy = "exclude some lists, or give them dataType: Json instead of a level";
        problems.push(past_limit(sourcefile, tables, "tables", TABLES, remedy));
    }
}

fn check_level(parent: &Checked, parent_is_excluded: bool, problems: &mut Vec<Problem>) {
    let fields = parent.items("fields");
    check_distinct(fields, "fieldKey", str::to_owned, problems);
    check_distinct(fields, "fieldAlias", str::to_lowercase, problems);
    check_distinct(fields, "keyOrder", str::to_owned, problems);
    for field in fields {
        let excluded = parent_is_excluded || is_excluded(field);
        if field.get("level").is_some() {
            check_container(field, problems);
        } else {
            check_value(field, excluded, problems);
        }
        check_level(field, excluded, problems);
    }
}

fn check_distinct(
    fields: &[Checked],
    key: &str,
    compared_as: fn(&str) -> String,
    problems: &mut Vec<Problem>,
) {
    let mut lines = HashMap::new();
    for found in fields.iter().filter_map(|field| field.in_force(key)) {
        let Some(value) = found.scalar() else {
            continue;
        };
        let written = value.to_string();
        if let Some(line) = lines.insert(compared_as(&written), found.at.line) {
            let shown = value.as_str().map_or(written, quoted);
            let message = format!("{key} {shown} is also that of the field on line {line}");
            let remedy = format!("give each field of a level its own {key}");
            problems.push(found.at.problem(message, remedy));
        }
    }
}

fn check_container(field: &Checked, problems: &mut Vec<Problem>) {
    for key in ["dataType", "keyOrder", "required"] {
        if let Some(found) = field.in_force(key) {
            let message = format!("an object or a list takes no {key}");
            let remedy = "move it to one of the fields inside, or remove level";
            problems.push(found.at.problem(message, remedy));
        }
    }
}

fn check_value(field: &Checked, excluded: bool, problems: &mut Vec<Problem>) {
    if !field.items("fields").is_empty() {
        let message = "a field with fields of its own needs a level";
        let at = field.place_of("fields");
        problems.push(at.problem(message, "add level: OBJECT or level: LIST"));
    }
    for (key, role) in [("keyOrder", "a key"), ("required", "a required")] {
        if let Some(found) = field.in_force(key).filter(|_| excluded) {
            let message = format!("{role} field cannot be excluded");
            let remedy = format!("remove {key}, or the excludeField that covers this field");
            problems.push(found.at.problem(message, remedy));
        }
    }
}

/// Counts `table` and the tables under it, and checks the width of each.
fn count_tables(table: &Checked, problems: &mut Vec<Problem>) -> usize {
    let (mut tables, mut columns) = (1, 0);
    let mut pending: Vec<_> = table.items("fields").iter().collect();
    while let Some(field) = pending.pop() {
        match field.get("level") {
            _ if is_excluded(field) => {}
            None => columns += 1,
            Some(_) if is_list(field) => tables += count_tables(field, problems),
            Some(_) => pending.extend(field.items("fields")),
        }
    }
    if columns > COLUMNS {
        let remedy = "exclude some fields with excludeField";
        let what = "columns in one table";
        problems.push(past_limit(table, columns, what, COLUMNS, remedy));
    }
    tables
}

fn past_limit(parent: &Checked, count: usize, what: &str, limit: usize, remedy: &str) -> Problem {
    let (count, limit) = (thousands(count as u64), thousands(limit as u64));
    let message = format!("these fields make {count} {what}, and the limit is {limit}");
    parent.place_of("fields").problem(message, remedy)
}

fn is_list(field: &Checked) -> bool {
    field.text("level") == Some("LIST")
}

fn is_excluded(field: &Checked) -> bool {
    field.in_force("excludeField").is_some()
}

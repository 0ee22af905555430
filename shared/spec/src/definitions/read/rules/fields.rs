//! Rules for a sourcefile's tree of fields.

use std::collections::HashMap;

use super::splitting::check_splitting;
use crate::definitions::Problem;
use crate::definitions::field_tree::{self, Written, branches};
use crate::definitions::read::checked::Checked;
use crate::limits::{COLUMNS, NESTING, TABLES};
use crate::text::{quoted, thousands};

pub(super) type Branch<'a> = field_tree::Branch<'a, Checked<'a>>;
pub(super) type Branches<'a> = field_tree::Branches<'a, Checked<'a>>;

impl Written for Checked<'_> {
    fn keys(&self) -> Vec<&str> {
        match self.text("path") {
            Some(path) => path.split('.').collect(),
            None => vec![self.text("fieldKey").unwrap_or_default()],
        }
    }

    fn fields(&self) -> &[Self] {
        self.items("fields")
    }
}

pub fn check_fields(sourcefile: &Checked, problems: &mut Vec<Problem>) {
    let top = branches(sourcefile.items("fields"));
    if depth(&top) > NESTING {
        let message = format!("these fields are nested past the limit of {NESTING} levels");
        let at = sourcefile.place_of("fields");
        return problems.push(at.problem(message, "shorten their paths"));
    }
    check_level(&top, false, problems);
    check_splitting(&top, false, problems);
    for field in written(&top) {
        let alias = field.text("fieldAlias").unwrap_or_default();
        if field.text("level") == Some("LIST") && alias.eq_ignore_ascii_case("rejects") {
            let message = "this list's table would have the name of the source's rejects";
            let at = field.place_of("fieldAlias");
            problems.push(at.problem(message, "use another fieldAlias"));
        }
    }
    let normalization = sourcefile.text("targetNormalization").unwrap_or("LISTS");
    let tables = count_tables(sourcefile, &top, normalization, problems);
    if tables > TABLES {
        let remedy = "exclude some lists, or give them dataType: Json instead of a level";
        problems.push(past_limit(sourcefile, tables, "tables", TABLES, remedy));
    }
}

fn depth(level: &Branches) -> usize {
    let depths = level.values().map(|branch| 1 + depth(&branch.branches));
    depths.max().unwrap_or(0)
}

fn written<'a>(level: &Branches<'a>) -> Vec<&'a Checked<'a>> {
    let fields = level.values().flat_map(|branch| &branch.written);
    let mut fields: Vec<_> = fields.copied().collect();
    fields.sort_by_key(|field| (field.at.line, field.at.column));
    fields
}

fn check_level(level: &Branches, parent_is_excluded: bool, problems: &mut Vec<Problem>) {
    let fields = written(level);
    check_distinct(&fields, "fieldAlias", str::to_lowercase, problems);
    check_distinct(&fields, "keyOrder", str::to_owned, problems);
    check_former_keys(level, problems);
    for branch in level.values() {
        check_written_once(branch, problems);
        let excluded = parent_is_excluded || is_excluded(branch);
        for field in &branch.written {
            if field.get("level").is_some() {
                check_container(field, problems);
            } else {
                check_value(field, excluded, problems);
            }
        }
        check_has_level(branch, problems);
        check_level(&branch.branches, excluded, problems);
    }
}

fn check_written_once(branch: &Branch, problems: &mut Vec<Problem>) {
    for pair in branch.written.windows(2) {
        for key in ["fieldKey", "path"] {
            if let Some(text) = pair[1].text(key) {
                let (text, line) = (quoted(text), pair[0].at.line);
                let message = format!("{key} {text} is also that of the field on line {line}");
                let remedy = format!("give each field of a level its own {key}");
                problems.push(pair[1].place_of(key).problem(message, remedy));
            }
        }
    }
}

fn check_former_keys(level: &Branches, problems: &mut Vec<Problem>) {
    let mut owners: HashMap<&str, &Checked> = (level.iter())
        .map(|(key, branch)| (*key, branch.origin))
        .collect();
    for field in written(level) {
        for item in field.items("formerKeys") {
            if let Some(key) = item.scalar().and_then(|key| key.as_str())
                && let Some(owner) = owners.insert(key, field)
            {
                let (key, line) = (quoted(key), owner.at.line);
                let message = format!("the former key {key} is a key of the field on line {line}");
                problems.push(item.at.problem(message, "remove one of them"));
            }
        }
    }
}

fn check_distinct(
    fields: &[&Checked],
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
    for key in ["dataType", "keyOrder", "keyFieldIndicator", "required"] {
        if let Some(found) = field.in_force(key) {
            let message = format!("an object or a list takes no {key}");
            let remedy = "move it to one of the fields inside, or remove level";
            problems.push(found.at.problem(message, remedy));
        }
    }
}

fn check_has_level(branch: &Branch, problems: &mut Vec<Problem>) {
    if let [field] = branch.written[..]
        && field.get("level").is_none()
        && let Some((_, inner)) = branch.branches.first()
    {
        let message = match field.fields() {
            [] => format!(
                "the path on line {} goes through this field, so it needs a level",
                inner.origin.at.line
            ),
            _ => "a field with fields of its own needs a level".to_owned(),
        };
        let at = field.place_of("fields");
        problems.push(at.problem(message, "add level: OBJECT or level: LIST"));
    }
}

fn check_value(field: &Checked, excluded: bool, problems: &mut Vec<Problem>) {
    let roles = [
        ("keyOrder", "a key"),
        ("keyFieldIndicator", "a key"),
        ("required", "a required"),
    ];
    for (key, role) in roles {
        if let Some(found) = field.in_force(key).filter(|_| excluded) {
            let message = format!("{role} field cannot be excluded");
            let remedy = format!("remove {key}, or the excludeField that covers this field");
            problems.push(found.at.problem(message, remedy));
        }
    }
}

/// Counts `table` and the tables under it, and checks the width of each.
fn count_tables(
    table: &Checked,
    level: &Branches,
    normalization: &str,
    problems: &mut Vec<Problem>,
) -> usize {
    let (mut tables, mut columns) = (1, 0);
    let mut pending: Vec<_> = level.values().collect();
    while let Some(branch) = pending.pop() {
        match (level_of(branch), normalization) {
            _ if is_excluded(branch) => {}
            (None, _) | (_, "NONE") => columns += 1,
            (Some("OBJECT"), "LISTS") => pending.extend(branch.branches.values()),
            _ => tables += count_tables(branch.origin, &branch.branches, normalization, problems),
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

pub(super) fn level_of<'a>(branch: &Branch<'a>) -> Option<&'a str> {
    (branch.written.first()).map_or(Some("OBJECT"), |field| field.text("level"))
}

fn is_excluded(branch: &Branch) -> bool {
    is_marked(branch, "excludeField")
}

pub(super) fn is_marked(branch: &Branch, flag: &str) -> bool {
    (branch.written.iter()).any(|field| field.in_force(flag).is_some())
}

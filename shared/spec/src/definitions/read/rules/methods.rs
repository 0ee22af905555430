//! Refuses a write method that would lose rows.

use super::exports::partial_at;
use super::fields::{Branch, Branches, is_marked, level_of};
use crate::DataType;
use crate::definitions::Problem;
use crate::definitions::field_tree::branches;
use crate::definitions::read::checked::Checked;

/// `export` is the one that feeds the source, if any.
pub fn check_method(sourcefile: &Checked, export: Option<&Checked>, problems: &mut Vec<Problem>) {
    let at = sourcefile.place_of("targetMethod");
    let is_by_part = !sourcefile.items("replaceBy").is_empty();
    let method = sourcefile.text("targetMethod");
    let fields = branches(sourcefile.items("fields"));
    match method {
        // An export brings its table's primary key.
        Some(method @ ("LATEST VERSION" | "CHANGES ONLY"))
            if export.is_none() && !has_key(&fields) =>
        {
            let remedy = "give keyOrder to the key's fields, or use APPEND";
            problems.push(at.problem(format!("{method} needs a key"), remedy));
        }
        Some("OVERWRITE") if !is_by_part => {
            if let Some(clause) = export.and_then(partial_at) {
                let message = format!(
                    "OVERWRITE would lose rows, as the export selects by a time token at {clause}"
                );
                let remedy =
                    "remove targetMethod, so that each window adds to the table, or add replaceBy";
                problems.push(at.problem(message, remedy));
            }
        }
        _ => {}
    }
    let is_misspelt = method.is_none() && sourcefile.get("targetMethod").is_some();
    if is_by_part && method != Some("OVERWRITE") && !is_misspelt {
        let (message, remedy) = (
            "replaceBy goes with OVERWRITE",
            "set targetMethod: OVERWRITE, or remove replaceBy",
        );
        problems.push(sourcefile.place_of("replaceBy").problem(message, remedy));
    }
    check_valid_from(&fields, problems);
}

/// A key inside a list is that of a child table, unless the list's items are the records.
fn has_key(level: &Branches) -> bool {
    level.values().any(|branch| {
        let is_child = level_of(branch) == Some("LIST") && !is_split(branch);
        let is_key = is_marked(branch, "keyOrder") || is_marked(branch, "keyFieldIndicator");
        is_key || (!is_child && has_key(&branch.branches))
    })
}

fn is_split(branch: &Branch) -> bool {
    is_marked(branch, "useForSplittingRecords") || branch.branches.values().any(is_split)
}

fn check_valid_from(table: &Branches, problems: &mut Vec<Problem>) {
    let mut first = None;
    let mut pending: Vec<_> = table.values().rev().collect();
    while let Some(branch) = pending.pop() {
        match level_of(branch) {
            Some("LIST") if !is_split(branch) => check_valid_from(&branch.branches, problems),
            _ => pending.extend(branch.branches.values().rev()),
        }
        let Some(field) = branch.written.first() else {
            continue;
        };
        let Some(found) = field.in_force("validFrom") else {
            continue;
        };
        let data_type = field
            .text("dataType")
            .and_then(|name| name.parse::<DataType>().ok());
        if field.get("level").is_some()
            || data_type.is_some_and(|known| !known.can_order_versions())
        {
            let message = "validFrom needs a Date, a Timestamp, a TimestampTz or an Integer";
            problems.push(
                found
                    .at
                    .problem(message, "change the dataType, or mark another field"),
            );
        } else if field.in_force("excludeField").is_some() {
            let message = "a validFrom field cannot be excluded";
            problems.push(
                found
                    .at
                    .problem(message, "remove validFrom or excludeField"),
            );
        } else if let Some(line) = first.replace(found.at.line) {
            let message = format!("the field on line {line} is already this table's validFrom");
            problems.push(found.at.problem(message, "mark only one field of a table"));
        }
    }
}

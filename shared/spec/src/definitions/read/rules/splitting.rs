//! Rules for `useForSplittingRecords`.

use crate::definitions::Problem;
use crate::definitions::field_tree::Branches;
use crate::definitions::read::checked::Checked;

const FLAG: &str = "useForSplittingRecords";

/// Returns the first flag at or under `level`.
pub(super) fn check_splitting<'a>(
    level: &Branches<'a, Checked<'a>>,
    is_in_excluded: bool,
    problems: &mut Vec<Problem>,
) -> Option<&'a Checked<'a>> {
    let mut first: Option<&Checked> = None;
    for branch in level.values() {
        let field = branch.written.first().copied();
        let in_force = |key| field.and_then(|field| field.in_force(key));
        let is_excluded = is_in_excluded || in_force("excludeField").is_some();
        if let Some(flag) = in_force(FLAG) {
            if field.and_then(|field| field.text("level")) != Some("LIST") {
                let message = format!("only a list takes {FLAG}");
                problems.push(flag.at.problem(message, "add level: LIST"));
            } else if is_excluded {
                let message = "the list that holds the records cannot be excluded";
                let remedy = format!("remove {FLAG}, or the excludeField that covers this list");
                problems.push(flag.at.problem(message, remedy));
            }
        }
        let below = check_splitting(&branch.branches, is_excluded, problems);
        match (first, in_force(FLAG).or(below)) {
            (Some(first), Some(flag)) => {
                let line = first.at.line;
                let message =
                    format!("this splitting list and that on line {line} are not on one path");
                let remedy = "keep one, and give the other list a sourcefile of its own";
                problems.push(flag.at.problem(message, remedy));
            }
            (_, flag) => first = first.or(flag),
        }
    }
    first
}

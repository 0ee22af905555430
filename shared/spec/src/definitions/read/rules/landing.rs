//! Rules for the landed files that sourcefiles claim.

use std::collections::HashMap;

use crate::SourceId;
use crate::definitions::Problem;
use crate::definitions::read::checked::Checked;
use crate::landing::ZonePath;

const PATTERN: &str = "filenamePattern";
const PATH: &str = "landingZonePath";

/// Refuses a claim that no file could ever meet. `defined` has the exports too.
pub fn check_claims(
    sourcefiles: &[(SourceId, &Checked)],
    defined: &[SourceId],
    problems: &mut Vec<Problem>,
) {
    let mut claimed = HashMap::new();
    for (source, sourcefile) in sourcefiles {
        let folders = match sourcefile.text(PATH).map(str::parse::<ZonePath>) {
            Some(Ok(path)) => path.fixed_folders(source),
            _ if sourcefile.get(PATH).is_some() => continue,
            _ => Vec::new(),
        };
        if let [system, name, ..] = folders.as_slice()
            && let Ok(owner) = format!("{system}.{name}").parse()
            && owner != *source
            && defined.contains(&owner)
        {
            let message = format!("every file under {system}/{name}/ belongs to {owner}");
            let at = sourcefile.place_of(PATH);
            problems.push(at.problem(message, "give this source a folder outside that one"));
        }
        let pattern = match sourcefile.text(PATTERN) {
            Some(pattern) => pattern.to_lowercase(),
            None if sourcefile.get(PATTERN).is_some() => continue,
            None => source.name.to_string(),
        };
        let other = claimed.insert((&source.system, folders, pattern), source);
        if let Some(other) = other.filter(|other| *other != source) {
            let message = format!("{source} and {other} match the same files");
            let remedy = format!("give one of them another {PATTERN} or {PATH}");
            problems.push(sourcefile.place_of(PATTERN).problem(message, remedy));
        }
    }
}

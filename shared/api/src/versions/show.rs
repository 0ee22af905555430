//! Differences in words and as diffs. No password is shown.

use std::fmt::{self, Display};

use serde_json::Value;
use similar::TextDiff;
use sluss_spec::definitions::{Confidential, Settings};
use sluss_spec::records::Content;
use sluss_spec::text::count;
use sluss_spec::{Error, Result};

use super::plan::{Difference, Edited};
use super::{Plan, splice};

const HIDDEN: &str = "(hidden, as it holds a password)";
const CONTEXT_LINES: usize = 2;

/// What applying would change.
impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for change in self.edited(Edited::Files) {
            let Difference { subject, .. } = change;
            match (&change.in_store, &change.in_files) {
                (None, _) => writeln!(f, "add {subject}")?,
                (_, None) => writeln!(
                    f,
                    "remove {subject}, keeping its data ({})",
                    change.stored_version()
                )?,
                _ => writeln!(f, "change {subject} ({})", change.stored_version())?,
            }
            for line in change.diff() {
                writeln!(f, "  {line}")?;
            }
        }
        Ok(())
    }
}

impl Plan {
    /// One for each definition that is left alone because only the store has changed it.
    pub fn notices(&self) -> Vec<String> {
        let notice = |kept: &Difference| {
            let what = match (&kept.in_files, &kept.in_store) {
                (None, _) => "is only in the store",
                (_, None) => "has been removed from the store",
                _ => "has been changed in the store",
            };
            let prune = if self.unpruned.contains_key(&kept.subject.to_string()) {
                ", and --prune removes it from a fresh checkout"
            } else {
                ""
            };
            format!(
                "{} {what} ({}) and is left alone; sluss pull{} brings the files up to date{prune}",
                kept.subject,
                kept.stored_version(),
                self.stack_option
            )
        };
        self.edited(Edited::Store).map(notice).collect()
    }

    pub(super) fn conflicts(&self) -> Option<Error> {
        let conflicts: Vec<&Difference> = self.edited(Edited::Both).collect();
        if conflicts.is_empty() {
            return None;
        }
        let mut error = Error::conflict(format!(
            "the files and the store have {}",
            count(conflicts.len() as u64, "conflict")
        ));
        for conflict in conflicts {
            let why = if self.base.contains_key(&conflict.subject.to_string()) {
                "both have changed it"
            } else {
                "this folder has never applied or pulled it"
            };
            error = error.detail(format!(
                "{}: {why}; - is the store ({}), + is the files",
                conflict.subject,
                conflict.stored_version()
            ));
            error
                .details
                .extend(conflict.diff().iter().map(|line| format!("  {line}")));
        }
        let stack = &self.stack_option;
        Some(
            error
                .hint("keep the files'", format!("sluss apply{stack} --overwrite"))
                .hint("keep the store's", format!("sluss pull{stack} --overwrite"))
                .hint(
                    "keep both",
                    "bring the store's edit into the files, then keep the files'",
                ),
        )
    }
}

impl Difference {
    pub(super) fn stored_version(&self) -> String {
        self.revision.as_ref().map_or_else(String::new, |last| {
            let at = last.at.strftime("%Y-%m-%d %H:%M UTC");
            format!("version {} by {}, {at}", last.version, last.author)
        })
    }

    /// From the store to the files.
    fn diff(&self) -> Vec<String> {
        diff(self.in_store.as_ref(), self.in_files.as_ref())
    }
}

pub(super) fn diff(from: Option<&Content>, to: Option<&Content>) -> Vec<String> {
    let (from, to) = (shown(from), shown(to));
    if from == to {
        return vec!["  (only a hidden value differs)".to_owned()];
    }
    let diff = TextDiff::from_lines(&from, &to);
    let hunks = diff.grouped_ops(CONTEXT_LINES).into_iter().map(|hunk| {
        let changes = hunk
            .iter()
            .flat_map(|operation| diff.iter_changes(operation));
        let lines =
            changes.map(|line| format!("{} {}", line.tag(), line.value().trim_end_matches('\n')));
        lines.collect::<Vec<_>>()
    });
    hunks.collect::<Vec<_>>().join(&"  ...".to_owned())
}

fn shown(content: Option<&Content>) -> String {
    let Some(mut content) = content.cloned() else {
        return String::new();
    };
    for value in content.secret_values() {
        if value.is_exposed() {
            *value.text = HIDDEN.to_owned();
        }
    }
    let yaml = written(&content).and_then(|value| splice::yaml(&value));
    yaml.unwrap_or_else(|error| format!("(cannot be shown: {error})"))
}

/// As one would write it: settings without those that are at their defaults.
pub(super) fn written(content: &Content) -> Result<Value> {
    let mut value = serde_json::to_value(content)?;
    if let (Content::Settings(_), Some(keys)) = (content, value.as_object_mut()) {
        let defaults = serde_json::to_value(Settings::default())?;
        keys.retain(|key, value| defaults.get(key) != Some(value));
    }
    Ok(value)
}

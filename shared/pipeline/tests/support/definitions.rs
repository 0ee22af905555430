use std::collections::BTreeMap;

use sluss_pipeline::{Edit, Pipeline};
use sluss_spec::definitions::{Definition, Settings, VarUses};
use sluss_spec::records::{Content, Subject};

/// Makes these the settings and definitions, whatever has been stored.
pub fn apply(pipeline: &Pipeline, settings: &Settings, definitions: &[Definition]) {
    let stored = pipeline.store().revisions().unwrap().into_iter();
    let mut edits: BTreeMap<Subject, (u64, Option<Content>)> =
        stored.map(|last| (last.id, (last.version, None))).collect();
    let definitions = definitions.iter().cloned().map(Content::from);
    for content in definitions.chain([settings.clone().into()]) {
        let (_, wanted) = edits.entry(content.subject()).or_default();
        *wanted = Some(content);
    }
    for (subject, (replaces, content)) in &edits {
        let edit = Edit {
            subject,
            content: content.as_ref(),
            var_uses: &VarUses::default(),
            replaces: *replaces,
            author: "test",
        };
        pipeline.revise(&edit).unwrap();
    }
    pipeline.follow_schedules().unwrap();
}

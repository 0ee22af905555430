//! Where each export's schedule stands.

use jiff::Timestamp;
use sluss_spec::records::{Gap, Timetable};
use sluss_spec::{Result, SourceId};

use crate::{Project, Selection};

pub struct ScheduleStatus {
    pub timetable: Timetable,
    pub is_due: bool,
    /// The paused exports that it runs after.
    pub held_up_by: Vec<SourceId>,
    pub last_execution: Option<Timestamp>,
    pub gaps: Vec<Gap>,
}

impl Project {
    /// By export.
    pub fn schedules(&self, selection: &Selection) -> Result<Vec<ScheduleStatus>> {
        let store = self.pipeline.store();
        let mut statuses = Vec::new();
        for (source, export) in self.stored_exports()? {
            if !selection.includes(&source) {
                continue;
            }
            let mut held_up_by = Vec::new();
            for first in export.predecessors()? {
                if store.timetable(&first)?.paused {
                    held_up_by.push(first);
                }
            }
            let timetable = store.timetable(&source)?;
            statuses.push(ScheduleStatus {
                is_due: timetable.next_slot.is_some_and(|slot| slot <= self.now()),
                timetable,
                held_up_by,
                last_execution: store.last_execution(&source)?,
                gaps: store.gaps(&source)?,
            });
        }
        Ok(statuses)
    }
}

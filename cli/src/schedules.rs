//! The commands that act on schedules, and what `status` says of them.

use jiff::Timestamp;
use sluss_api::{Project, ScheduleStatus, Selection};
use sluss_spec::Result;
use sluss_spec::text::count;

use crate::output::{say, tell};

/// So many of an export's gaps are named.
const GAPS_SHOWN: usize = 5;

pub fn set_paused(project: &Project, selection: Option<Selection>, paused: bool) -> Result<bool> {
    for export in project.set_paused(&selection.unwrap_or_default(), paused)? {
        say(format!(
            "{export}: {}",
            if paused { "paused" } else { "resumed" }
        ));
    }
    Ok(true)
}

pub fn abort(project: &Project, selection: &Selection) -> Result<bool> {
    for run in project.abort(selection)? {
        say(format!("{run} is aborted"));
    }
    Ok(true)
}

pub fn tell_status(project: &Project, selection: &Selection) -> Result<()> {
    let zone = project.settings().zone()?;
    // As `--at` takes it, and with no doubt on the day when clocks are put back.
    let show = |at: Timestamp| at.display_with_offset(zone.to_offset(at)).to_string();
    for status in project.schedules(selection)? {
        let export = &status.timetable.export;
        match status.timetable.next_slot {
            Some(slot) => tell(format!(
                "{export}: {}; next slot {}",
                state(&status),
                show(slot)
            )),
            None if status.timetable.paused => tell(format!("{export}: paused")),
            None => {}
        }
        if !status.gaps.is_empty() {
            let slots = count(status.gaps.len() as u64, "slot");
            tell(format!("{export}: lacks the rows of {slots}"));
        }
        for gap in status.gaps.iter().take(GAPS_SHOWN) {
            let (run, slot) = (gap.run, show(gap.slot));
            tell(format!(
                "  run {run} did not succeed:  sluss run {export} --at {slot}"
            ));
        }
        if let [.., last] = &status.gaps[..]
            && let Some(first) = status.gaps.get(GAPS_SHOWN)
        {
            let (from, to) = (show(first.slot), show(last.slot));
            tell(format!(
                "  the others:  sluss backfill {export} --from {from} --to {to}"
            ));
        }
    }
    Ok(())
}

pub fn state(status: &ScheduleStatus) -> String {
    match (&status.timetable, status.held_up_by.first()) {
        (timetable, _) if timetable.paused => "paused".to_owned(),
        (timetable, _) if timetable.next_slot.is_none() => "manual".to_owned(),
        _ if !status.is_due => "scheduled".to_owned(),
        (_, Some(first)) => format!("waiting for {first}, which is paused"),
        (_, None) => "due".to_owned(),
    }
}

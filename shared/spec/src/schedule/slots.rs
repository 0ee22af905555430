//! The slots of a schedule. Each is one instant, also where a clock skips or repeats an hour.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calendar::{Calendar, ORIGIN, read_cron};
use super::moment::{Moment, Start, first_reached};
use crate::Result;
use crate::definitions::Export;

const SECOND: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cycle {
    Never,
    Minutely,
    Hourly,
    Daily,
    Monthly,
    Cron,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pattern: Pattern,
    zone: TimeZone,
    earliest: Option<Timestamp>,
}

#[derive(Clone, Debug)]
enum Pattern {
    /// Evenly in elapsed time, whatever the clock shows.
    Paced {
        origin: Timestamp,
        seconds: i64,
    },
    OnTheClock(Calendar),
}

impl Schedule {
    /// `None` for an export that runs only when it is asked to.
    pub fn of(export: &Export, zone: &TimeZone) -> Result<Option<Self>> {
        let start = export.schedule_do_not_start_before_time.as_deref();
        let (origin, earliest) = match start.map(str::parse).transpose()? {
            None => (Moment::OnTheClock(ORIGIN), None),
            Some(Start::TimeOfDay(time)) => {
                (Moment::OnTheClock(ORIGIN.date().to_datetime(time)), None)
            }
            Some(Start::From(first)) => (first, Some(first.in_zone(zone)?)),
        };
        let step = i64::from(export.schedule_cycle_interval.unwrap_or(1).max(1));
        let paced = |unit: i64| {
            let seconds = step * unit;
            (origin.in_zone(zone)).map(|origin| Pattern::Paced { origin, seconds })
        };
        let origin = origin.on_the_clock(zone);
        let pattern = match (export.schedule_cycle, &export.cron) {
            (Some(Cycle::Minutely), _) => paced(60)?,
            (Some(Cycle::Hourly), _) => paced(60 * 60)?,
            (Some(Cycle::Daily), _) => Pattern::OnTheClock(Calendar::Days { origin, step }),
            (Some(Cycle::Monthly), _) => Pattern::OnTheClock(Calendar::Months { origin, step }),
            (Some(Cycle::Cron) | None, Some(cron)) => {
                Pattern::OnTheClock(Calendar::Cron(read_cron(cron)?))
            }
            (Some(Cycle::Never), _) | (_, None) => return Ok(None),
        };
        Ok(Some(Self {
            pattern,
            zone: zone.clone(),
            earliest,
        }))
    }

    /// The first slot to run after `time`. Unlike the others, it heeds the earliest start.
    pub fn due_after(&self, time: Timestamp) -> Option<Timestamp> {
        match self.earliest {
            Some(earliest) if earliest > time => self.at_or_after(earliest),
            _ => self.after(time),
        }
    }

    pub fn after(&self, time: Timestamp) -> Option<Timestamp> {
        match &self.pattern {
            Pattern::Paced { seconds, .. } => {
                let step = SignedDuration::from_secs(*seconds);
                self.at_or_before(time)?.checked_add(step).ok()
            }
            Pattern::OnTheClock(calendar) => {
                let mut clock = self.zone.to_datetime(time);
                loop {
                    clock = calendar.after(clock)?;
                    // Within an hour that is repeated, it has come already.
                    match first_reached(&self.zone, clock)? {
                        slot if slot > time => return Some(slot),
                        _ => continue,
                    }
                }
            }
        }
    }

    pub fn at_or_before(&self, time: Timestamp) -> Option<Timestamp> {
        match &self.pattern {
            Pattern::Paced { origin, seconds } => {
                let step = i128::from(*seconds) * SECOND.as_nanos();
                let past = time.duration_since(*origin).as_nanos().rem_euclid(step);
                let past = SignedDuration::from_nanos(past.try_into().ok()?);
                time.checked_sub(past).ok()
            }
            Pattern::OnTheClock(calendar) => {
                let clock = calendar.at_or_before(self.zone.to_datetime(time))?;
                let mut slot = first_reached(&self.zone, clock)?;
                while let Some(later) = self.after(slot).filter(|later| *later <= time) {
                    slot = later;
                }
                Some(slot)
            }
        }
    }

    pub fn at_or_after(&self, time: Timestamp) -> Option<Timestamp> {
        self.after(just_before(time)?)
    }

    pub fn before(&self, time: Timestamp) -> Option<Timestamp> {
        self.at_or_before(just_before(time)?)
    }

    pub fn has_slot(&self, time: Timestamp) -> bool {
        self.at_or_before(time) == Some(time)
    }

    pub(super) fn goes_by_the_clock(&self) -> bool {
        matches!(self.pattern, Pattern::OnTheClock(_))
    }

    /// The time on the clock that a slot stands for, which is not what the clock shows if it was
    /// put forward past that time.
    pub(super) fn meant_time(&self, slot: Timestamp) -> Option<DateTime> {
        let Pattern::OnTheClock(calendar) = &self.pattern else {
            return None;
        };
        let meant = calendar.after(self.zone.to_datetime(just_before(slot)?))?;
        (first_reached(&self.zone, meant)? == slot).then_some(meant)
    }
}

fn just_before(time: Timestamp) -> Option<Timestamp> {
    time.checked_sub(SignedDuration::from_nanos(1)).ok()
}

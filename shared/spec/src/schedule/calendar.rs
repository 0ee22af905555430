//! Times that recur on a calendar, with no regard to any zone.

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::civil::{DateTime, date};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span};

use crate::text::quoted;
use crate::{Error, Result};

/// A Monday and the start of a year, so that 7 days are weeks and 3 months are quarters.
pub(super) const ORIGIN: DateTime = date(2024, 1, 1).at(0, 0, 0, 0);

const SECONDS_IN_A_DAY: i64 = 24 * 60 * 60;

#[derive(Clone, Debug)]
pub(super) enum Calendar {
    Days { origin: DateTime, step: i64 },
    Months { origin: DateTime, step: i64 },
    Cron(Box<Cron>),
}

impl Calendar {
    pub fn after(&self, time: DateTime) -> Option<DateTime> {
        self.nearest(time, true)
    }

    pub fn at_or_before(&self, time: DateTime) -> Option<DateTime> {
        self.nearest(time, false)
    }

    fn nearest(&self, time: DateTime, is_after: bool) -> Option<DateTime> {
        let time = time.with().subsec_nanosecond(0).build().ok()?;
        let onward = i64::from(is_after);
        match self {
            Self::Days { origin, step } => {
                let step = step * SECONDS_IN_A_DAY;
                let steps = time.duration_since(*origin).as_secs().div_euclid(step) + onward;
                let since = SignedDuration::from_secs(steps * step);
                origin.checked_add(since).ok()
            }
            Self::Months { origin, step } => {
                // Always counted from the origin, so that a short month does not move later ones.
                let nth = |steps: i64| {
                    let since = Span::new().try_months(steps * step).ok()?;
                    origin.checked_add(since).ok()
                };
                let steps = (months(time) - months(*origin)).div_euclid(*step);
                nth(steps - i64::from(nth(steps)? > time) + onward)
            }
            Self::Cron(cron) => {
                // UTC has no clock changes, so the search is on the calendar alone.
                let time = time.to_zoned_datetime(TimeZone::UTC).ok()?;
                let found = match is_after {
                    true => cron.find_next_occurrence(&time, false),
                    false => cron.find_previous_occurrence(&time, true),
                };
                Some(found.ok()?.datetime())
            }
        }
    }
}

fn months(time: DateTime) -> i64 {
    i64::from(time.year()) * 12 + i64::from(time.month())
}

pub(crate) fn read_cron(text: &str) -> Result<Box<Cron>> {
    let refusal = |why: &dyn std::fmt::Display| {
        Error::invalid(format!("cron {} cannot be used: {why}", quoted(text))).remedy(
            "write minute, hour, day of month, month and day of week, as in \"30 2 * * MON-FRI\"",
        )
    };
    let parser = CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed);
    let cron = Box::new(parser.build().parse(text).map_err(|why| refusal(&why))?);
    match Calendar::Cron(cron.clone()).after(ORIGIN) {
        Some(_) => Ok(cron),
        None => Err(refusal(&"no day matches it")),
    }
}

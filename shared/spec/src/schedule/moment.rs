//! Times as users write them, and what they mean in a time zone.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};

use crate::text::quoted;
use crate::{Error, Result};

/// What a table's timestamps can hold, with room for any offset.
const YEARS: std::ops::RangeInclusive<i16> = 2..=9998;

/// A date, or a date and time. Without an offset it is on the clock of the project's time zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Exact(Timestamp),
    OnTheClock(DateTime),
}

impl Moment {
    pub fn in_zone(self, zone: &TimeZone) -> Result<Timestamp> {
        match self {
            Self::Exact(instant) => Ok(instant),
            Self::OnTheClock(clock) => {
                first_reached(zone, clock).ok_or_else(|| Error::invalid("the time is out of range"))
            }
        }
    }

    pub(super) fn on_the_clock(self, zone: &TimeZone) -> DateTime {
        match self {
            Self::Exact(instant) => zone.to_datetime(instant),
            Self::OnTheClock(clock) => clock,
        }
    }
}

impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let moment =
            (text.parse().map(Self::Exact)).or_else(|_| text.parse().map(Self::OnTheClock));
        let is_fit = |moment: &Self| {
            let clock = moment.on_the_clock(&TimeZone::UTC);
            // A zone in brackets would be dropped, and a table cannot hold nanoseconds.
            YEARS.contains(&clock.year()) && clock.nanosecond() == 0 && !text.contains('[')
        };
        moment.ok().filter(is_fit).ok_or_else(|| {
            Error::invalid(format!("{} is not a date and time", quoted(text)))
                .remedy("write it as 2027-03-28, 2027-03-28T02:30 or 2027-03-28T02:30:00Z")
        })
    }
}

/// What `scheduleDoNotStartBeforeTime` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    TimeOfDay(Time),
    From(Moment),
}

impl FromStr for Start {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = Time::strptime("%H:%M:%S", text).or_else(|_| Time::strptime("%H:%M", text));
        let start = (time.map(Self::TimeOfDay)).or_else(|_| text.parse().map(Self::From));
        start.map_err(|_| {
            Error::invalid(format!("{} is not a time", quoted(text)))
                .remedy("write a time of day, as 02:30, or the first slot, as 2027-03-28T02:30")
        })
    }
}

/// When the zone's clock first shows `clock` or a later time: the first of two where the clock is
/// put back, and the change itself where it is put forward. So later times never come earlier.
pub(super) fn first_reached(zone: &TimeZone, clock: DateTime) -> Option<Timestamp> {
    let candidates = zone.to_ambiguous_timestamp(clock);
    let is_skipped = matches!(candidates.offset(), AmbiguousOffset::Gap { .. });
    let earlier = candidates.earlier().ok()?;
    if is_skipped {
        return Some(zone.following(earlier).next()?.timestamp());
    }
    Some(earlier)
}

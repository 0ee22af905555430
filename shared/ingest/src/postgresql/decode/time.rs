//! Dates and times, which PostgreSQL counts from 2000 and Arrow from 1970.

use std::ops::Range;

use jiff::{SignedDuration, civil};

use super::Problem;

const DAYS_FROM_1970_TO_2000: i32 = 10_957;
/// The years 1 to 9999, in days from 2000.
const DAYS: Range<i32> = -730_119..2_921_940;
const MICROS_PER_SECOND: i64 = 1_000_000;
const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
const MICROS: Range<i64> = DAYS.start as i64 * MICROS_PER_DAY..DAYS.end as i64 * MICROS_PER_DAY;
/// The calendar repeats itself every 400 years.
const DAYS_PER_CYCLE: i64 = 146_097;

#[inline]
pub(super) fn date(days: i32) -> Result<i32, Problem> {
    if DAYS.contains(&days) {
        return Ok(days + DAYS_FROM_1970_TO_2000);
    }
    Err(Problem::Unfit(match days {
        i32::MAX => "infinity".to_owned(),
        i32::MIN => "-infinity".to_owned(),
        _ => far_text(days.into(), ""),
    }))
}

#[inline]
pub(super) fn timestamp(micros: i64, zoned: bool) -> Result<i64, Problem> {
    if MICROS.contains(&micros) {
        return Ok(micros + i64::from(DAYS_FROM_1970_TO_2000) * MICROS_PER_DAY);
    }
    Err(Problem::Unfit(match micros {
        i64::MAX => "infinity".to_owned(),
        i64::MIN => "-infinity".to_owned(),
        _ => {
            let clock = Clock::at(micros.rem_euclid(MICROS_PER_DAY))?;
            let offset = if zoned { "+00" } else { "" };
            let time = format!(" {}{offset}", clock.text().escape_ascii());
            far_text(micros.div_euclid(MICROS_PER_DAY), &time)
        }
    }))
}

/// As PostgreSQL writes a day of any year, with `time` between the date and any `BC`.
#[cold]
fn far_text(days: i64, time: &str) -> String {
    let within_cycle = SignedDuration::from_hours(days.rem_euclid(DAYS_PER_CYCLE) * 24);
    let date = civil::date(2000, 1, 1).saturating_add(within_cycle);
    let (year, era) = match i64::from(date.year()) + days.div_euclid(DAYS_PER_CYCLE) * 400 {
        year @ 1.. => (year, ""),
        year => (1 - year, " BC"),
    };
    format!("{year:04}-{:02}-{:02}{time}{era}", date.month(), date.day())
}

/// A time of day as `HH:MM:SS.ffffff`, up to and including 24:00:00.
pub(super) struct Clock([u8; 15]);

impl Clock {
    pub fn at(micros: i64) -> Result<Self, Problem> {
        if !(0..=MICROS_PER_DAY).contains(&micros) {
            return Err(Problem::Malformed);
        }
        let seconds = micros / MICROS_PER_SECOND;
        let mut text = *b"00:00:00.000000";
        for (place, mut number) in [
            (0..2, seconds / 3600),
            (3..5, seconds / 60 % 60),
            (6..8, seconds % 60),
            (9..15, micros % MICROS_PER_SECOND),
        ] {
            for digit in text[place].iter_mut().rev() {
                *digit += (number % 10) as u8;
                number /= 10;
            }
        }
        Ok(Self(text))
    }

    /// Without the fraction's trailing zeros.
    pub fn text(&self) -> &[u8] {
        let mut text = &self.0[..];
        while let [rest @ .., b'0'] = text {
            text = rest;
        }
        text.strip_suffix(b".").unwrap_or(text)
    }
}

//! Dates and times, to the microsecond, in the years 1 to 9999.

use std::ops::RangeInclusive;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use sluss_spec::definitions::DateOrder;

pub const MICROS_A_DAY: i64 = 86_400 * MICROS_A_SECOND;
const MICROS_A_SECOND: i64 = 1_000_000;
/// Since 1970.
pub const DAYS: RangeInclusive<i32> = -719_162..=2_932_896;
pub const MICROS: RangeInclusive<i64> =
    *DAYS.start() as i64 * MICROS_A_DAY..=(*DAYS.end() as i64 + 1) * MICROS_A_DAY - 1;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// A date as written, perhaps with a time of day and an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub day: Day,
    pub micros_of_day: Option<i64>,
    pub offset_seconds: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Day {
    /// Days since 1970.
    Certain(i32),
    /// `03/04/2026`
    YearLast([u32; 3]),
    /// `03/04/26`, which only a `dateFormat` can explain.
    ShortYear([u32; 3]),
    /// `3 Apr 26`, as days since 1970 in the century that a `dateFormat` allows.
    NamedShortYear(i32),
}

impl Day {
    pub fn in_order(self, order: Option<DateOrder>) -> Option<i32> {
        use DateOrder::{DayMonthYear, MonthDayYear, YearMonthDay};
        match (self, order) {
            (Self::Certain(days), _) | (Self::NamedShortYear(days), Some(_)) => Some(days),
            (Self::YearLast([d, m, y]), Some(DayMonthYear))
            | (Self::YearLast([m, d, y]), Some(MonthDayYear)) => days(y, m, d),
            (Self::YearLast([d, m, y]), _) if d == m => days(y, m, d),
            (Self::ShortYear([y, m, d]), Some(YearMonthDay))
            | (Self::ShortYear([d, m, y]), Some(DayMonthYear))
            | (Self::ShortYear([m, d, y]), Some(MonthDayYear)) => days(full_year(y), m, d),
            _ => None,
        }
    }
}

impl Moment {
    pub fn read(text: &[u8]) -> Option<Self> {
        let mut cursor = Cursor(text);
        let day = cursor.day()?;
        cursor.rest_of_moment(day)
    }

    /// The quick way for `2027-01-02` and what may follow it.
    #[inline(always)]
    pub fn read_iso(text: &[u8]) -> Option<Self> {
        let (&[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1], rest) = text.split_first_chunk()?
        else {
            return None;
        };
        let day = days(
            pair(y0, y1)? * 100 + pair(y2, y3)?,
            pair(m0, m1)?,
            pair(d0, d1)?,
        )?;
        Cursor(rest).rest_of_moment(Day::Certain(day))
    }

    /// `20270102` or `20270102030405`, which are numbers unless a date is declared.
    pub fn read_compact(text: &[u8], order: Option<DateOrder>) -> Option<Self> {
        let (date, time) = text.split_at_checked(8)?;
        let pairs = |digits: &[u8]| -> Option<Vec<u32>> {
            digits
                .chunks(2)
                .map(|digits| pair(digits[0], *digits.get(1)?))
                .collect()
        };
        let (century, year, month, day) = match (order, &pairs(date)?[..]) {
            (Some(DateOrder::DayMonthYear), &[d, m, c, y])
            | (Some(DateOrder::MonthDayYear), &[m, d, c, y])
            | (_, &[c, y, m, d]) => (c, y, m, d),
            _ => return None,
        };
        let micros_of_day = match pairs(time.strip_prefix(b"T").unwrap_or(time))?[..] {
            [] => None,
            [hour, minute, second] => Some(micros(hour, minute, second)?),
            _ => return None,
        };
        Some(Self {
            day: Day::Certain(days(century * 100 + year, month, day)?),
            micros_of_day,
            offset_seconds: None,
        })
    }

    /// Days since 1970, unless that would drop a time or an offset.
    #[inline(always)]
    pub fn to_date(self, order: Option<DateOrder>) -> Option<i32> {
        let only_a_date = self.micros_of_day.unwrap_or(0) == 0 && self.offset_seconds.is_none();
        self.day.in_order(order).filter(|_| only_a_date)
    }

    /// Microseconds since 1970, unless that would drop an offset or assume one.
    #[inline(always)]
    pub fn to_timestamp(self, order: Option<DateOrder>, zoned: bool) -> Option<i64> {
        let micros = i64::from(self.day.in_order(order)?) * MICROS_A_DAY
            + self.micros_of_day.unwrap_or(0)
            - i64::from(self.offset_seconds.unwrap_or(0)) * MICROS_A_SECOND;
        (self.offset_seconds.is_some() == zoned && MICROS.contains(&micros)).then_some(micros)
    }
}

/// A time of day as microseconds since midnight.
pub fn read_time(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(text);
    cursor.time_of_day().filter(|_| cursor.0.is_empty())
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    #[inline(always)]
    fn eat(&mut self, any_of: &[u8]) -> Option<u8> {
        let (first, rest) = self
            .0
            .split_first()
            .filter(|(first, _)| any_of.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    /// A number of up to nine digits, and how many it had.
    #[inline(always)]
    fn digits(&mut self) -> Option<(u32, usize)> {
        let (mut value, mut count) = (0, 0);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0
            && count < 9
        {
            (value, count) = (value * 10 + u32::from(digit - b'0'), count + 1);
            self.0 = rest;
        }
        (count > 0).then_some((value, count))
    }

    #[inline(always)]
    fn two_digits(&mut self) -> Option<u32> {
        let (&[first, second], rest) = self.0.split_first_chunk()?;
        let value = pair(first, second)?;
        self.0 = rest;
        Some(value)
    }

    fn month_name(&mut self) -> Option<u32> {
        let length = self
            .0
            .iter()
            .take(10)
            .take_while(|byte| byte.is_ascii_alphabetic())
            .count();
        let (word, rest) = self.0.split_at(length);
        let is_it = |name: &&str| {
            let shortened = length == 3 || (length == 4 && *name == "september");
            let name = if shortened { &name[..length] } else { name };
            word.eq_ignore_ascii_case(name.as_bytes())
        };
        let month = MONTHS.iter().position(is_it)?;
        self.0 = rest;
        Some(month as u32 + 1)
    }

    fn day(&mut self) -> Option<Day> {
        let Some((first, first_length)) = self.digits() else {
            let month = self.month_name()?;
            self.eat(b" ")?;
            let (day, _) = self.digits()?;
            self.eat(b",");
            self.eat(b" ")?;
            return self.year_after(month, day);
        };
        let separator = self.eat(b"-/. ")?;
        if let Some(month) = self.month_name() {
            self.eat(&[separator])?;
            return self.year_after(month, first).filter(|_| first_length <= 2);
        }
        let (second, 1..=2) = self.digits().filter(|_| separator != b' ')? else {
            return None;
        };
        self.eat(&[separator])?;
        let (third, third_length) = self.digits()?;
        match (first_length, third_length) {
            (4, 1..=2) => days(first, second, third).map(Day::Certain),
            (1..=2, 4) => Some(Day::YearLast([first, second, third])),
            // 1.2.10 is a version.
            (1, 2) if separator == b'.' => None,
            (1..=2, 2) => Some(Day::ShortYear([first, second, third])),
            _ => None,
        }
    }

    fn year_after(&mut self, month: u32, day: u32) -> Option<Day> {
        match self.digits()? {
            (year, 4) => days(year, month, day).map(Day::Certain),
            (year, 2) => days(full_year(year), month, day).map(Day::NamedShortYear),
            _ => None,
        }
    }

    #[inline(always)]
    fn rest_of_moment(&mut self, day: Day) -> Option<Moment> {
        let mut moment = Moment {
            day,
            micros_of_day: None,
            offset_seconds: None,
        };
        if !self.0.is_empty() {
            self.eat(b",");
            self.eat(b" Tt")?;
            moment.micros_of_day = Some(self.time_of_day()?);
        }
        if !self.0.is_empty() {
            moment.offset_seconds = Some(self.offset()?);
        }
        self.0.is_empty().then_some(moment)
    }

    #[inline(always)]
    fn time_of_day(&mut self) -> Option<i64> {
        let (mut hour, 1..=2) = self.digits()? else {
            return None;
        };
        self.eat(b":")?;
        let minute = self.two_digits()?;
        let (mut second, mut fraction) = (0, 0);
        if self.eat(b":").is_some() {
            second = self.two_digits()?;
            if self.eat(b".,").is_some() {
                let (digits, count) = self.digits()?;
                let nanos = digits * NANOS_A_DIGIT[count];
                fraction = nanos.is_multiple_of(1000).then_some(nanos / 1000)?;
            }
        }
        if let [half @ (b'A' | b'a' | b'P' | b'p'), b'M' | b'm', rest @ ..] =
            self.0.trim_ascii_start()
        {
            let afternoon = half.eq_ignore_ascii_case(&b'P');
            hour = (1..=12)
                .contains(&hour)
                .then_some(hour % 12 + 12 * u32::from(afternoon))?;
            self.0 = rest;
        }
        Some(micros(hour, minute, second)? + i64::from(fraction))
    }

    #[inline(always)]
    fn offset(&mut self) -> Option<i32> {
        self.eat(b" ");
        if let b"Z" | b"z" | b"UTC" | b"GMT" = self.0 {
            self.0 = &[];
            return Some(0);
        }
        let sign = if self.eat(b"+-")? == b'-' { -1 } else { 1 };
        let mut parts = [self.two_digits()?, 0, 0];
        for part in &mut parts[1..] {
            if !self.0.is_empty() {
                self.eat(b":");
                *part = self.two_digits()?;
            }
        }
        Some(sign * (micros(parts[0], parts[1], parts[2])? / MICROS_A_SECOND) as i32)
    }
}

/// What the last digit of a fraction of so many digits is worth.
const NANOS_A_DIGIT: [u32; 10] = [
    0,
    100_000_000,
    10_000_000,
    1_000_000,
    100_000,
    10_000,
    1_000,
    100,
    10,
    1,
];

#[inline(always)]
fn pair(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u32::from(tens * 10 + ones))
}

/// POSIX's rule for a year of two digits.
fn full_year(year: u32) -> u32 {
    year + if year < 69 { 2000 } else { 1900 }
}

#[inline(always)]
fn days(year: u32, month: u32, day: u32) -> Option<i32> {
    let date = civil::Date::new(
        year.try_into().ok()?,
        month.try_into().ok()?,
        day.try_into().ok()?,
    );
    let since_1970 = date
        .ok()
        .filter(|_| year > 0)?
        .duration_since(civil::date(1970, 1, 1));
    Some((since_1970.as_secs() / 86_400) as i32)
}

#[inline(always)]
fn micros(hour: u32, minute: u32, second: u32) -> Option<i64> {
    let valid = hour < 24 && minute < 60 && second < 60;
    valid.then(|| i64::from(hour * 3600 + minute * 60 + second) * MICROS_A_SECOND)
}

/// `03:04:05`, with a fraction only when there is one.
pub fn time_text(nanos_of_day: i64) -> String {
    let (seconds, nanos) = (nanos_of_day / 1_000_000_000, nanos_of_day % 1_000_000_000);
    let fraction = format!(".{nanos:09}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!(
        "{:02}:{:02}:{:02}{fraction}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    )
}

pub fn date_text(days: i32) -> String {
    match date_time(i128::from(days) * i128::from(MICROS_A_DAY) * 1000) {
        Some(midnight) => midnight.date().to_string(),
        None => format!("{days} days from 1970"),
    }
}

/// `2027-01-02 03:04:05`, followed by `+00:00` when zoned.
pub fn timestamp_text(nanos: i128, zoned: bool) -> String {
    let Some(at) = date_time(nanos) else {
        return format!("{nanos} nanoseconds from 1970");
    };
    let time = time_text(nanos.rem_euclid(i128::from(MICROS_A_DAY) * 1000) as i64);
    format!("{} {time}{}", at.date(), if zoned { "+00:00" } else { "" })
}

fn date_time(nanos: i128) -> Option<DateTime> {
    let seconds = nanos.div_euclid(1_000_000_000).try_into().ok()?;
    civil::date(1970, 1, 1)
        .at(0, 0, 0, 0)
        .checked_add(SignedDuration::from_secs(seconds))
        .ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn timestamp(text: &str, order: Option<DateOrder>, zoned: bool) -> Option<String> {
        let micros = Moment::read(text.as_bytes())?.to_timestamp(order, zoned)?;
        Some(timestamp_text(i128::from(micros) * 1000, false))
    }

    #[test]
    fn spellings_of_one_moment_agree() {
        let expected = Some("2026-04-03 14:05:00".to_owned());
        let plain = [
            "2026-04-03T14:05",
            "2026/4/3 2:05:00 PM",
            "3 Apr 2026 14:05",
            "April 3, 2026, 14:05",
        ];
        for text in plain {
            assert_eq!(timestamp(text, None, false), expected, "{text}");
        }
        for text in [
            "2026-04-03T14:05:00Z",
            "2026-04-03 16:05+02",
            "2026-04-03 08:35:00.000 -0530",
        ] {
            assert_eq!(timestamp(text, None, true), expected, "{text}");
        }
        assert_eq!(
            timestamp("03.04.2026 14:05", Some(DateOrder::DayMonthYear), false),
            expected
        );
        assert_eq!(
            timestamp("4/3/26 14:05", Some(DateOrder::MonthDayYear), false),
            expected
        );
    }

    #[test]
    fn nothing_is_shifted_cut_or_guessed() {
        let unfit = [
            "2026-04-03 10:00+02:00",
            "2026-02-30",
            "0000-00-00",
            "03/04/2026",
            "2026-04-03 10:00:00.1234567",
            "2026-04-03 23:59:60",
        ];
        for text in unfit {
            assert_eq!(timestamp(text, None, false), None, "{text}");
        }
        assert_eq!(timestamp("2026-04-03 10:00", None, true), None);
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn a_timestamp_reads_back_as_it_is_written(micros in MICROS, zoned: bool) {
            let text = timestamp_text(i128::from(micros) * 1000, zoned);
            let moment = Moment::read_iso(text.as_bytes());
            prop_assert_eq!(moment, Moment::read(text.as_bytes()));
            prop_assert_eq!(moment.and_then(|at| at.to_timestamp(None, zoned)), Some(micros));
        }
    }
}

//! What has been seen of one field's values.

use serde::{Deserialize, Serialize};
use sluss_spec::DataType;
use sluss_spec::definitions::DateOrder;

use super::widths::widest;
use crate::cells::Kind;
use crate::value::number::{Mark, Number};
use crate::value::read_boolean;
use crate::value::time::{Day, Moment, read_time};

/// A tally of values. Merging tallies in any order gives the same one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    /// The type that a typed file states. Its values then only tell their notation.
    pub stated: Option<DataType>,
    pub(super) values: u64,
    /// The values that are empty text.
    #[serde(default)]
    pub(super) empties: u64,
    pub(super) booleans: u64,
    pub(super) times: u64,
    /// Digits with a leading zero.
    codes: u64,
    /// The numbers, read with a decimal point and with a decimal comma.
    pub(super) numbers: [Numbers; 2],
    pub(super) marks: Votes,
    pub(super) moments: Moments,
    /// Day first, or month first.
    pub(super) orders: Votes,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Numbers {
    pub count: u64,
    pub whole_digits: u32,
    pub scale: u32,
    pub any_fraction: bool,
    pub any_past_integer: bool,
    pub any_grouped: bool,
    /// As in `1.234,50`, which shows what both marks mean.
    pub any_with_both_marks: bool,
    /// Unlike `12,15`, which could be a list, `0,5` and `12,05` can only be fractions.
    #[serde(default)]
    pub any_sure_fraction: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Moments {
    pub count: u64,
    pub with_time: u64,
    pub zoned: u64,
    /// Those that only a `dateFormat` explains.
    pub short_years: u64,
    /// Those that the stated `dateFormat` would not read, by its order.
    pub unfit: [u64; 3],
}

/// How many values can be read only in the first of two notations, only in the second, or in both
/// with different results.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Votes {
    pub only: [u64; 2],
    pub either: u64,
}

pub(super) const ORDERS: [DateOrder; 3] = [
    DateOrder::DayMonthYear,
    DateOrder::MonthDayYear,
    DateOrder::YearMonthDay,
];

impl Seen {
    pub fn add(&mut self, kind: Kind, text: &[u8]) {
        if matches!(kind, Kind::Null | Kind::Unfit) {
            return;
        }
        self.values += 1;
        self.empties += u64::from(text.is_empty());
        // A JSON string keeps its spaces, so with them it can only be text.
        let text = if kind == Kind::Untyped {
            text.trim_ascii()
        } else {
            text
        };
        if kind == Kind::Nested || text.is_empty() {
            return;
        }
        if kind != Kind::Text && read_boolean(text).is_some() {
            self.booleans += 1;
        } else if self.add_number(kind, text) {
        } else if let Some(moment) = Moment::read(text) {
            self.add_moment(moment);
        } else if text.len() >= "00:00:00".len() && read_time(text).is_some() {
            self.times += 1;
        } else if text.iter().all(u8::is_ascii_digit) {
            self.codes += 1;
        }
    }

    /// Returns whether it is a number in any notation.
    fn add_number(&mut self, kind: Kind, text: &[u8]) -> bool {
        let point = Number::read(text, Mark::Point);
        let is_neutral = kind == Kind::Literal
            || point.is_some_and(|number| !number.has_fraction && !number.is_grouped);
        let comma = if is_neutral {
            point
        } else {
            Number::read(text, Mark::Comma)
        };
        self.marks.add([point, comma]);
        for (numbers, number) in self.numbers.iter_mut().zip([point, comma]) {
            let is_number = |number: &Number| match kind {
                Kind::Literal => true,
                Kind::Untyped => !number.may_be_a_code,
                _ => false,
            };
            if let Some(number) = number.filter(is_number) {
                numbers.merge(&Numbers::of(number));
            }
        }
        point.or(comma).is_some()
    }

    fn add_moment(&mut self, moment: Moment) {
        let days = ORDERS.map(|order| moment.day.in_order(Some(order)));
        if days == [None; 3] {
            return;
        }
        let is_short = matches!(moment.day, Day::ShortYear(_) | Day::NamedShortYear(_));
        if !is_short {
            self.orders.add([days[0], days[1]]);
        }
        self.moments.merge(&Moments {
            count: 1,
            with_time: moment.micros_of_day.is_some().into(),
            zoned: moment.offset_seconds.is_some().into(),
            short_years: is_short.into(),
            unfit: days.map(|day| day.is_none().into()),
        });
    }

    pub fn state(&mut self, data_type: DataType) {
        self.stated = Some(
            self.stated
                .map_or(data_type, |stated| widest(stated, data_type)),
        );
    }

    pub fn merge(&mut self, other: &Self) {
        if let Some(stated) = other.stated {
            self.state(stated);
        }
        self.values += other.values;
        self.empties += other.empties;
        self.booleans += other.booleans;
        self.times += other.times;
        self.codes += other.codes;
        self.numbers[0].merge(&other.numbers[0]);
        self.numbers[1].merge(&other.numbers[1]);
        self.marks.merge(&other.marks);
        self.moments.merge(&other.moments);
        self.orders.merge(&other.orders);
    }

    pub fn is_empty(&self) -> bool {
        self.values == 0 && self.stated.is_none()
    }

    /// Whether these are numbers that need a decimal comma.
    pub fn has_decimal_commas(&self, comma_divides: bool) -> bool {
        let numbers = &self.numbers[1];
        self.marks.only[1] > 0
            && numbers.count == self.values - self.empties
            && (numbers.any_sure_fraction || (numbers.any_fraction && !comma_divides))
    }

    /// What most of the values are, when a few others make them text, as a row of totals does.
    pub fn nearly(&self) -> Option<&'static str> {
        let numbers = self.numbers[0].count.max(self.numbers[1].count);
        let is_most = |count: u64| count < self.values && count * 2 > self.values;
        match self.stated {
            None if is_most(numbers) && self.codes == 0 => Some("numbers"),
            None if is_most(self.moments.count) => Some("dates"),
            _ => None,
        }
    }
}

impl Numbers {
    fn of(number: Number) -> Self {
        Self {
            count: 1,
            whole_digits: number.whole_digits(),
            scale: number.scale(),
            any_fraction: number.has_fraction,
            any_past_integer: number.scale() > 0 || number.to_integer().is_none(),
            any_grouped: number.is_grouped,
            any_with_both_marks: number.is_grouped && number.has_fraction,
            any_sure_fraction: number.has_fraction && !number.may_be_a_pair(),
        }
    }

    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.scale = self.scale.max(other.scale);
        self.any_fraction |= other.any_fraction;
        self.any_past_integer |= other.any_past_integer;
        self.any_grouped |= other.any_grouped;
        self.any_with_both_marks |= other.any_with_both_marks;
        self.any_sure_fraction |= other.any_sure_fraction;
    }
}

impl Moments {
    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.with_time += other.with_time;
        self.zoned += other.zoned;
        self.short_years += other.short_years;
        for (unfit, more) in self.unfit.iter_mut().zip(other.unfit) {
            *unfit += more;
        }
    }
}

impl Votes {
    fn add<T: PartialEq>(&mut self, readings: [Option<T>; 2]) {
        match readings {
            [Some(_), None] => self.only[0] += 1,
            [None, Some(_)] => self.only[1] += 1,
            [first, second] if first != second => self.either += 1,
            _ => {}
        }
    }

    fn merge(&mut self, other: &Self) {
        self.only[0] += other.only[0];
        self.only[1] += other.only[1];
        self.either += other.either;
    }

    pub fn winner(&self) -> Option<usize> {
        (self.only != [0, 0]).then_some(usize::from(self.only[1] > self.only[0]))
    }

    /// Both notations are in use, so a value that fits both could be in either.
    pub fn is_split(&self) -> bool {
        self.only[0] > 0 && self.only[1] > 0 && self.either > 0
    }
}

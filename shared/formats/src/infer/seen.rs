//! What has been seen of one field's values, and the type and notation that follow from it.

use serde::{Deserialize, Serialize};
use sluss_spec::DataType;
use sluss_spec::definitions::DateOrder;

use crate::cells::Kind;
use crate::value::number::{Mark, Number, SHORT_DIGITS};
use crate::value::read_boolean;
use crate::value::time::{Day, Moment, read_time};

/// A tally of values. Merging tallies in any order gives the same one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seen {
    /// The type that a typed file states. Its values then only tell their notation.
    pub stated: Option<DataType>,
    values: u64,
    booleans: u64,
    times: u64,
    /// Digits with a leading zero.
    codes: u64,
    /// The numbers, read with a decimal point and with a decimal comma.
    numbers: [Numbers; 2],
    marks: Votes,
    moments: Moments,
    /// Day first, or month first.
    orders: Votes,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Numbers {
    count: u64,
    whole_digits: u32,
    scale: u32,
    any_fraction: bool,
    any_past_integer: bool,
    any_grouped: bool,
    /// As in `1.234,50`, which shows what both marks mean.
    any_with_both_marks: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Moments {
    count: u64,
    with_time: u64,
    zoned: u64,
    /// Those that only a `dateFormat` explains.
    short_years: u64,
    /// Those that the stated `dateFormat` would not read, by its order.
    unfit: [u64; 3],
}

/// How many values can be read only in the first of two notations, only in the second, or in both
/// with different results.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Votes {
    only: [u64; 2],
    either: u64,
}

/// What the contract and the sourcefile say about a field.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// The type so far.
    pub data_type: Option<DataType>,
    /// Whether that type is final.
    pub is_fixed: bool,
    pub mark: Option<Mark>,
    pub order: Option<DateOrder>,
    /// The file is of a kind in which `1.234` may well mean a thousand and more.
    pub comma_is_likely: bool,
}

/// How a field's values are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    /// `None` while only NULL has been seen.
    pub data_type: Option<DataType>,
    pub mark: Mark,
    pub order: Option<DateOrder>,
    /// Set when the values could mean two things. It names the setting that decides.
    pub doubt: Option<&'static str>,
}

const MARKS: [Mark; 2] = [Mark::Point, Mark::Comma];
const ORDERS: [DateOrder; 3] = [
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
    pub fn has_decimal_commas(&self) -> bool {
        self.marks.only[1] > 0
            && self.numbers[1].count == self.values
            && self.numbers[1].any_fraction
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

    pub fn decide(&self, rules: &Rules) -> Reading {
        let (mark, mark_in_doubt) = self.mark(rules);
        let (order, order_in_doubt) = self.order(rules);
        let data_type = match self.own_type(rules, mark, order) {
            Some(own) if !rules.is_fixed => Some(self.widen(rules.data_type, own, mark)),
            _ => rules.data_type,
        };
        let mut reading = Reading {
            data_type,
            mark: Mark::Point,
            order: None,
            doubt: None,
        };
        match data_type {
            Some(DataType::Integer | DataType::Decimal { .. } | DataType::Float) => {
                reading.mark = mark;
                reading.doubt = mark_in_doubt.then_some("decimalSeparator");
            }
            Some(DataType::Date | DataType::Timestamp | DataType::TimestampTz) => {
                reading.order = order;
                reading.doubt = order_in_doubt.then_some("dateFormat");
            }
            _ => {}
        }
        if reading.doubt.is_some() && rules.data_type.is_none() {
            reading.data_type = Some(DataType::TEXT);
        }
        reading
    }

    fn mark(&self, rules: &Rules) -> (Mark, bool) {
        if let Some(mark) = rules.mark {
            return (mark, false);
        }
        let (winner, in_doubt) = match self.marks.winner() {
            Some(winner) => (winner, self.marks.is_split()),
            // Elsewhere 1.234 means what it does in every program.
            None if !rules.comma_is_likely => {
                (0, self.marks.either > 0 && self.numbers[0].any_grouped)
            }
            None => (1, self.marks.either > 0),
        };
        // 101,102,103 may be a list, and 192.168.100.200 an address.
        let numbers = &self.numbers[winner];
        let may_be_a_list = numbers.any_grouped && !numbers.any_fraction && !rules.is_fixed;
        // A stray 12,50 must not make thousands of every 1.250.
        let rests_on_a_few = numbers.any_grouped
            && !numbers.any_with_both_marks
            && self.marks.either >= self.marks.only[winner].max(1);
        (MARKS[winner], in_doubt || may_be_a_list || rests_on_a_few)
    }

    fn order(&self, rules: &Rules) -> (Option<DateOrder>, bool) {
        if rules.order.is_some() {
            return (rules.order, false);
        }
        let winner = self.orders.winner();
        let is_open = self.orders.is_split() || (winner.is_none() && self.orders.either > 0);
        (
            winner.map(|winner| ORDERS[winner]),
            is_open || self.moments.short_years > 0,
        )
    }

    /// The narrowest type for these values alone.
    fn own_type(&self, rules: &Rules, mark: Mark, order: Option<DateOrder>) -> Option<DataType> {
        if self.values == 0 || self.stated.is_some() {
            return self.stated;
        }
        let numbers = self.numbers(mark);
        let Moments {
            count,
            with_time,
            zoned,
            unfit,
            short_years,
        } = self.moments;
        let order_is_known = rules.order.is_some() || short_years == 0;
        let any_unfit = ORDERS
            .iter()
            .zip(unfit)
            .any(|(of, unfit)| Some(*of) == order && unfit > 0);
        Some(match self.values {
            all if all == self.booleans => DataType::Boolean,
            all if all == self.times => DataType::Time,
            all if all == numbers.count && numbers.any_past_integer => {
                decimal(numbers.whole_digits, numbers.scale, 0)
            }
            all if all == numbers.count => DataType::Integer,
            all if all != count || (any_unfit && order_is_known) => DataType::TEXT,
            all if all == zoned => DataType::TimestampTz,
            _ if zoned > 0 => DataType::TEXT,
            _ if with_time > 0 => DataType::Timestamp,
            _ => DataType::Date,
        })
    }

    fn numbers(&self, mark: Mark) -> &Numbers {
        &self.numbers[usize::from(mark == Mark::Comma)]
    }

    /// Numbers in text widen a type only by the digits that were really seen. Should a new scale
    /// leave too few for older values, the rebuild that it causes meets them and widens again.
    fn widen(&self, stored: Option<DataType>, own: DataType, mark: Mark) -> DataType {
        let Some(stored) = stored else {
            return own;
        };
        let numbers = self.numbers(mark);
        match (stored, own) {
            _ if self.stated.is_some() || digits_of(own).is_none() => widest(stored, own),
            (DataType::Integer, _) => own,
            (DataType::Decimal { precision, scale }, _) => {
                let fits = numbers.scale <= scale.into()
                    && numbers.whole_digits <= (precision - scale).into();
                let wider = decimal(
                    numbers.whole_digits,
                    numbers.scale.max(scale.into()),
                    precision,
                );
                if fits { stored } else { wider }
            }
            _ => widest(stored, own),
        }
    }
}

/// A type that holds every value of both.
fn widest(first: DataType, second: DataType) -> DataType {
    use DataType::{Date, Timestamp};
    match (first, second, digits_of(first).zip(digits_of(second))) {
        _ if second.promotes_to(first) => first,
        _ if first.promotes_to(second) => second,
        (.., Some((first, second))) => decimal(first.0.max(second.0), first.1.max(second.1), 0),
        // Bytes hold any text, and not the other way round.
        (DataType::Binary, ..) => first,
        (Date, Timestamp, _) | (Timestamp, Date, _) => Timestamp,
        _ => DataType::TEXT,
    }
}

/// How many digits an exact number can have before the mark, and after it.
fn digits_of(data_type: DataType) -> Option<(u32, u32)> {
    match data_type {
        DataType::Integer => Some((SHORT_DIGITS + 1, 0)),
        DataType::Decimal { precision, scale } => Some(((precision - scale).into(), scale.into())),
        _ => None,
    }
}

/// A Decimal of 18 or 38 digits, so that later values seldom outgrow it. Past that, exact text.
fn decimal(whole_digits: u32, scale: u32, least_precision: u8) -> DataType {
    let needed = whole_digits
        .saturating_add(scale)
        .max(least_precision.into());
    let precisions = [SHORT_DIGITS as u8, DataType::MAX_PRECISION];
    match precisions
        .into_iter()
        .find(|precision| needed <= u32::from(*precision))
    {
        Some(precision) => DataType::Decimal {
            precision,
            scale: scale as u8,
        },
        None => DataType::TEXT,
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

    fn winner(&self) -> Option<usize> {
        (self.only != [0, 0]).then_some(usize::from(self.only[1] > self.only[0]))
    }

    /// Both notations are in use, so a value that fits both could be in either.
    fn is_split(&self) -> bool {
        self.only[0] > 0 && self.only[1] > 0 && self.either > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decide(values: &[&str], rules: Rules) -> Reading {
        let mut seen = Seen::default();
        for value in values {
            seen.add(Kind::Untyped, value.as_bytes());
        }
        seen.decide(&rules)
    }

    #[test]
    fn the_widest_type_wins() {
        let forty_digits = "1".repeat(40);
        let cases: [(&[&str], &str); 16] = [
            (&["1", "-20"], "Integer"),
            (&["4", "2.60"], "Decimal(18,2)"),
            (&["9223372036854775808"], "Decimal(38,0)"),
            (&["1", &forty_digits], "Varchar"),
            (&["11122", "00731"], "Varchar"),
            (&["+4670123"], "Varchar"),
            (&["12E3", "7"], "Varchar"),
            (&["1.5e-7"], "Decimal(18,8)"),
            (&["12,5", "1.234,75"], "Decimal(18,2)"),
            (&["12,5", "12.5"], "Varchar"),
            (&["TRUE", "false"], "Boolean"),
            (&["2027-01-02", "2027-01-02 03:04"], "Timestamp"),
            (&["2027-01-02 03:04Z", "2027-01-02 03:04"], "Varchar"),
            (&["03/04/2026", "13/04/2026"], "Date"),
            (&["04/13/2026", "13/04/2026"], "Varchar"),
            (&["03:04:05.123456789"], "Varchar"),
        ];
        for (values, expected) in cases {
            let reading = decide(values, Rules::default());
            assert_eq!(reading.data_type, expected.parse().ok(), "{values:?}");
            assert_eq!(reading.doubt, None, "{values:?}");
        }
    }

    #[test]
    fn doubt_names_the_setting_that_decides() {
        let cases: [(&[&str], &str); 5] = [
            (&["1.250", "3.125", "12,50"], "decimalSeparator"),
            (&["03/04/2026"], "dateFormat"),
            (&["13/04/26"], "dateFormat"),
            (&["1,234", "750"], "decimalSeparator"),
            (&["101,102,103"], "decimalSeparator"),
        ];
        for (values, setting) in cases {
            let reading = decide(values, Rules::default());
            assert_eq!(
                (reading.data_type, reading.doubt),
                (Some(DataType::TEXT), Some(setting))
            );
        }
    }

    #[test]
    fn three_decimals_are_in_doubt_only_where_decimal_commas_are_likely() {
        assert_eq!(decide(&["1.234"], Rules::default()).doubt, None);
        let rules = Rules {
            comma_is_likely: true,
            ..Rules::default()
        };
        assert_eq!(decide(&["1.234"], rules).doubt, Some("decimalSeparator"));
        assert_eq!(decide(&["1.234", "0.5"], rules).mark, Mark::Point);
    }
}

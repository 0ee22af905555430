//! The type and notation that follow from a field's values.

use sluss_spec::DataType;
use sluss_spec::definitions::DateOrder;

use super::seen::{Moments, Numbers, ORDERS, Seen};
use super::widths::{decimal, digits_of, widest};
use crate::value::number::Mark;

const MARKS: [Mark; 2] = [Mark::Point, Mark::Comma];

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
    /// Commas divide the file's cells, so they may also divide the items of a list.
    pub comma_divides: bool,
    pub empty_as_null: bool,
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

impl Seen {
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
        // "12,15" may be two ids, unless the contract or another value says otherwise.
        let may_be_pairs = MARKS[winner] == Mark::Comma
            && rules.comma_divides
            && !rules.comma_is_likely
            && numbers.any_fraction
            && !numbers.any_sure_fraction
            && !rules.is_fixed
            && matches!(rules.data_type, None | Some(DataType::Integer));
        (
            MARKS[winner],
            in_doubt || may_be_a_list || rests_on_a_few || may_be_pairs,
        )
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
        let values = self.values - if rules.empty_as_null { self.empties } else { 0 };
        if values == 0 || self.stated.is_some() {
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
        Some(match values {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cells::Kind;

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

    #[test]
    fn among_commas_a_decimal_comma_needs_a_value_that_is_no_list() {
        let rules = Rules {
            comma_divides: true,
            ..Rules::default()
        };
        assert_eq!(
            decide(&["12,15", "7"], rules).doubt,
            Some("decimalSeparator")
        );
        for sure in ["0,5", "12,05", "3,0", "-1,5", "1.234,5"] {
            let reading = decide(&["12,15", sure], rules);
            assert_eq!((reading.mark, reading.doubt), (Mark::Comma, None), "{sure}");
        }
    }
}

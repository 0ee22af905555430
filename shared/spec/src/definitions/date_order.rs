//! What a `dateFormat` settles: which of a date's numbers is the year, the month and the day.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DateOrder {
    YearMonthDay,
    DayMonthYear,
    MonthDayYear,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Year,
    Month,
    Day,
    Hour,
    /// Has no bearing on the order: seconds, a weekday, a zone.
    Other,
}

use Part::{Day, Hour, Month, Other, Year};

/// The symbols of formats like `DD-MON-YYYY`, in lower case. Each comes before its own prefixes.
const SYMBOLS: [(Part, &[&str]); 5] = [
    (Other, &["dddd", "ddd", "mi", "am", "pm", "tzh", "tzm"]),
    (Year, &["yyyy", "yy", "y"]),
    (Month, &["month", "mon", "mmmm", "mmm", "mm", "m"]),
    (Day, &["dd", "d"]),
    (Hour, &["hh", "h"]),
];

/// Letters that stand for seconds, fractions, weekdays, zones and the `T` before a time.
const OTHER_LETTERS: &str = "aefstxz";

impl DateOrder {
    /// The order in a format such as `DD/MM/YYYY`, `M/d/yy HH:mm` or `%d/%m/%Y`.
    pub fn of_format(format: &str) -> Option<Self> {
        let mut parts = if format.contains('%') {
            strftime_parts(format)
        } else {
            symbol_parts(&format.to_lowercase())?
        };
        parts.retain(|part| matches!(part, Year | Month | Day));
        match parts[..] {
            [Year, Month, Day] => Some(Self::YearMonthDay),
            [Day, Month, Year] => Some(Self::DayMonthYear),
            [Month, Day, Year] => Some(Self::MonthDayYear),
            _ => None,
        }
    }
}

fn strftime_parts(format: &str) -> Vec<Part> {
    let directives = format.split('%').skip(1);
    directives
        .filter_map(|directive| directive.chars().find(char::is_ascii_alphabetic))
        .flat_map(|letter| match letter {
            'Y' | 'y' => &[Year][..],
            'm' | 'b' | 'B' | 'h' => &[Month],
            'd' | 'e' => &[Day],
            'F' => &[Year, Month, Day],
            'D' => &[Month, Day, Year],
            _ => &[],
        })
        .copied()
        .collect()
}

fn symbol_parts(mut rest: &str) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let symbol = SYMBOLS.iter().find_map(|(part, symbols)| {
            let after = symbols.iter().find_map(|symbol| rest.strip_prefix(symbol));
            Some((*part, after?))
        });
        match symbol {
            Some((part, after)) => {
                let is_minutes = part == Month && parts.last() == Some(&Hour);
                parts.push(if is_minutes { Other } else { part });
                rest = after;
            }
            None => {
                rest = rest
                    .strip_prefix(|c: char| !c.is_ascii_alphabetic() || OTHER_LETTERS.contains(c))?
            }
        }
    }
    Some(parts)
}

#[cfg(test)]
mod tests {
    use super::DateOrder::{self, *};

    #[test]
    fn the_order_is_read_from_the_usual_notations() {
        for (format, order) in [
            ("DD/MM/YYYY", DayMonthYear),
            ("[DD].[MM].[YYYY]", DayMonthYear),
            ("DD-MMM-YYYY HH:mm:ss", DayMonthYear),
            ("DD-MON-YY HH24:MI:SS", DayMonthYear),
            ("hh:mm AM dd/mm/yyyy", DayMonthYear),
            ("%-d/%m/%Y %H:%M", DayMonthYear),
            ("M/d/yy", MonthDayYear),
            ("dddd, Month D, YYYY", MonthDayYear),
            ("YYYYMMDD", YearMonthDay),
            ("yyyy-MM-dd'T'HH:mm:ss.SSSZ", YearMonthDay),
            ("YYYY年MM月DD日", YearMonthDay),
            ("%F %T", YearMonthDay),
        ] {
            assert_eq!(DateOrder::of_format(format), Some(order), "{format}");
        }
    }

    #[test]
    fn anything_but_one_year_month_and_day_in_a_known_order_is_refused() {
        for format in ["", "dummy", "MM/YYYY", "YYYY-DD-MM", "%d/%M/%Y", "D/M/Y/D"] {
            assert_eq!(DateOrder::of_format(format), None, "{format}");
        }
    }
}

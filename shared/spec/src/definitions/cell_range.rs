//! Cells of a sheet, as Excel names them.

use std::ops::RangeInclusive;

const LETTERS: usize = 26;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CellRange {
    /// From 0, which is `A`.
    pub columns: RangeInclusive<usize>,
    /// From 1.
    pub rows: RangeInclusive<u64>,
    /// Unlike `B:F`.
    pub states_first_row: bool,
}

impl CellRange {
    /// `XFD`
    pub const LAST_COLUMN: usize = 16_383;
    pub const ALL: Self = Self {
        columns: 0..=Self::LAST_COLUMN,
        rows: 1..=u64::MAX,
        states_first_row: false,
    };

    /// `A5:F15`. A side that is not stated is open, as in `A5:F`, `A5`, `B:F` and `5:15`.
    pub fn read(text: &str) -> Option<Self> {
        let text = text.replace(['$', ' '], "");
        let ((left, top), (right, bottom)) = match text.split_once(':') {
            Some((first, last)) => (corner(first)?, corner(last)?),
            None => (
                corner(&text).filter(|(_, row)| row.is_some())?,
                (None, None),
            ),
        };
        let range = Self {
            columns: left.unwrap_or(0)..=right.unwrap_or(Self::LAST_COLUMN),
            rows: top.unwrap_or(1)..=bottom.unwrap_or(u64::MAX),
            states_first_row: top.is_some(),
        };
        (!range.columns.is_empty() && !range.rows.is_empty()).then_some(range)
    }

    /// The column that a name such as `AB12` starts with.
    #[inline]
    pub fn column_of(name: &str) -> Option<usize> {
        let letters = name.bytes().take_while(u8::is_ascii_alphabetic).take(4);
        let number = letters.fold(0, |number, letter| {
            number * LETTERS + usize::from(letter.to_ascii_uppercase() - b'A') + 1
        });
        number
            .checked_sub(1)
            .filter(|column| *column <= Self::LAST_COLUMN)
    }

    /// `AB12`
    pub fn cell_name(column: usize, row: u64) -> String {
        let mut name = row.to_string();
        let mut number = column + 1;
        while number > 0 {
            name.insert(0, char::from(b'A' + ((number - 1) % LETTERS) as u8));
            number = (number - 1) / LETTERS;
        }
        name
    }
}

/// A column, a row, or both.
fn corner(name: &str) -> Option<(Option<usize>, Option<u64>)> {
    let digits = name.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let row = || digits.parse().ok().filter(|row| *row > 0);
    Some(match digits {
        "" => (Some(CellRange::column_of(name)?), None),
        _ if digits == name => (None, Some(row()?)),
        _ => (Some(CellRange::column_of(name)?), Some(row()?)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sides_that_are_not_stated_are_open() {
        let (last, end) = (CellRange::LAST_COLUMN, u64::MAX);
        for (text, sides) in [
            ("$b$5:AA15", (1..=26, 5..=15)),
            ("B5:F", (1..=5, 5..=end)),
            ("B5", (1..=last, 5..=end)),
            ("B:F", (1..=5, 1..=end)),
            ("5:15", (0..=last, 5..=15)),
        ] {
            let range = CellRange::read(text).unwrap();
            assert_eq!((range.columns, range.rows), sides);
        }
        for text in [
            "", "B", "A0", "F5:B9", "A9:B5", "XFE1", "A1:", "Table1", "Ö1",
        ] {
            assert_eq!(CellRange::read(text), None, "{text}");
        }
    }

    #[test]
    fn every_column_reads_back_from_its_name() {
        for column in CellRange::ALL.columns {
            let name = CellRange::cell_name(column, 7);
            assert_eq!(CellRange::column_of(&name), Some(column));
        }
        assert_eq!(CellRange::cell_name(CellRange::LAST_COLUMN, 7), "XFD7");
    }
}

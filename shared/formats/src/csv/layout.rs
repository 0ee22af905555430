//! Finds a CSV file's delimiter and header.
//!
//! A line above the header is passed over only on evidence, and with a notice. Without evidence
//! the first line is the header, which at worst leaves whole lines in one column.

use std::collections::HashSet;

use sluss_spec::text::{count, quoted};
use sluss_spec::{Error, Result};

use super::scan::{Dialect, NO_DELIMITER, Scanner};
use crate::cells::{Cell, Texts};
use crate::input::text::{Pending, not_in};
use crate::value::number::{Mark, Number};
use crate::value::time::Moment;

const DELIMITERS: [u8; 4] = *b",;\t|";
const SAMPLE_LINES: usize = 200;
const MOST_TITLE_LINES: usize = 30;

pub struct Layout {
    pub dialect: Dialect,
    /// One for each cell of the header.
    pub headers: Vec<Header>,
    /// Where the first record starts.
    pub data_start: usize,
    pub notices: Vec<String>,
}

pub struct Header {
    /// Unlike any other in the file.
    pub key: String,
    /// A column without a name counts only if it has values.
    pub is_named: bool,
    pub written: String,
}

/// A line that is not blank.
struct Line {
    cells: Vec<String>,
    follows_blank: bool,
    is_flawed: bool,
    /// Whether each delimiter has a space after it.
    is_spaced: bool,
    next_start: usize,
}

/// The sample, read with one delimiter.
struct Candidate {
    dialect: Dialect,
    lines: Vec<Line>,
    header: usize,
}

/// `None` when `pending` does not hold the whole header yet.
pub fn find(pending: &Pending, declared: Option<u8>) -> Result<Option<Layout>> {
    let (stated, start) = sep_line(pending.bytes).unwrap_or((None, 0));
    let sample = |delimiter, is_certain| Candidate::new(pending, start, delimiter, is_certain);
    let mut notices = Vec::new();
    let chosen = match declared.or(stated) {
        Some(delimiter) => sample(delimiter, true),
        None => {
            let candidates = DELIMITERS.map(|delimiter| sample(delimiter, false));
            let splits_rows = candidates.iter().any(Candidate::splits_every_row);
            best(candidates)?.unwrap_or_else(|| {
                if splits_rows {
                    let notice = "it was read as one column, named by its first line; if that line is a title, set columnDelimiter in the sourcefile";
                    notices.push(notice.to_owned());
                }
                sample(NO_DELIMITER, true)
            })
        }
    };
    let Some(header) = chosen.lines.get(chosen.header) else {
        return Ok(pending.is_all.then(|| Layout {
            dialect: chosen.dialect,
            headers: Vec::new(),
            data_start: pending.bytes.len(),
            notices,
        }));
    };
    if header.cells.iter().any(|cell| cell.contains('\0')) {
        return Err(not_in("UTF-8"));
    }
    if header.is_flawed {
        return Err(
            Error::data("a quote in the header is not closed where its cell ends")
                .remedy("mend the header, or set columnDelimiter in the sourcefile"),
        );
    }
    if chosen.header > 0 {
        notices.push(format!(
            "passed over {} above the header",
            count(chosen.header as u64, "title line")
        ));
    }
    if header.cells.first().is_some_and(|cell| is_value(cell)) {
        notices.push(
            "its first line was taken for the header, though it starts with a number or a date"
                .to_owned(),
        );
    }
    Ok(Some(Layout {
        dialect: chosen.dialect,
        headers: headers(&header.cells),
        data_start: header.next_start,
        notices,
    }))
}

/// Excel's `sep=;`, and the length of its line.
fn sep_line(bytes: &[u8]) -> Option<(Option<u8>, usize)> {
    let length = memchr::memchr2(b'\n', b'\r', bytes)?;
    let line = &bytes[..length];
    let line = line
        .strip_prefix(b"\"")
        .and_then(|line| line.strip_suffix(b"\""))
        .unwrap_or(line);
    match line {
        [
            b's' | b'S',
            b'e' | b'E',
            b'p' | b'P',
            b'=',
            delimiter,
            rest @ ..,
        ] if *delimiter != b'"' && rest.iter().all(|byte| byte == delimiter) => {
            Some((Some(*delimiter), length))
        }
        _ => None,
    }
}

/// Of the delimiters that split the header, the one whose rows agree best with it.
fn best(candidates: [Candidate; 4]) -> Result<Option<Candidate>> {
    let mut splitting: Vec<Candidate> = candidates
        .into_iter()
        .filter(Candidate::splits_header)
        .collect();
    splitting.sort_by_key(Candidate::merit);
    match (splitting.pop(), splitting.pop()) {
        (Some(best), Some(next)) if best.merit() == next.merit() => {
            let [first, second] =
                [next, best].map(|tied| quoted(&char::from(tied.dialect.delimiter).to_string()));
            Err(Error::data(format!(
                "its cells could be divided by {first} or by {second}"
            ))
            .remedy("set columnDelimiter in the sourcefile"))
        }
        (best, _) => Ok(best),
    }
}

impl Candidate {
    fn new(pending: &Pending, start: usize, delimiter: u8, is_certain: bool) -> Self {
        let read = |is_spaced| {
            Self::read(
                pending,
                start,
                Dialect {
                    delimiter,
                    is_spaced,
                },
                is_certain,
            )
        };
        let plain = read(false);
        let lines = &plain.lines[plain.header..];
        let is_spaced = !delimiter.is_ascii_whitespace()
            && plain.splits_header()
            && lines.iter().all(|line| line.is_spaced);
        if is_spaced { read(true) } else { plain }
    }

    fn read(pending: &Pending, start: usize, dialect: Dialect, is_certain: bool) -> Self {
        let bytes = &pending.bytes[start..];
        let (mut scanner, mut texts) = (Scanner::new(bytes, dialect), Texts::of(bytes));
        let (mut lines, mut cells, mut follows_blank) = (Vec::new(), Vec::new(), false);
        while let Some(record) = scanner.next_record(&mut texts, &mut cells) {
            let may_be_cut = record.end == bytes.len() && !pending.is_all;
            if may_be_cut || lines.len() == SAMPLE_LINES {
                break;
            }
            let text = |cell: &Cell| String::from_utf8_lossy(texts.get(*cell)).trim().to_owned();
            let line = Line {
                cells: cells.iter().map(text).collect(),
                follows_blank,
                is_flawed: record.flaw.is_some(),
                is_spaced: cells[1..]
                    .iter()
                    .all(|cell| matches!(texts.get(*cell), [] | [b' ', ..])),
                next_start: start + scanner.position(),
            };
            follows_blank = line.filled() == 0;
            if !follows_blank {
                lines.push(line);
            }
        }
        let last_possible = lines.len().min(MOST_TITLE_LINES + 1);
        let header =
            (1..last_possible).find(|index| is_header_below_titles(&lines, *index, is_certain));
        Self {
            dialect,
            header: header.unwrap_or(0),
            lines,
        }
    }

    fn splits_header(&self) -> bool {
        self.lines
            .get(self.header)
            .is_some_and(|header| header.cells.len() > 1 && !header.is_flawed)
    }

    fn splits_every_row(&self) -> bool {
        self.lines.len() > 2 && self.lines[1].cells.len() > 1 && agreement(&self.lines[1..]) == 100
    }

    fn merit(&self) -> (usize, usize) {
        let lines = &self.lines[self.header..];
        (agreement(lines), lines[0].cells.len())
    }
}

/// The percentage of the lines below the first that have as many cells as it has.
fn agreement(lines: &[Line]) -> usize {
    let width = lines[0].cells.len();
    let agrees = |line: &&Line| {
        !line.is_flawed
            && line
                .cells
                .get(width..)
                .is_some_and(|extra| extra.iter().all(String::is_empty))
    };
    (lines[1..].iter().filter(agrees).count() * 100)
        .checked_div(lines.len() - 1)
        .unwrap_or(100)
}

fn is_header_below_titles(lines: &[Line], index: usize, delimiter_is_certain: bool) -> bool {
    let (titles, header, rows) = (&lines[..index], &lines[index], &lines[index + 1..]);
    let width = header.cells.len();
    let is_title = |line: &Line| {
        let is_short =
            line.filled() == 1 || line.filled() * 2 <= width || line.cells.len() != width;
        is_short && line.filled() < header.filled()
    };
    let looks_like_header = header.filled() * 2 > width
        && !header.is_flawed
        && !header
            .cells
            .iter()
            .find(|cell| !cell.is_empty())
            .is_some_and(|cell| is_value(cell));
    if !looks_like_header || !titles.iter().all(is_title) || agreement(&lines[index..]) < 80 {
        return false;
    }
    // Most rows fit the first line, so it is the header and this is a row with a cell too many.
    let is_ragged_row =
        titles[0].filled() > 1 && titles[0].cells.len() < width && agreement(lines) >= 50;
    if is_ragged_row && !header.follows_blank {
        return false;
    }
    // A column of values under a cell that is not one.
    let names_values = (0..width).any(|column| {
        let mut cells = rows
            .iter()
            .filter_map(|row| row.cells.get(column))
            .filter(|cell| !cell.is_empty());
        !header.cells[column].is_empty()
            && !is_value(&header.cells[column])
            && cells.next().is_some_and(|cell| is_value(cell))
            && cells.all(|cell| is_value(cell))
    });
    let is_lone_cell = |line: &Line| line.filled() == 1 && !line.cells[0].is_empty();
    let is_padded = titles.iter().all(|title| title.cells.len() == width) && width > 2;
    let is_set_apart = header.follows_blank && !rows.iter().take(2).any(|row| row.follows_blank);
    let has_no_values = !header.cells.iter().any(|cell| is_value(cell));
    names_values
        || (is_set_apart && !rows.is_empty())
        || (titles.iter().all(is_lone_cell) && has_no_values && (is_padded || delimiter_is_certain))
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

fn is_value(cell: &str) -> bool {
    let bytes = cell.as_bytes();
    let is_number = |mark| Number::read(bytes, mark).is_some();
    is_number(Mark::Point) || is_number(Mark::Comma) || Moment::read(bytes).is_some()
}

/// The second `amount` gets the key `amount_2`, and an unnamed third column `column_3`.
fn headers(cells: &[String]) -> Vec<Header> {
    let written: HashSet<&String> = cells.iter().collect();
    let mut taken = HashSet::new();
    let header = |(index, cell): (usize, &String)| {
        let is_named = !cell.is_empty();
        let (stem, mut number) = if is_named {
            (cell.as_str(), 2)
        } else {
            ("column", index + 1)
        };
        let mut key = cell.clone();
        while key.is_empty()
            || (key != *cell && written.contains(&key))
            || !taken.insert(key.clone())
        {
            key = format!("{stem}_{number}");
            number = number.max(index) + 1;
        }
        Header {
            key,
            is_named,
            written: cell.clone(),
        }
    };
    cells.iter().enumerate().map(header).collect()
}

//! The keys that a header gives its columns.

use std::collections::HashSet;

use sluss_spec::definitions::CellRange;
use sluss_spec::text::thousands;
use sluss_spec::{Error, Result, limits};

use crate::input::Survey;

/// A row is at most as wide as a sheet, with its blank columns.
pub const MOST_CELLS: usize = CellRange::LAST_COLUMN + 1;

pub struct Header {
    /// Unlike any other in the file.
    pub key: String,
    /// A column without a name counts only if it has values.
    pub is_named: bool,
    pub written: String,
}

/// The second `amount` gets the key `amount_2`, and an unnamed third column `column_3`.
pub fn headers(cells: &[String]) -> Vec<Header> {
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

/// What is known of a file from its header alone.
pub fn survey_of(headers: &[Header]) -> Result<Survey> {
    let named = || {
        headers
            .iter()
            .enumerate()
            .filter(|(_, header)| header.is_named)
    };
    if named().count() > limits::COLUMNS || headers.len() > MOST_CELLS {
        let most = thousands(limits::COLUMNS as u64);
        return Err(
            Error::data(format!("the header is past the limit of {most} columns"))
                .remedy("deliver the columns as several sources"),
        );
    }
    let mut survey = Survey::default();
    for (place, header) in named() {
        if let Some(shape) = survey.fields.entry(&header.key) {
            shape.place = place;
        }
    }
    let made_up = headers.iter().filter(|header| header.key != header.written);
    let made_up = made_up.map(|header| (header.key.clone(), header.written.clone()));
    survey.made_up_keys = Some(made_up.collect());
    Ok(survey)
}

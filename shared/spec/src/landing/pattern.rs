//! `filenamePattern`: text that a file's name starts with, in any case, with `{named}` parts and `*`.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::text::quoted;
use crate::{Error, Name, Result, serde_as_text};

const LONGEST_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamePattern {
    start: String,
    gaps: Vec<Gap>,
}

/// A stretch of any characters, which ends where the text after it is first found.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Gap {
    /// `None` for `*`, which may also be empty.
    name: Option<String>,
    then: String,
}

impl NamePattern {
    pub fn part_names(&self) -> impl Iterator<Item = &str> {
        self.gaps.iter().filter_map(|gap| gap.name.as_deref())
    }

    /// What "longest" goes by: the characters that must be there, and then the named parts.
    pub fn length(&self) -> (usize, usize) {
        let fixed = self.gaps.iter().map(|gap| &gap.then).chain([&self.start]);
        let characters = fixed.map(|text| text.chars().count()).sum();
        (characters, self.part_names().count())
    }

    /// Each named part with its value, if the pattern matches the last segment of `path`.
    pub fn read<'n>(&self, path: &'n str) -> Option<Vec<(&str, &'n str)>> {
        let mut rest = after(path.rsplit('/').next()?, &self.start)?;
        let mut parts = Vec::new();
        for Gap { name, then } in &self.gaps {
            let value;
            (value, rest) = if then.is_empty() {
                (without_extension(rest), "")
            } else {
                let mut ends = rest.char_indices().skip(usize::from(name.is_some()));
                ends.find_map(|(end, _)| Some((&rest[..end], after(&rest[end..], then)?)))?
            };
            match name {
                Some(_) if value.is_empty() => return None,
                Some(name) => parts.push((name.as_str(), value)),
                None => {}
            }
        }
        Some(parts)
    }
}

/// What follows `start` in `text`, ignoring case.
fn after<'t>(text: &'t str, start: &str) -> Option<&'t str> {
    let mut rest = text.chars();
    let is_next = |wanted: char| {
        (rest.next()).is_some_and(|found| found.to_lowercase().eq(wanted.to_lowercase()))
    };
    start.chars().all(is_next).then_some(rest.as_str())
}

/// An extension starts with a letter, so the `.01` of `2027.01` is none.
fn without_extension(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, packed)) if packed.eq_ignore_ascii_case("gz") => without_extension(stem),
        Some((stem, extension))
            if extension.starts_with(char::is_alphabetic)
                && extension.chars().all(char::is_alphanumeric) =>
        {
            stem
        }
        _ => name,
    }
}

impl From<&Name> for NamePattern {
    fn from(name: &Name) -> Self {
        Self {
            start: name.to_string(),
            gaps: Vec::new(),
        }
    }
}

impl FromStr for NamePattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |fault: &str, remedy: &str| {
            Err(Error::invalid(format!("the pattern {} {fault}", quoted(text))).remedy(remedy))
        };
        if text.trim().is_empty() || text.len() > LONGEST_BYTES {
            let fault = format!("is empty or past {LONGEST_BYTES} bytes");
            return refuse(&fault, "write how the files' names start");
        }
        if text.contains('/') {
            return refuse("has a folder", "put the folder in landingZonePath");
        }
        let split_fixed = |text: &str| text.find(['{', '}', '*']).unwrap_or(text.len());
        let (start, mut rest) = text.split_at(split_fixed(text));
        let mut pattern = Self {
            start: start.to_owned(),
            gaps: Vec::new(),
        };
        while !rest.is_empty() {
            let named = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let (name, following) = match (rest.strip_prefix('*'), named) {
                (Some(following), _) => (None, following),
                (_, Some((name, following))) if is_part_name(name) => (Some(name), following),
                _ => {
                    let remedy = "write it like sales_{month}, with letters, digits and _";
                    return refuse("has a part that is not a name in braces", remedy);
                }
            };
            if pattern.gaps.last().is_some_and(|gap| gap.then.is_empty()) {
                let remedy = "put what parts them in between, as in {year}-{month}";
                return refuse("has two parts in a row", remedy);
            }
            let is_taken = |name: &str| {
                (pattern.part_names()).any(|other| other.to_lowercase() == name.to_lowercase())
            };
            if name.is_some_and(is_taken) {
                return refuse("names a part twice", "give each part a name of its own");
            }
            let then;
            (then, rest) = following.split_at(split_fixed(following));
            pattern.gaps.push(Gap {
                name: name.map(str::to_owned),
                then: then.to_owned(),
            });
        }
        Ok(pattern)
    }
}

fn is_part_name(name: &str) -> bool {
    name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

impl Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.start)?;
        self.gaps
            .iter()
            .try_for_each(|Gap { name, then }| match name {
                Some(name) => write!(f, "{{{name}}}{then}"),
                None => write!(f, "*{then}"),
            })
    }
}

serde_as_text!(NamePattern);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_ends_at_the_text_after_it_or_at_the_extension() {
        for (pattern, name, values) in [
            ("sales", "in/SALES_1.csv", Some("")),
            ("sales", "sales/old_sales.csv", None),
            ("köp_{month}", "KÖP_2027-01.csv.gz", Some("2027-01")),
            ("sales_{month}", "sales_2027.01", Some("2027.01")),
            ("sales_{month}", "sales_.csv", None),
            ("sales_{month}.csv", "sales_01.json", None),
            ("{shop}_{day}_", "Växjö_02_v2.csv", Some("Växjö 02")),
            ("*sales_*_{day}", "sales_se_02.xlsx", Some("02")),
        ] {
            let parsed: NamePattern = pattern.parse().unwrap();
            assert_eq!(parsed.to_string(), pattern);
            let read = parsed.read(name);
            let read = read.map(|parts| Vec::from_iter(parts.iter().map(|part| part.1)).join(" "));
            assert_eq!(read.as_deref(), values, "{pattern} on {name}");
        }
    }

    #[test]
    fn a_pattern_that_cannot_be_read_one_way_is_refused() {
        for text in [
            "", "a/b", "a{", "a}", "a{}", "{__row}", "{a}{b}", "*{a}", "{a}-{A}",
        ] {
            assert!(text.parse::<NamePattern>().is_err(), "{text}");
        }
    }
}

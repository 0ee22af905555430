//! Folders in a zone, with `{system}`, `{source}` and the tokens of a delivery's time in UTC.

use std::fmt::{self, Display};
use std::str::FromStr;

use jiff::Timestamp;

use crate::definitions::Sourcefile;
use crate::records::{Delivery, Location, Zone};
use crate::text::quoted;
use crate::{Error, Result, SourceId, serde_as_text};

/// Each with its `strftime` form. A token has as many digits as it has letters.
const TOKENS: [(&str, &str); 5] = [
    ("[YYYY]", "%Y"),
    ("[YY]", "%y"),
    ("[MM]", "%m"),
    ("[DD]", "%d"),
    ("[HH]", "%H"),
];
const NAMES: [&str; 2] = ["{system}", "{source}"];
/// These leave room for a file's name in S3's keys and in a file system's names.
const LONGEST_BYTES: usize = 300;
const LONGEST_FOLDER_BYTES: usize = 100;
/// In the name of each delivery's own folder in Trusted, and so in no path's.
const DELIVERY_FOLDER: &str = "delivery-";

/// Without a `/` at either end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ZonePath(String);

impl ZonePath {
    pub fn of_source() -> Self {
        Self("{system}/{source}".to_owned())
    }

    pub fn dated() -> Self {
        Self("{system}/{source}/[YYYY]/[MM]/[DD]".to_owned())
    }

    pub fn render(&self, source: &SourceId, at: Timestamp) -> String {
        let dated = |path: String, (token, form): &(&str, &str)| {
            path.replace(token, &at.strftime(form).to_string())
        };
        TOKENS.iter().fold(self.named(source), dated)
    }

    /// Its folders that have no time in them.
    pub fn fixed_folders(&self, source: &SourceId) -> Vec<String> {
        let named = self.named(source);
        let fixed = named.split('/').filter(|folder| !folder.contains('['));
        fixed.map(str::to_owned).collect()
    }

    /// The rest of a key that is under this path. The folders with a time may all be left out.
    pub fn strip<'k>(&self, source: &SourceId, key: &'k str) -> Option<&'k str> {
        let under = |rest: &'k str, folder: &str| {
            let (first, rest) = rest.split_once('/')?;
            is_instance(first, folder).then_some(rest)
        };
        (self.named(source).split('/').try_fold(key, under)).or_else(|| {
            let fixed = self.fixed_folders(source);
            fixed.iter().map(String::as_str).try_fold(key, under)
        })
    }

    fn named(&self, source: &SourceId) -> String {
        let [system, name] = NAMES;
        (self.0.replace(system, source.system.as_str())).replace(name, source.name.as_str())
    }
}

/// Whether `folder` is `template` with digits for its tokens.
fn is_instance(folder: &str, template: &str) -> bool {
    const DIGIT: &str = "\0";
    let mask = TOKENS.iter().fold(template.to_owned(), |mask, (token, _)| {
        mask.replace(token, &DIGIT.repeat(token.len() - "[]".len()))
    });
    let fits = |(byte, wanted): (u8, u8)| match wanted {
        0 => byte.is_ascii_digit(),
        _ => byte == wanted,
    };
    folder.len() == mask.len() && folder.bytes().zip(mask.bytes()).all(fits)
}

impl FromStr for ZonePath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |fault: &str, remedy: &str| {
            Err(Error::invalid(format!("the path {} {fault}", quoted(text))).remedy(remedy))
        };
        let path = text.strip_suffix('/').unwrap_or(text);
        for folder in path.split('/') {
            let known = TOKENS.iter().map(|(token, _)| *token).chain(NAMES);
            let plain = known.fold(folder.to_owned(), |rest, known| rest.replace(known, "0"));
            if folder.trim().is_empty() || folder.starts_with('.') {
                let remedy = "start it inside the zone, with no empty folder and none that starts with a dot";
                return refuse("could lead out of its zone", remedy);
            }
            if plain.contains(['[', ']', '{', '}']) {
                let remedy = "use [YYYY], [YY], [MM], [DD], [HH], {system} or {source}";
                return refuse("has an unknown token", remedy);
            }
            if plain.contains(|c: char| c.is_control() || r#"\:*?"<>|"#.contains(c)) {
                let remedy = r#"part the folders with /, and use none of \ : * ? " < > |"#;
                return refuse("has a character that no folder may have", remedy);
            }
            if folder.len() > LONGEST_FOLDER_BYTES || path.len() > LONGEST_BYTES {
                let remedy = format!(
                    "keep to {LONGEST_BYTES} bytes, and to {LONGEST_FOLDER_BYTES} in a folder"
                );
                return refuse("is too long", &remedy);
            }
            let numbered = plain.rsplit_once(DELIVERY_FOLDER);
            if folder == "_sluss" || numbered.is_some_and(|(_, id)| id.parse::<u64>().is_ok()) {
                let fault = format!("has {}, a name that Sluss uses itself", quoted(folder));
                return refuse(&fault, "use another name");
            }
        }
        Ok(Self(path.to_owned()))
    }
}

impl Display for ZonePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/", self.0)
    }
}

serde_as_text!(ZonePath);

/// Where a delivery's objects go. Outside its source's own folder their names start with the
/// source's, so no two sources meet, whatever paths they have or have had.
pub struct Places<'a> {
    pub sourcefile: &'a Sourcefile,
    pub delivery: &'a Delivery,
}

impl Places<'_> {
    /// How its keys start, in Raw and in Profile.
    pub fn raw_prefix(&self) -> String {
        let path = self.sourcefile.raw_zone_path.clone();
        let start = self.start(&path.unwrap_or_else(ZonePath::dated));
        format!("{start}{}_", self.delivery.id)
    }

    /// A folder with nothing else in it. Once the delivery has one, it keeps it.
    pub fn trusted_folder(&self) -> Location {
        let manifest = self.delivery.trusted.as_ref();
        if let Some((folder, _)) = manifest.and_then(|at| at.key.rsplit_once('/')) {
            return Zone::Trusted.at(folder);
        }
        let path = self.sourcefile.trusted_zone_path.clone();
        let start = self.start(&path.unwrap_or_else(ZonePath::of_source));
        Zone::Trusted.at(format!("{start}{DELIVERY_FOLDER}{}", self.delivery.id))
    }

    fn start(&self, path: &ZonePath) -> String {
        let Delivery { source, steps, .. } = self.delivery;
        let folder = path.render(source, steps.landed) + "/";
        if folder.starts_with(&(source.folder() + "/")) {
            folder
        } else {
            format!("{folder}{source}.")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_finds_what_it_has_rendered_and_the_same_without_dates() {
        let source = "shop.orders".parse().unwrap();
        let path: ZonePath = "in/y=[YYYY]/{source}/[YY][MM][DD]-[HH]/".parse().unwrap();
        let folder = path.render(&source, "2027-01-02T00:30+01:00".parse().unwrap());
        assert_eq!(folder, "in/y=2027/orders/270101-23");
        for (key, name) in [
            (format!("{folder}/a.csv"), Some("a.csv")),
            ("in/orders/jan/a.csv".into(), Some("jan/a.csv")),
            ("in/orders_old/a.csv".into(), None),
            ("in/orders".into(), None),
        ] {
            assert_eq!(path.strip(&source, &key), name, "{key}");
        }
    }

    #[test]
    fn a_path_that_could_escape_or_enter_a_deliverys_folder_is_refused() {
        for text in [
            "",
            "/",
            "/etc",
            "a/../../b",
            "a//b",
            r"..\a",
            "s3://bucket/a",
            "a/[yyyy]",
            "{other}",
            "_sluss/exports",
            "shop/orders/delivery-1",
            "a/shop.orders.delivery-[MM]/b",
        ] {
            assert!(text.parse::<ZonePath>().is_err(), "{text}");
        }
        assert!("delivery-notes/[YYYY]".parse::<ZonePath>().is_ok());
    }
}

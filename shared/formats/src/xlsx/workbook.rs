//! What a workbook says of its sheets and tables, and which parts hold them.

use std::collections::HashMap;

use sluss_spec::Result;
use sluss_spec::definitions::CellRange;

use super::markup::{self, unexpected};
use super::package::Package;
use super::refusals::{other_format, plain_zip};
use super::serial::Epoch;

pub struct Workbook {
    /// In the order of their tabs, without charts.
    pub sheets: Vec<Tab>,
    pub epoch: Epoch,
    /// Its formulas are to be worked out when it is opened, as Excel never leaves them.
    pub awaits_calculation: bool,
    pub strings_part: Option<String>,
    pub styles_part: Option<String>,
}

pub struct Tab {
    pub name: String,
    pub part: String,
    pub is_hidden: bool,
}

pub struct Table {
    pub name: String,
    /// `A5:F15`
    pub cells: String,
    /// Without its totals.
    pub range: CellRange,
    pub has_totals: bool,
    /// Set if no row shows them.
    pub column_names: Option<Vec<String>>,
}

impl Workbook {
    pub fn read(package: &mut Package) -> Result<Self> {
        let part = main_part(package)?;
        let links = links_of(package, &part)?;
        let by_id: HashMap<_, _> = links.iter().map(|link| (&link.id, link)).collect();
        let mut workbook = Self {
            sheets: Vec::new(),
            epoch: Epoch::Of1900,
            awaits_calculation: false,
            strings_part: parts(&links, "sharedStrings").find(|part| package.has(part)),
            styles_part: parts(&links, "styles").next(),
        };
        package.each_tag(&part, |tag| {
            match (tag.section, tag.name()) {
                ("workbookPr", _) if tag.is_set("date1904")? => workbook.epoch = Epoch::Of1904,
                ("calcPr", _) => workbook.awaits_calculation = tag.is_set("fullCalcOnLoad")?,
                ("sheets", "sheet") => {
                    let link = by_id.get(&tag.require("id")?);
                    if let Some(link) = link.filter(|link| link.kind == "worksheet") {
                        workbook.sheets.push(Tab {
                            name: unescaped(&tag.require("name")?),
                            part: link.part.clone(),
                            is_hidden: tag.get("state")?.is_some_and(|state| state != "visible"),
                        });
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
        if workbook.sheets.is_empty() {
            return Err(other_format("an Office file with no sheet of cells"));
        }
        Ok(workbook)
    }
}

impl Tab {
    /// Its first tables.
    pub fn tables(&self, package: &mut Package, most: usize) -> Result<Vec<Table>> {
        let links = links_of(package, &self.part)?;
        let parts = parts(&links, "table").take(most);
        parts.map(|part| Table::read(package, &part)).collect()
    }
}

impl Table {
    fn read(package: &mut Package, part: &str) -> Result<Self> {
        let mut table = None;
        package.each_tag(part, |tag| {
            match (&mut table, tag.name()) {
                (None, "table") => {
                    let cells = tag.require("ref")?;
                    let mut range = CellRange::read(&cells).ok_or_else(unexpected)?;
                    let totals = tag.number("totalsRowCount")?.unwrap_or(0);
                    range.rows = *range.rows.start()..=range.rows.end().saturating_sub(totals);
                    table = Some(Self {
                        name: tag.get("displayName")?.unwrap_or_default(),
                        cells,
                        range,
                        has_totals: totals > 0,
                        column_names: (tag.number("headerRowCount")? == Some(0)).then(Vec::new),
                    });
                }
                (
                    Some(Self {
                        column_names: Some(names),
                        ..
                    }),
                    "tableColumn",
                ) => {
                    names.push(unescaped(&tag.require("name")?).trim().to_owned());
                }
                _ => {}
            }
            Ok(())
        })?;
        table.ok_or_else(unexpected)
    }
}

fn main_part(package: &mut Package) -> Result<String> {
    let links = links_of(package, "")?;
    match parts(&links, "officeDocument").next() {
        Some(part) if part.ends_with(".bin") => Err(other_format("a binary workbook (.xlsb)")),
        Some(part) => Ok(part),
        None if package.has("mimetype") && package.has("content.xml") => {
            Err(other_format("an OpenDocument file (.ods)"))
        }
        None => Err(plain_zip()),
    }
}

/// One part's reference to another.
struct Link {
    id: String,
    kind: String,
    part: String,
}

fn links_of(package: &mut Package, part: &str) -> Result<Vec<Link>> {
    let (folder, name) = part.rsplit_once('/').unwrap_or(("", part));
    let (list, mut links) = (format!("{folder}/_rels/{name}.rels"), Vec::new());
    if package.has(&list) {
        package.each_tag(&list, |tag| {
            if tag.name() == "Relationship" {
                let address = tag.require("Type")?;
                let kind = address.rsplit('/').next().unwrap_or_default();
                // A sheet has one for each hyperlink.
                if kind != "hyperlink" {
                    links.push(Link {
                        id: tag.require("Id")?,
                        kind: kind.to_owned(),
                        part: resolve(folder, &tag.require("Target")?),
                    });
                }
            }
            Ok(())
        })?;
    }
    Ok(links)
}

fn parts<'a>(links: &'a [Link], kind: &'a str) -> impl Iterator<Item = String> {
    let links = links.iter().filter(move |link| link.kind == kind);
    links.map(|link| link.part.clone())
}

fn resolve(folder: &str, target: &str) -> String {
    let folder = if target.starts_with('/') { "" } else { folder };
    let mut steps = Vec::new();
    for step in folder.split('/').chain(target.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

fn unescaped(name: &str) -> String {
    let mut bytes = Vec::new();
    markup::unescape(name, &mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}

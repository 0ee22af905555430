//! Workbooks, written part by part as spreadsheet programs write them.

use std::io::{Cursor, Write};

use serde_json::Value;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
/// A cell's `s` is its place here.
const FORMATS: [&str; 6] = [
    "General",
    "yyyy-mm-dd",
    "yyyy-mm-dd hh:mm",
    "h:mm",
    "[h]:mm:ss",
    "00000",
];

#[derive(Default)]
pub struct Workbook {
    /// The attributes of each tab, and its rows as XML.
    sheets: Vec<(String, String)>,
    /// The attributes of each table of the first sheet.
    tables: Vec<String>,
    strings: String,
    settings: String,
}

impl Workbook {
    pub fn of(rows: Value) -> Self {
        Self::default().sheet(r#"name="Orders""#, rows)
    }

    pub fn of_xml(rows: impl Into<String>) -> Self {
        let sheets = vec![(r#"name="Orders""#.to_owned(), rows.into())];
        Self {
            sheets,
            ..Self::default()
        }
    }

    /// `rows` is an array of arrays. Text that starts with `<c` is a cell as it is saved.
    pub fn sheet(mut self, attributes: &str, rows: Value) -> Self {
        let cell = |value: &Value| match value {
            Value::Null => "<c/>".to_owned(),
            Value::Bool(flag) => format!(r#"<c t="b"><v>{}</v></c>"#, u8::from(*flag)),
            Value::String(cell) if cell.starts_with("<c") => cell.clone(),
            Value::String(text) => {
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#)
            }
            number => format!("<c><v>{number}</v></c>"),
        };
        let row = |(row, number): (&Value, u64)| {
            let cells: String = row.as_array().unwrap().iter().map(cell).collect();
            format!(r#"<row r="{number}">{cells}</row>"#)
        };
        let rows = rows.as_array().unwrap().iter().zip(1..).map(row);
        self.sheets.push((attributes.to_owned(), rows.collect()));
        self
    }

    pub fn table(mut self, attributes: &str) -> Self {
        self.tables.push(attributes.to_owned());
        self
    }

    pub fn strings(self, items: impl Into<String>) -> Self {
        let strings = items.into();
        Self { strings, ..self }
    }

    pub fn settings(self, elements: &str) -> Self {
        let settings = elements.to_owned();
        Self { settings, ..self }
    }

    pub fn bytes(&self) -> Vec<u8> {
        zip(self.parts())
    }

    pub fn parts(&self) -> Vec<(String, String)> {
        let mut parts = Vec::new();
        let mut add = |name: &str, root: &str, attributes: &str, content: &str| {
            let start = format!(r#"<{root} xmlns="{MAIN}" xmlns:r="{KINDS}" {attributes}>"#);
            parts.push((format!("xl/{name}"), format!("{start}{content}</{root}>")));
        };
        let (mut tabs, mut of_sheet) = (String::new(), Vec::new());
        let mut of_workbook = Vec::new();
        for (index, (attributes, rows)) in self.sheets.iter().enumerate() {
            let name = format!("worksheets/{index}.xml");
            let rows = format!("<sheetData>{rows}</sheetData>");
            add(&name, "worksheet", "", &rows);
            tabs += &format!(r#"<sheet {attributes} r:id="link{index}"/>"#);
            of_workbook.push(("worksheet", name));
        }
        for (index, attributes) in self.tables.iter().enumerate() {
            let columns = r#"<tableColumns><tableColumn name="Column1"/></tableColumns>"#;
            add(&format!("tables/{index}.xml"), "table", attributes, columns);
            of_sheet.push(("table", format!("../tables/{index}.xml")));
        }
        let tabs = format!("{}<sheets>{tabs}</sheets>", self.settings);
        add("workbook.xml", "workbook", "", &tabs);
        add("styles.xml", "styleSheet", "", &styles());
        add("strings.xml", "sst", "", &self.strings);
        of_workbook.push(("styles", "/xl/styles.xml".to_owned()));
        of_workbook.push(("sharedStrings", "strings.xml".to_owned()));
        let main = [("officeDocument", "xl/workbook.xml".to_owned())];
        parts.extend([
            links("_rels/.rels", &main),
            links("xl/_rels/workbook.xml.rels", &of_workbook),
            links("xl/worksheets/_rels/0.xml.rels", &of_sheet),
        ]);
        parts
    }
}

fn styles() -> String {
    let (mut formats, mut styles) = (String::new(), String::new());
    for (code, id) in FORMATS.iter().zip(164..) {
        formats += &format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#);
        styles += &format!(r#"<xf numFmtId="{id}"/>"#);
    }
    format!("<numFmts>{formats}</numFmts><cellXfs>{styles}</cellXfs>")
}

fn links(name: &str, targets: &[(&str, String)]) -> (String, String) {
    let link = |(index, (kind, target)): (usize, &(&str, String))| {
        format!(r#"<Relationship Id="link{index}" Type="{KINDS}/{kind}" Target="{target}"/>"#)
    };
    let links: String = targets.iter().enumerate().map(link).collect();
    let content = format!("<Relationships>{links}</Relationships>");
    (name.to_owned(), content)
}

/// A cell with a number as it is saved, shown in one of [`FORMATS`].
pub fn formatted(format: &str, number: impl std::fmt::Display) -> String {
    let style = FORMATS.iter().position(|code| *code == format).unwrap();
    format!(r#"<c s="{style}"><v>{number}</v></c>"#)
}

pub fn zip(files: impl IntoIterator<Item = (impl ToString, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        let options = SimpleFileOptions::default().compression_level(Some(1));
        zip.start_file(name.to_string(), options).unwrap();
        zip.write_all(content.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

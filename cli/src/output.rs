//! Results go to stdout, as they come. Everything else goes to stderr.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use clap::ValueEnum;
use sluss_api::{RowSink, Value};
use sluss_spec::Result;
use unicode_width::UnicodeWidthStr;

/// A table's columns are as wide as these first rows need.
const MEASURED_ROWS: usize = 1000;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

/// A line of the result. A reader that has left is no reason to stop work.
pub fn say<T: Display>(line: T) {
    writeln!(io::stdout(), "{}", harmless(&line.to_string(), true)).ok();
}

/// A notice or an error.
pub fn tell<T: Display>(message: T) {
    writeln!(io::stderr(), "{}", harmless(&message.to_string(), true)).ok();
}

/// Spells out control characters, which would act on the terminal.
pub fn harmless(text: &str, keeps_lines: bool) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() && !(keeps_lines && c == '\n');
    if !text.contains(acts) {
        return text.into();
    }
    let spell = |c: char| {
        if acts(c) {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    text.chars().map(spell).collect::<String>().into()
}

pub struct Printer {
    format: Format,
    out: BufWriter<StdoutLock<'static>>,
    names: Vec<String>,
    rows: usize,
    /// A table's first rows, until its columns have been measured.
    held: Vec<Vec<Value>>,
    columns: Vec<TableColumn>,
    reader_has_left: bool,
}

struct TableColumn {
    width: usize,
    is_numeric: bool,
}

impl Printer {
    pub fn print(format: Format, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut printer = Self {
            format,
            out: BufWriter::with_capacity(64 << 10, io::stdout().lock()),
            names: Vec::new(),
            rows: 0,
            held: Vec::new(),
            columns: Vec::new(),
            reader_has_left: false,
        };
        let printed = fill(&mut printer).and_then(|()| printer.watching(Self::end));
        if printer.reader_has_left {
            Ok(())
        } else {
            printed
        }
    }

    fn watching(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        let written = write(self);
        self.reader_has_left = written
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::BrokenPipe);
        Ok(written?)
    }

    fn end(&mut self) -> io::Result<()> {
        match self.format {
            Format::Table if self.columns.is_empty() => self.start_table()?,
            Format::Json => self
                .out
                .write_all(if self.rows == 0 { b"[]\n" } else { b"\n]\n" })?,
            _ => {}
        }
        self.out.flush()
    }

    fn json_row(&mut self, values: &[Value]) -> io::Result<()> {
        self.out
            .write_all(if self.rows == 0 { b"[\n{" } else { b",\n{" })?;
        for (index, (name, value)) in self.names.iter().zip(values).enumerate() {
            self.out.write_all(if index == 0 { b"" } else { b"," })?;
            serde_json::to_writer(&mut self.out, name)?;
            self.out.write_all(b":")?;
            match value {
                Value::Null => self.out.write_all(b"null")?,
                Value::Text(text) => serde_json::to_writer(&mut self.out, text)?,
                bare => self.out.write_all(plain(bare).as_bytes())?,
            }
        }
        self.out.write_all(b"}")
    }

    /// NULL is an empty cell and empty text is `""`, as Sluss reads them.
    fn csv_row(&mut self, values: &[Value]) -> io::Result<()> {
        for (index, value) in values.iter().enumerate() {
            self.out.write_all(if index == 0 { b"" } else { b"," })?;
            match plain(value) {
                _ if matches!(value, Value::Null) => {}
                text if text.is_empty() || text.contains([',', '"', '\n', '\r']) => {
                    write!(self.out, "\"{}\"", text.replace('"', "\"\""))?;
                }
                text => self.out.write_all(text.as_bytes())?,
            }
        }
        self.out.write_all(b"\n")
    }

    fn table_row(&mut self, values: &[Value]) -> io::Result<()> {
        if !self.columns.is_empty() {
            return self.table_line(values);
        }
        self.held.push(values.to_vec());
        if self.held.len() == MEASURED_ROWS {
            self.start_table()
        } else {
            Ok(())
        }
    }

    fn start_table(&mut self) -> io::Result<()> {
        let (header, held) = (self.header(), std::mem::take(&mut self.held));
        let measure = |(index, name)| {
            let values = || held.iter().map(move |row| &row[index]);
            let is_number =
                |value: &Value| matches!(value, Value::Null) || plain(value).parse::<f64>().is_ok();
            TableColumn {
                width: values()
                    .chain([name])
                    .map(|value| harmless(plain(value), false).width())
                    .max()
                    .unwrap_or(0),
                is_numeric: values().all(is_number)
                    && !values().all(|value| matches!(value, Value::Null)),
            }
        };
        self.columns = header.iter().enumerate().map(measure).collect();
        let rule = self
            .columns
            .iter()
            .map(|column| Value::Text("─".repeat(column.width)))
            .collect();
        [header, rule]
            .iter()
            .chain(&held)
            .try_for_each(|row| self.table_line(row))
    }

    fn table_line(&mut self, values: &[Value]) -> io::Result<()> {
        let mut line = String::new();
        for (column, value) in self.columns.iter().zip(values) {
            let text = harmless(plain(value), false);
            let padding = " ".repeat(column.width.saturating_sub(text.width()));
            line += &if column.is_numeric {
                format!("{padding}{text}  ")
            } else {
                format!("{text}{padding}  ")
            };
        }
        writeln!(self.out, "{}", line.trim_end())
    }

    fn header(&self) -> Vec<Value> {
        self.names.iter().cloned().map(Value::Text).collect()
    }
}

impl RowSink for Printer {
    fn columns(&mut self, names: &[String]) -> Result<()> {
        self.names = if self.format == Format::Json {
            distinct(names)
        } else {
            names.to_vec()
        };
        match self.format {
            Format::Csv => self.watching(|printer| printer.csv_row(&printer.header())),
            _ => Ok(()),
        }
    }

    fn row(&mut self, values: &[Value]) -> Result<()> {
        self.watching(|printer| match printer.format {
            Format::Table => printer.table_row(values),
            Format::Csv => printer.csv_row(values),
            Format::Json => printer.json_row(values),
        })?;
        self.rows += 1;
        Ok(())
    }
}

fn plain(value: &Value) -> &str {
    match value {
        Value::Null => "NULL",
        Value::Boolean(true) => "true",
        Value::Boolean(false) => "false",
        Value::Number(text) | Value::Text(text) | Value::Nested(text) => text,
    }
}

/// A JSON reader keeps only one of two equal keys, so the second `id` becomes `id_1`.
fn distinct(names: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let free = |name: &String| {
        let mut numbered = (1..)
            .map(|number| format!("{name}_{number}"))
            .filter(|other| !names.contains(other));
        match taken.insert(name.clone()) {
            true => name.clone(),
            false => numbered
                .find(|other| taken.insert(other.clone()))
                .unwrap_or_default(),
        }
    };
    names.iter().map(free).collect()
}

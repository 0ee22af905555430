//! One table of values, which can be delivered as CSV, JSON or Parquet, or from PostgreSQL.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, TimeUnit};
use parquet::arrow::ArrowWriter;
use serde_json::Value;

use super::{Outcome, Project, python, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Csv,
    Json,
    Parquet,
    Postgres,
}

impl Route {
    pub fn files() -> impl Iterator<Item = Self> {
        Self::announced([Self::Csv, Self::Json, Self::Parquet])
    }

    pub fn nested() -> impl Iterator<Item = Self> {
        Self::announced([Self::Json, Self::Parquet])
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::files().chain(Self::announced([Self::Postgres]))
    }

    /// A failed test's output then ends with the route that it failed on.
    fn announced(routes: impl IntoIterator<Item = Self>) -> impl Iterator<Item = Self> {
        routes.into_iter().inspect(|route| println!("{route:?}"))
    }

    pub fn file_name(self, stem: &str) -> String {
        format!("{stem}.{self:?}").to_lowercase()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Text,
    Integer,
    /// With its scale.
    Decimal(i8),
    Boolean,
    Date,
    Timestamp,
}

impl Kind {
    fn arrow(self) -> DataType {
        match self {
            Self::Text => DataType::Utf8,
            Self::Integer => DataType::Int64,
            Self::Decimal(scale) => DataType::Decimal128(38, scale),
            Self::Boolean => DataType::Boolean,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        }
    }

    fn sql(self) -> String {
        match self {
            Self::Integer => "bigint".to_owned(),
            Self::Decimal(scale) => format!("numeric(38,{scale})"),
            other => format!("{other:?}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Sheet {
    columns: Vec<(String, Kind)>,
    /// An array of arrays, with values as `sluss query` spells them.
    pub rows: Value,
}

impl Sheet {
    pub fn new(columns: &[(impl ToString, Kind)], rows: Value) -> Self {
        let columns = columns.iter().map(|(name, kind)| (name.to_string(), *kind));
        Self {
            columns: columns.collect(),
            rows,
        }
    }

    /// One column, `id`.
    pub fn of_ids(ids: impl IntoIterator<Item = i64>) -> Self {
        let rows = ids.into_iter().map(|id| Value::from([id]));
        Self::new(&[("id", Kind::Integer)], rows.collect())
    }

    pub fn bytes(&self, route: Route) -> Vec<u8> {
        match route {
            Route::Csv | Route::Postgres => self.csv().into(),
            Route::Json => self.json().into(),
            Route::Parquet => self.parquet(),
        }
    }

    fn cells(&self) -> impl Iterator<Item = &Vec<Value>> {
        let rows = self.rows.as_array().unwrap();
        rows.iter().map(|row| row.as_array().unwrap())
    }

    fn csv(&self) -> String {
        let cell = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) if text.is_empty() || text.contains([',', '"', '\r', '\n']) => {
                format!("\"{}\"", text.replace('"', "\"\""))
            }
            other => text(other),
        };
        let line = |row: &Vec<Value>| row.iter().map(cell).collect::<Vec<_>>().join(",") + "\n";
        let names = self.columns.iter().map(|(name, _)| name.as_str().into());
        line(&names.collect()) + &self.cells().map(line).collect::<String>()
    }

    fn json(&self) -> String {
        let member = |((name, kind), value): (&(String, Kind), &Value)| {
            let name = Value::from(name.as_str());
            match kind {
                Kind::Decimal(_) => format!("{name}:{}", text(value)),
                _ => format!("{name}:{value}"),
            }
        };
        let line = |row: &Vec<Value>| {
            let members: Vec<_> = self.columns.iter().zip(row).map(member).collect();
            format!("{{{}}}\n", members.join(","))
        };
        self.cells().map(line).collect()
    }

    fn parquet(&self) -> Vec<u8> {
        let strict = CastOptions {
            safe: false,
            ..CastOptions::default()
        };
        let column = |(index, (name, kind)): (usize, &(String, Kind))| {
            let values = self.cells().map(|row| &row[index]);
            let texts = values.map(|value| (!value.is_null()).then(|| text(value)));
            let texts: ArrayRef = Arc::new(StringArray::from_iter(texts));
            let array = cast_with_options(&texts, &kind.arrow(), &strict).unwrap();
            (name.clone(), array)
        };
        let columns = self.columns.iter().enumerate().map(column);
        let batch = RecordBatch::try_from_iter(columns).unwrap();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.into_inner().unwrap()
    }

    fn psql_script(&self) -> String {
        let column = |(name, kind): &(String, Kind)| format!("\"{name}\" {}", kind.sql());
        let columns: Vec<_> = self.columns.iter().map(column).collect();
        format!(
            "drop table if exists orders; create table orders ({});
             copy orders from stdin (format csv, header);\n{}\\.\n",
            columns.join(", "),
            self.csv()
        )
    }
}

impl Project {
    /// Makes the sheet the next delivery of `shop.orders`.
    pub fn deliver(&self, route: Route, sheet: &Sheet) -> Outcome {
        if route == Route::Postgres {
            self.database().run(&sheet.psql_script());
            return self.sluss("run shop.orders");
        }
        self.load(&route.file_name("orders"), sheet.bytes(route))
    }

    /// Makes JSON lines the next delivery of `shop.orders`, by one of [`Route::nested`].
    pub fn deliver_records(&self, route: Route, lines: &str) -> Outcome {
        let (json, name) = (Route::Json.file_name("orders"), route.file_name("orders"));
        self.write(&json, lines);
        if route == Route::Parquet {
            python(
                "write_parquet.py",
                &[&json, &name].map(|name| self.folder().join(name)),
            );
        }
        self.sluss(&format!("load shop.orders {name}"))
    }
}

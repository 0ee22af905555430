//! Tables as views over their data files.

use std::collections::HashSet;

use iceberg::spec::{NestedFieldRef, PrimitiveType};
use sluss_platform::Objects;
use sluss_spec::records::{LiveFile, TableEntry};
use sluss_spec::{Context, Error, Name, Result};

use super::session::Setup;
use super::syntax::{after_word, identifier, joined, literal, mentions};
use crate::table::StoredTable;

/// A table that SQL can name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Catalogued {
    pub system: Name,
    pub entry: TableEntry,
}

/// The statements that make the views which `sql` may need.
///
/// A table that it does not name gets a view only if it looks at the catalogue, and then one with
/// columns alone, so that the table's manifests are not read.
pub(super) fn definitions(
    setup: &mut Setup,
    objects: &dyn Objects,
    tables: &[Catalogued],
    sql: &str,
) -> Result<Vec<String>> {
    let sql = sql.to_ascii_lowercase();
    let lists_tables = reads_catalogue(&sql);
    let mut statements = Vec::new();
    let mut systems = HashSet::new();
    for Catalogued { system, entry } in tables {
        let system_named = mentions(&sql, system.as_str());
        let schema = identifier(system.as_str());
        if (system_named || lists_tables) && systems.insert(system) {
            statements.push(format!("CREATE SCHEMA IF NOT EXISTS {schema}"));
        }
        let named = system_named && mentions(&sql, &entry.name);
        if named || lists_tables {
            let body = body(setup, objects, entry, named)
                .within(|| format!("reading the table {system}.{}", entry.name))?;
            let name = identifier(&entry.name);
            statements.push(format!("CREATE VIEW {schema}.{name} AS {body}"));
        }
    }
    Ok(statements)
}

fn reads_catalogue(sql: &str) -> bool {
    let prefixes = ["duckdb_", "pg_", "sqlite_", "information_schema"];
    // DESCRIBE by itself lists the tables, as does DESCRIBE TABLES.
    let describes_all = after_word(sql, "describe").any(|rest| {
        let rest = rest.trim_start();
        rest.starts_with("tables") || !rest.starts_with(|c: char| c.is_alphanumeric() || c == '"')
    });
    describes_all || mentions(sql, "show") || prefixes.iter().any(|prefix| sql.contains(prefix))
}

fn body(
    setup: &mut Setup,
    objects: &dyn Objects,
    entry: &TableEntry,
    named: bool,
) -> Result<String> {
    let table = StoredTable::open(objects, entry)?;
    let columns = table.columns().iter().map(Column::new);
    let columns = columns.collect::<Result<Vec<_>>>()?;
    if !named {
        let refusal = literal("write the table's name in full, as in shop.orders");
        return Ok(without_rows(&columns, &format!("error({refusal})")));
    }
    let files = table.files()?;
    if files.is_empty() {
        return Ok(without_rows(&columns, "false"));
    }
    // Columns are read under names of their ids, which cannot meet those that DuckDB adds.
    let by_id = joined(columns.iter().map(|Column { id, sql_type, .. }| {
        format!("{id}: {{name: 'field_{id}', type: '{sql_type}', default_value: NULL}}")
    }));
    let named =
        joined((columns.iter()).map(|Column { id, name, .. }| format!("field_{id} AS {name}")));
    let (whole, with_deletes): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| file.deletes.is_none());
    let mut select = |files: &[&LiveFile]| {
        let data = setup.admit(files.iter().map(|file| &file.data.at))?;
        let mut sql =
            format!("SELECT {named} FROM read_parquet({data}, schema = MAP {{{by_id}}}) AS data");
        if files[0].deletes.is_some() {
            // Both lists are in one order, so a file and its deletes have the same index.
            let deletes = files.iter().flat_map(|file| &file.deletes);
            let deletes = setup.admit(deletes.map(|deletes| &deletes.at))?;
            sql += &format!(
                " ANTI JOIN read_parquet({deletes}) AS dead
                  ON data.file_index = dead.file_index AND data.file_row_number = dead.pos"
            );
        }
        Ok(sql)
    };
    let selects = [with_deletes, whole]
        .into_iter()
        .filter(|files| !files.is_empty());
    let selects = selects
        .map(|files| select(&files))
        .collect::<Result<Vec<_>>>()?;
    Ok(selects.join(" UNION ALL "))
}

fn without_rows(columns: &[Column], condition: &str) -> String {
    let nulls =
        (columns.iter()).map(|Column { name, sql_type, .. }| format!("NULL::{sql_type} AS {name}"));
    format!("SELECT {} WHERE {condition}", joined(nulls))
}

struct Column {
    id: i32,
    /// Quoted.
    name: String,
    sql_type: String,
}

impl Column {
    fn new(field: &NestedFieldRef) -> Result<Self> {
        let name = identifier(&field.name);
        let sql_type = match field.field_type.as_primitive_type() {
            Some(PrimitiveType::String) => "VARCHAR",
            Some(PrimitiveType::Long) => "BIGINT",
            Some(PrimitiveType::Decimal { precision, scale }) => {
                &format!("DECIMAL({precision},{scale})")
            }
            Some(PrimitiveType::Double) => "DOUBLE",
            Some(PrimitiveType::Boolean) => "BOOLEAN",
            Some(PrimitiveType::Date) => "DATE",
            Some(PrimitiveType::Timestamp) => "TIMESTAMP",
            Some(PrimitiveType::Timestamptz) => "TIMESTAMPTZ",
            Some(PrimitiveType::Binary) => "BLOB",
            _ => {
                let message = format!("{name} is a {}, which Sluss never writes", field.field_type);
                return Err(Error::internal(message));
            }
        };
        Ok(Self {
            id: field.id,
            name,
            sql_type: sql_type.to_owned(),
        })
    }
}

//! The masked view: a table's columns, with NULL in place of each sensitive value.

use std::collections::HashMap;

use sluss_lake::syntax::{identifier, joined};
use sluss_postgres::Session;
use sluss_spec::Result;

use super::catalog::{self, Attribute};
use super::plan::{Plan, is_retired};
use super::reshape;

/// The table has its new shape. The view keeps the table's own order, so it only grows at its end.
pub fn write(session: &mut Session, plan: &Plan) -> Result<()> {
    let Some(mask) = &plan.mask else {
        return Ok(());
    };
    let is_shown: HashMap<&str, bool> = (plan.columns.iter())
        .map(|planned| (planned.name.as_str(), !planned.column.sensitive))
        .collect();
    let selected = |attribute: &Attribute| {
        let name = identifier(&attribute.name);
        match is_shown.get(attribute.name.as_str()) {
            Some(true) => Some(name),
            None if !is_retired(attribute) => None,
            _ => Some(format!("NULL::{} AS {name}", attribute.sql_type)),
        }
    };
    let columns = catalog::columns(session, &plan.sql_name)?;
    session.execute(&format!(
        "CREATE OR REPLACE VIEW {} AS SELECT {} FROM {}; {}",
        mask.sql_name,
        joined(columns.iter().filter_map(selected)),
        plan.sql_name,
        reshape::comment(plan, "VIEW", &mask.name, &mask.sql_name)
    ))
}

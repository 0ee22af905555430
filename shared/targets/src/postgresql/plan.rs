//! How a table in the warehouse differs from its goal.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};

use sluss_lake::syntax::{identifier, joined};
use sluss_spec::contract::Column;
use sluss_spec::text::{quoted, thousands};
use sluss_spec::{Error, Result, SourceId};

use super::catalog::{Attribute, Relation, Relations};
use super::names;
use crate::goal::Table;

/// The comment of a column that has left the contract, and stays because a view uses it.
pub const RETIRED: &str = "No longer delivered, and kept as NULL for the views that use it";

pub struct Plan<'a> {
    pub source: &'a SourceId,
    pub table: &'a Table,
    pub name: String,
    pub sql_name: String,
    pub existing: Option<&'a Relation>,
    /// One for each of the table's.
    pub columns: Vec<Planned<'a>>,
    /// Columns of Sluss's that the goal lacks. One that a user has added is none of these.
    pub retired: Vec<&'a Attribute>,
    pub mask: Option<Mask<'a>>,
    /// Whether the rows that it has can stay.
    pub keeps_rows: bool,
    /// Whether its comments, grants and masked view are out of date.
    pub is_redefined: bool,
}

pub struct Planned<'a> {
    pub column: &'a Column,
    pub name: String,
    pub sql_type: String,
    /// What it is today.
    pub existing: Option<&'a Attribute>,
}

/// A table has a masked view from when it first has a sensitive column.
pub struct Mask<'a> {
    pub name: String,
    pub sql_name: String,
    pub existing: Option<&'a Relation>,
}

impl<'a> Plan<'a> {
    /// `old` is the table as the position has it.
    pub fn new(
        source: &'a SourceId,
        table: &'a Table,
        old: Option<&Table>,
        relations: &'a Relations,
    ) -> Result<Self> {
        let name = names::of_table(&table.entry.name);
        let existing = relations.get(&name)?;
        let attributes = existing.map_or(&[][..], |relation| &relation.columns);
        let old_ids: HashMap<String, i32> = (old.iter().flat_map(|old| &old.columns))
            .map(|column| (names::of_column(&column.name), column.id))
            .collect();

        let mut columns = planned_columns(table)
            .map_err(|error| error.within(format!("{}.{name}", source.system)))?;
        let mut retired = pair_up(&mut columns, attributes, &old_ids);
        retired.retain(|left| old_ids.contains_key(&left.name) || is_retired(left));
        let had: HashSet<i32> = old_ids.values().copied().collect();
        let has_its_values = |planned: &Planned| match planned.existing {
            Some(found) => {
                old_ids.get(&found.name) == Some(&planned.column.id) && !planned.is_retyped()
            }
            None => !had.contains(&planned.column.id),
        };

        let mut plan = Self {
            source,
            table,
            sql_name: names::qualified(source.system.as_str(), &name),
            name,
            existing,
            keeps_rows: existing.is_some()
                && columns.iter().all(has_its_values)
                && retired.iter().all(|left| is_retired(left)),
            columns,
            retired,
            mask: Mask::of(source, table, relations)?,
            is_redefined: false,
        };
        plan.is_redefined = !plan.keeps_shape()
            || !old.is_some_and(|old| old.is_defined_as(table))
            || (plan.mask.as_ref()).is_some_and(|mask| mask.existing.is_none());
        Ok(plan)
    }

    /// Whether it has the columns that it should, under their names.
    pub fn keeps_shape(&self) -> bool {
        let is_in_place =
            |planned: &Planned| (planned.existing).is_some_and(|found| found.name == planned.name);
        self.keeps_rows && self.columns.iter().all(is_in_place)
    }

    pub fn key(&self) -> Vec<&Planned<'a>> {
        (self.table.key.iter().map(|index| &self.columns[*index])).collect()
    }

    pub fn column_list(&self) -> String {
        joined(self.columns.iter().map(|planned| identifier(&planned.name)))
    }

    pub fn column_definitions(&self) -> String {
        joined(self.columns.iter().map(Planned::definition))
    }

    /// The masked view, if it is there already.
    pub fn masked_view(&self) -> Option<&'a Relation> {
        self.mask.as_ref()?.existing
    }
}

impl Display for Plan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.source.system, self.name)
    }
}

impl Planned<'_> {
    pub fn is_retyped(&self) -> bool {
        (self.existing).is_some_and(|found| found.sql_type != self.sql_type)
    }

    pub fn definition(&self) -> String {
        format!("{} {}", identifier(&self.name), self.sql_type)
    }
}

impl<'a> Mask<'a> {
    fn of(source: &SourceId, table: &Table, relations: &'a Relations) -> Result<Option<Self>> {
        let name = names::of_masked_view(&table.entry.name);
        let is_needed = table.columns.iter().any(|column| column.sensitive);
        if !is_needed && !relations.ours.contains_key(&name) {
            return Ok(None);
        }
        Ok(Some(Self {
            sql_name: names::qualified(source.system.as_str(), &name),
            existing: relations.get(&name)?,
            name,
        }))
    }
}

pub fn is_retired(attribute: &Attribute) -> bool {
    attribute.comment.as_deref() == Some(RETIRED)
}

fn planned_columns(table: &Table) -> Result<Vec<Planned<'_>>> {
    if table.columns.len() > names::MOST_COLUMNS {
        let [has, most] = [table.columns.len(), names::MOST_COLUMNS].map(|n| thousands(n as u64));
        let message = format!("it has {has} columns, past PostgreSQL's limit of {most}");
        return Err(Error::data(message).remedy(names::TOO_WIDE));
    }
    let (mut columns, mut taken) = (Vec::new(), HashSet::new());
    for (index, column) in table.columns.iter().enumerate() {
        let name = names::of_column(&column.name);
        if !taken.insert(name.clone()) {
            let message = format!("two columns would be named {}", quoted(&name));
            return Err(Error::data(message).remedy("give one of them a fieldAlias"));
        }
        columns.push(Planned {
            column,
            name,
            sql_type: names::sql_type(column.data_type, table.key.contains(&index)),
            existing: None,
        });
    }
    Ok(columns)
}

/// Finds each column by its name or else, as renamed, by its id. Returns what is left over.
fn pair_up<'a>(
    columns: &mut [Planned<'a>],
    attributes: &'a [Attribute],
    old_ids: &HashMap<String, i32>,
) -> Vec<&'a Attribute> {
    let mut left: HashMap<&str, &Attribute> = (attributes.iter())
        .map(|attribute| (attribute.name.as_str(), attribute))
        .collect();
    for planned in columns.iter_mut() {
        planned.existing = left.remove(planned.name.as_str());
    }
    let old_names: HashMap<i32, &str> = (old_ids.iter())
        .map(|(name, id)| (*id, name.as_str()))
        .collect();
    for planned in columns.iter_mut().filter(|found| found.existing.is_none()) {
        planned.existing = (old_names.get(&planned.column.id)).and_then(|name| left.remove(name));
    }
    left.into_values().collect()
}

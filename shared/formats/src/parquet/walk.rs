//! Surveys and shreds the batches of a Parquet file.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use sluss_spec::contract::Technical;
use sluss_spec::{DataType, Result};

use super::StoredRowGroup;
use super::nested::{Content, Member, json_text, members, present};
use crate::cells::{Cell, Kind};
use crate::columns::Typed;
use crate::extract::{COLUMN_METADATA, ExtractColumn, UNFIT};
use crate::infer::Fields;
use crate::validate::{Batch, Plan, Route, Routes, Stop};

/// One batch of a file.
pub struct Records {
    count: usize,
    members: Vec<Member>,
    /// In an extract: what each member is, then its technical columns, then its unfit values.
    described: Vec<ExtractColumn>,
    technical: Vec<(Technical, usize, Typed)>,
    unfit: Vec<(usize, BTreeMap<String, String>)>,
}

impl Records {
    pub fn of(batch: &RecordBatch, is_extract: bool) -> Result<Self> {
        let mut records = Self {
            count: batch.num_rows(),
            members: Vec::new(),
            described: Vec::new(),
            technical: Vec::new(),
            unfit: Vec::new(),
        };
        if !is_extract {
            records.members = members(&batch.clone().into(), 0)?;
            return Ok(records);
        }
        for (index, (field, array)) in batch
            .schema_ref()
            .fields()
            .iter()
            .zip(batch.columns())
            .enumerate()
        {
            let typed = |data_type| Typed {
                array: array.clone(),
                data_type,
            };
            if let Some(column) = field.metadata().get(COLUMN_METADATA) {
                let column: ExtractColumn = serde_json::from_str(column)?;
                records.members.push(Member {
                    key: column.name.clone(),
                    content: Content::Value(typed(column.data_type.unwrap_or(DataType::TEXT))),
                    nulls: array.nulls().cloned(),
                });
                records.described.push(column);
            } else if let Some(column) = Technical::EXPORTED
                .into_iter()
                .find(|column| column.name() == field.name())
            {
                records
                    .technical
                    .push((column, index, typed(column.data_type())));
            } else if field.name() == UNFIT && array.null_count() < array.len() {
                for (row, values) in array.as_string::<i32>().iter().enumerate() {
                    if let Some(values) = values {
                        records.unfit.push((row, serde_json::from_str(values)?));
                    }
                }
            }
        }
        Ok(records)
    }

    pub fn technical(&self) -> impl Iterator<Item = Technical> {
        self.technical.iter().map(|(column, ..)| *column)
    }

    /// Whether the member holds numbers as text, for their type to be inferred.
    fn holds_numbers(&self, member: usize) -> bool {
        self.described
            .get(member)
            .is_some_and(|column| column.data_type.is_none())
    }

    pub fn survey(&self, fields: &mut Fields) {
        for (index, member) in self.members.iter().enumerate() {
            survey_member(member, self.holds_numbers(index), fields);
            if let Some(shape) = fields.entry(&member.key) {
                shape.described = self.described.get(index).cloned();
            }
        }
    }

    pub fn shred<'a>(
        &'a self,
        plan: &'a Plan,
        stored: Option<Arc<StoredRowGroup>>,
    ) -> Result<Batch<'a>, Stop> {
        let mut batch = Batch::of_columns(
            plan,
            self.count,
            Box::new(|row| json_text(&self.members, row)),
            stored,
        );
        for (index, member) in self.members.iter().enumerate() {
            let route = plan
                .root
                .find(&member.key, &mut { index })
                .ok_or(Stop::Outgrown)?;
            let mut unfit = self
                .unfit
                .iter()
                .filter_map(|(row, values)| Some((*row, values.get(&member.key)?)))
                .peekable();
            match (route, &member.content) {
                (Route::Value(column), Content::Value(typed))
                    if self.holds_numbers(index) || unfit.peek().is_some() =>
                {
                    let kind = self.holds_numbers(index).then_some(Kind::Literal);
                    let mut cells = batch.texts.keep_values(typed, kind);
                    for (row, text) in unfit {
                        cells[row] = batch.texts.keep_text(Kind::Unfit, text);
                    }
                    let stated = kind.is_none().then_some(typed.data_type);
                    batch.set_cells(0, *column, cells, stated);
                }
                (Route::Value(column), Content::Value(typed)) => {
                    batch.set_array(0, *column, typed.clone(), Some(index))
                }
                _ => shred_member(member, route, 0, &mut batch)?,
            }
        }
        for (column, index, typed) in &self.technical {
            if let Some(position) = plan.tables[0].layout.position(*column as i32) {
                batch.set_array(0, position, typed.clone(), Some(*index));
            }
        }
        Ok(batch)
    }
}

fn survey_member(member: &Member, holds_numbers: bool, fields: &mut Fields) {
    let Some(shape) = fields.entry(&member.key) else {
        return;
    };
    let (below, members) = match &member.content {
        Content::Nothing => return,
        Content::Object(members, _) => (&mut shape.object, members),
        Content::List { items, .. } => (&mut shape.list, items),
        Content::Value(Typed { array, data_type }) => {
            if !holds_numbers {
                shape.value.state(*data_type);
            }
            // Text may be declared as a date or a number, whose notation is then read off it.
            if *data_type == DataType::TEXT {
                let kind = if holds_numbers {
                    Kind::Literal
                } else {
                    Kind::Untyped
                };
                array
                    .as_string::<i32>()
                    .iter()
                    .flatten()
                    .for_each(|text| shape.value.add(kind, text.as_bytes()));
            }
            return;
        }
    };
    let below = below.get_or_insert_default();
    members
        .iter()
        .for_each(|member| survey_member(member, false, below));
}

fn shred_members(
    members: &[Member],
    routes: &Routes,
    table: usize,
    batch: &mut Batch,
) -> Result<(), Stop> {
    let mut expected = 0;
    for member in members {
        let route = routes
            .find(&member.key, &mut expected)
            .ok_or(Stop::Outgrown)?;
        shred_member(member, route, table, batch)?;
    }
    Ok(())
}

fn shred_items(
    offsets: &[u32],
    items: &[Member],
    routes: &Routes,
    table: usize,
    batch: &mut Batch,
) -> Result<(), Stop> {
    if offsets.last() == Some(&0) {
        return Ok(());
    }
    batch.set_items(table, offsets)?;
    shred_members(items, routes, table, batch)
}

fn shred_member(
    member: &Member,
    route: &Route,
    table: usize,
    batch: &mut Batch,
) -> Result<(), Stop> {
    match (route, &member.content) {
        (Route::Ignored, _) | (_, Content::Nothing) => {}
        (Route::Value(column), Content::Value(typed)) => {
            batch.set_array(table, *column, typed.clone(), None)
        }
        (
            Route::Object {
                table: Some(table),
                routes,
                ..
            },
            Content::Object(_, objects),
        ) => {
            let (offsets, members) = present(objects)?;
            shred_items(&offsets, &members, routes, *table, batch)?
        }
        (Route::Object { routes, .. }, Content::Object(members, _)) => {
            shred_members(members, routes, table, batch)?
        }
        (
            Route::List {
                table,
                items: routes,
                ..
            },
            Content::List { offsets, items, .. },
        ) => shred_items(offsets, items, routes, *table, batch)?,
        _ => {
            let rows = 0..batch.rows(table);
            let cell = |row| {
                if member.is_null(row) {
                    return Cell::NULL;
                }
                let mut json = String::new();
                member.write_json(row, &mut json);
                batch.texts.keep_text(Kind::Nested, &json)
            };
            let cells: Vec<Cell> = rows.map(cell).collect();
            match route {
                Route::Value(column) => batch.set_cells(table, *column, cells, None),
                _ => {
                    for (row, cell) in cells
                        .into_iter()
                        .enumerate()
                        .filter(|(_, cell)| !cell.is_null())
                    {
                        batch.misplaced_at(route, table, row, cell)?;
                    }
                }
            }
        }
    }
    Ok(())
}

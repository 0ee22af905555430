//! What an object that has a table of its own still owes to its record.

use arrow::array::UInt32Array;
use arrow::compute::take;

use super::plan::Label;
use super::rejects::Fault;
use super::{Batch, Stop};
use crate::cells::Cell;
use crate::columns::arrow_fault;

pub struct ObjectField {
    /// The object's table, and that of the record or list item that it is in.
    pub table: usize,
    pub record_table: usize,
    pub duty: Duty,
}

pub enum Duty {
    /// The values move to the record's column, from which the object's table inherits them.
    Lifted { from: usize, to: usize },
    /// A record without the object has no value for this field.
    Required { label: Label, reason: &'static str },
}

impl ObjectField {
    pub fn settle(&self, batch: &mut Batch) -> Result<(), Stop> {
        let mut rows: Vec<Option<u32>> = vec![None; batch.rows(self.record_table)];
        for row in 0..batch.rows(self.table) {
            rows[batch.ancestor_of(self.table, row, self.record_table)] = Some(row as u32);
        }
        match &self.duty {
            Duty::Lifted { from, to } => {
                let mut values = std::mem::take(&mut batch.tables[self.table].columns[*from]);
                let cell = |row: &Option<u32>| values.cells.get((*row)? as usize).copied();
                let cells = rows.iter().map(|row| cell(row).unwrap_or(Cell::NULL));
                values.cells = cells.collect();
                if let Some((typed, _)) = &mut values.array {
                    let taken = take(&typed.array, &UInt32Array::from(rows), None);
                    typed.array = taken.map_err(arrow_fault)?;
                }
                batch.tables[self.record_table].columns[*to] = values;
            }
            Duty::Required { label, reason } => {
                let lacking = (0..rows.len()).filter(|row| rows[*row].is_none());
                let fault =
                    |row| Fault::new(self.record_table, row, Some(label), Cell::NULL, *reason);
                batch.faults.extend(lacking.map(fault));
            }
        }
        Ok(())
    }
}

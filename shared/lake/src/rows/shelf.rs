//! Writes the data files of one table.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use arrow::array::ArrayRef;
use roaring::RoaringTreemap;
use sluss_formats::parallel::map_in_order;
use sluss_formats::stored::{Encoder, FileSeries};
use sluss_platform::{Deadline, Objects};
use sluss_spec::contract::{Table, Technical};
use sluss_spec::records::{DeliveryId, LiveFile, Location};
use sluss_spec::{Error, Name, Result};
use uuid::Uuid;

use super::compact::is_sparse;
use super::{Piece, RowSet, dead_positions, integers, write_deletes};
use crate::table::data_folder;

/// Small row groups are joined until they take this much memory.
const GROUP_BYTES: u64 = 8 << 20;

/// Where a table's files go. Every file gets a name that no other has had, so one that upkeep has
/// found unreferenced stays so.
pub struct Shelf<'a> {
    pub objects: &'a dyn Objects,
    pub table: &'a Table,
    pub folder: Location,
    /// Once it has passed, files are rewritten only where they must be.
    pub deadline: Deadline,
}

/// The rows to remove.
#[derive(Clone, Copy)]
pub enum Doomed<'a> {
    Rows(&'a RowSet),
    ChildrenOf(&'a RowSet),
    /// All rows of these deliveries, and of those before `before`. No file keeps their values.
    Deliveries {
        ids: &'a BTreeSet<DeliveryId>,
        before: DeliveryId,
    },
}

impl Doomed<'_> {
    fn may_be_among(self, deliveries: RangeInclusive<DeliveryId>) -> bool {
        match self {
            Self::Rows(rows) | Self::ChildrenOf(rows) => rows.has_any_of(deliveries),
            Self::Deliveries { ids, before } => {
                *deliveries.start() < before || ids.range(deliveries).next().is_some()
            }
        }
    }

    /// The position, delivery and number of each live row of the piece that is doomed.
    fn find_in(self, piece: &Piece) -> Result<Vec<(u64, DeliveryId, u64)>> {
        let mut columns = vec![Technical::Delivery.column(), Technical::Row.column()];
        if let Self::ChildrenOf(_) = self {
            columns.push(Technical::ParentRow.column());
        }
        let batch = piece.group.read(&columns)?;
        let [deliveries, rows, owners] =
            [0, 1, columns.len() - 1].map(|column| integers(&batch, column));
        let mut found = Vec::new();
        for (index, position) in piece.group.positions.clone().enumerate() {
            let delivery = deliveries[index].unsigned_abs();
            let is_doomed = match self {
                Self::Rows(set) | Self::ChildrenOf(set) => {
                    set.contains(delivery, owners[index].unsigned_abs())
                }
                Self::Deliveries { ids, before } => delivery < before || ids.contains(&delivery),
            };
            if is_doomed && !piece.is_dead(position) {
                found.push((position, delivery, rows[index].unsigned_abs()));
            }
        }
        Ok(found)
    }
}

impl<'a> Shelf<'a> {
    /// That of a table in Published.
    pub fn published(
        objects: &'a dyn Objects,
        system: &Name,
        table: &'a Table,
        deadline: Deadline,
    ) -> Self {
        Self {
            objects,
            table,
            folder: data_folder(system, &table.name),
            deadline,
        }
    }

    /// Copies a file here without decoding it.
    pub fn place(&self, file: &mut LiveFile) -> Result<()> {
        let mut at = self.new_stem();
        at.key += ".parquet";
        self.objects.copy(&file.data.at, &at)?;
        file.data.at = at;
        Ok(())
    }

    /// Returns the rows that it has removed. A file gets position deletes, or is rewritten if that
    /// leaves it sparse.
    pub fn remove(&self, files: &mut Vec<LiveFile>, doomed: Doomed) -> Result<RowSet> {
        let mut removed = RowSet::default();
        for file in std::mem::take(files) {
            let Some(dead) = self.mark(&file, doomed, &mut removed)? else {
                files.push(file);
                continue;
            };
            let must_rewrite = matches!(doomed, Doomed::Deliveries { .. });
            let may_rewrite = is_sparse(dead.len(), file.data.rows) && !self.deadline.has_passed();
            if must_rewrite || may_rewrite || dead.len() == file.data.rows {
                let pieces = Piece::of(self.objects, &file, dead)?;
                files.extend(self.rewrite(pieces.into_iter().map(Ok), file.deliveries)?);
            } else {
                let deletes = Some(write_deletes(self.objects, &file.data.at, &dead)?);
                files.push(LiveFile { deletes, ..file });
            }
        }
        Ok(removed)
    }

    /// All the file's dead positions, if `doomed` adds to them.
    fn mark(
        &self,
        file: &LiveFile,
        doomed: Doomed,
        removed: &mut RowSet,
    ) -> Result<Option<RoaringTreemap>> {
        if !doomed.may_be_among(file.deliveries.clone()) {
            return Ok(None);
        }
        let mut dead = dead_positions(self.objects, file)?;
        let dead_before = dead.len();
        let pieces = Piece::of(self.objects, file, dead.clone())?;
        let find = |piece: Piece| {
            let (mut positions, mut rows) = (RoaringTreemap::new(), RowSet::default());
            for (position, delivery, row) in doomed.find_in(&piece)? {
                positions.insert(position);
                rows.insert(delivery, row);
            }
            Ok((positions, rows))
        };
        map_in_order(pieces.into_iter().map(Ok), find, |(positions, rows)| {
            dead |= positions;
            removed.add(rows);
            Ok::<_, Error>(())
        })?;
        Ok((dead.len() > dead_before).then_some(dead))
    }

    /// Writes the live rows of `pieces` anew, in their order.
    pub(super) fn rewrite(
        &self,
        mut pieces: impl Iterator<Item = Result<Piece>> + Send,
        deliveries: RangeInclusive<DeliveryId>,
    ) -> Result<Vec<LiveFile>> {
        let mut next_group = move || {
            let (mut group, mut bytes) = (Vec::new(), 0);
            while bytes < GROUP_BYTES
                && let Some(piece) = pieces.next().transpose()?
            {
                bytes += piece.live_bytes();
                group.push(piece);
            }
            Ok((!group.is_empty()).then_some(group))
        };
        let groups = std::iter::from_fn(move || next_group().transpose());
        let read = |group: Vec<Piece>| {
            let live = |piece: &Piece| Ok(piece.live(&self.table.columns)?.into_parts().1);
            group.iter().map(live).collect()
        };
        self.write(groups, read, deliveries)
    }

    /// Writes a row group for each item, from the batches of columns that `fill` makes of it.
    pub(crate) fn write<T: Send>(
        &self,
        items: impl Iterator<Item = Result<T>> + Send,
        fill: impl Fn(T) -> Result<Vec<Vec<ArrayRef>>> + Sync,
        deliveries: RangeInclusive<DeliveryId>,
    ) -> Result<Vec<LiveFile>> {
        let encoder = Encoder::new(self.table)?;
        let mut series = FileSeries::new(&encoder, self.objects, self.new_stem());
        let encode = |item| encoder.encode_batches(&fill(item)?);
        map_in_order(items, encode, |group| series.append(group, &[]))?;
        let live = |data| LiveFile {
            data,
            deletes: None,
            deliveries: deliveries.clone(),
        };
        Ok(series.finish()?.into_iter().map(live).collect())
    }

    fn new_stem(&self) -> Location {
        let Location { zone, key, .. } = &self.folder;
        zone.at(format!("{key}/{}", Uuid::now_v7().simple()))
    }
}

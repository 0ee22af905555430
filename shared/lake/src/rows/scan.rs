//! Reading the live rows of files, a row group at a time.

use std::sync::Arc;

use arrow::array::{AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Int64Type;
use roaring::RoaringTreemap;
use sluss_formats::parallel::map_in_order;
use sluss_formats::stored::{StoredGroup, row_groups};
use sluss_platform::Objects;
use sluss_spec::contract::Column;
use sluss_spec::records::LiveFile;
use sluss_spec::{Error, Result};

use super::dead_positions;

/// A row group with at least one live row.
pub struct Piece {
    pub group: StoredGroup,
    /// Of the whole file.
    dead: Arc<RoaringTreemap>,
    live_rows: u64,
}

/// Reads `columns` of the live rows. `work` runs on all cores, and `sink` in the rows' order.
pub fn scan<U: Send>(
    objects: &dyn Objects,
    files: &[LiveFile],
    columns: &[Column],
    work: impl Fn(RecordBatch) -> Result<U> + Sync,
    sink: impl FnMut(U) -> Result<()>,
) -> Result<()> {
    let read = |piece: Piece| work(piece.live(columns)?);
    map_in_order(pieces(objects, files), read, sink)
}

/// Each file is opened when its turn comes.
pub fn pieces(
    objects: &dyn Objects,
    files: &[LiveFile],
) -> impl Iterator<Item = Result<Piece>> + Send {
    files.iter().flat_map(move |file| {
        let pieces = dead_positions(objects, file).and_then(|dead| Piece::of(objects, file, dead));
        match pieces {
            Ok(pieces) => pieces.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }
    })
}

/// The values of a technical column that is never NULL.
pub fn integers(batch: &RecordBatch, column: usize) -> &[i64] {
    batch.column(column).as_primitive::<Int64Type>().values()
}

impl Piece {
    pub fn of(objects: &dyn Objects, file: &LiveFile, dead: RoaringTreemap) -> Result<Vec<Self>> {
        let dead = Arc::new(dead);
        let dead_before = |position: u64| position.checked_sub(1).map_or(0, |last| dead.rank(last));
        let piece = |group: StoredGroup| Self {
            live_rows: group.rows() + dead_before(group.positions.start)
                - dead_before(group.positions.end),
            dead: dead.clone(),
            group,
        };
        let pieces = row_groups(objects, &file.data.at)?.into_iter().map(piece);
        Ok(pieces.filter(|piece| piece.live_rows > 0).collect())
    }

    pub fn live(&self, columns: &[Column]) -> Result<RecordBatch> {
        let batch = self.group.read(columns)?;
        if self.live_rows == self.group.rows() {
            return Ok(batch);
        }
        let positions = &self.group.positions;
        let mut is_live = BooleanBufferBuilder::new(batch.num_rows());
        is_live.append_n(batch.num_rows(), true);
        let mut dead = self.dead.iter();
        dead.advance_to(positions.start);
        for position in dead.take_while(|position| *position < positions.end) {
            is_live.set_bit((position - positions.start) as usize, false);
        }
        filter_record_batch(&batch, &BooleanArray::new(is_live.finish(), None))
            .map_err(Error::internal)
    }

    pub fn is_dead(&self, position: u64) -> bool {
        self.dead.contains(position)
    }

    /// About how much memory its live rows take.
    pub fn live_bytes(&self) -> u64 {
        self.group.decoded_bytes() / self.group.rows() * self.live_rows
    }
}

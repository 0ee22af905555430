//! Writes an extract's batches to Landing, in parts of a bounded size.

use arrow::array::ArrayRef;
use sluss_formats::extract::{ExtractColumn, ExtractWriter, Stamp, Unfit};
use sluss_platform::{ObjectInfo, Platform};
use sluss_spec::Result;
use sluss_spec::records::Zone;

use crate::{ExportJob, Extract};

/// Leaves room under 2 GB for the open row group, one more record and the footer.
const PART_BYTES: u64 = 1_800_000_000;

/// Rows of the source, as an array for each column.
pub(crate) struct Batch {
    pub rows: usize,
    pub arrays: Vec<ArrayRef>,
    pub unfit: Vec<Unfit>,
}

/// What all parts of one extract share. The source is read as numbered ranges, on any threads.
pub(crate) struct Parts<'a> {
    platform: &'a Platform,
    job: &'a ExportJob<'a>,
    columns: Vec<ExtractColumn>,
    stamp: Stamp,
}

impl<'a> Parts<'a> {
    pub fn new(platform: &'a Platform, job: &'a ExportJob, columns: Vec<ExtractColumn>) -> Self {
        let stamp = Stamp {
            scheduled_at: job.slot,
            exported_at: platform.clock.now(),
            service: job.connection.add_service_col_val.clone(),
        };
        Self {
            platform,
            job,
            columns,
            stamp,
        }
    }

    pub fn range(&self, range: usize) -> RangeWriter<'_> {
        RangeWriter {
            parts: self,
            open: None,
            written: WrittenRange {
                range,
                parts: Vec::new(),
                rows: 0,
            },
        }
    }

    pub fn finish(&self, mut ranges: Vec<WrittenRange>) -> Result<Extract> {
        ranges.sort_by_key(|written| written.range);
        let rows = ranges.iter().map(|written| written.rows).sum();
        let mut parts: Vec<_> = ranges.into_iter().flat_map(|range| range.parts).collect();
        if parts.is_empty() {
            // It still says what the columns are.
            parts.push(self.create(0, 0)?.finish()?);
        }
        Ok(Extract { parts, rows })
    }

    fn create(&self, range: usize, part: usize) -> Result<ExtractWriter> {
        let key = format!("{}part-{range:03}-{part:04}.parquet", self.job.prefix);
        let upload = self.platform.objects.create(&Zone::Landing.at(key))?;
        ExtractWriter::new(upload, &self.columns, self.stamp.clone())
    }
}

pub(crate) struct WrittenRange {
    range: usize,
    parts: Vec<ObjectInfo>,
    rows: u64,
}

pub(crate) struct RangeWriter<'a> {
    parts: &'a Parts<'a>,
    open: Option<ExtractWriter>,
    written: WrittenRange,
}

impl RangeWriter<'_> {
    pub fn write(&mut self, batch: Batch) -> Result<()> {
        let written = &mut self.written;
        let part = match &mut self.open {
            Some(part) => part,
            closed => closed.insert(self.parts.create(written.range, written.parts.len())?),
        };
        part.write(batch.rows, batch.arrays, &batch.unfit)?;
        written.rows += batch.rows as u64;
        self.parts.job.progress.advance(batch.rows as u64);
        if part.bytes_written() >= PART_BYTES {
            self.close_part()?;
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.written.rows == 0
    }

    pub fn finish(mut self) -> Result<WrittenRange> {
        self.close_part()?;
        Ok(self.written)
    }

    fn close_part(&mut self) -> Result<()> {
        if let Some(part) = self.open.take() {
            self.written.parts.push(part.finish()?);
        }
        Ok(())
    }
}

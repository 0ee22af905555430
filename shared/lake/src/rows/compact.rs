//! Joins small files and rewrites those with many dead rows, so that a table has few files however
//! many commits it has had.

use std::ops::Range;

use sluss_spec::Result;
use sluss_spec::records::LiveFile;

use super::{Shelf, pieces};

/// Neighbours smaller than a tier are joined, so a row is rewritten a few times for each tier.
const TIER_BYTES: [u64; 4] = [64 << 10, 512 << 10, 4 << 20, 32 << 20];
const JOINED_FILES: usize = 16;
/// Bounds the work between two looks at the deadline.
const MOST_JOINED_FILES: usize = 64;
const MOST_DEAD_PERCENT: u64 = 30;

pub(super) fn is_sparse(dead: u64, rows: u64) -> bool {
    dead * 100 > rows * MOST_DEAD_PERCENT
}

pub fn needs_compaction(files: &[LiveFile]) -> bool {
    next_run(files).is_some()
}

impl Shelf<'_> {
    /// Rows keep their order. At the deadline this stops, with at least one step done.
    pub fn compact(&self, files: &mut Vec<LiveFile>) -> Result<()> {
        while let Some(run) = next_run(files) {
            let old = &files[run.clone()];
            let first = old.iter().map(|file| *file.deliveries.start()).min();
            let last = old.iter().map(|file| *file.deliveries.end()).max();
            let deliveries = first.unwrap_or(0)..=last.unwrap_or(0);
            let new = self.rewrite(pieces(self.objects, old), deliveries)?;
            files.splice(run, new);
            if self.deadline.has_passed() {
                break;
            }
        }
        Ok(())
    }
}

fn next_run(files: &[LiveFile]) -> Option<Range<usize>> {
    let sparse = |file: &LiveFile| is_sparse(file.data.rows - file.live_rows(), file.data.rows);
    let sizes: Vec<u64> = files.iter().map(|file| file.data.bytes).collect();
    small_run(&sizes).or_else(|| files.iter().position(sparse).map(|index| index..index + 1))
}

fn small_run(sizes: &[u64]) -> Option<Range<usize>> {
    let mut wanted = JOINED_FILES;
    for tier in TIER_BYTES {
        let mut start = 0;
        for run in sizes.split(|bytes| *bytes >= tier) {
            if run.len() >= wanted {
                return Some(start..start + run.len().min(MOST_JOINED_FILES));
            }
            start += run.len() + 1;
        }
        // Or else a few files of this tier would be rewritten for each few of the one below.
        wanted += JOINED_FILES / 2;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_commits_leave_few_files_and_rewrite_each_byte_a_few_times() {
        for bytes in [2 << 10, 50 << 10, 3 << 20] {
            let (mut sizes, mut rewritten) = (Vec::new(), 0);
            for _ in 0..10_000 {
                sizes.push(bytes);
                while let Some(run) = small_run(&sizes) {
                    let joined = sizes[run.clone()].iter().sum();
                    rewritten += joined;
                    sizes.splice(run, [joined]);
                }
                assert!(sizes.iter().filter(|size| **size < 32 << 20).count() < 40);
            }
            assert!(rewritten <= 8 * 10_000 * bytes, "{bytes}: {rewritten}");
        }
    }
}

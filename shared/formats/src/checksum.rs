//! `__checksum`, recipe 1.
//!
//! Starting from 0, each value of a row is hashed in turn by XXH3 (64 bits), seeded with the hash
//! so far. XXH3 mixes in the length, so no two ways of dividing the same bytes agree. A NULL is the
//! empty value under the complemented seed. Numbers, dates and times are hashed as their
//! little-endian bytes in Arrow.

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::DataType as ArrowType;
use sluss_spec::{Error, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(crate) const RECIPE: &str = "1";

pub(crate) fn checksums(columns: &[ArrayRef], rows: usize) -> Result<Int64Array> {
    let mut hashes = vec![0; rows];
    for column in columns {
        match column.data_type() {
            ArrowType::Utf8 => {
                let texts = column.as_string::<i32>();
                mix(&mut hashes, column, |row| texts.value(row).as_bytes());
            }
            ArrowType::Binary => {
                let blobs = column.as_binary::<i32>();
                mix(&mut hashes, column, |row| blobs.value(row));
            }
            ArrowType::Boolean => {
                let flags = column.as_boolean();
                mix(&mut hashes, column, |row| {
                    if flags.value(row) { &[1] } else { &[0] }
                });
            }
            fixed => match fixed.primitive_width() {
                Some(4) => mix_fixed::<4>(&mut hashes, column),
                Some(8) => mix_fixed::<8>(&mut hashes, column),
                Some(16) => mix_fixed::<16>(&mut hashes, column),
                _ => return Err(Error::internal(format!("no checksum for {fixed}"))),
            },
        }
    }
    Ok(Int64Array::from_iter_values(
        hashes.into_iter().map(u64::cast_signed),
    ))
}

fn mix_fixed<const WIDTH: usize>(hashes: &mut [u64], column: &dyn Array) {
    let data = column.to_data();
    let (values, _) = data.buffers()[0][data.offset() * WIDTH..].as_chunks::<WIDTH>();
    mix(hashes, column, |row| &values[row]);
}

fn mix<'a>(hashes: &mut [u64], column: &dyn Array, value: impl Fn(usize) -> &'a [u8]) {
    let nulls = column.nulls();
    for (row, hash) in hashes.iter_mut().enumerate() {
        *hash = if nulls.is_some_and(|nulls| nulls.is_null(row)) {
            xxh3_64_with_seed(&[], !*hash)
        } else {
            xxh3_64_with_seed(value(row), *hash)
        };
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Arc;

    use arrow::array::StringArray;

    use super::*;

    #[test]
    fn rows_that_look_alike_get_different_checksums() {
        let rows = [
            (Some("a,"), Some("b")),
            (Some("a"), Some(",b")),
            (None, Some("")),
            (Some(""), None),
            (Some(""), Some("")),
            (None, None),
            (Some("se"), None),
            (Some("SE"), None),
        ];
        let first: ArrayRef = Arc::new(StringArray::from_iter(rows.map(|row| row.0)));
        let second: ArrayRef = Arc::new(StringArray::from_iter(rows.map(|row| row.1)));
        let sums = checksums(&[first, second], rows.len()).unwrap();
        assert_eq!(
            sums.values().iter().collect::<HashSet<_>>().len(),
            rows.len()
        );
    }
}

//! A column's profile, gathered a batch at a time.

use std::cmp::{Ordering, Reverse};

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, GenericByteArray};
use arrow::datatypes::{
    ArrowNativeTypeOp, ByteArrayType, Date32Type, Decimal128Type, Float64Type, Int64Type,
    TimestampMicrosecondType, ToByteSlice,
};
use cardinality_estimator::CardinalityEstimator;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sluss_spec::DataType;
use sluss_spec::records::{ColumnProfile, CommonValue, Lengths, ValueProfile};
use xxhash_rust::xxh3::xxh3_64;

use crate::columns::value_text;

/// So many distinct values are counted one by one.
const MOST_COUNTED: usize = 256;
const MOST_SHOWN: usize = 10;
const LONGEST_SHOWN_BYTES: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
pub struct Tally {
    data_type: DataType,
    is_sensitive: bool,
    values: u64,
    nulls: u64,
    empties: u64,
    distinct: CardinalityEstimator<u64>,
    /// By their hashes.
    counted: HashMap<u64, Counted>,
    /// Whether any value went uncounted.
    has_overflowed: bool,
    minimum: Option<Extreme>,
    maximum: Option<Extreme>,
    /// Of numbers, or of lengths.
    #[serde(with = "float_bits")]
    sum: f64,
    lengths: Option<(u64, u64)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Counted {
    count: u64,
    text: String,
}

#[derive(Clone, PartialEq, PartialOrd, Serialize, Deserialize)]
struct Extreme {
    rank: Rank,
    text: String,
}

#[derive(Clone, PartialEq, PartialOrd, Serialize, Deserialize)]
enum Rank {
    Whole(i128),
    Bytes(Vec<u8>),
}

impl Tally {
    pub fn new(data_type: DataType, is_sensitive: bool) -> Self {
        Self {
            data_type,
            is_sensitive,
            values: 0,
            nulls: 0,
            empties: 0,
            distinct: CardinalityEstimator::new(),
            counted: HashMap::default(),
            has_overflowed: false,
            minimum: None,
            maximum: None,
            sum: 0.0,
            lengths: None,
        }
    }

    pub fn add(&mut self, array: &ArrayRef) {
        self.nulls += array.null_count() as u64;
        self.values += (array.len() - array.null_count()) as u64;
        match self.data_type {
            _ if array.null_count() == array.len() => {}
            DataType::Varchar(_) | DataType::Time | DataType::Json => {
                let texts = array.as_string::<i32>();
                match texts.is_ascii() {
                    true => self.add_bytes(texts, <[u8]>::len),
                    false => self.add_bytes(texts, characters),
                }
            }
            DataType::Binary => self.add_bytes(array.as_binary::<i32>(), <[u8]>::len),
            DataType::Integer => {
                self.add_numbers::<Int64Type>(array, |n| Rank::Whole(n.into()), |n| n as f64)
            }
            DataType::Decimal { .. } => {
                self.add_numbers::<Decimal128Type>(array, Rank::Whole, approximate)
            }
            DataType::Float => self.add_numbers::<Float64Type>(array, float_rank, |n| n),
            DataType::Date => {
                self.add_numbers::<Date32Type>(array, |n| Rank::Whole(n.into()), |_| 0.0)
            }
            DataType::Timestamp | DataType::TimestampTz => {
                self.add_numbers::<TimestampMicrosecondType>(
                    array,
                    |n| Rank::Whole(n.into()),
                    |_| 0.0,
                );
            }
            DataType::Boolean => {
                let flags = array.as_boolean();
                for_each_valid(array, |row| {
                    let flag = u8::from(flags.value(row));
                    if self.count(xxh3_64(&[flag]), array, row) {
                        self.stretch(Rank::Whole(flag.into()), array, row);
                    }
                });
            }
        }
    }

    fn add_numbers<T: ArrowPrimitiveType>(
        &mut self,
        array: &ArrayRef,
        rank: impl Fn(T::Native) -> Rank,
        as_float: impl Fn(T::Native) -> f64,
    ) {
        let numbers = array.as_primitive::<T>().values();
        let mut extremes = Extremes::default();
        let mut sum = 0.0;
        for_each_valid(array, |row| {
            let number = numbers[row];
            sum += as_float(number);
            if self.count(xxh3_64(number.to_byte_slice()), array, row) {
                extremes.add(number, row, ArrowNativeTypeOp::compare);
            }
        });
        self.sum += sum;
        for (number, row) in extremes.both() {
            self.stretch(rank(number), array, row);
        }
    }

    fn add_bytes<T: ByteArrayType<Offset = i32>>(
        &mut self,
        array: &GenericByteArray<T>,
        length: impl Fn(&[u8]) -> usize,
    ) {
        let (offsets, bytes) = (array.value_offsets(), array.value_data());
        let (mut extremes, mut lengths) = (Extremes::default(), (usize::MAX, 0));
        let (mut total_length, mut empties) = (0, 0);
        for_each_valid(array, |row| {
            let value = &bytes[offsets[row] as usize..offsets[row + 1] as usize];
            let length = length(value);
            total_length += length;
            empties += u64::from(length == 0);
            lengths = (lengths.0.min(length), lengths.1.max(length));
            if self.count(xxh3_64(value), array, row) {
                extremes.add(value, row, compare_bytes);
            }
        });
        self.sum += total_length as f64;
        self.empties += empties;
        self.stretch_lengths(Some((lengths.0 as u64, lengths.1 as u64)));
        for (value, row) in extremes.both() {
            self.stretch(
                Rank::Bytes(value[..value.len().min(LONGEST_SHOWN_BYTES)].to_vec()),
                array,
                row,
            );
        }
    }

    /// Returns whether the value may be new.
    #[inline(always)]
    fn count(&mut self, hash: u64, array: &dyn Array, row: usize) -> bool {
        if let Some(counted) = self.counted.get_mut(&hash) {
            counted.count += 1;
            return false;
        }
        self.distinct.insert_hash(hash);
        if self.counted.len() < MOST_COUNTED {
            self.start_counting(hash, array, row);
        } else {
            self.has_overflowed = true;
        }
        true
    }

    #[cold]
    fn start_counting(&mut self, hash: u64, array: &dyn Array, row: usize) {
        let text = self.shown(array, row);
        self.counted.insert(hash, Counted { count: 1, text });
    }

    fn shown(&self, array: &dyn Array, row: usize) -> String {
        let text = value_text(array, self.data_type, row);
        text[..text.floor_char_boundary(LONGEST_SHOWN_BYTES)].to_owned()
    }

    fn stretch(&mut self, rank: Rank, array: &dyn Array, row: usize) {
        let text = self.shown(array, row);
        self.stretch_to(Extreme { rank, text });
    }

    fn stretch_to(&mut self, value: Extreme) {
        if self.minimum.as_ref().is_none_or(|minimum| value < *minimum) {
            self.minimum = Some(value.clone());
        }
        if self.maximum.as_ref().is_none_or(|maximum| value > *maximum) {
            self.maximum = Some(value);
        }
    }

    fn stretch_lengths(&mut self, more: Option<(u64, u64)>) {
        self.lengths = self
            .lengths
            .into_iter()
            .chain(more)
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }

    pub fn merge(&mut self, other: Self) {
        self.values += other.values;
        self.nulls += other.nulls;
        self.empties += other.empties;
        self.sum += other.sum;
        self.has_overflowed |= other.has_overflowed;
        self.distinct.merge(&other.distinct);
        self.stretch_lengths(other.lengths);
        other
            .minimum
            .into_iter()
            .chain(other.maximum)
            .for_each(|value| self.stretch_to(value));
        // Among many distinct values, one that has been seen once is not worth a place.
        let is_crowded = other.has_overflowed && self.counted.len() >= MOST_COUNTED;
        for (hash, more) in other.counted {
            match self.counted.get_mut(&hash) {
                Some(counted) => counted.count += more.count,
                None if is_crowded && more.count == 1 => {}
                None => drop(self.counted.insert(hash, more)),
            }
        }
        if self.counted.len() > MOST_COUNTED * 2 {
            let ranks = self
                .counted
                .iter()
                .map(|(hash, counted)| (Reverse(counted.count), *hash));
            let mut ranks: Vec<_> = ranks.collect();
            let (_, first_rare, _) = ranks.select_nth_unstable(MOST_COUNTED);
            (self.counted).retain(|hash, counted| (Reverse(counted.count), *hash) < *first_rare);
            self.has_overflowed = true;
        }
    }

    fn commonest(&self) -> impl Iterator<Item = &Counted> {
        let mut counted: Vec<_> = self.counted.values().collect();
        counted.sort_by_key(|counted| (Reverse(counted.count), &counted.text));
        counted.into_iter()
    }

    pub fn profile(&self, name: &str) -> ColumnProfile {
        let distinct = match self.has_overflowed {
            true => (self.distinct.estimate() as u64).min(self.values),
            false => self.counted.len() as u64,
        };
        ColumnProfile {
            name: name.to_owned(),
            data_type: self.data_type,
            nulls: self.nulls,
            empties: self.empties,
            distinct,
            values: (!self.is_sensitive).then(|| self.value_profile()),
        }
    }

    fn value_profile(&self) -> ValueProfile {
        let average = self.sum / self.values as f64;
        let mean = match self.data_type {
            DataType::Integer | DataType::Float => average,
            DataType::Decimal { scale, .. } => average / 10f64.powi(scale.into()),
            _ => f64::NAN,
        };
        let stands_out = |counted: &&Counted| counted.count > 1 || !self.has_overflowed;
        let common = |counted: &Counted| CommonValue {
            value: counted.text.clone(),
            count: counted.count,
        };
        ValueProfile {
            minimum: self.minimum.clone().map(|minimum| minimum.text),
            maximum: self.maximum.clone().map(|maximum| maximum.text),
            mean: mean.is_finite().then_some(mean),
            lengths: self.lengths.map(|(minimum, maximum)| Lengths {
                minimum,
                maximum,
                mean: average,
            }),
            commonest: self
                .commonest()
                .filter(stands_out)
                .take(MOST_SHOWN)
                .map(common)
                .collect(),
            commonest_is_exact: !self.has_overflowed,
        }
    }
}

/// The least and the greatest value of a batch, each with its row.
struct Extremes<T>(Option<[(T, usize); 2]>);

impl<T> Default for Extremes<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Copy + PartialEq> Extremes<T> {
    #[inline(always)]
    fn add(&mut self, value: T, row: usize, compare: impl Fn(T, T) -> Ordering) {
        let [least, greatest] = self.0.get_or_insert([(value, row); 2]);
        if compare(value, least.0).is_lt() {
            *least = (value, row);
        } else if compare(value, greatest.0).is_gt() {
            *greatest = (value, row);
        }
    }

    fn both(self) -> impl Iterator<Item = (T, usize)> {
        self.0.into_iter().flatten()
    }
}

#[inline(always)]
fn for_each_valid(array: &dyn Array, visit: impl FnMut(usize)) {
    match array.nulls() {
        Some(nulls) => nulls.valid_indices().for_each(visit),
        None => (0..array.len()).for_each(visit),
    }
}

/// Most values differ in their first eight bytes, which saves a call to compare the rest.
#[inline(always)]
fn compare_bytes(a: &[u8], b: &[u8]) -> Ordering {
    match (a.first_chunk(), b.first_chunk()) {
        (Some(a), Some(b)) if a != b => u64::from_be_bytes(*a).cmp(&u64::from_be_bytes(*b)),
        _ => a.cmp(b),
    }
}

/// In the order of `total_cmp`, where NaN is past infinity.
fn float_rank(float: f64) -> Rank {
    let bits = float.to_bits().cast_signed();
    Rank::Whole(if bits < 0 { bits ^ i64::MAX } else { bits }.into())
}

/// JSON has no NaN or infinity.
mod float_bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(float: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(float.to_bits())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        u64::deserialize(deserializer).map(f64::from_bits)
    }
}

fn characters(text: &[u8]) -> usize {
    text.iter().filter(|byte| (**byte as i8) >= -0x40).count()
}

/// Near enough for a mean. Converting all 128 bits at once is a slow call.
#[inline(always)]
fn approximate(number: i128) -> f64 {
    let low = number as i64;
    let high = ((number - i128::from(low)) >> 64) as i64;
    high as f64 * 2f64.powi(64) + low as f64
}

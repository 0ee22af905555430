//! An object as the Parquet reader wants it.

use std::cell::Cell;
use std::io::Read;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once, OnceLock};

use bytes::{Buf, Bytes};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, Length};
use sluss_platform::Object;
use sluss_spec::{Error, Result};

#[derive(Clone)]
pub struct ObjectBytes {
    object: Arc<dyn Object>,
    /// A range that has been fetched in one go, and where it starts.
    window: (u64, Bytes),
    /// The reader turns errors into text, so a failure to fetch is kept here, where it can be told
    /// from a broken file.
    failure: Arc<OnceLock<Error>>,
}

impl ObjectBytes {
    pub fn new(object: Arc<dyn Object>) -> Self {
        Self {
            object,
            window: (0, Bytes::new()),
            failure: Arc::default(),
        }
    }

    pub fn with_window(&self, range: Range<u64>) -> Result<Self> {
        Ok(Self {
            window: (range.start, self.object.read_range(range)?),
            ..self.clone()
        })
    }

    /// Runs the Parquet reader, which panics on some broken files.
    pub fn reading<T, E: ToString>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T> {
        let cause = match catch_quietly(read) {
            Ok(Ok(read)) => return Ok(read),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "its content contradicts itself".to_owned(),
        };
        Err(self.failure.get().cloned().unwrap_or_else(|| {
            Error::data("the Parquet file is cut short or damaged")
                .detail(cause)
                .remedy("have the file sent again")
        }))
    }

    fn in_window(&self, start: u64) -> Option<Bytes> {
        let (window_start, window) = &self.window;
        let offset = usize::try_from(start.checked_sub(*window_start)?).ok()?;
        (offset < window.len()).then(|| window.slice(offset..))
    }

    fn fetched<T>(&self, result: Result<T>) -> ParquetResult<T> {
        result
            .map_err(|error| ParquetError::General(self.failure.get_or_init(|| error).to_string()))
    }

    pub fn check_within(&self, end: Option<u64>) -> ParquetResult<u64> {
        end.filter(|end| *end <= self.len())
            .ok_or_else(|| ParquetError::EOF("it points past its end".to_owned()))
    }
}

/// Catches a panic without its message being printed, as the caller reports it as an error.
fn catch_quietly<T>(run: impl FnOnce() -> T) -> std::thread::Result<T> {
    thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CATCHING.get() {
                usual(panic);
            }
        }));
    });
    IS_CATCHING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    IS_CATCHING.set(false);
    result
}

impl Length for ObjectBytes {
    fn len(&self) -> u64 {
        self.object.info().bytes
    }
}

impl ChunkReader for ObjectBytes {
    type T = Box<dyn Read + Send>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        if let Some(bytes) = self.in_window(start) {
            return Ok(Box::new(bytes.reader()));
        }
        let stream = self.fetched(self.object.stream_from(self.check_within(Some(start))?))?;
        Ok(Box::new(std::io::BufReader::new(stream)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        match self.in_window(start).filter(|bytes| length <= bytes.len()) {
            Some(bytes) => Ok(bytes.slice(..length)),
            None => {
                let end = self.check_within(start.checked_add(length as u64))?;
                self.fetched(self.object.read_range(start..end))
            }
        }
    }
}

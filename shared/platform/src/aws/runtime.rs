//! The threads that drive the SDK's sockets and timers while callers block.

use std::io;

use tokio::runtime::{Builder, Handle};
use tokio::task::JoinHandle;
use tokio::task::coop::unconstrained;

const THREADS: usize = 2;

pub struct Runtime {
    handle: Handle,
    /// `None` only while it is dropped.
    owned: Option<tokio::runtime::Runtime>,
}

impl Runtime {
    pub fn start() -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(THREADS)
            .thread_name("aws")
            .enable_all()
            .build()?;
        Ok(Self {
            handle: runtime.handle().clone(),
            owned: Some(runtime),
        })
    }

    /// Tokio's own `block_on` panics inside another runtime, which is where an operator with an
    /// asynchronous driver writes its rows. That runtime's budget must not stop the future either.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let _entered = self.handle.enter();
        pollster::block_on(unconstrained(Box::pin(future)))
    }

    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.handle.spawn(future)
    }
}

impl Drop for Runtime {
    /// A plain drop panics inside another runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.owned.take() {
            runtime.shutdown_background();
        }
    }
}

//! Lets a caller follow long work and stop it.

use crate::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// The time between reports of progress. Work that ends sooner reports none.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Clones share their state.
#[derive(Clone, Default)]
pub struct Control {
    is_cancelled: Arc<AtomicBool>,
    /// The bits of the fraction that is done.
    done: Arc<AtomicU64>,
}

/// Stops the work when nobody waits for it any more.
pub struct CancelOnDrop(Control);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Control {
    /// Setting the flag cancels the work, which a signal handler can do.
    pub fn cancelled_by(flag: Arc<AtomicBool>) -> Control {
        Control { is_cancelled: flag, done: Arc::default() }
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub fn cancel_on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.clone())
    }

    pub fn check(&self) -> Result<(), Error> {
        if self.is_cancelled.load(Ordering::Relaxed) { Err(Error::cancelled()) } else { Ok(()) }
    }

    /// Does the work, and meanwhile reports how much is done, from 0 to 1.
    ///
    /// Each report is above the last, and none comes after the return. Reports have a thread of
    /// their own, so they may block, and a step of the work never reads a clock.
    pub fn follow<T>(&self, report: Option<impl FnMut(f64) + Send>, work: impl FnOnce() -> T) -> T {
        let Some(mut report) = report else { return work() };
        let (working, ended) = channel::<()>();
        let watch = move || {
            let mut reported = 0.0;
            while ended.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let done = f64::from_bits(self.done.load(Ordering::Relaxed));
                if done > reported && self.check().is_ok() {
                    reported = done;
                    report(done);
                }
            }
        };
        std::thread::scope(|scope| {
            // Work is still worth doing if the system has no thread to spare for its reports.
            let _ = std::thread::Builder::new().spawn_scoped(scope, watch);
            let _working = working;
            work()
        })
    }

    pub fn step(&self, done: usize, total: usize) -> Result<(), Error> {
        // Positive floats are in the order of their bits.
        self.done.fetch_max((done as f64 / total.max(1) as f64).to_bits(), Ordering::Relaxed);
        self.check()
    }
}

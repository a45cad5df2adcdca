//! Long calls, which leave the GIL to other threads and stop on Ctrl-C.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use batc::{Error, Watch};
use pyo3::prelude::*;

use crate::errors::OrRaise;

/// The time between looks for a signal.
const PATIENCE: Duration = Duration::from_millis(50);
/// What a program's main thread has, and so the command line.
const STACK_BYTES: usize = 8 << 20;

/// Python handles signals only on its main thread, so `work` gets a thread of its own while this
/// one looks out for them. An interrupted call returns at once, and its thread ends when the work
/// next consults its watch.
pub fn wait_for<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(Watch) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let watch = Watch::default();
    let (sender, receiver) = mpsc::channel();
    let workers_watch = watch.clone();
    thread::Builder::new()
        .name("batc".to_owned())
        .stack_size(STACK_BYTES)
        .spawn(move || {
            let work = panic::AssertUnwindSafe(|| work(workers_watch));
            // After an interruption nobody is listening.
            drop(sender.send(panic::catch_unwind(work)));
        })?;
    match receive(py, receiver).inspect_err(|_| watch.cancel())? {
        Ok(result) => result.or_raise(),
        Err(payload) => panic::resume_unwind(payload),
    }
}

/// It never attaches anew, which would panic in a daemon thread once Python is shutting down.
fn receive<T: Send>(py: Python, mut receiver: Receiver<T>) -> PyResult<T> {
    loop {
        // Only a unique reference to a receiver may cross to where the GIL is released.
        let receiver = &mut receiver;
        match py.detach(move || receiver.recv_timeout(PATIENCE)) {
            Ok(outcome) => return Ok(outcome),
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted).or_raise(),
        }
    }
}

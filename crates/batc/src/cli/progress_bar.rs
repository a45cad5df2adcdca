//! A progress bar on a terminal, for work that takes over a second.

use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::Watch;

const PATIENCE: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(100);
const TICKS: f64 = 1000.0;

/// Runs `work`, showing how far `watch` has got.
pub fn showing<T>(watch: &Watch, work: impl FnOnce() -> T) -> T {
    if !stderr().is_terminal() {
        return work();
    }
    std::thread::scope(|scope| {
        // Dropping the sender, as `work` returns, ends the bar.
        let (_working, finished) = channel();
        scope.spawn(move || show(watch, &finished));
        work()
    })
}

fn show(watch: &Watch, finished: &Receiver<()>) {
    let goes_on_after = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !goes_on_after(PATIENCE) {
        return;
    }
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left");
    let bar = ProgressBar::new(TICKS as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    while goes_on_after(REFRESH) {
        if let Some(fraction) = watch.fraction() {
            bar.set_position((fraction * TICKS) as u64);
        }
    }
    bar.finish_and_clear();
}

//! A progress bar on the terminal, and Ctrl-C.

use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use stockflow_api::Control;

const STEPS: f64 = 1000.0;

/// The first interrupt asks the work to stop, and a second ends the process.
pub fn follow<T>(work: impl FnOnce(Control) -> T) -> T {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // Where a handler cannot be set, the signal ends the process as it always does.
        let _ = signal_hook::flag::register_conditional_default(signal, interrupted.clone());
        let _ = signal_hook::flag::register(signal, interrupted.clone());
    }
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left");
    let bar =
        ProgressBar::new(STEPS as u64).with_style(style.unwrap_or(ProgressStyle::default_bar()));
    let report = |done| bar.set_position((done * STEPS) as u64);
    let control = Control::cancelled_by(interrupted);
    let outcome = control.follow(Some(report), || work(control.clone()));
    bar.finish_and_clear();
    outcome
}

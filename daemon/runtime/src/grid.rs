//! The times of a run.

use crate::error::{Error, ErrorKind};
use crate::limits;
use crate::method::Method;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub start: f64,
    pub stop: f64,
    pub dt: f64,
    pub method: Method,
    pub steps: usize,
    /// Every so many steps has a row of results, and so has the last.
    pub steps_per_row: usize,
}

impl Grid {
    pub fn rows(&self) -> usize {
        self.steps.div_ceil(self.steps_per_row) + 1
    }

    /// The time of a row of results.
    pub fn row_time(&self, row: usize) -> f64 {
        self.time(row.saturating_mul(self.steps_per_row).min(self.steps) as f64)
    }

    /// Where DT is 1/n it divides by n, so that the third step of 0.1 is 0.3.
    #[inline(always)]
    pub(crate) fn time(&self, steps: f64) -> f64 {
        let per_unit = (1.0 / self.dt).round();
        self.start + if 1.0 / per_unit == self.dt { steps / per_unit } else { steps * self.dt }
    }
}

#[derive(Clone, Copy)]
pub enum TimeSpec {
    Start,
    Stop,
    Dt,
    SaveInterval,
}

pub struct TimeFault {
    pub spec: TimeSpec,
    pub error: Error,
}

/// What is wrong with a run's times, if anything.
pub fn time_fault(start: f64, stop: f64, dt: f64) -> Option<TimeFault> {
    let fault = |spec, kind, message| Some(TimeFault { spec, error: Error { kind, message } });
    let invalid = ErrorKind::InvalidTimes;
    if !start.is_finite() {
        fault(TimeSpec::Start, invalid, format!("the start time is {start}"))
    } else if !(stop.is_finite() && stop >= start) {
        fault(TimeSpec::Stop, invalid, format!("the run stops at {stop}, but starts at {start}"))
    } else if !(dt.is_finite() && dt > 0.0) {
        fault(TimeSpec::Dt, invalid, format!("DT is {dt}, but must be a positive number"))
    } else if (stop - start) / dt > limits::STEPS as f64 {
        let message = format!("the run has more than {} steps", limits::STEPS);
        fault(TimeSpec::Dt, ErrorKind::LimitExceeded, message)
    } else {
        None
    }
}

/// The times that fall between steps, and what becomes of each.
pub fn off_grid(
    start: f64,
    stop: f64,
    dt: f64,
    save_interval: Option<f64>,
) -> Vec<(TimeSpec, String)> {
    // Ten digits tell two times apart, and hide the noise of a product.
    let shown = |time: f64| format!("{time:.9e}").parse().unwrap_or(time);
    let mut faults = Vec::new();
    let length = (stop - start) / dt;
    let steps = (length + 1e-6).floor();
    if length - steps > 1e-6 {
        let last = shown(start + steps * dt);
        let message =
            format!("the stop time {stop} falls between steps, so the run ends at {last}");
        faults.push((TimeSpec::Stop, message));
    }
    // Files give a third as 0.333333.
    if let Some(interval) = save_interval.filter(|&interval| interval > dt)
        && let used = (interval / dt).round() * dt
        && (used - interval).abs() > 1e-4 * interval
    {
        let used = shown(used);
        let message =
            format!("the save interval {interval} is no multiple of DT, so rows are {used} apart");
        faults.push((TimeSpec::SaveInterval, message));
    }
    faults
}

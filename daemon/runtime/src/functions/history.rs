//! Functions of the values that something has had so far in a run.

use crate::numeric::find_root;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HistoryFunction {
    Derivative,
    ValueAt,
    Integral,
    Mean,
    Largest,
    Smallest,
    RateOfReturn,
}

/// A value at each step of the run so far, the current one last.
pub(crate) struct History<'a> {
    pub values: &'a [f64],
    pub start: f64,
    pub dt: f64,
}

impl HistoryFunction {
    pub(crate) fn apply(self, history: &History<'_>, arguments: &[f64]) -> f64 {
        let sum = |values: &[f64]| values.iter().sum::<f64>();
        let result = match (self, arguments) {
            (Self::Derivative, &[order]) => Some(history.derivative(order.round() as usize)),
            // Any run but 0 is an earlier one, and there are none.
            (Self::ValueAt, &[time, 0.0]) => Some(history.value_at(time)),
            (Self::Integral, &[from, to]) => {
                history.window(from, to).map(|values| history.dt * sum(values))
            }
            (Self::Mean, &[from, to]) => {
                history.window(from, to).map(|values| sum(values) / values.len() as f64)
            }
            (Self::Largest, &[from, to]) => history
                .window(from, to)
                .map(|values| values.iter().copied().fold(f64::NAN, f64::max)),
            (Self::Smallest, &[from, to]) => history
                .window(from, to)
                .map(|values| values.iter().copied().fold(f64::NAN, f64::min)),
            (Self::RateOfReturn, &[missing]) => history.rate_of_return().or(Some(missing)),
            _ => None,
        };
        result.unwrap_or(f64::NAN)
    }
}

impl History<'_> {
    fn derivative(&self, order: usize) -> f64 {
        if order >= self.values.len() {
            return 0.0;
        }
        let mut values = SmallVec::<[f64; 8]>::from(&self.values[self.values.len() - order - 1..]);
        for remaining in (1..=order).rev() {
            for index in 0..remaining {
                values[index] = (values[index + 1] - values[index]) / self.dt;
            }
        }
        values[0]
    }

    fn value_at(&self, time: f64) -> f64 {
        let step = (time - self.start) / self.dt;
        if step.is_nan() {
            f64::NAN
        } else if step < -1e-6 || step > self.values.len() as f64 - 1.0 + 1e-6 {
            0.0
        } else {
            self.values[step.round() as usize]
        }
    }

    /// The values from one time to another, both included, unless there are none.
    fn window(&self, from: f64, to: f64) -> Option<&[f64]> {
        let first = ((from - self.start) / self.dt - 1e-6).ceil() as usize;
        let end = (((to - self.start) / self.dt + 1e-6).floor() + 1.0) as usize;
        self.values.get(first..end.min(self.values.len())).filter(|values| !values.is_empty())
    }

    fn rate_of_return(&self) -> Option<f64> {
        let has_gains = self.values.iter().any(|&value| value > 0.0);
        let has_losses = self.values.iter().any(|&value| value < 0.0);
        if !(has_gains && has_losses) {
            return None;
        }
        // The search is over the logarithm of 1 + rate, which has no lower limit.
        let worth = |log: f64| {
            let discount = libm::exp(-log * self.dt);
            self.values.iter().rfold(0.0, |later, value| value + later * discount)
        };
        let gains_at_zero = worth(0.0) > 0.0;
        let mut near = 0.0;
        let mut far = 0.01;
        while far < 20.0 {
            for sign in [1.0, -1.0] {
                if (worth(sign * far) > 0.0) != gains_at_zero {
                    return Some(libm::expm1(sign * find_root(near, far, |log| worth(sign * log))));
                }
            }
            near = far;
            far *= 1.5;
        }
        None
    }
}

//! Sobol indices, by Saltelli's estimator for the first order and Jansen's for the total.

use crate::statistics::{Moments, finite};
use schemars::JsonSchema;
use serde::Serialize;

/// The shares of an output's variance that are due to one parameter, with 95% confidence half-widths.
#[derive(Serialize, JsonSchema)]
pub struct Index {
    pub parameter: String,
    /// By itself.
    pub first_order: Option<f64>,
    pub first_order_half_width: Option<f64>,
    /// With all its interactions.
    pub total: Option<f64>,
    pub total_half_width: Option<f64>,
}

/// `values` has the output at each point of a crossed design. A sample with a gap is left out.
pub(super) fn indices(names: &[&str], values: &[f64]) -> Vec<Index> {
    let samples = values.chunks_exact(names.len() + 2);
    let samples: Vec<&[f64]> =
        samples.filter(|sample| sample.iter().all(|value| value.is_finite())).collect();
    let mean = Moments::of(samples.iter().flat_map(|sample| [sample[0], sample[1]])).mean;
    let spread = |sample: &[f64]| ((sample[0] - mean).powi(2) + (sample[1] - mean).powi(2)) / 2.0;
    let variance = Moments::of(samples.iter().map(|sample| spread(sample))).mean;
    // The interval is that of a ratio of two means, by the delta method.
    let share = |part: &dyn Fn(&[f64]) -> f64| {
        let index = Moments::of(samples.iter().map(|sample| part(sample))).mean / variance;
        let errors =
            samples.iter().map(|sample| (part(sample) - index * spread(sample)) / variance);
        (finite(index), finite(Moments::of(errors).half_width()))
    };
    let index = |(name, nth): (&&str, usize)| {
        let (first_order, first_order_half_width) =
            share(&|sample| (sample[1] - mean) * (sample[nth] - sample[0]));
        let (total, total_half_width) = share(&|sample| (sample[nth] - sample[0]).powi(2) / 2.0);
        Index {
            parameter: (*name).into(),
            first_order,
            first_order_half_width,
            total,
            total_half_width,
        }
    };
    names.iter().zip(2..).map(index).collect()
}

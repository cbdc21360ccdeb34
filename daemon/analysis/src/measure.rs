//! One number that stands for a series.

use crate::error::{Result, invalid};
use crate::{Source, Trace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stockflow_model::Selection;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    #[default]
    Final,
    Max,
    Min,
    Mean,
    TimeToThreshold,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Measure {
    pub variable: String,
    #[serde(default)]
    pub metric: Metric,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
}

impl Metric {
    pub fn name(self) -> &'static str {
        match self {
            Metric::Final => "final",
            Metric::Max => "max",
            Metric::Min => "min",
            Metric::Mean => "mean",
            Metric::TimeToThreshold => "time_to_threshold",
        }
    }
}

impl Measure {
    /// Its series, and itself under the name that results use.
    pub(crate) fn resolve(&self, source: Source<'_>) -> Result<(Selection, Measure)> {
        let (selection, variable) = source.series(&self.variable)?;
        let needs_threshold = self.metric == Metric::TimeToThreshold;
        if needs_threshold && self.threshold.is_none() {
            return Err(invalid("`time_to_threshold` has no threshold", "Give `threshold`."));
        }
        let threshold = self.threshold.filter(|_| needs_threshold);
        Ok((selection, Measure { variable, metric: self.metric, threshold }))
    }

    pub fn label(&self) -> String {
        match self.threshold {
            Some(threshold) => format!("time to {} = {threshold}", self.variable),
            None => format!("{} {}", self.metric.name(), self.variable),
        }
    }

    /// It passes over values that are not finite, and is NaN where it is undefined.
    pub(crate) fn of(&self, trace: &Trace, index: usize) -> f64 {
        let values = trace.series(index);
        let mut finite = values.iter().copied().filter(|value| value.is_finite());
        match self.metric {
            Metric::Final => values.last().copied().filter(|value| value.is_finite()),
            Metric::Max => finite.reduce(|a, b| if b > a { b } else { a }),
            Metric::Min => finite.reduce(|a, b| if b < a { b } else { a }),
            Metric::Mean => {
                let (sum, count) =
                    finite.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
                Some(sum / count)
            }
            Metric::TimeToThreshold => {
                finite.next().zip(self.threshold).and_then(|(first, level)| {
                    let is_past = |&value: &f64| {
                        value.is_finite()
                            && if first <= level { value >= level } else { value <= level }
                    };
                    values.iter().position(is_past).map(|row| trace.times[row])
                })
            }
        }
        .unwrap_or(f64::NAN)
    }
}

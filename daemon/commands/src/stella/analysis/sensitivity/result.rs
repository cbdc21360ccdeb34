//! What `sensitivity_analysis` replies.

use super::super::table::aligned;
use super::super::{Job, closing, series, shown, with_error};
use crate::Output;
use crate::pictures::Delivered;
use crate::stella::simulate::Backend;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use stockflow_analysis::sensitivity::{Band, Effect, Findings, Index, Mode, Point, Study};
use stockflow_analysis::{Measure, Statistics};
use stockflow_api::paging::PAGE;
use stockflow_api::run::Series;

#[derive(Serialize, JsonSchema)]
pub struct Sensitivity {
    pub model_id: String,
    pub mode: Mode,
    pub output: Measure,
    pub baseline: Baseline,
    /// Without the baseline's.
    pub total_runs: usize,
    pub failed_runs: usize,
    pub parameters: Vec<Swept>,
    /// For modes other than oat, what the runs show of each output.
    pub outputs: Vec<Spread>,
    /// For modes other than oat, the first 200 points. The CSV file has them all.
    pub points: Vec<Point>,
    /// What became of the one shard that was asked for. There are then no other results.
    pub shard: Option<String>,
    pub warnings: Vec<String>,
    pub csv_path: Option<String>,
    pub backend: Backend,
    #[serde(flatten)]
    pub plot: Delivered,
}

#[derive(Serialize, JsonSchema)]
pub struct Baseline {
    pub overrides: IndexMap<String, f64>,
    pub metric_value: Option<f64>,
}

/// Only in oat mode does it have more than a name.
#[derive(Default, Serialize, JsonSchema)]
pub struct Swept {
    pub name: String,
    pub points: Vec<Level>,
    pub range_sensitivity: Option<f64>,
    pub elasticity: Option<f64>,
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Level {
    pub value: f64,
    pub metric: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub half_width: Option<f64>,
    /// Those of `outputs`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_metrics: Vec<Option<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub series: Option<[Series; 1]>,
}

#[derive(Serialize, JsonSchema)]
pub struct Spread {
    #[serde(flatten)]
    pub measure: Measure,
    #[serde(flatten)]
    pub statistics: Statistics,
    pub indices: Vec<Index>,
    pub bands: Vec<Band>,
}

impl Sensitivity {
    /// As it is before any run.
    pub(super) fn new(
        job: &Job<'_>,
        study: &Study,
        overrides: IndexMap<String, f64>,
    ) -> Sensitivity {
        let names = study.request.parameters.iter().map(|own| own.name.clone());
        Sensitivity {
            model_id: job.model_id.clone(),
            mode: study.request.mode,
            output: study.request.measures[0].clone(),
            baseline: Baseline { overrides, metric_value: None },
            total_runs: study.runs_asked_for(),
            failed_runs: 0,
            parameters: names.map(|name| Swept { name, ..Swept::default() }).collect(),
            outputs: Vec::new(),
            points: Vec::new(),
            shard: None,
            warnings: Vec::new(),
            csv_path: None,
            backend: Backend::new(study.grid.method),
            plot: Delivered::default(),
        }
    }

    pub(super) fn fill(&mut self, study: &Study, findings: &Findings<'_>, has_bands: bool) {
        let warnings = findings.warnings();
        self.failed_runs = findings.failed_runs();
        self.warnings.extend(warnings.iter().map(|(_, text)| text.clone()));
        if !study.is_one_at_a_time() {
            let spread = |(output, measure): (usize, &Measure)| Spread {
                measure: measure.clone(),
                statistics: findings.statistics(output),
                indices: findings.indices(output),
                bands: if has_bands { findings.bands(output) } else { Vec::new() },
            };
            self.outputs = study.request.measures.iter().enumerate().map(spread).collect();
            self.points = (0..findings.points().min(PAGE)).map(|nth| findings.point(nth)).collect();
            return;
        }
        self.baseline.metric_value = findings.point(0).metrics[0];
        let level = |nth: usize| {
            let Point { values, mut metrics, half_widths } = findings.point(nth);
            Level {
                value: values[0],
                metric: metrics.remove(0),
                half_width: half_widths.first().copied().flatten(),
                other_metrics: metrics,
                series: findings.course(nth).map(|course| [series(&self.output.variable, course)]),
            }
        };
        for (own, Effect { points, slope, elasticity }) in
            self.parameters.iter_mut().zip(findings.effects())
        {
            let about = warnings.iter().filter(|(point, _)| points.contains(point));
            own.warnings = about.map(|(_, text)| text.clone()).collect();
            (own.points, own.range_sensitivity, own.elasticity) =
                (points.map(level).collect(), slope, elasticity);
        }
    }

    fn effects(&self) -> String {
        let row = |own: &Swept| {
            let metrics = own.points.iter().filter_map(|point| point.metric);
            let (least, greatest) = (metrics.clone().reduce(f64::min), metrics.reduce(f64::max));
            [
                own.name.clone(),
                shown(least),
                shown(greatest),
                shown(own.range_sensitivity),
                shown(own.elasticity),
            ]
        };
        format!(" The baseline's {} is {}.", self.output.label(), shown(self.baseline.metric_value))
            + &aligned(
                ["parameter", "min", "max", "slope", "elasticity"],
                self.parameters.iter().map(row),
            )
    }

    fn spreads(&self) -> String {
        let row = |Spread { measure, statistics: own, .. }: &Spread| {
            let [min, p5, p50, p95, max] = [own.min, own.p5, own.p50, own.p95, own.max].map(shown);
            [
                measure.label(),
                own.n.to_string(),
                with_error(own.mean, own.half_width),
                min,
                p5,
                p50,
                p95,
                max,
            ]
        };
        let mut text = aligned(
            ["output", "n", "mean", "min", "5%", "median", "95%", "max"],
            self.outputs.iter().map(row),
        );
        for own in self.outputs.iter().filter(|own| !own.indices.is_empty()) {
            let row = |own: &Index| {
                let share =
                    |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.3}"));
                let cell = |value, width| format!("{} ± {}", share(value), share(width));
                [
                    own.parameter.clone(),
                    cell(own.first_order, own.first_order_half_width),
                    cell(own.total, own.total_half_width),
                ]
            };
            text += "\n";
            text += &aligned(
                [&own.measure.label(), "first order", "total"],
                own.indices.iter().map(row),
            );
        }
        text
    }
}

impl Output for Sensitivity {
    fn summary(&self) -> String {
        self.shard.clone().unwrap_or_else(|| {
            let body = if self.outputs.is_empty() { self.effects() } else { self.spreads() };
            format!("Made {} runs.{body}{}", self.total_runs, closing(&self.warnings, &self.plot))
        })
    }
}

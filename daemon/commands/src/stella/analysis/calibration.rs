//! `calibrate`.

use super::table::{Table, aligned};
use super::{
    Basis, DataFile, Job, Outputs, charts, closing, finite, pairs, series, shown, with_error,
};
use crate::Output;
use crate::pictures::Delivered;
use crate::stella::simulate::Backend;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stockflow_analysis::calibration::{
    self as fitting, Calibration, Estimate, Observations, Parameter,
};
use stockflow_analysis::{Course, Trace, find};
use stockflow_api::Error;
use stockflow_api::run::Series;
use stockflow_model::Names;
use stockflow_workspace::{Session, Target};

#[derive(Default, Deserialize, JsonSchema)]
pub struct Data {
    pub time: Option<Vec<f64>>,
    /// Null is a gap.
    #[schemars(with = "Option<IndexMap<String, Vec<serde_json::Value>>>")]
    pub targets: Option<IndexMap<String, Vec<Option<f64>>>>,
    /// CSV or a workbook: time first, then the targets.
    pub csv_path: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    #[default]
    LeastSquares,
    DifferentialEvolution,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    Sse,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Calibrate {
    pub observations: Data,
    pub parameters: Vec<Parameter>,
    pub method: Option<Method>,
    pub objective: Option<Objective>,
    pub weights: Option<IndexMap<String, f64>>,
    pub max_nfev: Option<usize>,
    #[schemars(extend("type" = ["null", "integer"]))]
    pub maxiter: Option<usize>,
    pub popsize: Option<usize>,
    pub return_fit_series: Option<bool>,
    pub save_fit_csv: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Calibrated {
    pub model_id: String,
    pub objective: Errors,
    pub optimizer: Optimizer,
    pub parameters: Vec<Estimate>,
    pub targets: Vec<String>,
    pub target_metrics: Vec<TargetFit>,
    pub n_observations: usize,
    pub time_units: String,
    pub fit_series: Option<Vec<Series>>,
    pub warnings: Vec<String>,
    pub csv_path: Option<String>,
    pub backend: Backend,
    #[serde(flatten)]
    pub plot: Delivered,
}

#[derive(Serialize, JsonSchema)]
pub struct Errors {
    pub metric: &'static str,
    pub initial: Option<f64>,
    pub r#final: Option<f64>,
    pub weighted_rmse: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Optimizer {
    pub method: Method,
    pub converged: bool,
    /// For least squares, SciPy's number for why it stopped. Otherwise, whether it converged.
    pub status: serde_json::Value,
    pub message: &'static str,
    pub n_function_evals: usize,
    pub config: Config,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Config {
    pub max_nfev: Option<usize>,
    pub maxiter: Option<usize>,
    pub popsize: Option<usize>,
    pub seed: Option<u32>,
}

/// Without weights.
#[derive(Serialize, JsonSchema)]
pub struct TargetFit {
    pub name: String,
    pub units: String,
    pub n: usize,
    pub sse: Option<f64>,
    pub rmse: Option<f64>,
}

/// With a warning for each column of words that it passes over.
fn read(file: &DataFile<'_>, names: Names<'_>) -> Result<(Observations, Vec<String>), Error> {
    let hint = "Put the times first, then a column for each target under its variable's name.";
    let mut columns = file.columns(names, hint)?;
    let marked = columns.iter().position(|own| own.heading.eq_ignore_ascii_case("time"));
    let times = columns.remove(marked.unwrap_or(0));
    if marked.is_none() && columns.iter().all(|own| find(names, &own.heading).is_err()) {
        return Err(file.fault("has no column of times before its targets", hint));
    }
    let times = times.values.map_err(|clause| file.fault(&clause, hint))?;
    let times: Vec<f64> = times
        .into_iter()
        .collect::<Option<_>>()
        .ok_or_else(|| file.fault("has a row with no time", hint))?;
    let mut order: Vec<usize> = (0..times.len()).collect();
    order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    let (mut targets, mut warnings) = (Vec::new(), Vec::new());
    for column in columns {
        match (find(names, &column.heading), column.values) {
            (Ok(_), values) => {
                let values = values.map_err(|clause| file.fault(&clause, hint))?;
                targets.push((column.heading, order.iter().map(|&row| values[row]).collect()));
            }
            (Err(error), Ok(values))
                if !column.heading.is_empty() && values.iter().any(Option::is_some) =>
            {
                return Err(file.fault(
                    &format!("has a heading that is no target: {error}"),
                    &Error::from(error).hint,
                ));
            }
            (Err(_), _) => warnings.push(format!(
                "the column `{}` names no variable, and is passed over",
                column.heading
            )),
        }
    }
    Ok((Observations { times: order.iter().map(|&row| times[row]).collect(), targets }, warnings))
}

impl Calibrate {
    fn search(&self, seed: Option<u32>) -> (fitting::Method, Config) {
        let (evaluations, generations, members) = (
            self.max_nfev.unwrap_or(1000),
            self.maxiter.unwrap_or(100),
            self.popsize.unwrap_or(15),
        );
        match self.method.unwrap_or_default() {
            Method::LeastSquares => (
                fitting::Method::LeastSquares { evaluations },
                Config { max_nfev: Some(evaluations), ..Config::default() },
            ),
            Method::DifferentialEvolution => (
                fitting::Method::Evolution { generations, members },
                Config {
                    max_nfev: None,
                    maxiter: Some(generations),
                    popsize: Some(members),
                    seed: seed.or(Some(0)),
                },
            ),
        }
    }
}

pub fn calibrate(
    session: &Session,
    target: Target,
    input: Calibrate,
    basis: Basis,
    outputs: Outputs,
) -> Result<Calibrated, Error> {
    let (Data { time, targets, csv_path }, (search, config)) =
        (&input.observations, input.search(basis.seed));
    let file =
        csv_path.as_deref().map(|path| DataFile::read(session, &target, path)).transpose()?;
    let (job, (mut calibration, notes)) = Job::plan(session, &target, &basis, |source| {
        let (observations, notes) = match &file {
            Some(file) => read(file, Names::new(source.db, source.root))?,
            None => {
                let targets = targets.clone().into_iter().flatten().collect();
                (Observations { times: time.clone().unwrap_or_default(), targets }, Vec::new())
            }
        };
        Ok((
            Calibration::new(
                source,
                &observations,
                &pairs(&input.weights),
                &input.parameters,
                search,
            )?,
            notes,
        ))
    })?;
    outputs.require_writable(&job, input.save_fit_csv.as_deref())?;
    let (fit, targets, method) =
        (calibration.run(&job)?, &calibration.targets, input.method.unwrap_or_default());
    job.save_csv(input.save_fit_csv.as_deref(), &outputs, |table| {
        write(table, targets, &fit.trace)
    })?;
    let (count, converged) =
        (targets.iter().map(|own| own.observed.len()).sum(), fit.ending.has_converged());
    let fitted = |(nth, own): (usize, &fitting::Target)| {
        series(&own.name, &Course::new(&fit.trace, nth, 101))
    };
    Ok(Calibrated {
        plot: job.deliver(&outputs, || charts::fit(targets, &fit.trace, &job.time_units))?,
        model_id: job.model_id,
        objective: Errors {
            metric: "weighted_sse",
            initial: finite(fit.initial_error),
            r#final: finite(fit.final_error),
            weighted_rmse: finite((fit.final_error / count as f64).sqrt()),
        },
        optimizer: Optimizer {
            method,
            converged,
            status: if method == Method::LeastSquares {
                (fit.ending as i32).into()
            } else {
                converged.into()
            },
            message: fit.ending.message(),
            n_function_evals: fit.evaluations,
            config,
        },
        targets: targets.iter().map(|own| own.name.clone()).collect(),
        target_metrics: targets
            .iter()
            .enumerate()
            .map(|(nth, own)| target_fit(own, &fit.trace, nth))
            .collect(),
        n_observations: count,
        time_units: job.time_units,
        fit_series: (input.return_fit_series == Some(true))
            .then(|| targets.iter().enumerate().map(fitted).collect()),
        parameters: fit.estimates,
        warnings: [fit.warnings, notes, job.warnings].concat(),
        csv_path: input.save_fit_csv.clone(),
        backend: Backend::new(calibration.grid.method),
    })
}

fn target_fit(target: &fitting::Target, trace: &Trace, nth: usize) -> TargetFit {
    let sse: f64 =
        target.observed.iter().map(|&(time, value)| (trace.at(nth, time) - value).powi(2)).sum();
    let (name, units, n) = (target.name.clone(), target.units.clone(), target.observed.len());
    TargetFit { name, units, n, sse: finite(sse), rmse: finite((sse / n as f64).sqrt()) }
}

fn write(table: &mut Table<'_>, targets: &[fitting::Target], trace: &Trace) -> Result<(), Error> {
    table.texts(["time", "target", "observed", "fitted"]).end_row()?;
    for (nth, target) in targets.iter().enumerate() {
        for &(time, value) in &target.observed {
            table
                .numbers([time])
                .texts([&target.name])
                .numbers([value, trace.at(nth, time)])
                .end_row()?;
        }
    }
    Ok(())
}

impl Output for Calibrated {
    fn summary(&self) -> String {
        let estimate = |own: &Estimate| {
            let note = if own.at_bound { "at a bound" } else { "" };
            [
                own.name.clone(),
                shown(Some(own.initial)),
                with_error(Some(own.fitted), own.std_error),
                note.into(),
            ]
        };
        let target = |own: &TargetFit| {
            [own.name.clone(), own.n.to_string(), format!("{} {}", shown(own.rmse), own.units)]
        };
        format!(
            "The squared error went from {} to {} in {} evaluations: {}.{}\n{}{}",
            shown(self.objective.initial),
            shown(self.objective.r#final),
            self.optimizer.n_function_evals,
            self.optimizer.message,
            aligned(
                ["parameter", "initial", "fitted ± standard error", ""],
                self.parameters.iter().map(estimate)
            ),
            aligned(["target", "n", "RMSE"], self.target_metrics.iter().map(target)),
            closing(&self.warnings, &self.plot)
        )
    }
}

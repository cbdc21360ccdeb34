//! Fits parameters to observations.

use super::csv::CsvWriter;
use super::{Analysed, DataFile, Job, charts};
use crate::Error;
use stockflow_analysis::calibration::{
    self as fitting, Calibration, Fit, Method, Observations, Parameter,
};
use stockflow_analysis::{Trace, find};
use stockflow_model::Names;
use stockflow_runtime::Grid;

pub enum Observed {
    Given(Observations),
    /// CSV or a workbook: time first, then the targets.
    File(String),
}

pub struct Fitting {
    pub observed: Observed,
    pub parameters: Vec<Parameter>,
    /// Each multiplies a target's residuals.
    pub weights: Vec<(String, f64)>,
    pub method: Method,
}

pub struct Fitted {
    pub fit: Fit,
    pub targets: Vec<fitting::Target>,
    pub grid: Grid,
    pub method: Method,
    pub seed: u32,
}

impl Fitting {
    pub fn least_squares(evaluations: Option<usize>) -> Method {
        Method::LeastSquares { evaluations: evaluations.unwrap_or(1000) }
    }

    /// `members` are those of a generation for each parameter.
    pub fn evolution(generations: Option<usize>, members: Option<usize>) -> Method {
        Method::Evolution {
            generations: generations.unwrap_or(100),
            members: members.unwrap_or(15),
        }
    }
}

impl Job<'_> {
    pub fn calibrate(&self, fitting: &Fitting) -> Result<Analysed<Fitted>, Error> {
        let Fitting { observed, parameters, weights, method } = fitting;
        let (mut preflight, (mut calibration, notes)) = match observed {
            Observed::Given(observations) => self.plan(|source| {
                Ok((
                    Calibration::new(source, observations, weights, parameters, *method)?,
                    Vec::new(),
                ))
            }),
            Observed::File(path) => {
                let file = self.read_data(path)?;
                self.plan(|source| {
                    let (observations, notes) = read(&file, Names::new(source.db, source.root))?;
                    Ok((
                        Calibration::new(source, &observations, weights, parameters, *method)?,
                        notes,
                    ))
                })
            }
        }?;
        self.require_writable()?;
        let mut fit = calibration.run(self)?;
        preflight.warnings =
            [std::mem::take(&mut fit.warnings), notes, preflight.warnings].concat();
        self.finish(
            preflight,
            Fitted {
                fit,
                targets: calibration.targets,
                grid: calibration.grid,
                method: *method,
                seed: self.settings.seed.unwrap_or(0),
            },
            |table, fitted| write(table, &fitted.targets, &fitted.fit.trace),
            |fitted, time_units| charts::fit(&fitted.targets, &fitted.fit.trace, time_units),
        )
    }
}

/// With a warning for each column of words that it passes over.
fn read(file: &DataFile<'_>, names: Names<'_>) -> Result<(Observations, Vec<String>), Error> {
    let hint = "Put the times first, then a column for each target under its variable's name.";
    let mut columns = file.columns(names, hint)?;
    let marked = columns.iter().position(|column| column.heading.eq_ignore_ascii_case("time"));
    let times = columns.remove(marked.unwrap_or(0));
    if marked.is_none() && columns.iter().all(|column| find(names, &column.heading).is_err()) {
        return Err(file.fault("has no column of times before its targets", hint));
    }
    let times = times.values.map_err(|clause| file.fault(&clause, hint))?;
    let times: Vec<f64> = times
        .into_iter()
        .collect::<Option<_>>()
        .ok_or_else(|| file.fault("has a row with no time", hint))?;
    let mut order: Vec<usize> = (0..times.len()).collect();
    order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    let mut targets = Vec::new();
    let mut warnings = Vec::new();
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

fn write(
    table: &mut CsvWriter<'_>,
    targets: &[fitting::Target],
    trace: &Trace,
) -> Result<(), Error> {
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

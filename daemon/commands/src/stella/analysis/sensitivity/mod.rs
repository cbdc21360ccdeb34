//! `sensitivity_analysis`.

mod result;

pub use super::shards::Shards;
pub use result::Sensitivity;

use super::table::Table;
use super::{Basis, DataFile, Job, Outputs, charts};
use schemars::JsonSchema;
use serde::Deserialize;
use stockflow_analysis::sensitivity::{Findings, Mode, Parameter, Request, Study};
use stockflow_analysis::{Measure, find};
use stockflow_api::{Error, limits, run};
use stockflow_model::Names;
use stockflow_workspace::{Session, Target};

/// What stella-mcp allows one at a time, unless it is told more.
const ONE_AT_A_TIME_RUNS: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct Sweep {
    #[serde(default)]
    pub parameters: Vec<Parameter>,
    pub output: Measure,
    /// More, each like `output`.
    #[schemars(with = "Option<Vec<serde_json::Map<String, serde_json::Value>>>")]
    pub outputs: Option<Vec<Measure>>,
    pub mode: Option<Mode>,
    /// Default: 1024.
    pub samples: Option<usize>,
    /// Seeds for each point.
    pub replications: Option<usize>,
    /// A table of runs, with a column for each parameter.
    pub runs_csv: Option<String>,
    /// Default for oat: 200.
    pub max_runs: Option<usize>,
    /// For modes other than oat, percentile bands.
    pub include_series: Option<bool>,
    /// Runs shard `index` (from 1), or without it merges them.
    pub shards: Option<Shards>,
    pub save_sweep_csv: Option<String>,
}

fn table_of_runs(file: &DataFile<'_>, names: Names<'_>) -> Result<Vec<Parameter>, Error> {
    let hint = "Give each parameter a column, with a number for each run.";
    let mut parameters = Vec::new();
    for (nth, column) in file.columns(names, hint)?.into_iter().enumerate() {
        let is_label = column.is_remarks
            || nth == 0 && column.heading.is_empty()
            || ["run", "id", "name", "scenario"].contains(&&*column.heading.to_lowercase());
        if let Err(error) = find(names, &column.heading) {
            match is_label {
                true => continue,
                false => {
                    return Err(file.fault(
                        &format!("has a heading that is no parameter: {error}"),
                        &Error::from(error).hint,
                    ));
                }
            }
        }
        let values = column.values.map_err(|clause| file.fault(&clause, hint))?;
        if let Some(row) = values.iter().position(Option::is_none) {
            return Err(file.fault(
                &format!("has no value of `{}` for run {}", column.heading, row + 1),
                hint,
            ));
        }
        if values.is_empty() {
            return Err(file.fault("has no runs below its headings", hint));
        }
        let values = Some(values.into_iter().flatten().collect());
        parameters.push(Parameter { name: column.heading, values, ..Parameter::default() });
    }
    Ok(parameters)
}

impl Sweep {
    fn mode(&self) -> Result<Mode, Error> {
        match (self.mode, &self.runs_csv) {
            (None | Some(Mode::Table), Some(_)) if self.parameters.is_empty() => Ok(Mode::Table),
            (_, Some(_)) => Err(Error::invalid(
                "`runs_csv` gives the runs by itself",
                "Leave out `parameters` and `mode`.",
            )),
            (None, _) if self.parameters.iter().any(|own| own.distribution.is_some()) => {
                Ok(Mode::LatinHypercube)
            }
            (mode, _) => Ok(mode.unwrap_or_default()),
        }
    }

    fn require_allowed(&self, study: &Study) -> Result<(), Error> {
        let usual = if study.is_one_at_a_time() { ONE_AT_A_TIME_RUNS } else { limits::RUNS };
        let (runs, most) = (study.runs_asked_for(), self.max_runs.unwrap_or(usual));
        if runs > most {
            let message = format!("the analysis has {runs} runs, and `max_runs` is {most}");
            return Err(Error::invalid(message, "Raise `max_runs`, or ask for fewer."));
        } else if !study.is_one_at_a_time() {
            return Ok(());
        } else if self.shards.is_some() && study.request.keeps_series {
            return Err(Error::invalid(
                "shards do not keep the series of single runs",
                "Leave out `include_series`.",
            ));
        }
        run::require_small(
            runs / study.request.replications,
            if study.request.keeps_series { 101 } else { 1 },
        )
    }
}

pub fn sensitivity_analysis(
    session: &Session,
    target: Target,
    input: Sweep,
    basis: Basis,
    outputs: Outputs,
) -> Result<Sensitivity, Error> {
    let (mode, shards) = (input.mode()?, input.shards.as_ref());
    shards.map(Shards::check).transpose()?;
    let file =
        input.runs_csv.as_deref().map(|path| DataFile::read(session, &target, path)).transpose()?;
    let (mut job, (study, overrides)) = Job::plan(session, &target, &basis, |source| {
        let names = Names::new(source.db, source.root);
        let parameters = file
            .as_ref()
            .map_or(Ok(input.parameters.clone()), |file| table_of_runs(file, names))?;
        let has_tornado = mode == Mode::Oat && !parameters.is_empty();
        let request = Request {
            mode,
            parameters,
            measures: [&input.output]
                .into_iter()
                .chain(input.outputs.iter().flatten())
                .cloned()
                .collect(),
            samples: input.samples.unwrap_or(1024),
            replications: input.replications.unwrap_or(1),
            keeps_series: input.include_series == Some(true)
                || (outputs.wants_plot() && !has_tornado),
        };
        Ok((Study::new(source, request)?, run::echo(names, source.overrides)?))
    })?;
    input.require_allowed(&study)?;
    let mut result = Sensitivity::new(&job, &study, overrides);
    if let Some((shards, index)) = shards.and_then(|own| Some((own, own.index?))) {
        result.shard = Some(shards.run(&job, &study, index)?);
        return Ok(result);
    }
    outputs.require_writable(&job, input.save_sweep_csv.as_deref())?;
    let tally = match shards {
        Some(shards) => shards.merge(&job, &study)?,
        None => study.run(0..study.runs(), &job)?,
    };
    let findings = Findings::new(&study, tally);
    result.warnings = study.model_warnings(&job)?;
    result.warnings.append(&mut job.warnings);
    let is_listed = matches!(mode, Mode::Oat | Mode::Grid | Mode::Table);
    if is_listed && input.samples.is_some() {
        result.warnings.push(
            "`samples` has no effect, since this mode runs the values that are listed".into(),
        );
    }
    result.fill(&study, &findings, input.include_series == Some(true));
    job.save_csv(input.save_sweep_csv.as_deref(), &outputs, |table| {
        write(table, &study, &findings)
    })?;
    result.csv_path = input.save_sweep_csv.clone();
    result.plot =
        job.deliver(&outputs, || charts::sensitivity(&study, &findings, &job.time_units))?;
    Ok(result)
}

/// A row for each point: its values, its measures, and any half-widths of those.
fn write(table: &mut Table<'_>, study: &Study, findings: &Findings<'_>) -> Result<(), Error> {
    let Request { parameters, measures, replications, .. } = &study.request;
    let mut labels: Vec<String> = measures.iter().map(Measure::label).collect();
    let mut stretches = vec![(None, 0..findings.points())];
    if study.is_one_at_a_time() {
        table.texts(["parameter", "value"]);
        labels[0] = measures[0].metric.name().into();
        stretches = parameters
            .iter()
            .zip(findings.effects())
            .map(|(own, effect)| (Some(&own.name), effect.points))
            .collect();
    } else {
        table.texts(["run"]).texts(parameters.iter().map(|own| &own.name));
    }
    let widths =
        labels.iter().filter(|_| *replications > 1).map(|label| format!("{label} half-width"));
    table.texts(&labels).texts(widths).end_row()?;
    for (name, nth) in
        stretches.into_iter().flat_map(|(name, points)| points.map(move |nth| (name, nth)))
    {
        let point = findings.point(nth);
        table.texts(name).numbers(name.is_none().then_some((nth + 1) as f64));
        table.numbers(point.values).numbers(point.metrics).numbers(point.half_widths).end_row()?;
    }
    Ok(())
}

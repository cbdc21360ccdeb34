//! `compare_scenarios`, with its trade study.

use super::table::{Table, aligned};
use super::{Basis, Job, Outputs, charts, closing, finite, pairs, series, shown, with_error};
use crate::Output;
use crate::pictures::Delivered;
use crate::stella::records;
use crate::stella::simulate::Backend;
use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stockflow_analysis::scenarios::{Changes, Outcome, Scenarios};
use stockflow_analysis::trade::{Criterion, Standing, Trade};
use stockflow_analysis::{Course, Trace};
use stockflow_api::Error;
use stockflow_api::paging::PAGE;
use stockflow_api::run::{self, Series};
use stockflow_model::Names;
use stockflow_workspace::{Session, Target};

const BASELINE: &str = "baseline";

#[derive(Deserialize, JsonSchema)]
pub struct Scenario {
    pub name: String,
    pub overrides: IndexMap<String, f64>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Compare {
    pub scenarios: Vec<Scenario>,
    /// Overrides that every scenario starts from.
    pub baseline: Option<IndexMap<String, f64>>,
    pub include: Option<Vec<String>>,
    pub max_points: Option<usize>,
    pub seed: Option<u32>,
    /// Objectives (`goal`) and constraints, for a ranking and the Pareto set.
    pub criteria: Option<Vec<Criterion>>,
    /// Seeds to average the criteria over.
    pub replications: Option<usize>,
    pub save_comparison_csv: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Compared {
    pub model_id: String,
    pub sim_specs: records::Specs,
    pub baseline: ScenarioRun,
    pub scenarios: Vec<ScenarioRun>,
    /// With `criteria`: all scenarios and the baseline, the best first.
    pub ranking: Vec<Standing>,
    pub pareto_set: Vec<String>,
    /// What each of the ranking's `values` measures.
    pub criteria: Vec<String>,
    pub csv_path: Option<String>,
    pub backend: Backend,
    #[serde(flatten)]
    pub plot: Delivered,
}

#[derive(Serialize, JsonSchema)]
pub struct ScenarioRun {
    pub name: String,
    pub overrides: IndexMap<String, f64>,
    /// A run that failed has none, and a warning that says why.
    pub series: Vec<Series>,
    pub delta_vs_baseline: IndexMap<String, Delta>,
    pub warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Delta {
    pub final_abs: Option<f64>,
    pub final_pct: Option<f64>,
    /// The difference of the peaks.
    pub max_abs: Option<f64>,
}

impl Compare {
    /// The baseline first.
    fn names(&self) -> Result<Vec<&str>, Error> {
        let (mut seen, hint) = (IndexSet::new(), "Give each a name of its own, and its overrides.");
        if let Some(own) =
            self.scenarios.iter().find(|own| own.name.is_empty() || !seen.insert(&*own.name))
        {
            return Err(Error::invalid(
                format!("the scenario name `{}` is empty or taken", own.name),
                hint,
            ));
        } else if seen.is_empty() {
            return Err(Error::invalid("there are no scenarios", hint));
        } else if let Some(points @ ..2) = self.max_points {
            return Err(Error::invalid(format!("`max_points` is {points}"), "Ask for 2 or more."));
        } else if self.replications == Some(0) {
            return Err(Error::invalid("`replications` is 0", "Ask for 1 or more."));
        }
        let baseline = [BASELINE, "(baseline)"].into_iter().find(|name| !seen.contains(name));
        Ok([baseline.unwrap_or_default()].into_iter().chain(seen).collect())
    }
}

pub fn compare_scenarios(
    session: &Session,
    target: Target,
    input: Compare,
    outputs: Outputs,
) -> Result<Compared, Error> {
    let (names, points) = (input.names()?, input.max_points.unwrap_or(101));
    let own = input.scenarios.iter().map(|own| pairs(&Some(own.overrides.clone())));
    let changes: Vec<Changes> = [Changes::new()].into_iter().chain(own).collect();
    let basis = Basis { overrides: input.baseline.clone(), seed: input.seed };
    let (job, (scenarios, trade, labels, left_out, echoes)) =
        Job::plan(session, &target, &basis, |source| {
            let model = Names::new(source.db, source.root);
            let (selections, left_out) =
                run::chosen_series(model, input.include.as_deref().unwrap_or_default(), PAGE)?;
            let labels: Vec<String> = selections.iter().flat_map(|own| model.labels(own)).collect();
            let echo = |(nth, own): (usize, &Changes)| {
                run::echo(model, if nth == 0 { source.overrides } else { own })
            };
            let echoes = changes.iter().enumerate().map(echo).collect::<Result<Vec<_>, _>>()?;
            let trade = |criteria: &Vec<Criterion>| {
                Trade::new(
                    source,
                    names.iter().copied().zip(&changes),
                    criteria,
                    input.replications.unwrap_or(1),
                )
            };
            let scenarios = Scenarios::new(source, &changes, selections)?;
            run::require_small(points.min(scenarios.most_rows()), labels.len() * changes.len())?;
            Ok((
                scenarios,
                input.criteria.as_ref().map(trade).transpose()?,
                labels,
                left_out,
                echoes,
            ))
        })?;
    outputs.require_writable(&job, input.save_comparison_csv.as_deref())?;
    let outcomes = scenarios.run(&job)?;
    let first = outcomes[0].as_ref().map_err(|error| Error::from(error.clone()))?;
    let criteria = trade.as_ref().map(Trade::labels).unwrap_or_default();
    let ranking = trade.map(|trade| trade.run(&job)).transpose()?.unwrap_or_default();
    let traces: Vec<(&str, &Trace)> = names
        .iter()
        .zip(&outcomes)
        .filter_map(|(name, own)| Some((*name, &own.as_ref().ok()?.trace)))
        .collect();
    job.save_csv(input.save_comparison_csv.as_deref(), &outputs, |table| {
        write(table, &labels, &traces)
    })?;
    let describe = |((name, overrides), outcome): (
        (&&str, _),
        &Result<Outcome, stockflow_analysis::Error>,
    )| {
        let (series, warnings) = match outcome {
            Ok(Outcome { trace, warnings, .. }) => {
                let one = |(nth, label): (usize, &String)| {
                    series(label, &Course::new(trace, nth, points))
                };
                (labels.iter().enumerate().map(one).collect(), warnings.clone())
            }
            Err(error) => (Vec::new(), vec![format!("the run failed: {error}")]),
        };
        ScenarioRun {
            name: (*name).into(),
            overrides,
            series,
            delta_vs_baseline: IndexMap::new(),
            warnings,
        }
    };
    let mut scenarios: Vec<ScenarioRun> =
        names.iter().zip(echoes).zip(&outcomes).map(describe).collect();
    let mut baseline = scenarios.remove(0);
    for own in &mut scenarios {
        own.delta_vs_baseline = own.series.iter().zip(&baseline.series).map(delta).collect();
    }
    baseline.warnings.extend(job.warnings.iter().cloned().chain(run::left_out_warning(left_out)));
    if input.replications.is_some_and(|count| count > 1) && criteria.is_empty() {
        baseline
            .warnings
            .push("`replications` only averages a ranking's criteria, and there are none".into());
    }
    Ok(Compared {
        plot: job.deliver(&outputs, || charts::overlays(&labels, &traces, &job.time_units))?,
        model_id: job.model_id,
        sim_specs: records::Specs::of_run(&first.grid, job.time_units),
        baseline,
        scenarios,
        pareto_set: ranking.iter().filter(|own| own.pareto).map(|own| own.name.clone()).collect(),
        ranking,
        criteria,
        csv_path: input.save_comparison_csv.clone(),
        backend: Backend::new(first.grid.method),
    })
}

fn delta((own, baseline): (&Series, &Series)) -> (String, Delta) {
    let gap = own.summary.r#final - baseline.summary.r#final;
    let delta = Delta {
        final_abs: finite(gap),
        final_pct: finite(100.0 * gap / baseline.summary.r#final),
        max_abs: finite(own.summary.max - baseline.summary.max),
    };
    (own.name.clone(), delta)
}

/// Overrides may change a run's times, so there is a row for each time that any run has.
fn write(table: &mut Table<'_>, labels: &[String], runs: &[(&str, &Trace)]) -> Result<(), Error> {
    let headings = runs
        .iter()
        .flat_map(|(name, _)| labels.iter().map(move |label| format!("{label}__{name}")));
    table.texts(["time"]).texts(headings).end_row()?;
    let mut times: Vec<f64> = runs.iter().flat_map(|(_, trace)| &trace.times).copied().collect();
    times.sort_by(f64::total_cmp);
    times.dedup();
    for time in times {
        table.numbers([time]);
        for (_, trace) in runs {
            let row = trace.times.binary_search_by(|own| own.total_cmp(&time)).ok();
            table.numbers((0..labels.len()).map(|nth| row.map(|row| trace.series(nth)[row])));
        }
        table.end_row()?;
    }
    Ok(())
}

impl Output for Compared {
    fn summary(&self) -> String {
        let runs = || [&self.baseline].into_iter().chain(&self.scenarios);
        let finals = runs().flat_map(|run| {
            run.series.iter().map(|own| {
                let change = run.delta_vs_baseline.get(&own.name).and_then(|delta| delta.final_pct);
                let [last, peak] =
                    [own.summary.r#final, own.summary.max].map(|value| shown(finite(value)));
                let change = change.map(|percent| format!("{percent:+.2}%")).unwrap_or_default();
                [run.name.clone(), own.name.clone(), last, change, peak]
            })
        });
        let mut text = format!("Compared {} runs.", 1 + self.scenarios.len());
        text += &aligned(["scenario", "series", "final", "change", "max"], finals);
        let standing = |own: &Standing| {
            let values: Vec<String> = own
                .values
                .iter()
                .zip(&own.half_widths)
                .map(|(&value, &width)| with_error(value, width))
                .collect();
            let note = if own.pareto { "Pareto".into() } else { own.violations.join("; ") };
            [
                shown(own.rank.map(|rank| rank as f64)),
                own.name.clone(),
                shown(own.score),
                values.join(", "),
                note,
            ]
        };
        if !self.ranking.is_empty() {
            text = text
                + "\n"
                + &aligned(
                    ["rank", "scenario", "score", &self.criteria.join(", "), ""],
                    self.ranking.iter().map(standing),
                );
        }
        let own = |run: &ScenarioRun| {
            let is_new = |warning: &&String| !self.baseline.warnings.contains(warning);
            run.warnings
                .iter()
                .filter(is_new)
                .map(|warning| format!("in {}, {warning}", run.name))
                .collect::<Vec<_>>()
        };
        let warnings: Vec<String> = self
            .baseline
            .warnings
            .iter()
            .cloned()
            .chain(self.scenarios.iter().flat_map(own))
            .take(PAGE)
            .collect();
        text + &closing(&warnings, &self.plot)
    }
}

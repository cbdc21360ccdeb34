//! `stockflow compare`.

use super::{Files, MODEL_ID, Subject, measure, number, setting};
use std::process::ExitCode;
use std::sync::Arc;
use stockflow_api::analysis::{Comparison, Criterion, Goal};
use stockflow_api::{Disk, Error};
use stockflow_commands::stella::scenarios::Compared;

type Overrides = Vec<(String, f64)>;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// A name and its overrides, such as 'closed: contact_rate=2; recovery_time=4'
    #[arg(long, required = true, value_name = "NAME: SETTINGS", value_parser = scenario)]
    scenario: Vec<(String, Overrides)>,
    /// Show and save only these [default: the stocks]
    #[arg(long, value_name = "NAME")]
    include: Vec<String>,
    /// Rank by a measure, as for `sweep --output`
    #[arg(long, value_name = "MEASURE", value_parser = |text: &str| objective(text, Goal::Min))]
    minimize: Vec<Criterion>,
    /// The same, for one that should be large
    #[arg(long, value_name = "MEASURE", value_parser = |text: &str| objective(text, Goal::Max))]
    maximize: Vec<Criterion>,
    /// Rank only the scenarios with MEASURE<=LIMIT or MEASURE>=LIMIT
    #[arg(long, value_name = "CONSTRAINT", value_parser = constraint)]
    require: Vec<Criterion>,
    /// Average the measures over this many seeds
    #[arg(long, value_name = "N")]
    replications: Option<usize>,
    #[command(flatten)]
    files: Files,
}

fn scenario(text: &str) -> Result<(String, Overrides), String> {
    let (name, settings) = text.split_once(':').ok_or("write NAME: VARIABLE=VALUE; ...")?;
    let overrides = settings.trim().split_terminator(';').map(setting).collect::<Result<_, _>>()?;
    Ok((name.trim().into(), overrides))
}

fn criterion(text: &str) -> Result<Criterion, String> {
    Ok(Criterion {
        measure: measure(text)?,
        goal: None,
        weight: None,
        at_least: None,
        at_most: None,
    })
}

fn objective(text: &str, goal: Goal) -> Result<Criterion, String> {
    Ok(Criterion { goal: Some(goal), ..criterion(text)? })
}

fn constraint(text: &str) -> Result<Criterion, String> {
    if let Some((measure, limit)) = text.rsplit_once("<=") {
        Ok(Criterion { at_most: Some(number(limit)?), ..criterion(measure)? })
    } else if let Some((measure, limit)) = text.rsplit_once(">=") {
        Ok(Criterion { at_least: Some(number(limit)?), ..criterion(measure)? })
    } else {
        Err("write MEASURE<=LIMIT or MEASURE>=LIMIT".into())
    }
}

impl Arguments {
    pub fn run(self, disk: &Arc<Disk>) -> Result<ExitCode, Error> {
        let criteria = [self.minimize, self.maximize, self.require].concat();
        let comparison = Comparison {
            scenarios: self.scenario,
            include: self.include,
            max_points: None,
            criteria: (!criteria.is_empty()).then_some(criteria),
            replications: self.replications,
        };
        self.subject.analyse(disk, self.files, |job| {
            Compared::new(MODEL_ID.into(), job.compare(&comparison)?)
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

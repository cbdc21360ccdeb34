//! `stockflow compare`.

use super::{Files, Subject, measure, number, object, setting};
use serde_json::{Value, json};
use std::process::ExitCode;
use std::sync::Arc;
use stockflow_api::Error;
use stockflow_workspace::Service;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// A name and its overrides, such as 'closed: contact_rate=2; recovery_time=4'
    #[arg(long, required = true, value_name = "NAME: SETTINGS", value_parser = scenario)]
    scenario: Vec<Value>,
    /// Show and save only these [default: the stocks]
    #[arg(long, value_name = "NAME")]
    include: Vec<String>,
    /// Rank by a measure, as for `sweep --output`
    #[arg(long, value_name = "MEASURE", value_parser = |text: &str| objective(text, "min"))]
    minimize: Vec<Value>,
    /// The same, for one that should be large
    #[arg(long, value_name = "MEASURE", value_parser = |text: &str| objective(text, "max"))]
    maximize: Vec<Value>,
    /// Rank only the scenarios with MEASURE<=LIMIT or MEASURE>=LIMIT
    #[arg(long, value_name = "CONSTRAINT", value_parser = constraint)]
    require: Vec<Value>,
    /// Average the measures over this many seeds
    #[arg(long, value_name = "N")]
    replications: Option<usize>,
    #[command(flatten)]
    files: Files,
}

fn scenario(text: &str) -> Result<Value, String> {
    let (name, settings) = text.split_once(':').ok_or("write NAME: VARIABLE=VALUE; ...")?;
    let settings =
        settings.trim().split_terminator(';').map(setting).collect::<Result<Vec<_>, _>>()?;
    Ok(json!({ "name": name.trim(), "overrides": object(&settings) }))
}

fn objective(text: &str, goal: &str) -> Result<Value, String> {
    let mut criterion = measure(text)?;
    criterion["goal"] = goal.into();
    Ok(criterion)
}

fn constraint(text: &str) -> Result<Value, String> {
    let split = |(sign, key)| text.rsplit_once(sign).map(|parts| (parts, key));
    let found = [("<=", "at_most"), (">=", "at_least")].into_iter().find_map(split);
    let ((name, limit), key) = found.ok_or("write MEASURE<=LIMIT or MEASURE>=LIMIT")?;
    let mut criterion = measure(name)?;
    criterion[key] = number(limit)?.into();
    Ok(criterion)
}

impl Arguments {
    pub fn run(self, service: Arc<Service>) -> Result<ExitCode, Error> {
        let criteria = [self.minimize, self.maximize, self.require].concat();
        let arguments = json!({
            "scenarios": self.scenario,
            "include": self.include,
            "criteria": (!criteria.is_empty()).then_some(criteria),
            "replications": self.replications,
        });
        self.subject.call_saving(
            service,
            "compare_scenarios",
            arguments,
            "save_comparison_csv",
            self.files,
        )
    }
}

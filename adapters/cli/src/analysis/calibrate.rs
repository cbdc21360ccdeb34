//! `stockflow calibrate`.

use super::{Files, Subject, number, object, setting};
use serde_json::{Value, json};
use std::process::ExitCode;
use std::sync::Arc;
use stockflow_api::Error;
use stockflow_workspace::Service;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// The observations, as CSV or a workbook: times first, then a column for each variable
    data: String,
    /// A parameter: NAME, NAME=MIN:MAX or NAME=MIN:MAX:INITIAL. Any of the numbers may be left empty
    #[arg(long, required = true, value_name = "PARAMETER", value_parser = parameter)]
    fit: Vec<Value>,
    /// Multiply a target's residuals
    #[arg(long, value_name = "NAME=WEIGHT", value_parser = setting)]
    weight: Vec<(String, f64)>,
    /// Search all of the bounds, by differential evolution
    #[arg(long)]
    evolve: bool,
    /// The most evaluations, or with --evolve generations [default: 1000, or 100]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// The members of a generation for each parameter [default: 15]
    #[arg(long, value_name = "N", requires = "evolve")]
    population: Option<usize>,
    #[command(flatten)]
    files: Files,
}

fn parameter(text: &str) -> Result<Value, String> {
    let (name, numbers) = text.rsplit_once('=').unwrap_or((text, ":"));
    let optional = |text: &str| (!text.is_empty()).then(|| number(text)).transpose();
    match numbers.split(':').map(optional).collect::<Result<Vec<_>, _>>()?[..] {
        [min, max] => Ok(json!({ "name": name, "min": min, "max": max })),
        [min, max, initial] => {
            Ok(json!({ "name": name, "min": min, "max": max, "initial": initial }))
        }
        _ => Err("write NAME, NAME=MIN:MAX or NAME=MIN:MAX:INITIAL".into()),
    }
}

impl Arguments {
    pub fn run(self, service: Arc<Service>) -> Result<ExitCode, Error> {
        let arguments = json!({
            "observations": { "csv_path": self.data },
            "parameters": self.fit,
            "weights": object(&self.weight),
            "method": if self.evolve { "differential_evolution" } else { "least_squares" },
            "max_nfev": self.limit,
            "maxiter": self.limit,
            "popsize": self.population,
        });
        self.subject.call_saving(service, "calibrate", arguments, "save_fit_csv", self.files)
    }
}

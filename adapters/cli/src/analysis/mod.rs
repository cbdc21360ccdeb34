//! The fronts of the analyses. Each turns its options into a command's arguments.

pub mod calibrate;
pub mod compare;
mod progress;
pub mod sweep;

use crate::render;
use serde_json::{Map, Value, json};
use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use stockflow_api::Error;
use stockflow_commands::Reply;
use stockflow_workspace::{Service, Session};

#[derive(clap::Args)]
struct Subject {
    /// A .stmx, .itmx, .xmile or .eqn file
    model: String,
    /// Replace an equation with a constant in all runs; for a stock, set its initial value
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, f64)>,
    /// The seed of sampling, and of random builtins that have none of their own
    #[arg(long)]
    seed: Option<u32>,
    /// Print the whole result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct Files {
    /// Save the results at full precision; `-` is standard output
    #[arg(long, value_name = "FILE")]
    csv: Option<String>,
    /// Plot the results, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<String>,
}

#[derive(clap::Args)]
pub struct Verify {
    #[command(flatten)]
    subject: Subject,
    /// The assertions [default: the model's name with .checks]
    #[arg(long, value_name = "FILE")]
    checks: Option<String>,
}

#[derive(clap::Args)]
pub struct Loops {
    #[command(flatten)]
    subject: Subject,
    /// List only the loops through this variable
    #[arg(long, value_name = "NAME")]
    through: Option<String>,
    /// The loops to list
    #[arg(long, default_value_t = 20)]
    limit: usize,
    /// The loops to skip
    #[arg(long, value_name = "N")]
    offset: Option<usize>,
    #[command(flatten)]
    files: Files,
}

impl Subject {
    fn ask(
        &self,
        service: Arc<Service>,
        command: &str,
        mut arguments: Value,
    ) -> Result<Reply, Error> {
        let session = Session::personal(service);
        stockflow_commands::call(
            &session,
            "read_model",
            json!({ "filepath": self.model, "model_id": "model" }),
        )?;
        let key = if command == "compare_scenarios" { "baseline" } else { "overrides" };
        (arguments[key], arguments["seed"]) = (object(&self.set), json!(self.seed));
        progress::follow(|control| {
            stockflow_commands::call(&session.under(control), command, arguments)
        })
    }

    fn report(&self, reply: &Reply) -> String {
        match self.json {
            true => format!("{:#}\n", reply.value),
            false => reply.summary.lines().map(|line| render::printable(line) + "\n").collect(),
        }
    }

    fn call(
        &self,
        service: Arc<Service>,
        command: &str,
        arguments: Value,
    ) -> Result<ExitCode, Error> {
        let reply = self.ask(service, command, arguments)?;
        render::print(&self.report(&reply));
        Ok(if reply.value["passed"] == false { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// `csv_key` is the command's argument for its table. If that goes to standard output, the
    /// report goes to standard error.
    fn call_saving(
        &self,
        service: Arc<Service>,
        command: &str,
        mut arguments: Value,
        csv_key: &str,
        Files { csv, plot }: Files,
    ) -> Result<ExitCode, Error> {
        (arguments[csv_key], arguments["save_plot"]) = (json!(csv), json!(plot));
        if csv.as_deref() != Some("-") {
            return self.call(service, command, arguments);
        }
        let unwritten = |error| Error::writing("-".as_ref(), &error);
        let folder = tempfile::tempdir().map_err(unwritten)?;
        let path = folder.path().join("results.csv");
        arguments[csv_key] = json!(path.to_string_lossy());
        let reply = self.ask(service, command, arguments)?;
        let _ = std::io::stderr().write_all(self.report(&reply).as_bytes());
        // A shard has no table.
        if let Ok(mut table) = std::fs::File::open(path) {
            std::io::copy(&mut table, &mut render::Stdout).map_err(unwritten)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Verify {
    pub fn run(self, service: Arc<Service>) -> Result<ExitCode, Error> {
        self.subject.call(service, "verify", json!({ "filepath": self.checks }))
    }
}

impl Loops {
    pub fn run(self, service: Arc<Service>) -> Result<ExitCode, Error> {
        let arguments = json!({
            "variable": self.through,
            "limit": self.limit,
            "offset": self.offset,
        });
        self.subject.call_saving(service, "analyze_loops", arguments, "save_loops_csv", self.files)
    }
}

fn object(settings: &[(String, f64)]) -> Value {
    Map::from_iter(settings.iter().map(|(name, value)| (name.clone(), json!(value)))).into()
}

/// A command's arguments are JSON, which has no infinity.
fn setting(text: &str) -> Result<(String, f64), String> {
    let (name, value) = crate::run::setting(text)?;
    value.is_finite().then_some((name, value)).ok_or(format!("an analysis cannot set {value}"))
}

fn number(text: &str) -> Result<f64, String> {
    let value = text.trim().parse().ok().filter(|value: &f64| value.is_finite());
    value.ok_or_else(|| format!("`{text}` is not a number; write decimals with a point"))
}

/// `NAME`, `METRIC:NAME`, or `reach=LEVEL:NAME` for the time to a threshold.
fn measure(text: &str) -> Result<Value, String> {
    Ok(match text.split_once(':') {
        Some((metric @ ("final" | "max" | "min" | "mean"), name)) => {
            json!({ "variable": name, "metric": metric })
        }
        Some((metric, name)) if let Some(level) = metric.strip_prefix("reach=") => {
            json!({ "variable": name, "metric": "time_to_threshold", "threshold": number(level)? })
        }
        _ => json!({ "variable": text }),
    })
}

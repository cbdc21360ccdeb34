//! `stockflow sweep`.

use super::{Files, Subject, measure, number};
use serde_json::{Value, json};
use std::process::ExitCode;
use std::sync::Arc;
use stockflow_api::{Error, limits};
use stockflow_workspace::Service;

const MODES: [&str; 7] =
    ["oat", "grid", "monte-carlo", "latin-hypercube", "sobol", "sobol-indices", "table"];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: Subject,
    /// A parameter and its values: `1,2,5`, `LOW:HIGH:COUNT`, `LOW:HIGH` to sample, or `normal(3,0.5)`
    #[arg(long, value_name = "NAME=VALUES", value_parser = parameter)]
    vary: Vec<Value>,
    /// Take the runs from a table, with a column for each parameter
    #[arg(long, value_name = "FILE", conflicts_with_all = ["vary", "mode"])]
    runs: Option<String>,
    /// What to measure: NAME for its final value, max:NAME, min:NAME, mean:NAME or reach=LEVEL:NAME
    #[arg(long, required = true, value_name = "MEASURE", value_parser = measure)]
    output: Vec<Value>,
    /// [default: oat, which is one at a time, or latin-hypercube if a parameter is to be sampled]
    #[arg(long, value_parser = MODES)]
    mode: Option<String>,
    /// The points to draw [default: 1024]
    #[arg(long, value_name = "N")]
    samples: Option<usize>,
    /// Run each point with this many seeds
    #[arg(long, value_name = "N")]
    replications: Option<usize>,
    /// Keep percentile bands over time, for --json
    #[arg(long)]
    bands: bool,
    /// Run only this part, counted from 1, into the folder of --shards
    #[arg(long, value_name = "I/N", value_parser = shard, conflicts_with = "merge")]
    shard: Option<(usize, usize)>,
    /// Give the results of N finished shards. The other options must be those that they had
    #[arg(long, value_name = "N")]
    merge: Option<usize>,
    /// The folder of the shards
    #[arg(long, value_name = "DIR", default_value = "shards")]
    shards: String,
    #[command(flatten)]
    files: Files,
}

fn parameter(text: &str) -> Result<Value, String> {
    let (name, values) = text.rsplit_once('=').ok_or("write NAME=VALUES")?;
    Ok(match values.split(':').collect::<Vec<_>>()[..] {
        [_] if values.contains('(') => json!({ "name": name, "distribution": values }),
        [_] => {
            json!({ "name": name, "values": values.split(',').map(number).collect::<Result<Vec<_>, _>>()? })
        }
        [low, high] => {
            json!({ "name": name, "distribution": format!("uniform({}, {})", number(low)?, number(high)?) })
        }
        [low, high, count] => {
            let steps: usize =
                count.trim().parse().map_err(|_| format!("`{count}` is not a count"))?;
            json!({ "name": name, "start": number(low)?, "stop": number(high)?, "steps": steps })
        }
        _ => return Err("write LOW:HIGH or LOW:HIGH:COUNT".into()),
    })
}

fn shard(text: &str) -> Result<(usize, usize), String> {
    let parts =
        text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    parts.ok_or("write I/N, such as 3/10".into())
}

impl Arguments {
    pub fn run(self, service: Arc<Service>) -> Result<ExitCode, Error> {
        let (index, count) = self.shard.unzip();
        let shards = count
            .or(self.merge)
            .map(|count| json!({ "folder": self.shards, "count": count, "index": index }));
        let arguments = json!({
            "parameters": self.vary,
            "runs_csv": self.runs,
            "output": self.output[0],
            "outputs": self.output[1..],
            "mode": self.mode.map(|mode| mode.replace('-', "_")),
            "samples": self.samples,
            "replications": self.replications,
            "max_runs": limits::RUNS,
            "include_series": self.bands,
            "shards": shards,
        });
        self.subject.call_saving(
            service,
            "sensitivity_analysis",
            arguments,
            "save_sweep_csv",
            self.files,
        )
    }
}

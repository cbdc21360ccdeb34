//! `stockflow diff`.

use crate::{model_at, render};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use stockflow_api::{Disk, Error};

#[derive(clap::Args)]
pub struct Arguments {
    /// The older model
    before: PathBuf,
    /// The newer model
    after: PathBuf,
    /// Print one JSON list
    #[arg(long)]
    json: bool,
    /// Exit with 1 if the models differ
    #[arg(long)]
    exit_code: bool,
}

pub fn diff(disk: &Arc<Disk>, arguments: &Arguments) -> Result<ExitCode, Error> {
    let before = model_at(disk, &arguments.before);
    let found = model_at(disk, &arguments.after).differences_from(before)?;
    render::print(&match arguments.json {
        true => format!("{}\n", serde_json::json!(found)),
        false if found.is_empty() => "The models mean the same.\n".into(),
        false => found
            .iter()
            .map(|difference| render::printable(&difference.to_string()) + "\n")
            .collect(),
    });
    Ok(if arguments.exit_code && !found.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

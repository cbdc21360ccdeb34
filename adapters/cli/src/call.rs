//! `stockflow call`.

use crate::render;
use serde_json::{Value, json};
use std::process::ExitCode;
use std::sync::Arc;
use stockflow_api::Error;
use stockflow_commands::stella::files::{Read, read_model};
use stockflow_workspace::{Service, Session, Target};

#[derive(clap::Args)]
pub struct Arguments {
    /// A command and, if it needs any, its arguments. Further commands may follow, and share its models
    #[arg(required = true, value_names = ["COMMAND", "JSON"], num_args = 1..)]
    words: Vec<String>,
    /// Read this model first, so that it is the current one
    #[arg(long, value_name = "FILE")]
    model: Option<std::path::PathBuf>,
}

pub fn call(service: Arc<Service>, arguments: Arguments) -> Result<ExitCode, Error> {
    let failure = call_all(&Session::new(service), arguments).err();
    if let Some(error) = &failure {
        render::print(&format!("{:#}\n", json!({ "error": error })));
    }
    failure.map_or(Ok(ExitCode::SUCCESS), Err)
}

fn call_all(session: &Session, Arguments { words, model }: Arguments) -> Result<(), Error> {
    if let Some(model) = model {
        let filepath = std::path::absolute(&model).unwrap_or(model).to_string_lossy().into();
        read_model(session, Target::default(), Read { filepath, compat_mode: None })?;
    }
    let mut words = words.iter().peekable();
    while let Some(name) = words.next() {
        let is_command =
            |word: &str| word.chars().all(|c| c.is_ascii_alphabetic() || c == '_' || c == '-');
        let input = words
            .next_if(|word| !is_command(word))
            .map_or(Ok(Value::Null), |text| serde_json::from_str(text));
        let hint = "Give one JSON object, in single quotes for the shell.";
        let input = input.map_err(|error| {
            Error::invalid(format!("the arguments of `{name}` are not JSON: {error}"), hint)
        })?;
        render::print(&format!("{:#}\n", stockflow_commands::call(session, name, input)?.value));
    }
    Ok(())
}

//! The table, as a command.

use super::{COMMANDS, Effect};
use crate::Output;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stockflow_api::Error;
use stockflow_workspace::Session;

#[derive(Default, Deserialize, JsonSchema)]
pub struct Which {
    /// Only this command.
    pub name: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Catalog {
    pub commands: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
pub struct Entry {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    pub input_schema: Map<String, Value>,
    pub output_schema: Map<String, Value>,
}

pub fn command_catalog(_: &Session, which: Which) -> Result<Catalog, Error> {
    let commands = match &which.name {
        Some(name) => std::slice::from_ref(super::find(name)?),
        None => COMMANDS,
    };
    let entry = |command: &super::Command| Entry {
        name: command.name,
        description: command.description(),
        effect: command.effect,
        input_schema: command.input_schema(),
        output_schema: command.output_schema(),
    };
    Ok(Catalog { commands: commands.iter().map(entry).collect() })
}

impl Output for Catalog {
    fn summary(&self) -> String {
        let line = |entry: &Entry| format!("{}: {}\n", entry.name, entry.description);
        match &self.commands[..] {
            // Some clients show a language model only this text.
            [entry] => format!("{}Arguments: {}", line(entry), entry.input_schema["properties"]),
            all => all.iter().map(line).collect(),
        }
    }
}

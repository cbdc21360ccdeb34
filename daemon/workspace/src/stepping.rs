//! The runs that a client steps through.

use indexmap::IndexMap;
use stockflow_analysis::stepping::Stepped;
use stockflow_api::{Error, limits};

/// A workspace's stepped runs, each with the id of its model.
#[derive(Default)]
pub struct Runs {
    runs: IndexMap<String, (String, Stepped)>,
    started: usize,
}

impl Runs {
    pub fn remove(&mut self, id: &str) {
        self.runs.shift_remove(id);
    }

    pub fn get(&self, id: Option<&str>) -> Result<&(String, Stepped), Error> {
        let message =
            id.map_or("`run_id` is missing".into(), |id| format!("there is no stepped run `{id}`"));
        id.and_then(|id| self.runs.get(id))
            .ok_or_else(|| Error::invalid(message, "The action `start` gives one."))
    }

    /// Without an id, it is a new run.
    pub fn put(&mut self, id: Option<&str>, model_id: &str, run: Stepped) -> Result<String, Error> {
        let held: usize = self.runs.values().map(|(_, run)| run.size()).sum();
        if id.is_none()
            && (self.runs.len() >= limits::STEPPED_RUNS
                || held + run.size() > limits::ANALYSIS_VALUES)
        {
            let message = format!("there is no room beside the {} stepped runs", self.runs.len());
            return Err(Error::too_large(message, "Stop some."));
        }
        self.started += usize::from(id.is_none());
        let id = id.map_or(format!("run_{}", self.started), String::from);
        self.runs.insert(id.clone(), (model_id.into(), run));
        Ok(id)
    }
}

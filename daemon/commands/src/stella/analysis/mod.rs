//! The analyses as commands: their arguments, files and pictures.

pub mod calibration;
mod charts;
pub mod loops;
pub mod scenarios;
pub mod sensitivity;
mod shards;
pub mod stepping;
mod table;
pub mod verification;

pub use calibration::calibrate;
pub use loops::analyze_loops;
pub use scenarios::compare_scenarios;
pub use sensitivity::sensitivity_analysis;
pub use stepping::step_run;
pub use verification::verify;

use crate::pictures::{self, Delivered, Destination};
use crate::{lines, warning_lines};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;
use stockflow_analysis::{Course, Host, Source, finite};
use stockflow_api::run::{self, Point, Series, Summary};
use stockflow_api::{Error, Model};
use stockflow_compile::{Options, Simulation};
use stockflow_diagram::plot::Plot;
use stockflow_model::imports::DataColumn;
use stockflow_model::{Names, Selection, specs};
use stockflow_workspace::{Loaded, Session, Target};
use table::Table;

/// What all runs start from. The fields are as for `simulate`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Basis {
    pub overrides: Option<IndexMap<String, f64>>,
    pub seed: Option<u32>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Outputs {
    /// .svg or .png
    pub save_plot: Option<String>,
    /// Reply with the plot.
    pub image: Option<bool>,
    pub overwrite: Option<bool>,
}

/// An analysis of one model, from when it has been planned. It holds no lock and no snapshot.
struct Job<'a> {
    session: &'a Session,
    target: &'a Target,
    model: Arc<Model>,
    model_id: String,
    time_units: String,
    /// The problems of the model that may change its numbers.
    warnings: Vec<String>,
}

fn pairs(map: &Option<IndexMap<String, f64>>) -> Vec<(String, f64)> {
    map.clone().into_iter().flatten().collect()
}

impl<'a> Job<'a> {
    /// `plan` is given a model that has no errors.
    fn plan<T>(
        session: &'a Session,
        target: &'a Target,
        basis: &Basis,
        plan: impl Fn(Source<'_>) -> Result<T, Error>,
    ) -> Result<(Job<'a>, T), Error> {
        let overrides = pairs(&basis.overrides);
        let seed = basis.seed.unwrap_or(0);
        target.with(session, |id, Loaded { model, .. }| {
            model.read(|db| {
                let file = model.root;
                let warnings = run::preflight(db, &model.shown_from, file)?;
                let planned = plan(Source { db, root: file, overrides: &overrides, seed })?;
                let time_units = specs::time_units(db, file).to_string();
                Ok((
                    Job {
                        session,
                        target,
                        model: model.clone(),
                        model_id: id.into(),
                        time_units,
                        warnings,
                    },
                    planned,
                ))
            })
        })
    }

    fn save_csv(
        &self,
        path: Option<&str>,
        outputs: &Outputs,
        fill: impl FnOnce(&mut Table<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(path) = path else { return Ok(()) };
        self.session.write_output(self.target, path, outputs.overwrite, |file| {
            fill(&mut Table::new(file, path.as_ref(), &self.session.control))
        })
    }

    fn deliver(&self, outputs: &Outputs, plot: impl FnOnce() -> Plot) -> Result<Delivered, Error> {
        let Outputs { save_plot: filepath, image, overwrite } = outputs.clone();
        let to = Destination { filepath, image, overwrite, theme: None };
        match outputs.wants_plot() {
            true => pictures::deliver(self.session, self.target, &to, |theme| plot().draw(theme)),
            false => Ok(Delivered::default()),
        }
    }
}

impl Host for Job<'_> {
    fn lanes(&self) -> Option<usize> {
        std::env::var("STOCKFLOW_LANES").ok()?.parse().ok()
    }

    fn progress(&self, done: usize, total: usize) -> bool {
        let control = &self.session.control;
        if done == 0 { control.check() } else { control.step(done, total) }.is_ok()
    }

    fn compile(
        &self,
        overrides: &[(Selection, f64)],
        options: &Options,
    ) -> Result<Simulation, stockflow_compile::Error> {
        self.model.read(|db| Simulation::with_options(db, self.model.root, overrides, options))
    }
}

impl Outputs {
    fn wants_plot(&self) -> bool {
        self.save_plot.is_some() || self.image == Some(true)
    }

    /// A file that cannot be written is refused before the runs, and not after them.
    fn require_writable(&self, job: &Job<'_>, csv: Option<&str>) -> Result<(), Error> {
        let plot = self.save_plot.as_deref().map(stockflow_api::pictures::file_name).transpose()?;
        let mut paths = plot.as_deref().into_iter().chain(csv);
        paths.try_for_each(|path| {
            job.session.output_path(job.target, path, self.overwrite).map(drop)
        })
    }
}

/// A file of numbers under headings, with its name for errors.
struct DataFile<'a>(&'a str, Vec<u8>);

impl<'a> DataFile<'a> {
    fn read(session: &Session, target: &Target, path: &'a str) -> Result<DataFile<'a>, Error> {
        session.read_input(target, path.as_ref()).map(|bytes| DataFile(path, bytes))
    }

    fn columns(&self, names: Names<'_>, hint: &str) -> Result<Vec<DataColumn>, Error> {
        stockflow_model::imports::columns(names, &self.1, self.0)
            .map_err(|clause| self.fault(&clause, hint))
    }

    fn fault(&self, clause: &str, hint: &str) -> Error {
        Error::invalid(format!("`{}` {clause}", self.0), hint)
    }
}

fn series(name: &str, Course { points, summary: [initial, last, min, max] }: &Course) -> Series {
    Series {
        name: name.into(),
        points: points.iter().map(|&(t, value)| Point { t, value }).collect(),
        summary: Summary { initial: *initial, r#final: *last, min: *min, max: *max },
    }
}

fn shown(value: Option<f64>) -> String {
    value.map_or("-".into(), stockflow_api::digits::short)
}

fn with_error(value: Option<f64>, error: Option<f64>) -> String {
    let rounded = |error: f64| format!("{error:.1e}").parse().ok();
    shown(value) + &error.map(|error| format!(" ± {}", shown(rounded(error)))).unwrap_or_default()
}

/// The end of a summary.
fn closing(warnings: &[String], plot: &Delivered) -> String {
    let saved = plot.filepath.iter().map(|path| format!("Saved {path}."));
    lines(saved) + &warning_lines(warnings)
}

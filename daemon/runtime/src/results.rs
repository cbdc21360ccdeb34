//! Runs a simulation to its end, and words its warnings.

use crate::error::Error;
use crate::grid::{Grid, off_grid};
use crate::names::Selection;
use crate::program::Variable;
use crate::run::Run;
use crate::simulation::Simulation;

/// One fault that every element of a model repeats would otherwise bury the rest.
const WARNINGS_PER_RUN: usize = 20;

const ROUNDED_TRANSIT: &str = "a transit time is not a multiple of DT, and was rounded to whole steps; no saved run confirms that";

impl Simulation {
    /// Gives `row` each saved time with the selected values. Returns the times and the warnings.
    pub fn run<E: From<Error>>(
        &self,
        selections: &[Selection],
        mut row: impl FnMut(&Grid, f64, &[f64]) -> Result<(), E>,
    ) -> Result<(Grid, Vec<String>), E> {
        let mut run = Run::new([self])?;
        let columns = run.record(selections);
        let grid = run.grid();
        let mut values = Vec::new();
        let mut is_finite = true;
        while let Some(time) = run.next_row()? {
            values.clear();
            values.extend(run.values(&columns).map(|[value]| value));
            is_finite &= values.iter().fold(true, |all, value| all & value.is_finite());
            // Looking at every variable in every step would cost as much as the run itself.
            if run.step() == Some(0) {
                is_finite &= run.first_non_finite(false).is_none();
            }
            row(&grid, time, &values)?;
        }
        let mut warnings = run.warnings();
        if !is_finite || run.met_non_finite_rate() || run.first_non_finite(false).is_some() {
            warnings.insert(0, self.non_finite_warning()?);
        }
        Ok((grid, warnings))
    }

    /// Runs again, looking at every variable in every step.
    fn non_finite_warning(&self) -> Result<String, Error> {
        let mut run = Run::new([self])?;
        let mut about_constant = None;
        while let Some(time) = run.next(1)? {
            let at_time = |what: String| format!("{what} at time {time}; the run went on");
            if let Some(what) = run.first_non_finite(false) {
                return Ok(at_time(what));
            }
            if about_constant.is_none() {
                about_constant = run.first_non_finite(true).map(at_time);
            }
            if run.met_non_finite_rate() {
                let about_rate = format!(
                    "a rate is NaN or infinite in the step before time {time}; the run went on"
                );
                return Ok(about_constant.unwrap_or(about_rate));
            }
        }
        Ok(about_constant.unwrap_or_default())
    }
}

impl Run<1> {
    fn warnings(&self) -> Vec<String> {
        let Grid { start, stop, dt, .. } = self.grid();
        let mut warnings = self.program.caveats.clone();
        for (_, message) in off_grid(start, stop, dt, self.program.save_interval) {
            warnings.push(message);
        }
        for raised in self.memory.warnings.raised.iter().take(WARNINGS_PER_RUN) {
            let name = self.program.names.label(raised.variable);
            warnings.push(raised.warning.message(name, raised.time));
        }
        if self.memory.devices.rounded_transit {
            warnings.push(ROUNDED_TRANSIT.into());
        }
        warnings
    }

    /// Names the earliest cause among the values that are NaN in the current step.
    pub fn first_nan(&self) -> Option<String> {
        self.first_at_fault(|_, value| value.is_nan())
    }

    /// A constant `INF` is usually meant, so constants are blamed only on request.
    fn first_non_finite(&self, blames_constants: bool) -> Option<String> {
        self.first_at_fault(|variable, value| {
            value.is_nan() || (value.is_infinite() && (blames_constants || !variable.is_constant))
        })
    }

    fn first_at_fault(&self, is_at_fault: impl Fn(&Variable, f64) -> bool) -> Option<String> {
        let value = |variable: &Variable, element| self.slot(variable.slots.get(element))[0];
        let faults = self.program.variables.iter().filter_map(|variable| {
            let is_faulty = |&element: &u32| is_at_fault(variable, value(variable, element));
            Some((variable, (0..variable.len).find(is_faulty)?))
        });
        let (variable, element) = faults.min_by_key(|(variable, _)| variable.rank)?;
        let label = self.program.names.element_label(variable.id, element);
        let fault = if value(variable, element).is_nan() { "NaN" } else { "infinite" };
        Some(format!("`{label}` is {fault}"))
    }
}

//! `step_run`.

use super::{Basis, Job, closing, finite, shown};
use crate::{Output, lines};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stockflow_analysis::Source;
use stockflow_analysis::stepping::Stepped;
use stockflow_api::paging::PAGE;
use stockflow_api::{Error, run};
use stockflow_model::Names;
use stockflow_workspace::{Session, Target};

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Start,
    Advance,
    Read,
    Set,
    Fork,
    Stop,
}

#[derive(Deserialize, JsonSchema)]
pub struct Step {
    pub action: Action,
    pub run_id: Option<String>,
    /// Default: 1.
    pub steps: Option<usize>,
    pub until: Option<f64>,
    pub include: Option<Vec<String>>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Position {
    pub model_id: String,
    /// After a fork, the new run's.
    pub run_id: String,
    pub time: f64,
    pub step: usize,
    /// It has reached its stop time, or has been stopped.
    pub finished: bool,
    pub values: IndexMap<String, Option<f64>>,
    pub warnings: Vec<String>,
}

/// The work is done on a copy, so a call that fails or is cancelled leaves the run as it was.
pub fn step_run(
    session: &Session,
    mut target: Target,
    input: Step,
    basis: Basis,
) -> Result<Position, Error> {
    let (Step { action, steps, until, .. }, id) = (&input, input.run_id.as_deref());
    let (workspace, mut earlier) = (target.workspace_id.clone(), None);
    if *action != Action::Start {
        let (model_id, run) =
            session.in_workspace(workspace.as_deref(), |own| own.stepped.get(id).cloned())?;
        if *action == Action::Stop {
            let run_id = id.unwrap_or_default().to_owned();
            session.in_workspace(workspace.as_deref(), |own| {
                own.stepped.remove(&run_id);
                Ok(())
            })?;
            return Ok(Position {
                model_id,
                run_id,
                time: run.time,
                step: run.step(),
                finished: true,
                ..Position::default()
            });
        }
        (target.model_id, earlier) = (Some(model_id), Some(run));
    }
    let (mut job, (mut run, orders, left_out)) = Job::plan(session, &target, &basis, |source| {
        let include = input.include.as_deref().unwrap_or_default();
        let (series, left_out) =
            run::chosen_series(Names::new(source.db, source.root), include, PAGE)?;
        let (run, changes) = match &earlier {
            Some(run) => (run.clone(), source.overrides),
            None => (Stepped::start(source)?, &[][..]),
        };
        let orders = run.orders(Source { overrides: changes, ..source }, series)?;
        Ok((run, orders, left_out))
    })?;
    if earlier.is_some() && basis.seed.is_some() {
        job.warnings.push("a run keeps the seed of its start, so `seed` has no effect".into());
    }
    run.change(&orders)?;
    let steps = until
        .map_or(Ok(steps.unwrap_or(usize::from(*action == Action::Advance))), |time| {
            run.steps_until(time)
        })?;
    run.advance(steps, &job)?;
    job.warnings.extend(run::left_out_warning(left_out).into_iter().chain(run.first_nan()));
    let values = run.read(orders).into_iter().map(|(name, value)| (name, finite(value))).collect();
    let (time, step, finished) = (run.time, run.step(), run.step() == run.grid().steps);
    let id = id.filter(|_| !matches!(action, Action::Start | Action::Fork));
    let run_id = session
        .in_workspace(workspace.as_deref(), |own| own.stepped.put(id, &job.model_id, run))?;
    Ok(Position {
        model_id: job.model_id,
        run_id,
        time,
        step,
        finished,
        values,
        warnings: job.warnings,
    })
}

impl Output for Position {
    fn summary(&self) -> String {
        let values =
            self.values.iter().take(20).map(|(name, &value)| format!("{name}: {}", shown(value)));
        let (state, end) = (
            if self.finished { "has ended" } else { "is" },
            closing(&self.warnings, &Default::default()),
        );
        format!("{} {state} at time {}.{}{end}", self.run_id, shown(Some(self.time)), lines(values))
    }
}

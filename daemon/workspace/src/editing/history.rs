//! Undo and redo. Each is an edit like any other, made of the inverse of an earlier one.

use crate::{Edited, Editing, Session};
use std::collections::VecDeque;
use stockflow_api::edit::Undo;
use stockflow_api::{Error, fingerprint, limits};
use stockflow_model::File;

/// The next step of each list is its last.
#[derive(Default)]
pub(crate) struct History {
    undo: VecDeque<Step>,
    redo: VecDeque<Step>,
}

pub(super) struct Step {
    pub undo: Undo,
    /// For shared files, the mark of the text that the inverse edits refer to.
    pub texts: Vec<(File, Mark)>,
}

/// A text's length and fingerprint.
type Mark = (usize, u64);

pub(super) fn mark(text: &str) -> Mark {
    (text.len(), fingerprint(text))
}

impl History {
    pub(super) fn record(&mut self, step: Step) {
        self.redo.clear();
        self.undo.push_back(step);
        self.undo.drain(..self.undo.len().saturating_sub(limits::UNDO_STEPS));
    }

    /// Not for a shared file, which someone else may have edited between the two.
    pub(super) fn join_last_two(&mut self) {
        if self.undo.len() > 1
            && let Some(last) = self.undo.pop_back_if(|step| step.texts.is_empty())
            && let Some(earlier) = self.undo.back_mut()
        {
            earlier.undo.inverse.splice(..0, last.undo.inverse);
        }
    }

    fn steps(&mut self, forwards: bool) -> &mut VecDeque<Step> {
        if forwards { &mut self.redo } else { &mut self.undo }
    }
}

impl Session {
    /// `result` is given how many steps can then be undone and redone.
    pub fn travel<T>(
        &self,
        options: &Editing,
        forwards: bool,
        result: impl Fn([usize; 2]) -> T,
    ) -> Result<Edited<T>, Error> {
        let verb = if forwards { "redo" } else { "undo" };
        options.target().with(self, |id, loaded| {
            let step = loaded.history.steps(forwards).pop_back().ok_or_else(|| {
                Error::invalid(
                    format!("there is nothing to {verb}"),
                    "Each model keeps its own edits, until it is deleted.",
                )
            })?;
            let History { undo, redo } = &loaded.history;
            let counts = [undo.len() + usize::from(forwards), redo.len() + usize::from(!forwards)];
            let outcome = self.transact(loaded, options.is_dry(), |transaction| {
                if step
                    .texts
                    .iter()
                    .any(|&(file, wanted)| mark(file.text(transaction.db())) != wanted)
                {
                    return Err(Error::conflict(
                        "someone else has changed the file since that edit",
                        "Make a new edit that takes it back.",
                    ));
                }
                transaction.is_rename = step.undo.is_rename;
                transaction.done =
                    format!("{}: {}", if forwards { "Redone" } else { "Undone" }, step.undo.done);
                transaction.apply(step.undo.inverse.clone())?;
                Ok(result(counts))
            });
            let report = match outcome {
                Ok((report, Some(mut back))) => {
                    back.undo.done = step.undo.done;
                    loaded.history.steps(!forwards).push_back(back);
                    report
                }
                unchanged => {
                    loaded.history.steps(forwards).push_back(step);
                    unchanged?.0
                }
            };
            Ok(Edited { model_id: id.into(), report })
        })
    }
}

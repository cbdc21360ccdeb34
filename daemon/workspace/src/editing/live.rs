//! Commits edits to shared files. Where an editor has one open, the editor makes the edit and the service follows.

use super::history::{Step, mark};
use crate::live::{Cause, ECHO, EditorConnection, Event, FileEdits};
use crate::{Service, State};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};
use stockflow_api::edit::{FileChange, Undo};
use stockflow_api::{Error, Lines, fingerprint};
use stockflow_model::{Content, Db, FileKind, FileSystem};
use stockflow_syntax::{TextEdit, TextSize};

/// How often one edit is sent to an editor whose text has moved on each time.
const DELIVERIES: usize = 20;
/// How long an editor that has refused an edit may take to report the typing that came first.
const OVERTAKING: Duration = Duration::from_secs(1);

/// Edits on their way to an editor. Each file's refer to its text as it was when they were added.
#[derive(Default)]
pub(crate) struct Delivery {
    editor: Option<Arc<dyn EditorConnection>>,
    edits: Vec<FileEdits>,
    echoes: Vec<Receiver<bool>>,
}

impl Delivery {
    /// Passes over a file that is not open.
    pub fn add(
        &mut self,
        state: &mut State,
        path: &Path,
        edits: Vec<TextEdit>,
    ) -> Result<(), Error> {
        let Some(open) = state.open.get_mut(path) else { return Ok(()) };
        if !Arc::ptr_eq(self.editor.get_or_insert(open.connection.clone()), &open.connection) {
            return Err(Error::conflict(
                "the edit spans files that are open in two editors",
                "Close them in one of the two.",
            ));
        }
        let lines =
            Lines::new(&state.db, state.db.file(path, FileKind::Model), open.connection.encoding());
        let (sender, echo) = channel();
        open.awaited = Some((fingerprint(&TextEdit::apply(&edits, lines.text)), sender));
        self.echoes.push(echo);
        self.edits.push(FileEdits {
            path: path.to_owned(),
            version: Some(open.version),
            edits: lines.edits(edits),
        });
        Ok(())
    }

    /// Gives false if the editor refused because its text had changed. The service's state must not be locked.
    pub fn send(self, service: &Service, label: &str) -> Result<bool, Error> {
        let Some(editor) = self.editor else { return Ok(true) };
        let paths: Vec<PathBuf> = self.edits.iter().map(|file| file.path.clone()).collect();
        let outcome = if editor.apply(label, self.edits) {
            // Some editors answer yes although they have passed over an edit to an older version.
            let end = Instant::now() + ECHO;
            let is_echoed = |echo: &Receiver<bool>| {
                let next = || echo.recv_timeout(end.saturating_duration_since(Instant::now())).ok();
                std::iter::from_fn(next).any(|is_awaited| is_awaited)
            };
            self.echoes.iter().all(is_echoed).then_some(true)
        } else {
            let patience = OVERTAKING / self.echoes.len() as u32;
            let is_overtaken =
                self.echoes.iter().any(|echo| echo.recv_timeout(patience) == Ok(false));
            is_overtaken.then_some(false)
        };
        service.write(|state| {
            for path in &paths {
                if let Some(open) = state.open.get_mut(path) {
                    open.awaited = None;
                }
            }
        });
        outcome.ok_or_else(not_taken)
    }
}

fn not_taken() -> Error {
    Error::conflict(
        "the editor did not take the edit, most likely because the text had changed",
        "Look at the model as it is now, and try again.",
    )
}

/// Edits to `base` as edits to `now`, unless one of them touches a line that has changed between the two.
fn shifted(edits: &[TextEdit], base: &str, now: &str) -> Option<Vec<TextEdit>> {
    let typed = TextEdit::between(base, now);
    let before = &base[..typed.range.start().into()];
    let after = &base[typed.range.end().into()..];
    let lines_start = before.rfind(['\n', '\r']).map_or(0, |at| at + 1);
    let lines_end = base.len() - after.len() + after.find(['\n', '\r']).unwrap_or(after.len());
    let shift = |edit: &TextEdit| {
        let range = if usize::from(edit.range.end()) < lines_start {
            edit.range
        } else if usize::from(edit.range.start()) > lines_end {
            edit.range - typed.range.len() + TextSize::of(&typed.text)
        } else {
            return None;
        };
        Some(TextEdit::new(range, &edit.text))
    };
    edits.iter().map(shift).collect()
}

impl Service {
    /// Gives `None`, with nothing changed, if the shared texts have moved on from those that were edited.
    /// With `may_shift`, typing elsewhere in an open file is no obstacle.
    pub(super) fn commit(
        &self,
        changes: &[FileChange],
        undo: Undo,
        may_shift: bool,
    ) -> Result<Option<Step>, Error> {
        let mut step = Step { undo, texts: Vec::new() };
        for _ in 0..DELIVERIES {
            let prepared =
                self.write(|state| self.prepare(state, changes, may_shift, &mut step))?;
            let Some(delivery) = prepared else { break };
            let is_unopened =
                |change: &&FileChange| delivery.edits.iter().all(|file| file.path != change.path);
            let unopened: Vec<&FileChange> = changes.iter().filter(is_unopened).collect();
            if delivery.send(self, &step.undo.done)? {
                self.put_unopened(&unopened)?;
                return Ok(Some(step));
            }
        }
        Ok(None)
    }

    /// Fits the changes to the shared texts as they are, and makes `step` take them back from there.
    fn prepare(
        &self,
        state: &mut State,
        changes: &[FileChange],
        may_shift: bool,
        step: &mut Step,
    ) -> Result<Option<Delivery>, Error> {
        let mut delivery = Delivery::default();
        step.undo.inverse.clear();
        step.texts.clear();
        for change in changes {
            let FileChange { file, path, base, .. } = change;
            let now = if state.is_held(path) {
                state.shared(path).text(&state.db)
            } else if self.disk.stamp(path) == change.stamp && change.is_from_disk {
                base
            } else {
                return Ok(None);
            };
            let edits = if now == base {
                Some(change.edits.clone())
            } else if may_shift && state.open.contains_key(path) {
                shifted(&change.edits, base, now)
            } else {
                None
            };
            let Some(edits) = edits else { return Ok(None) };
            step.undo.inverse.push((*file, TextEdit::inverse(&edits, now)));
            step.texts.push((*file, mark(&TextEdit::apply(&edits, now))));
            delivery.add(state, path, edits)?;
        }
        Ok(Some(delivery))
    }

    /// The texts come parsed, so the shared database is locked only for a moment.
    fn put_unopened(&self, changes: &[&FileChange]) -> Result<(), Error> {
        if changes.is_empty() {
            return Ok(());
        }
        let contents: Vec<Content> = changes.iter().map(|change| change.content.clone()).collect();
        self.write(|state| {
            if changes.iter().any(|change| state.open.contains_key(&change.path)) {
                return Err(not_taken());
            }
            for (change, content) in changes.iter().zip(contents) {
                let on_disk = *state
                    .unsaved
                    .entry(change.path.clone())
                    .or_insert_with(|| fingerprint(&change.base));
                let is_as_on_disk = on_disk == fingerprint(content.text());
                state.db.put(&change.path, content, change.stamp);
                // Once it is back as it was, it can follow the disk again.
                if is_as_on_disk {
                    state.revert(&change.path);
                }
            }
            Ok(())
        })?;
        let event = |change: &&FileChange| Event {
            path: change.path.clone(),
            cause: Cause::Command,
            version: None,
        };
        self.announce(&changes.iter().map(event).collect::<Vec<_>>());
        Ok(())
    }
}

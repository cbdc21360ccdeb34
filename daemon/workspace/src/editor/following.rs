//! Keeps each equations view in step with its model, whoever edits that.

use super::Editor;
use super::equations::{Awaited, View};
use crate::live::{ECHO, FileEdits};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::channel;
use stockflow_api::{Error, Lines, Transaction, contained, fingerprint, listings};
use stockflow_model::{Database, MemoryFiles};

/// A view that has yet to catch up with its model.
struct Behind {
    /// Its text and version, if it is open.
    shown: Option<(String, i32)>,
    base: String,
    /// Its base has no comments or order of the person's to keep.
    is_as_printed: bool,
    is_adopted: bool,
    generation: u64,
}

impl Editor {
    /// It may wait for the editor.
    pub fn follow_models(&self) {
        let paths: Vec<PathBuf> = self.views.all.lock().keys().cloned().collect();
        for path in paths {
            // A model that is half typed, or an edit that rivals the person's, waits for the next change.
            contained(|| self.follow_model(&path))
                .unwrap_or_else(|error| tracing::debug!("{error}"));
        }
    }

    fn follow_model(&self, path: &Path) -> Result<(), Error> {
        let _turn = self.views.turn.lock();
        let now = self.listing_of(&self.model_of(path))?;
        let mark = Some(fingerprint(&now));
        // Under the service's lock, no keystroke comes between the text and its base.
        let behind = self.service().write(|state| {
            let document = self.documents.lock().get(path).copied();
            self.views.with(path, |view| {
                (view.followed != mark).then(|| Behind {
                    shown: document.map(|document| {
                        (document.file.text(&state.db).to_owned(), document.version)
                    }),
                    base: view.base.clone(),
                    is_as_printed: view.followed == Some(fingerprint(&view.base)),
                    is_adopted: view.folder.is_none(),
                    generation: view.generation,
                })
            })?
        });
        let Some(Behind { shown, base, is_as_printed, is_adopted, generation }) = behind else {
            return Ok(());
        };
        // If the editor reads the file meanwhile, that is announced, and this starts again.
        let update = |change: &mut dyn FnMut(&mut View) -> Result<(), Error>| {
            let done =
                self.views.with(path, |view| (view.generation == generation).then(|| change(view)));
            done.flatten().transpose().map(|done| done.is_some())
        };
        let Some((shown, version)) = shown else {
            return update(&mut |view| view.store(path, &now).map(|()| view.followed = mark))
                .map(drop);
        };

        let is_edited = fingerprint(&shown) != fingerprint(&base);
        let text = match is_edited {
            _ if mark == Some(fingerprint(&base)) => shown.clone(),
            true => carry(&shown, &base, &now)?,
            false if is_as_printed => now.clone(),
            false => carry(&shown, &base, &now).unwrap_or_else(|_| now.clone()),
        };
        let new_base = if is_edited { now } else { text.clone() };
        // The server that made an adopted view rewrites its file, and an edit would clash with that.
        let is_by_file = is_adopted || !self.connection.takes_edits();
        let is_there = fingerprint(&text) == fingerprint(&shown);
        if is_by_file && is_edited && !is_there {
            return Ok(());
        }
        let (sender, echo) = channel();
        let is_current = update(&mut |view| {
            if is_by_file && !is_edited {
                view.store(path, &text)?;
                view.followed = mark;
            }
            if is_there {
                (view.base, view.followed, view.awaited) = (new_base.clone(), mark, None);
            } else {
                let base = new_base.clone();
                let echo = sender.clone();
                view.awaited =
                    Some(Awaited { fingerprint: fingerprint(&text), base, followed: mark, echo });
            }
            Ok(())
        })?;
        if is_current && !is_there && !is_by_file && self.send(path, version, &text)? {
            // A further edit would be for a version that the editor has left behind.
            let _ = echo.recv_timeout(ECHO);
        }
        Ok(())
    }

    /// Says whether the editor took `text` in place of that version of a view.
    fn send(&self, path: &Path, version: i32, text: &str) -> Result<bool, Error> {
        let edits = self.read(|state, documents| {
            let document = documents.get(path).filter(|document| document.version == version)?;
            let lines = Lines::new(&state.db, document.file, self.connection.encoding());
            let edits = lines.edits(stockflow_ide::line_edits(lines.text, text));
            Some(FileEdits { path: path.to_owned(), version: Some(version), edits })
        })?;
        Ok(edits.is_some_and(|edits| self.connection.apply("Follow the model", vec![edits])))
    }
}

/// A listing with the changes that lead from `base` to `now`. Its other lines, comments too, stay as they are.
fn carry(text: &str, base: &str, now: &str) -> Result<String, Error> {
    let mut db = Database::new(Arc::new(MemoryFiles::default()));
    let file = listings::scratch_listing(&db, text.into());
    let mut transaction = Transaction::new(&mut db, file);
    listings::merge(&mut transaction, now.into(), Some(base.into()))?;
    Ok(file.text(transaction.db()).to_owned())
}

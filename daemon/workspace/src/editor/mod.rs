//! An editor's open files, and its questions about them.

mod equations;
mod following;
mod previews;
mod setting;
mod snapshot;
mod unsaved;

pub use equations::SavedView;
pub use snapshot::{Location, Snapshot};
pub use unsaved::UnsavedModel;

use crate::editing::Delivery;
use crate::live::{Cause, EditorConnection, Event, Feed, Open, Report};
use crate::service::State;
use crate::{Service, Session};
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use stockflow_api::{Error, Lines, Position, checking, contained, fingerprint};
use stockflow_ide::features::Analysis;
use stockflow_model::{Content, File};
use stockflow_syntax::{TextEdit, TextRange, TextSize};

/// New text for a range, or for the whole file.
pub struct TextChange {
    pub range: Option<(Position, Position)>,
    pub text: String,
}

/// Dropping it closes its files.
pub struct Editor {
    pub session: Session,
    pub feed: Feed,
    connection: Arc<dyn EditorConnection>,
    /// Locked only inside the service's own lock, or for a moment.
    documents: Mutex<BTreeMap<PathBuf, Document>>,
    views: equations::Views,
    unsaved: unsaved::Latest,
    previews: previews::Previews,
}

#[derive(Clone, Copy)]
struct Document {
    file: File,
    version: i32,
    /// False for an equations view, and where another editor opened the file first.
    is_shared: bool,
    /// Only an equations view has one.
    setting: Option<setting::Setting>,
}

impl Editor {
    pub fn new(session: Session, connection: Arc<dyn EditorConnection>) -> Editor {
        let feed = Feed::new(session.service.clone(), connection.encoding());
        Editor {
            session,
            feed,
            connection,
            documents: Mutex::default(),
            views: Default::default(),
            unsaved: Default::default(),
            previews: Default::default(),
        }
    }

    pub fn service(&self) -> &Arc<Service> {
        &self.session.service
    }

    pub fn version(&self, path: &Path) -> Option<i32> {
        self.documents.lock().get(path).map(|document| document.version)
    }

    fn announce(&self, path: &Path, version: Option<i32>) {
        self.service().announce(&[Event { path: path.to_owned(), cause: Cause::Editor, version }]);
    }

    pub fn open(&self, path: &Path, version: i32, text: String) -> Result<(), Error> {
        self.feed.doubt(path);
        self.adopt_view(path, &text);
        contained(|| {
            self.service().write(|state| {
                self.forget(state, path);
                self.views.loaded(path, &text, true);
                let model = self.views.model(path);
                let is_shared = !state.open.contains_key(path) && model.is_none();
                let file = match &model {
                    // With its model's path, it finds the same modules and data, and can stand in for it.
                    Some(model) => state.db.private_file(
                        model,
                        stockflow_formats::Document::listing(text, Default::default()).into(),
                    ),
                    None if is_shared => self.share(state, path, version, text)?,
                    None => state.db.private_file(path, Content::from_text(path, text)),
                };
                let setting = model.map(|_| Default::default());
                self.documents
                    .lock()
                    .insert(path.to_owned(), Document { file, version, is_shared, setting });
                Ok::<_, Error>(())
            })
        })?;
        self.announce(path, Some(version));
        Ok(())
    }

    /// Makes the editor's text everyone's. A command's unsaved edits to the same text are sent after it.
    fn share(
        &self,
        state: &mut State,
        path: &Path,
        version: i32,
        text: String,
    ) -> Result<File, Error> {
        let base = state.unsaved.remove(path);
        let is_behind = base == Some(fingerprint(&text));
        if base.is_some()
            && !is_behind
            && fingerprint(state.shared(path).text(&state.db)) != fingerprint(&text)
        {
            self.connection.warn(format!("An agent had unsaved edits to an earlier version of {}. They have given way to this text.", path.display()));
        }
        let missed = if is_behind {
            stockflow_ide::line_edits(&text, state.shared(path).text(&state.db))
        } else {
            Vec::new()
        };
        let file = state.db.open(path, text);
        state.open.insert(
            path.to_owned(),
            Open { version, connection: self.connection.clone(), awaited: None },
        );
        if !missed.is_empty() {
            let mut delivery = Delivery::default();
            delivery.add(state, path, missed)?;
            let service = self.service().clone();
            std::thread::spawn(move || {
                let _turn = service.live.turn.lock();
                if !matches!(delivery.send(&service, "An agent's unsaved edits"), Ok(true)) {
                    tracing::warn!("the editor did not take an agent's unsaved edits");
                }
            });
        }
        Ok(file)
    }

    /// Each change's range refers to the text as the one before it left it.
    pub fn change(&self, path: &Path, version: i32, changes: Vec<TextChange>) -> Result<(), Error> {
        contained(|| {
            self.service().write(|state| {
                let document = self.documents.lock().get(path).copied();
                let document = document.ok_or_else(|| {
                    Error::invalid(format!("`{}` is not open", path.display()), "Open it first.")
                })?;
                let mut changes = VecDeque::from(changes);
                while !changes.is_empty() {
                    let lines = Lines::new(&state.db, document.file, self.connection.encoding());
                    let edits = next_edits(lines, &mut changes);
                    state.db.edit(document.file, &edits);
                    self.views.changed(path, document.file.text(&state.db));
                    let awaited = state
                        .open
                        .get(path)
                        .filter(|_| document.is_shared)
                        .and_then(|open| open.awaited.as_ref());
                    if let Some((wanted, echo)) = awaited {
                        let _ = echo.send(*wanted == fingerprint(document.file.text(&state.db)));
                    }
                }
                if document.is_shared
                    && let Some(open) = state.open.get_mut(path)
                {
                    open.version = version;
                }
                self.documents.lock().insert(path.to_owned(), Document { version, ..document });
                Ok::<_, Error>(())
            })
        })?;
        self.announce(path, Some(version));
        Ok(())
    }

    /// An equations view that has edits is given back, for [`Editor::apply_view`].
    pub fn saved(&self, path: &Path) -> Option<SavedView> {
        self.service().write(|state| {
            let document = self.documents.lock().get(path).copied()?;
            if document.is_shared {
                state.saved(path);
            }
            self.views.saved(path, document.file.text(&state.db))
        })
    }

    /// The editor has gone back to the text on disk.
    pub fn reverted(&self, path: &Path) {
        self.service().write(|state| {
            let document = self.documents.lock().get(path).copied();
            if let Some(document) = document {
                self.views.loaded(path, document.file.text(&state.db), false);
            }
        });
        self.service().announce(&[]);
    }

    fn forget(&self, state: &mut State, path: &Path) {
        let document = self.documents.lock().remove(path);
        match document {
            Some(document) if document.is_shared => {
                state.open.remove(path);
                state.db.close(path);
            }
            Some(document) => {
                if let Some(mut setting) = document.setting {
                    setting.drop_host(state);
                }
                state.db.discard(document.file);
            }
            None => {}
        }
    }

    pub fn close(&self, path: &Path) -> Result<(), Error> {
        contained(|| {
            self.service().write(|state| self.forget(state, path));
            self.service().refresh();
            self.announce(path, None);
            Ok(())
        })
    }

    /// A snapshot together with the documents' versions in it.
    fn read<T>(
        &self,
        query: impl Fn(&State, &BTreeMap<PathBuf, Document>) -> T,
    ) -> Result<T, Error> {
        contained(|| Ok(self.service().read_with(|| self.documents.lock().clone(), query)))
    }

    /// The same for a question about one file, which is first put in its setting if it is a view.
    fn read_about<T>(
        &self,
        path: &Path,
        query: impl Fn(&State, &BTreeMap<PathBuf, Document>) -> T,
    ) -> Result<T, Error> {
        loop {
            let answer = self.read(|state, documents| {
                let wanted =
                    documents.get(path).and_then(|document| document.wanted_setting(state));
                wanted.map_or_else(|| Ok(query(state, documents)), Err)
            })?;
            match answer {
                Ok(answer) => return Ok(answer),
                Err(wanted) => {
                    self.service().write(|state| self.renew_setting(state, path, wanted))
                }
            }
        }
    }

    /// `query` may be run again if the text changes meanwhile.
    pub fn ask<T>(&self, path: &Path, query: impl Fn(&Snapshot<'_>) -> T) -> Result<T, Error> {
        self.read_about(path, |state, documents| {
            let db = &state.db;
            let document = documents.get(path);
            let file = document.map_or_else(|| state.shared(path), |document| document.file);
            let root =
                document.map_or_else(|| checking::root_of(db, file), |document| document.root(db));
            query(&Snapshot {
                analysis: Analysis { db, root, file },
                editor: self,
                path,
                documents,
            })
        })
    }

    /// The open files and the models in its folders.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut all: indexmap::IndexSet<PathBuf> = self.documents.lock().keys().cloned().collect();
        all.extend(self.feed.models().unwrap_or_default());
        all.into_iter().collect()
    }

    pub fn report(&self, path: &Path) -> Result<Report, Error> {
        self.read_about(path, |state, documents| match documents.get(path) {
            Some(document) => {
                self.feed.report_of(state, path, Some(document.version), document.problems(state))
            }
            None => self.feed.report(state, state.shared(path), None),
        })
    }

    /// Shares the files that another editor had open first, and has closed.
    fn take_over(&self) -> Result<(), Error> {
        let private = self
            .documents
            .lock()
            .iter()
            .filter(|(_, document)| !document.is_shared && document.setting.is_none())
            .map(|(path, _)| path.clone())
            .collect::<Vec<_>>();
        for path in &private {
            let version = self.service().write(|state| {
                let document = self.documents.lock().get(path).copied();
                let Some(document) = document.filter(|_| !state.open.contains_key(path)) else {
                    return Ok(None);
                };
                let file = self.share(
                    state,
                    path,
                    document.version,
                    document.file.text(&state.db).to_owned(),
                )?;
                state.db.discard(document.file);
                self.documents
                    .lock()
                    .insert(path.clone(), Document { file, is_shared: true, ..document });
                Ok::<_, Error>(Some(document.version))
            })?;
            if let Some(version) = version {
                self.announce(path, Some(version));
            }
        }
        Ok(())
    }

    /// The reports on open files that differ from those given last time.
    pub fn news(&self) -> Result<Vec<Report>, Error> {
        self.take_over()?;
        let paths: Vec<PathBuf> = self.documents.lock().keys().cloned().collect();
        paths
            .iter()
            .filter_map(|path| self.report(path).map(|report| self.feed.if_new(report)).transpose())
            .collect()
    }

    /// The same for all other files. See [`Feed::news`].
    pub fn other_news(&self, give: impl FnMut(Report)) -> Result<bool, Error> {
        let open: Vec<(PathBuf, File)> = self
            .documents
            .lock()
            .iter()
            .map(|(path, document)| (path.clone(), document.file))
            .collect();
        self.feed.news(&open, give)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let paths: Vec<PathBuf> = self.documents.lock().keys().cloned().collect();
        paths
            .iter()
            .for_each(|path| self.close(path).unwrap_or_else(|error| tracing::error!("{error}")));
    }
}

fn whole(text: &str) -> TextRange {
    TextRange::up_to(TextSize::of(text))
}

/// Takes the first change, and those after it that work back through the text, so that all are parsed at once.
fn next_edits(lines: Lines<'_>, changes: &mut VecDeque<TextChange>) -> Vec<TextEdit> {
    // The last changes may be keystrokes after an edit whose result is awaited, so each is looked at alone.
    const ALONE: usize = 8;
    let mut edits = Vec::new();
    while let Some(TextChange { range, text }) = changes.pop_front() {
        let Some((start, end)) = range else { return vec![TextEdit::between(lines.text, &text)] };
        let range = TextRange::empty(lines.offset(start)).cover_offset(lines.offset(end));
        edits.push(TextEdit::new(range, text));
        let untouched = lines.position(range.start());
        let next = changes.front().and_then(|change| change.range);
        if changes.len() <= ALONE || next.is_none_or(|(start, end)| start.max(end) > untouched) {
            break;
        }
    }
    edits.reverse();
    edits
}

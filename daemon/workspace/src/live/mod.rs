//! The files that all clients share: who has them open, and who is told when they change.

mod feed;
mod monitor;

pub use feed::{Feed, Report};
pub(crate) use monitor::Monitor;

use crate::Service;
use crate::service::State;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use stockflow_api::{Encoding, Model, Position};
use stockflow_model::{Content, Database, Db, File, FileKind, Stamp, project};

/// How long an editor may take to report an edit that it says it has made.
pub(crate) const ECHO: std::time::Duration = std::time::Duration::from_secs(3);

/// An editor, as the service reaches it.
pub trait EditorConnection: Send + Sync {
    fn encoding(&self) -> Encoding;
    /// Whether it has said that it applies the edits that it is sent.
    fn takes_edits(&self) -> bool;
    /// Waits for the answer, and says whether the editor took the edits.
    fn apply(&self, label: &str, edits: Vec<FileEdits>) -> bool;
    /// Tells the person, without waiting.
    fn warn(&self, message: String);
}

pub struct FileEdits {
    pub path: PathBuf,
    /// What the edits refer to, if the file is open.
    pub version: Option<i32>,
    pub edits: Vec<(Position, Position, String)>,
}

/// A shared file whose text is an editor's.
#[derive(Clone)]
pub(crate) struct Open {
    pub version: i32,
    pub connection: Arc<dyn EditorConnection>,
    /// The fingerprint that an edit sent to the editor should lead to, and whom to tell after each change whether it has.
    pub awaited: Option<(u64, std::sync::mpsc::Sender<bool>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Editor,
    Command,
    Disk,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub path: PathBuf,
    pub cause: Cause,
    pub version: Option<i32>,
}

type Listener = dyn Fn(&[Event]) + Send + Sync;

/// Dropping it ends the calls.
pub struct Subscription(
    #[expect(dead_code, reason = "the service holds only a weak reference")] Arc<Listener>,
);

#[derive(Default)]
pub(crate) struct Live {
    listeners: Mutex<Vec<Weak<Listener>>>,
    revision: AtomicU64,
    /// Commands change shared files one at a time, since each may wait for an editor.
    pub turn: Mutex<()>,
    pub monitor: Monitor,
}

impl Service {
    /// `listener` is called on the thread that made a change, so it must be quick.
    /// With no events, no file's text has changed, but the list of models or the state of a view has.
    pub fn subscribe(&self, listener: impl Fn(&[Event]) + Send + Sync + 'static) -> Subscription {
        let listener: Arc<Listener> = Arc::new(listener);
        self.live.listeners.lock().push(Arc::downgrade(&listener));
        Subscription(listener)
    }

    pub(crate) fn announce(&self, events: &[Event]) {
        self.live.revision.fetch_add(1, Ordering::AcqRel);
        self.live
            .listeners
            .lock()
            .retain(|listener| listener.upgrade().map(|listener| listener(events)).is_some());
    }

    /// It rises whenever a shared file changes.
    pub fn revision(&self) -> u64 {
        self.live.revision.load(Ordering::Acquire)
    }

    /// Rereads what has changed on disk. Typing goes on while the files are looked at and parsed.
    pub fn refresh(&self) {
        let scan = self.write(|state| state.db.scanner()).scan();
        if scan.is_empty() {
            return;
        }
        let changed = self.write(|state| state.db.take_in(scan));
        if !changed.is_empty() {
            let files = changed.into_iter().filter(|path| !path.is_dir());
            let events: Vec<Event> =
                files.map(|path| Event { path, cause: Cause::Disk, version: None }).collect();
            self.announce(&events);
        }
    }

    /// A model of a file as all clients share it now.
    pub fn live_model(&self, path: &Path) -> Model {
        let model = Model::at(&self.disk, path);
        self.catch_up(&model);
        model
    }

    /// Gives a live model the texts that editors and commands hold, and for its other files those on disk.
    pub(crate) fn catch_up(&self, model: &Model) {
        for path in model.read(Database::held_paths) {
            if !self.write(|state| state.is_held(&path)) {
                model.write(|db| db.close(&path));
            }
        }
        model.refresh();
        let mut visited = FxHashSet::default();
        // Each new text may use further files.
        while let Some((path, content, stamp)) = model.read(|db| {
            let files = project(db, model.root).files.iter();
            files.filter(|&&file| visited.insert(file)).find_map(|&file| self.newer_text(db, file))
        }) {
            model.overlay(&path, content, stamp);
        }
    }

    /// The held text of a file in another database, unless that has it already.
    fn newer_text(&self, db: &Database, file: File) -> Option<(PathBuf, Content, Option<Stamp>)> {
        let path = file.path(db);
        self.read(|state| {
            let content = state.is_held(path).then(|| state.shared(path).content(&state.db))?;
            let stamp = state.db.stamp(path);
            let is_current =
                db.is_held(path) && db.stamp(path) == stamp && file.text(db) == content.text();
            (!is_current).then(|| (path.to_owned(), content.clone(), stamp))
        })
    }

    /// Drops the edits to a model's files that are neither saved nor in an editor.
    pub fn revert(&self, path: &Path) {
        let _turn = self.live.turn.lock();
        let paths: Vec<PathBuf> = self.read(|state| {
            let files = project(&state.db, state.shared(path)).files.iter();
            files.map(|file| file.path(&state.db).to_owned()).collect()
        });
        for path in &paths {
            self.write(|state| state.revert(path));
        }
        self.refresh();
    }
}

impl State {
    /// Whether a file's text is an editor's, or has a command's unsaved edits.
    pub(crate) fn is_held(&self, path: &Path) -> bool {
        self.open.contains_key(path) || self.unsaved.contains_key(path)
    }

    pub(crate) fn shared(&self, path: &Path) -> File {
        self.db.file(path, FileKind::Model)
    }

    /// Edits that are neither saved nor in an editor last as long as some workspace has a live model.
    pub(crate) fn release_live_model(&mut self) {
        self.live_models -= 1;
        if self.live_models == 0 {
            for path in std::mem::take(&mut self.unsaved).into_keys() {
                self.db.close(&path);
            }
        }
    }

    /// Drops a file's edits that are neither saved nor in an editor, as of the next refresh.
    pub(crate) fn revert(&mut self, path: &Path) {
        if self.unsaved.remove(path).is_some() {
            self.db.close(path);
        }
    }

    /// Notes that a shared file's text is now on disk.
    pub(crate) fn saved(&mut self, path: &Path) {
        if self.is_held(path) {
            self.unsaved.remove(path);
            self.db.settle(path, self.open.contains_key(path));
        }
    }
}

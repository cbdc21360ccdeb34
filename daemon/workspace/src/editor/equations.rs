//! Equations views: listings of XMILE files, kept as private temporary files that any editor can open.

use super::Editor;
use crate::{Editing, Target};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use stockflow_api::{Error, fingerprint, listings};
use stockflow_formats::Format;

const FOLDER_PREFIX: &str = "stockflow-equations-";
/// Beside a view's file, this one holds the path of its model.
const ORIGIN: &str = "model-path";

#[derive(Default)]
pub(super) struct Views {
    /// By the path of each view's own file.
    pub all: Mutex<BTreeMap<PathBuf, View>>,
    /// A view is saved or brought up to date, never both at once.
    pub turn: Mutex<()>,
}

pub(super) struct View {
    /// Dropping it removes the file. `None` if another server made it.
    pub folder: Option<tempfile::TempDir>,
    pub model: PathBuf,
    /// Whatever the editor's text has beyond this is the person's own edit.
    pub base: String,
    /// The fingerprint of the model's listing when the view last caught up with it.
    pub followed: Option<u64>,
    pub awaited: Option<Awaited>,
    /// Counts the texts that have come from elsewhere than the person's typing.
    pub generation: u64,
    /// The fingerprint and base of its file's text, and of the text before, which an editor may just have read.
    stored: [(u64, String); 2],
}

/// A text that is on its way to the editor, and the view's state once it is there.
pub(super) struct Awaited {
    pub fingerprint: u64,
    pub base: String,
    pub followed: Option<u64>,
    pub echo: Sender<()>,
}

/// A view's text at the moment of a save, which has yet to be applied.
pub struct SavedView {
    path: PathBuf,
    text: String,
    base: String,
    generation: u64,
}

impl View {
    fn new(folder: Option<tempfile::TempDir>, model: PathBuf, text: &str) -> View {
        let mark = fingerprint(text);
        let base = text.to_owned();
        let stored = [(mark, base.clone()), (mark, base.clone())];
        View { folder, model, base, followed: Some(mark), awaited: None, generation: 0, stored }
    }

    fn note_stored(&mut self, text: &str, base: &str) {
        self.stored.swap(0, 1);
        self.stored[0] = (fingerprint(text), base.into());
    }

    /// Replaces its file at once, so that no editor reads half of it.
    pub fn store(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            file.write_all(text.as_bytes())?;
            file.persist(path).map(drop).map_err(std::io::Error::from)
        };
        if self.stored[0].0 != fingerprint(text) {
            write().map_err(|error| Error::writing(path, &error))?;
            self.note_stored(text, text);
        }
        Ok(())
    }
}

impl Views {
    pub fn with<T>(&self, path: &Path, work: impl FnOnce(&mut View) -> T) -> Option<T> {
        self.all.lock().get_mut(path).map(work)
    }

    pub fn model(&self, path: &Path) -> Option<PathBuf> {
        self.with(path, |view| view.model.clone())
    }

    /// The editor has read the view's file. What that lacks of the model is then no edit of the person's.
    /// Only when it has just opened the file can its text be older than the file's.
    pub fn loaded(&self, path: &Path, text: &str, is_opening: bool) {
        self.with(path, |view| {
            let mark = fingerprint(text);
            let known = &view.stored[..=usize::from(is_opening)];
            if let Some((_, base)) = known.iter().find(|(stored, _)| *stored == mark) {
                (view.base, view.followed, view.awaited) = (base.clone(), None, None);
                view.generation += 1;
            }
        });
    }

    pub fn changed(&self, path: &Path, text: &str) {
        self.with(path, |view| {
            if let Some(awaited) =
                view.awaited.take_if(|awaited| awaited.fingerprint == fingerprint(text))
            {
                (view.base, view.followed) = (awaited.base, awaited.followed);
                view.generation += 1;
                let _ = awaited.echo.send(());
            }
        });
    }

    /// `None` if there is nothing to apply.
    pub fn saved(&self, path: &Path, text: &str) -> Option<SavedView> {
        self.with(path, |view| {
            let base = view.base.clone();
            let generation = view.generation;
            view.note_stored(text, &base);
            (fingerprint(text) != fingerprint(&base)).then(|| SavedView {
                path: path.to_owned(),
                text: text.into(),
                base,
                generation,
            })
        })?
    }
}

impl Editor {
    pub(super) fn listing_of(&self, model: &Path) -> Result<String, Error> {
        self.service().read(|state| {
            listings::equations(&state.db, &self.service().root(), state.shared(model))
        })
    }

    /// The model that a file is the equations view of, or else the file itself.
    pub fn model_of(&self, path: &Path) -> PathBuf {
        self.views.model(path).unwrap_or(path.to_owned())
    }

    /// The file of a model's equations view, which is made if there is none.
    pub fn equations_view(&self, model: &Path) -> Result<PathBuf, Error> {
        if Format::of(model).shows_equations() {
            return Ok(model.to_owned());
        }
        let _turn = self.views.turn.lock();
        let text = self.listing_of(model)?;
        let known = self
            .views
            .all
            .lock()
            .iter()
            .find(|(_, view)| view.model == model)
            .map(|(path, _)| path.clone());
        if let Some(path) = known {
            // One that has been closed may hold text that was never applied.
            if self.version(&path).is_none() {
                self.views.with(&path, |view| view.store(&path, &text)).transpose()?;
            }
            return Ok(path);
        }
        let failed = |error| Error::writing(&std::env::temp_dir(), &error);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(FOLDER_PREFIX).tempdir().map_err(failed)?;
        let path = dunce::canonicalize(folder.path())
            .map_err(failed)?
            .join(model.file_name().unwrap_or_default())
            .with_added_extension(Format::Listing.extension());
        std::fs::write(&path, &text)
            .and_then(|()| {
                std::fs::write(path.with_file_name(ORIGIN), model.to_string_lossy().as_bytes())
            })
            .map_err(failed)?;
        self.views.all.lock().insert(path.clone(), View::new(Some(folder), model.into(), &text));
        Ok(path)
    }

    /// An editor may start a server of its own for a view's folder, and saving must work there too.
    pub(super) fn adopt_view(&self, path: &Path, text: &str) {
        let is_own = |folder: &&Path| {
            #[cfg(unix)]
            if !folder
                .metadata()
                .is_ok_and(|metadata| std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 == 0)
            {
                return false;
            }
            folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FOLDER_PREFIX))
                && folder.parent() == dunce::canonicalize(std::env::temp_dir()).ok().as_deref()
        };
        if let Some(model) = path
            .parent()
            .filter(is_own)
            .and_then(|folder| std::fs::read_to_string(folder.join(ORIGIN)).ok())
            .filter(|_| Format::of(path).shows_equations())
        {
            let view = View::new(None, self.service().admit(model.as_ref()), text);
            self.views.all.lock().entry(path.to_owned()).or_insert(view);
        }
    }

    /// Applies a view to its model, which may wait for the editor. It saves the files that no editor has open.
    pub fn apply_view(
        &self,
        SavedView { path, text, base, generation }: SavedView,
    ) -> Result<(), Error> {
        let _turn = self.views.turn.lock();
        // An earlier save may have been applied since this one was made.
        let Some((model, base)) = self.views.with(&path, |view| {
            let base = if view.generation == generation { view.base.clone() } else { base };
            (view.model.clone(), base)
        }) else {
            return Ok(());
        };
        let unsaved = || self.service().write(|state| state.unsaved.clone());
        let before = unsaved();
        let model_id = Some(self.session.attach(&model)?);
        self.session.edit(&Editing { model_id, ..Editing::default() }, |transaction| {
            transaction.done = "Applied the equations.".into();
            listings::merge(transaction, text.clone(), Some(base.clone()))
        })?;
        self.views.with(&path, |view| {
            let same = view.stored.iter_mut().filter(|(stored, _)| *stored == fingerprint(&text));
            for (_, base) in same {
                base.clone_from(&text);
            }
            view.followed = None;
            if view.generation == generation {
                view.base = text;
            }
        });
        self.service().announce(&[]);
        // A rename reaches into module files, which are otherwise saved along with the model.
        let to_save = match self.service().write(|state| state.open.contains_key(&model)) {
            true => unsaved().into_keys().filter(|file| !before.contains_key(file)).collect(),
            false => vec![model],
        };
        to_save.iter().try_for_each(|file| {
            let target = Target { model_id: Some(self.session.attach(file)?), workspace_id: None };
            self.session.save(&target, file, Default::default()).map(drop)
        })
    }
}

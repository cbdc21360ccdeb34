//! A model as it would be with its equations views saved, so that results can follow typing in them.

use super::Editor;
use crate::{Session, Target};
use parking_lot::Mutex;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use stockflow_api::{Error, Transaction, contained, fingerprint, listings};
use stockflow_model::{Db, FileKind, project};

/// The latest, with its model and the revision that it was made at.
#[derive(Default)]
pub(super) struct Latest(Mutex<Option<((PathBuf, u64), Outcome)>>);

type Outcome = Result<Option<Arc<UnsavedModel>>, Error>;

/// A private model, which is unloaded when this is dropped.
pub struct UnsavedModel {
    pub model_id: String,
    session: Session,
}

impl Drop for UnsavedModel {
    fn drop(&mut self) {
        // A command may have unloaded it already.
        let _ = self.session.in_workspace(None, |workspace| workspace.remove(&self.model_id));
    }
}

/// A view's edits, and the file that they are for.
struct Unapplied {
    model: PathBuf,
    base: String,
    text: String,
}

impl Editor {
    /// `None` if neither the model's view nor any of its module files' has edits.
    pub fn unsaved_model(&self, model: &Path) -> Result<Option<Arc<UnsavedModel>>, Error> {
        let mut latest = self.unsaved.0.lock();
        let key = (model.to_owned(), self.service().revision());
        latest.take_if(|(made_for, _)| *made_for != key);
        let make = || {
            let edits = Some(self.unapplied(model)?).filter(|edits| !edits.is_empty());
            edits.map(|edits| self.load_unsaved(model, edits).map(Arc::new)).transpose()
        };
        latest.get_or_insert_with(|| (key, contained(make))).1.clone()
    }

    /// The model's own come last, since a rename there reaches into its module files.
    fn unapplied(&self, model: &Path) -> Result<Vec<Unapplied>, Error> {
        let mut all: Vec<Unapplied> = self.service().write(|state| {
            let documents = self.documents.lock().clone();
            let edits = documents.iter().filter_map(|(path, document)| {
                let text = document.file.text(&state.db);
                self.views.with(path, |view| {
                    (fingerprint(text) != fingerprint(&view.base)).then(|| Unapplied {
                        model: view.model.clone(),
                        base: view.base.clone(),
                        text: text.into(),
                    })
                })?
            });
            edits.collect()
        });
        if !all.is_empty() {
            let used = self.read(|state, _| {
                let files = project(&state.db, state.shared(model)).files.iter();
                files.map(|file| file.path(&state.db).to_owned()).collect::<Vec<_>>()
            })?;
            all.retain(|edit| used.contains(&edit.model));
            all.sort_by_key(|edit| edit.model == model);
        }
        Ok(all)
    }

    fn load_unsaved(&self, path: &Path, edits: Vec<Unapplied>) -> Result<UnsavedModel, Error> {
        let model = self.service().live_model(path);
        model.write(|db| {
            db.hold(model.root);
            for Unapplied { model: edited, base, text } in edits {
                let file = db.file(&edited, FileKind::Model);
                let mut transaction = Transaction::new(db, file);
                listings::merge(&mut transaction, text, Some(base))?;
                transaction.keep();
            }
            Ok::<_, Error>(())
        })?;
        self.session.load(&Target::default(), model, true, |id, _| {
            Ok(UnsavedModel { model_id: id.into(), session: self.session.clone() })
        })
    }
}

//! Saving a model with its edited module files, and over nothing that it has not seen.

use crate::compatibility::{self, CompatMode};
use crate::disk::require_replaceable;
use crate::{Error, Model, fingerprint, listings};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use stockflow_model::{Content, Database, Db, File, FileSystem, Stamp, header, project};

/// Files as they were on disk when they were last read or written.
pub type Seen = FxHashMap<PathBuf, Option<Stamp>>;

#[derive(Default)]
pub(crate) struct SaveRecord {
    written: Seen,
    last_path: Option<PathBuf>,
    /// The fingerprint of each module file that has been edited, as it was last read or saved.
    pub baselines: FxHashMap<File, u64>,
}

#[derive(Clone, Copy, Default)]
pub struct SaveOptions {
    /// Replace a file that has changed, or that the model neither read nor wrote.
    pub overwrite: bool,
    /// When saving to another path, still save edited module files in place.
    pub with_module_files: bool,
    pub compat_mode: Option<CompatMode>,
}

pub struct Saved {
    /// The module files that were written, and then the model's own.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Model {
    /// Where it was last saved, or else read from.
    pub fn latest_path(&self) -> PathBuf {
        let saved = self.saves.lock().last_path.clone();
        saved.unwrap_or_else(|| self.path())
    }

    /// Whether a module file has edits that are neither saved nor undone.
    pub fn has_edited(&self, db: &Database, file: File) -> bool {
        db.is_held(file.path(db))
            && self.saves.lock().baselines.get(&file) != Some(&fingerprint(file.text(db)))
    }

    /// Puts a text that is kept elsewhere in place of one of its files. `stamp` is how the file was on disk when the two parted.
    pub fn overlay(&self, path: &Path, content: Content, stamp: Option<Stamp>) {
        let file = self.write(|db| db.put(path, content, stamp));
        self.saves.lock().baselines.remove(&file);
    }

    /// The module files that a save would change, with their new bytes.
    pub fn edited_modules(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let mut modules: Vec<(PathBuf, Vec<u8>)> = self.read(|db| {
            let files = project(db, self.root).files[1..].iter();
            let edited = files.filter(|&&file| self.has_edited(db, file));
            edited.map(|file| (file.path(db).to_owned(), file.content(db).to_bytes())).collect()
        });
        modules.retain(|(path, bytes)| self.disk.read(path).ok().as_ref() != Some(bytes));
        modules
    }

    /// Refuses a path or a mode that will not do, and otherwise gives the warnings about saving there.
    fn save_warnings(
        &self,
        db: &dyn Db,
        path: &Path,
        mode: Option<CompatMode>,
    ) -> Result<Vec<String>, Error> {
        let root = self.root;
        compatibility::require(db, &self.shown_from, root, mode, "saved")?;
        let modules = &project(db, root).files[1..];
        if modules.iter().any(|file| file.path(db) == path) {
            return Err(Error::invalid(
                "that is one of the model's own module files",
                "Save the model itself. Its edited module files are saved with it.",
            ));
        }
        let mut warnings = compatibility::warnings(db, root);
        let has_data = !header(db, root).imports.is_empty();
        if path.parent() != root.path(db).parent() && (has_data || !modules.is_empty()) {
            warnings.push(
                "the model is saved in another folder, without its module and data files".into(),
            );
        }
        Ok(warnings)
    }

    /// `by_others` are further files that the caller has written, which may be replaced while they are unchanged.
    pub fn save(
        &self,
        path: &Path,
        options: SaveOptions,
        by_others: &Seen,
    ) -> Result<Saved, Error> {
        let mut warnings = self.read(|db| self.save_warnings(db, path, options.compat_mode))?;
        let origin = self.path();
        let mut files = self.edited_modules();
        if !files.is_empty() && path != origin && !options.with_module_files {
            let names: Vec<String> = files
                .iter()
                .map(|(module, _)| self.disk.shown(module).display().to_string())
                .collect();
            let message = format!(
                "saving would also change {}, which the original model still uses",
                names.join(", ")
            );
            return Err(Error::file_exists(
                message,
                "Save over the original, or set `with_module_files`.",
            ));
        }
        let (bytes, notes) = listings::convert(self, path, false)?;
        warnings.extend(notes);
        files.push((path.to_owned(), bytes));

        let is_in_place =
            |file: &Path| (file != path || path == origin) && self.read(|db| db.has_read(file));
        for (file, _) in files.iter().filter(|_| !options.overwrite) {
            let seen = if is_in_place(file) {
                Some(self.read(|db| db.stamp(file)))
            } else {
                self.saves.lock().written.get(file).copied()
            };
            require_replaceable(&self.disk, file, seen.as_ref().or(by_others.get(file)))?;
        }
        self.disk.write_all(&files)?;

        let files: Vec<PathBuf> = files.into_iter().map(|(file, _)| file).collect();
        for file in &files {
            if is_in_place(file) {
                self.write(|db| db.settle(file, db.is_held(file)));
            }
            self.saves.lock().written.insert(file.clone(), self.disk.stamp(file));
        }
        self.read(|db| {
            let mut saves = self.saves.lock();
            saves.last_path = Some(path.to_owned());
            for (file, baseline) in &mut saves.baselines {
                *baseline = fingerprint(file.text(db));
            }
        });
        Ok(Saved { files, warnings })
    }
}

//! The rules for the data that an analysis reads, and for the results that it writes.

use crate::{Error, Model};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use stockflow_model::{FileSystem, ReadError};

pub type Fill<'a> = &'a mut dyn FnMut(&mut dyn Write) -> Result<(), Error>;

/// Each path is as the caller gave it.
pub trait Files: Sync {
    fn read(&self, given: &Path) -> Result<Vec<u8>, Error>;
    fn make_folder(&self, given: &Path) -> Result<(), Error>;
    /// The absolute form of a path, if results may be written there.
    fn output_path(&self, given: &Path, overwrite: bool) -> Result<PathBuf, Error>;
    /// Writes a file whole or not at all.
    fn write(&self, given: &Path, overwrite: bool, fill: Fill<'_>) -> Result<(), Error>;
}

/// For paths that a person types: they may lead anywhere, and results replace earlier ones.
pub struct PersonalFiles<'a> {
    model: &'a Model,
    inputs: Mutex<FxHashSet<PathBuf>>,
}

impl<'a> PersonalFiles<'a> {
    pub fn new(model: &'a Model) -> PersonalFiles<'a> {
        PersonalFiles { model, inputs: Mutex::default() }
    }
}

impl Files for PersonalFiles<'_> {
    fn read(&self, given: &Path) -> Result<Vec<u8>, Error> {
        let disk = &self.model.disk;
        let path = disk.admit(given);
        // A person's path is out of reach only if its folder is not there.
        let bytes = if disk.reaches(&path) { disk.read(&path) } else { Err(ReadError::Missing) };
        let bytes = bytes.map_err(|error| Error::reading(given, &error))?;
        self.inputs.lock().insert(path);
        Ok(bytes)
    }

    fn make_folder(&self, given: &Path) -> Result<(), Error> {
        self.model.disk.make_folder(&self.model.disk.admit(given))
    }

    fn output_path(&self, given: &Path, _overwrite: bool) -> Result<PathBuf, Error> {
        let disk = &self.model.disk;
        let path = disk.admit(given);
        if !disk.reaches(&path) {
            return Err(Error::writing(given, &std::io::ErrorKind::NotFound.into()));
        }
        disk.folder_of(&path)?;
        if self.model.uses(&path) || self.inputs.lock().contains(&path) {
            let message = format!("`{}` is part of the model or its data", given.display());
            return Err(Error::file_exists(message, "Choose another file for the results."));
        }
        Ok(path)
    }

    fn write(&self, given: &Path, overwrite: bool, fill: Fill<'_>) -> Result<(), Error> {
        self.model.disk.write(&self.output_path(given, overwrite)?, fill)
    }
}

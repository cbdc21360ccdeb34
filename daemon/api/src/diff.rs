//! Comparing two models by meaning.

use crate::model::require_readable;
use crate::{Error, Model};
use salsa::Setter;
use std::path::PathBuf;
use stockflow_ide::diff::{Difference, differences};
use stockflow_model::{Content, File, project};

impl Model {
    /// What has changed from `before` to this model.
    pub fn differences_from(&self, before: &Model) -> Result<Vec<Difference>, Error> {
        let texts: Vec<(PathBuf, Content)> = before.read(|db| {
            let files = project(db, before.root).files.iter();
            files.map(|file| (file.path(db).to_owned(), file.content(db).clone())).collect()
        });
        // The two must be in one database, where the older has its own copies of its module files.
        self.write(|db| {
            let mut copies: Vec<File> =
                texts.into_iter().map(|(path, content)| db.private_file(&path, content)).collect();
            let older = copies.remove(0);
            older.set_copies(db).to(copies);
            let found = require_readable(db, &self.shown_from, older)
                .and_then(|()| require_readable(db, &self.shown_from, self.root))
                .map(|()| differences(db, older, self.root));
            db.discard(older);
            found
        })
    }
}

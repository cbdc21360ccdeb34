//! What a file holds.

use crate::db::{Db, File, ReadError};
use std::path::Path;
use stockflow_formats::Document;
use stockflow_items::FileItems;
use stockflow_syntax::TextEdit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Model(Box<Document>),
    Data(Vec<u8>),
    Unreadable(ReadError),
}

impl From<Document> for Content {
    fn from(document: Document) -> Content {
        Content::Model(Box::new(document))
    }
}

impl Content {
    /// A model, in the format that its file's name calls for.
    pub fn from_text(path: &Path, text: String) -> Content {
        Document::new(path, text).into()
    }

    pub fn from_bytes(path: &Path, bytes: &[u8]) -> Content {
        Document::from_bytes(path, bytes).into()
    }

    pub fn document(&self) -> Option<&Document> {
        match self {
            Content::Model(document) => Some(document),
            _ => None,
        }
    }

    /// Makes it be saved in the same bytes for each character as another.
    pub fn encoded_like(mut self, other: &Content) -> Content {
        if let (Content::Model(document), Some(other)) = (&mut self, other.document()) {
            document.charset = other.charset;
        }
        self
    }

    /// Empty unless it is a model.
    pub fn text(&self) -> &str {
        self.document().map_or("", Document::text)
    }

    /// Gives back the bytes that a model came from, wherever it has not been edited.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.document().map_or(Vec::new(), Document::to_bytes)
    }

    pub fn apply(&mut self, edits: &[TextEdit]) {
        if let Content::Model(document) = self {
            document.apply(edits);
        }
    }
}

impl File {
    pub fn text(self, db: &dyn Db) -> &str {
        self.content(db).text()
    }

    pub fn document(self, db: &dyn Db) -> Option<&Document> {
        self.content(db).document()
    }

    /// Every edit changes these, so a query that should outlive one reads [`header`] or a [`crate::Model`].
    pub fn items(self, db: &dyn Db) -> Option<&FileItems> {
        self.document(db).map(Document::items)
    }
}

/// The parts of a file that are outside its models.
#[salsa::tracked(returns(deref))]
pub fn header(db: &dyn Db, file: File) -> std::sync::Arc<stockflow_items::Header> {
    file.items(db).map(|items| items.header.clone()).unwrap_or_default()
}

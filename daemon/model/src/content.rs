//! What a file holds, and how its text relates to the XMILE that all queries read.

use crate::db::{Db, File, ReadError};
use std::path::Path;
use stockflow_syntax::listing::Listing;
use stockflow_syntax::xml::Document;
use stockflow_syntax::{Format, TextEdit, TextRange, TextSize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Xml(Document),
    Listing(Box<Listing>),
    Data(Vec<u8>),
    Unreadable(ReadError),
}

pub fn is_listing(path: &Path) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case("eqn"))
}

impl Content {
    /// A model, in the syntax that its file's name calls for.
    pub fn from_text(path: &Path, text: String) -> Content {
        if is_listing(path) {
            Content::listing(text, String::new())
        } else {
            Content::Xml(Document::parse(text))
        }
    }

    pub fn listing(text: String, context: String) -> Content {
        Content::Listing(Box::new(Listing::parse(text, context)))
    }

    pub fn from_bytes(path: &Path, bytes: &[u8]) -> Content {
        if !is_listing(path) {
            return Content::Xml(Document::from_bytes(bytes));
        }
        let (text, format) = Format::decode(bytes, None);
        Content::from_text(path, text).in_format(format)
    }

    pub(crate) fn format(&self) -> Format {
        match self {
            Content::Xml(document) => document.format,
            Content::Listing(listing) => listing.format,
            _ => Format::default(),
        }
    }

    pub(crate) fn in_format(mut self, format: Format) -> Content {
        match &mut self {
            Content::Xml(document) => document.format = format,
            Content::Listing(listing) => listing.format = format,
            _ => {}
        }
        self
    }

    /// Empty unless it is a model.
    pub fn text(&self) -> &str {
        match self {
            Content::Xml(document) => document.text(),
            Content::Listing(listing) => listing.text(),
            _ => "",
        }
    }

    /// Gives back the bytes that a model came from, wherever it has not been edited.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.format().encode(self.text())
    }

    pub fn apply(&mut self, edits: &[TextEdit]) {
        match self {
            Content::Xml(document) => document.apply(edits),
            Content::Listing(listing) => listing.apply(edits),
            _ => {}
        }
    }
}

impl File {
    /// Whether its name says that it is made to be used by another model.
    pub(crate) fn is_module_file(self, db: &dyn Db) -> bool {
        self.path(db).extension().is_some_and(|own| own.eq_ignore_ascii_case("itmx"))
    }

    /// As its author sees it. Edits refer to this.
    pub fn text(self, db: &dyn Db) -> &str {
        self.content(db).text()
    }

    pub fn document(self, db: &dyn Db) -> Option<&Document> {
        match self.content(db) {
            Content::Xml(document) => Some(document),
            Content::Listing(listing) => Some(listing.document()),
            _ => None,
        }
    }

    pub fn listing(self, db: &dyn Db) -> Option<&Listing> {
        match self.content(db) {
            Content::Listing(listing) => Some(listing),
            _ => None,
        }
    }

    /// Where a range of its document is in its text.
    pub fn source(self, db: &dyn Db, xml: TextRange) -> Option<TextRange> {
        self.listing(db).map_or(Some(xml), |listing| listing.source(xml))
    }

    /// The same for a name, which a listing may repeat.
    pub fn sources(self, db: &dyn Db, xml: TextRange) -> Vec<TextRange> {
        self.listing(db).map_or_else(|| vec![xml], |listing| listing.sources(xml))
    }

    /// Where an offset of its text is in its document.
    pub fn xml_offset(self, db: &dyn Db, source: TextSize) -> Option<TextSize> {
        self.listing(db).map_or(Some(source), |listing| listing.xml_offset(source))
    }
}

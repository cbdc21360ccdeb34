//! The model under test, and what must hold of every change to it.

use crate::trace;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use stockflow_formats::Format;
use stockflow_fuzz::{assert_as_if_read_afresh, assert_within};
use stockflow_ide::{Change, Result, line_diff};
use stockflow_model::{
    Content, Database, Diagnostic, File, Flat, MemoryFiles, Names, VariableId, diagnostics, project,
};
use stockflow_syntax::{Key, TextEdit};

pub struct Subject {
    pub db: Database,
    pub root: File,
    /// For each list of edits so far, its inverse and the content before it.
    history: Vec<(File, Vec<TextEdit>, Content)>,
}

/// For each variable, those that it reads and those that drive it.
pub type Meaning = Vec<[Vec<VariableId>; 2]>;

/// Without the spaces and closing braces that printing a listing adds.
pub fn solid(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || c == '}', "")
}

fn database() -> Database {
    let files = MemoryFiles::default();
    files.write("/market.itmx", include_str!("../../../fixtures/market.itmx"));
    Database::new(Arc::new(files))
}

impl Subject {
    pub fn new(path: &str, text: String) -> Subject {
        let mut db = database();
        Subject { root: db.open(Path::new(path), text), db, history: Vec::new() }
    }

    pub fn names(&self) -> Vec<String> {
        let names = Names::new(&self.db, self.root);
        names.variables().map(|id| Key::new(&names.assembly.label(id)).to_string()).collect()
    }

    /// Each variable's name with its kind and its equations, whatever their order and their spaces.
    pub fn equations(&self) -> BTreeMap<String, String> {
        let (flat, ids) =
            (Flat::new(&self.db, self.root), Names::new(&self.db, self.root).variables());
        let describe = |id| {
            let own = flat.definition(id);
            let solid = own.given_equations().map(|own| solid(&own.text));
            let texts: BTreeSet<String> =
                solid.filter(|_| flat.wiring.source(id).is_none()).collect();
            format!("{:?} {texts:?} {}", own.kind, flat.is_non_negative(id))
        };
        self.names().into_iter().zip(ids.map(describe)).collect()
    }

    /// `None` if it has errors.
    pub fn meaning(&self) -> Option<Meaning> {
        let flat = Flat::new(&self.db, self.root);
        let sorted = |mut ids: Vec<VariableId>| {
            ids.sort_unstable();
            ids
        };
        let links = |id| [flat.reads(id).collect(), flat.causes(id)].map(sorted);
        let is_sound = !diagnostics(&self.db, self.root).iter().any(Diagnostic::stops_a_run);
        is_sound.then(|| flat.ids().map(links).collect())
    }

    /// The last change and the errors now, for a failure's message.
    pub fn story(&self) -> String {
        let changes = self.history.last().map(|(file, _, old)| {
            line_diff(old.text(), file.text(&self.db)).unified_diff().context_radius(1).to_string()
        });
        let errors = diagnostics(&self.db, self.root).iter().filter(|own| own.stops_a_run());
        let errors: Vec<&String> = errors.map(|own| &own.message).collect();
        format!("{errors:?} after\n{}", changes.unwrap_or_default())
    }

    pub fn apply(&mut self, change: Change) {
        for (file, edits) in change {
            trace!("  {edits:?}");
            let old = file.content(&self.db).clone();
            edits.iter().for_each(|edit| assert_within(old.text(), edit.range));
            let is_apart = |a: &TextEdit, b: &TextEdit| a.range.end() <= b.range.start();
            assert!(edits.is_sorted_by(is_apart), "edits overlap: {edits:?}");
            self.db.edit(file, &edits);
            assert_as_if_read_afresh(file.path(&self.db), file.document(&self.db).unwrap());
            self.history.push((file, TextEdit::inverse(&edits, old.text()), old));
        }
        for problem in diagnostics(&self.db, self.root) {
            assert_within(problem.file.text(&self.db), problem.range);
        }
    }

    /// Applies what the product has worked out, unless that is a refusal.
    pub fn accept(&mut self, change: Result<Change>) -> bool {
        let change = match change {
            Ok(change) => change,
            Err(refusal) => {
                trace!("  {refusal:?}");
                assert!(!refusal.message.is_empty() && !refusal.hint.is_empty());
                return false;
            }
        };
        let mut sound: Vec<File> = change.iter().map(|&(file, _)| file).collect();
        sound.retain(|&file| self.syntax_fault(file).is_none());
        self.apply(change);
        for file in sound {
            assert_eq!(self.syntax_fault(file), None, "{}", self.story());
        }
        true
    }

    fn syntax_fault(&self, file: File) -> Option<String> {
        let document = file.document(&self.db)?;
        match document.errors().first() {
            Some((_, error)) => Some(error.message.clone()),
            None if document.format() == Format::Xmile => {
                Some(roxmltree::Document::parse(document.text()).err()?.to_string())
            }
            None => None,
        }
    }

    pub fn assert_as_if_fresh(&self) {
        let mut fresh = database();
        let files = project(&self.db, self.root).files.iter();
        let copies: Vec<File> = std::iter::once(&self.root)
            .chain(files.filter(|own| own.document(&self.db).is_some()))
            .map(|own| fresh.open(own.path(&self.db), own.text(&self.db).into()))
            .collect();
        let problems = |db: &Database, root| {
            let describe = |own: &Diagnostic| {
                format!("{:?} {:?} {} {}", own.code, own.range, own.message, own.hint)
            };
            diagnostics(db, root).iter().map(describe).collect::<Vec<_>>()
        };
        assert_eq!(problems(&self.db, self.root), problems(&fresh, copies[0]));
    }

    pub fn undo_all(&mut self) {
        while let Some((file, inverse, old)) = self.history.pop() {
            self.db.edit(file, &inverse);
            assert!(*file.content(&self.db) == old, "{inverse:?} does not restore the file");
        }
    }
}

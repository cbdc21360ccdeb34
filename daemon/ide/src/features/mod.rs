//! What an editor asks about a file. All offsets are in the file's own text.

mod actions;
mod completion;
mod hover;
mod navigation;
mod outline;
mod refactorings;
mod tokens;

pub use actions::{Action, ActionKind};
pub use completion::{Completion, Completions, Signature};
pub use hover::Hover;
pub use navigation::{Link, Reference};
pub use outline::Item;
pub use tokens::{Highlight, Hint};

use stockflow_formats::Document;
use stockflow_items::{self as items, ItemId, Kind, Part};
use stockflow_model::mentions::{Mention, Symbol, mentions_in};
use stockflow_model::{Anchor, Db, File, Model, VariableId, assembly, project};
use stockflow_syntax::{TextRange, TextSize};

/// One file, as a part of the model `root`.
#[derive(Clone, Copy)]
pub struct Analysis<'db> {
    pub db: &'db dyn Db,
    pub root: File,
    pub file: File,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: File,
    pub range: TextRange,
}

/// What sort of thing a name or a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Stock,
    Flow,
    Aux,
    Table,
    Parameter,
    Submodel,
    Dimension,
    Element,
    Macro,
    Builtin,
    Unit,
    Keyword,
    Number,
    Operator,
    Comment,
}

impl From<Kind> for Sort {
    fn from(kind: Kind) -> Sort {
        match kind {
            Kind::Stock => Sort::Stock,
            Kind::Flow => Sort::Flow,
            Kind::Table => Sort::Table,
            Kind::MacroParameter => Sort::Parameter,
            Kind::Aux | Kind::MacroResult => Sort::Aux,
        }
    }
}

/// A place in the text of a field.
struct Cursor<'db> {
    item: ItemId,
    part: Part,
    model: Model<'db>,
    text: &'db str,
    /// In that text.
    offset: usize,
}

impl<'db> Analysis<'db> {
    fn document(&self) -> Option<&'db Document> {
        self.file.document(self.db)
    }

    /// The name at an offset, and the one of the places where it is written that is there.
    fn written_mention(&self, offset: TextSize) -> Option<(Mention<'db>, TextRange)> {
        let document = self.document()?;
        let mut map = document.source_map();
        let near = mentions_in(
            self.db,
            self.root,
            self.file,
            &document.items_in(TextRange::empty(offset)),
        );
        near.into_iter().rev().find_map(|mention| {
            let ranges = map.item(mention.item).ranges(mention.site);
            Some((mention, ranges.into_iter().find(|range| range.contains_inclusive(offset))?))
        })
    }

    fn mention(&self, offset: TextSize) -> Option<Mention<'db>> {
        Some(self.written_mention(offset)?.0)
    }

    fn mentions_in(&self, anchor: Anchor) -> Vec<Mention<'db>> {
        mentions_in(self.db, self.root, anchor.file, &[anchor.item])
    }

    fn id(&self, symbol: &Symbol<'db>) -> Option<VariableId> {
        let Symbol::Variable(model, key) = symbol else { return None };
        let assembly = assembly(self.db, self.root);
        assembly.local(assembly.first_of(*model)?, key)
    }

    /// The variable that a mention is in.
    fn owner(&self, mention: &Mention<'db>) -> Option<VariableId> {
        self.id(&Symbol::Variable(mention.model?, mention.owner(self.db)?.clone()))
    }

    fn sort(&self, symbol: &Symbol<'db>) -> Option<Sort> {
        Some(match symbol {
            Symbol::Variable(model, key) => {
                model.variable(self.db, &key.clone().into())?.signature.kind.into()
            }
            Symbol::Module(_) => Sort::Submodel,
            Symbol::Dimension(_) => Sort::Dimension,
            Symbol::Element(_) => Sort::Element,
            Symbol::Macro(_) => Sort::Macro,
            Symbol::Builtin(..) => Sort::Builtin,
            Symbol::Unknown(_) => return None,
        })
    }

    fn cursor(&self, offset: TextSize) -> Option<Cursor<'db>> {
        let document = self.document()?;
        let project = project(self.db, self.root);
        let mut map = document.source_map();
        let mut items = document.items_in(TextRange::empty(offset));
        items.retain(|item| item.sort != items::Sort::Model);
        items.into_iter().rev().find_map(|item| {
            let (part, within) = map.item(item).part_at(offset)?;
            let text = document.items().text(item, part)?;
            let model =
                project.model_of(self.db, Anchor { file: self.file, item }).or(project.main)?;
            Some(Cursor {
                item,
                part,
                model,
                text,
                offset: text.floor_char_boundary(within.into()),
            })
        })
    }
}

impl Cursor<'_> {
    fn is_in_equation(&self) -> bool {
        matches!(self.part, Part::Equation(_) | Part::Start | Part::Stop | Part::Dt)
    }

    fn before(&self) -> &str {
        &self.text[..self.offset]
    }
}

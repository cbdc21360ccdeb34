//! Every place where a file names something, and what the name means there.
//!
//! The names in equations are those that the resolver recorded as it checked them.

mod collect;

use crate::builtins::Builtin;
use crate::diagnostic::Anchor;
use crate::structure::{Chunk, contents, variables};
use crate::{Db, File, Model, checked_chunk, header, project};
use collect::Collector;
use stockflow_items::{ItemId, Site, Sort};
use stockflow_syntax::Key;

/// Modules and elements are known by name alone, as in Stella: equations may use any module's name,
/// and dimensions are related by the names of their elements.
#[derive(Clone, PartialEq, Eq, Hash, salsa::SalsaValue)]
pub enum Symbol<'db> {
    Variable(Model<'db>, Key),
    Module(Key),
    Dimension(Key),
    Element(Key),
    Macro(Key),
    Builtin(&'static Builtin, Key),
    /// A name in an equation that means nothing.
    Unknown(Key),
}

impl Symbol<'_> {
    pub fn key(&self) -> &Key {
        match self {
            Symbol::Variable(_, key)
            | Symbol::Module(key)
            | Symbol::Dimension(key)
            | Symbol::Element(key)
            | Symbol::Macro(key)
            | Symbol::Builtin(_, key)
            | Symbol::Unknown(key) => key,
        }
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Symbol::Variable(..) => "variable",
            Symbol::Module(_) => "submodel",
            Symbol::Dimension(_) => "dimension",
            Symbol::Element(_) => "element",
            Symbol::Macro(_) => "macro",
            Symbol::Builtin(..) => "builtin",
            Symbol::Unknown(_) => "unknown name",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Declaration,
    /// In an equation.
    Value,
    Call,
    Subscript,
    /// Anywhere else: a list of flows, a link, a diagram, a graph or a control.
    Reference,
}

impl Role {
    pub fn is_in_equation(self) -> bool {
        matches!(self, Role::Value | Role::Call | Role::Subscript)
    }
}

#[derive(Clone, PartialEq, Eq, salsa::SalsaValue)]
pub struct Mention<'db> {
    pub file: File,
    pub item: ItemId,
    /// One part of a qualified name, with its quotes.
    pub site: Site,
    pub symbol: Symbol<'db>,
    pub role: Role,
    /// The model in which the name is looked up.
    pub model: Option<Model<'db>>,
}

impl<'db> Mention<'db> {
    /// The variable that it is in.
    pub fn owner(&self, db: &'db dyn Db) -> Option<&'db Key> {
        let model = self.model.filter(|_| self.item.sort == Sort::Variable)?;
        Some(&model.scope(db).signatures[self.item.index as usize].key)
    }

    /// For a mention that was numbered within its chunk.
    fn after(&self, variables: u32) -> Mention<'db> {
        Mention { item: ItemId { index: self.item.index + variables, ..self.item }, ..self.clone() }
    }
}

/// Its variables are numbered from the chunk's first, so that a new variable leaves the other chunks' alone.
#[salsa::tracked(returns(deref))]
fn in_chunk<'db>(db: &'db dyn Db, chunk: Chunk<'db>) -> Vec<Mention<'db>> {
    let mut collector = Collector::in_model(db, chunk.model(db));
    for (index, checked) in checked_chunk(db, chunk).iter().enumerate() {
        collector.variable(index, checked);
    }
    collector.finish()
}

/// Those outside its variables.
#[salsa::tracked(returns(deref))]
fn in_model<'db>(db: &'db dyn Db, model: Model<'db>) -> Vec<Mention<'db>> {
    let mut collector = Collector::in_model(db, model);
    collector.model(model);
    collector.finish()
}

#[salsa::tracked(returns(deref))]
fn in_header<'db>(db: &'db dyn Db, root: File, file: File) -> Vec<Mention<'db>> {
    let model = project(db, root).model_of(db, Anchor::file(file));
    let mut collector = Collector::new(db, root, file, model);
    collector.header(header(db, file));
    collector.finish()
}

/// Each chunk of a model, after the number of variables before it.
fn chunks<'db>(db: &'db dyn Db, model: Model<'db>) -> impl Iterator<Item = (u32, Chunk<'db>)> {
    let mut end = 0;
    contents(db, model).chunks.iter().map(move |&chunk| {
        let start = end;
        end += variables(db, chunk).len() as u32;
        (start, chunk)
    })
}

/// The mentions for which `is_wanted` holds, in all the files of a model. Each file's and each item's are together.
pub fn mentions_where<'db>(
    db: &'db dyn Db,
    root: File,
    is_wanted: impl Fn(&Symbol<'db>) -> bool,
) -> Vec<Mention<'db>> {
    let project = project(db, root);
    let is_wanted = |mention: &&Mention<'db>| is_wanted(&mention.symbol);
    let mut found = Vec::new();
    for &file in &project.files {
        found.extend(in_header(db, root, file).iter().filter(is_wanted).cloned());
        let models = project.models.iter().chain(&project.unused);
        for &model in models.filter(|model| model.file(db) == file) {
            for (start, chunk) in chunks(db, model) {
                found.extend(
                    in_chunk(db, chunk)
                        .iter()
                        .filter(is_wanted)
                        .map(|mention| mention.after(start)),
                );
            }
            found.extend(in_model(db, model).iter().filter(is_wanted).cloned());
        }
    }
    found
}

/// The mentions of anything that has a name.
#[salsa::tracked(returns(deref))]
pub fn namesakes<'db>(db: &'db dyn Db, root: File, name: Key) -> Vec<Mention<'db>> {
    mentions_where(db, root, |symbol| *symbol.key() == name)
}

pub fn references<'db>(db: &'db dyn Db, root: File, symbol: &Symbol<'db>) -> Vec<Mention<'db>> {
    let all = namesakes(db, root, symbol.key().clone()).iter();
    all.filter(|mention| mention.symbol == *symbol).cloned().collect()
}

/// The mentions in some items of one file, in the items' order.
pub fn mentions_in<'db>(
    db: &'db dyn Db,
    root: File,
    file: File,
    items: &[ItemId],
) -> Vec<Mention<'db>> {
    let of = |all: &'db [Mention<'db>], item: ItemId| {
        let first = all.partition_point(|mention| mention.item < item);
        all[first..].iter().take_while(move |mention| mention.item == item)
    };
    let mut found = Vec::new();
    for items in items.chunk_by(|a, b| a.model == b.model) {
        let model = project(db, root).model_of(db, Anchor { file, item: items[0] });
        let chunks: Vec<_> = model.into_iter().flat_map(|model| chunks(db, model)).collect();
        for &item in items {
            match (item.model.and(model), item.sort) {
                (None, _) => found.extend(of(in_header(db, root, file), item).cloned()),
                (Some(_), Sort::Variable) => {
                    let (start, chunk) =
                        chunks[chunks.partition_point(|&(start, _)| start <= item.index) - 1];
                    let within = ItemId { index: item.index - start, ..item };
                    found.extend(
                        of(in_chunk(db, chunk), within).map(|mention| mention.after(start)),
                    );
                }
                // A model's own name is wanted at every place in it, and needs no look at the rest.
                (Some(model), Sort::Model) => {
                    let mut collector = Collector::in_model(db, model);
                    collector.head(model);
                    found.extend(collector.finish());
                }
                (Some(model), _) => found.extend(of(in_model(db, model), item).cloned()),
            }
        }
    }
    found
}

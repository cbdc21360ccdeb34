//! The changes on offer at a place.

use super::Analysis;
use crate::Change;
use crate::edit::Editor;
use crate::fixes::Fixer;
use stockflow_model::mentions::Symbol;
use stockflow_model::{Diagnostic, Flat, diagnostics, views};
use stockflow_syntax::TextRange;

/// A selection of a whole file need not have every problem's fix worked out.
const PROBLEMS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ActionKind {
    Fix,
    Extract,
    Inline,
    Rewrite,
}

pub struct Action<'db> {
    pub title: String,
    pub kind: ActionKind,
    pub change: Change,
    /// The problem that it mends.
    pub problem: Option<&'db Diagnostic>,
}

impl<'db> Analysis<'db> {
    pub fn actions(&self, range: TextRange) -> Vec<Action<'db>> {
        let fixer = Fixer::new(self.db, self.root);
        let mut actions: Vec<Action<'db>> = Vec::new();
        let is_here = |problem: &&Diagnostic| {
            problem.file == self.file && problem.range.intersect(range).is_some()
        };
        for problem in diagnostics(self.db, self.root).iter().filter(is_here).take(PROBLEMS) {
            for fix in fixer.fixes(problem) {
                if let Ok(change) = fixer.change(problem, &fix)
                    && actions.iter().all(|other| other.change != change)
                {
                    actions.push(Action {
                        title: fix.title,
                        kind: ActionKind::Fix,
                        change,
                        problem: Some(problem),
                    });
                }
            }
        }
        let offers = [
            (ActionKind::Extract, self.extract(range)),
            (ActionKind::Inline, self.inline(range.start())),
            (ActionKind::Rewrite, self.disconnect(range)),
        ];
        for (kind, offer) in offers {
            actions.extend(offer.map(|(title, change)| Action {
                title,
                kind,
                change,
                problem: None,
            }));
        }
        actions
    }

    /// Removes the connectors into a variable that its equations do not need.
    fn disconnect(&self, range: TextRange) -> Option<(String, Change)> {
        let mention = self.mention(range.start())?;
        let model = mention.model.filter(|&model| !views(self.db, model).arrows.is_empty())?;
        let name = mention.owner(self.db).unwrap_or(mention.symbol.key());
        let id = self.id(&Symbol::Variable(model, name.clone()))?;
        let flat = Flat::new(self.db, self.root);
        let of_stock = flat.wiring.source(id).into_iter().flat_map(|stock| flat.reads(stock));
        let causes: Vec<_> = flat
            .causes(id)
            .into_iter()
            .chain(of_stock)
            .map(|cause| &flat.definition(cause).key)
            .collect();
        let is_spare = |from: &_| {
            flat.assembly.local(flat.assembly.owner(id), from).is_some() && !causes.contains(&from)
        };
        let mut editor = Editor::new(self.db, self.root);
        let count = editor.model(model).ok()?.disconnect(name, is_spare);
        let title =
            format!("Remove the connectors that `{}` does not need", flat.definition(id).label());
        (count > 0).then_some((title, editor.finish().ok()?))
    }
}

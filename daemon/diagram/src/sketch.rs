//! The queries that lead from a model to its laid-out views.

use crate::layout::lay_out;
use crate::measure::{Layout, measure};
use crate::view::{self, Structure, View};
use std::sync::{Arc, OnceLock};
use stockflow_model::{Db, Model, Views, views};
use stockflow_syntax::Key;

/// A view as its file has it. It holds nothing of the database, so laying it out delays nobody.
#[derive(Debug)]
pub struct Sketch {
    pub view: View,
    finished: OnceLock<View>,
    measured: OnceLock<Layout>,
}

impl PartialEq for Sketch {
    fn eq(&self, other: &Sketch) -> bool {
        self.view == other.view
    }
}

/// Stays equal while only numbers, units and documentation change.
#[salsa::tracked]
fn unfinished<'db>(db: &'db dyn Db, model: Model<'db>) -> Vec<View> {
    view::read(&Structure::new(db, model), views(db, model))
}

/// One for each view, and at least one. Each keeps its layout until structure or positions change.
#[salsa::tracked(returns(deref))]
pub fn sketches<'db>(db: &'db dyn Db, model: Model<'db>) -> Vec<Arc<Sketch>> {
    unfinished(db, model).iter().map(|view| Arc::new(Sketch::new(view.clone()))).collect()
}

/// What is within `depth` steps of a variable or a module, to be laid out afresh.
pub fn neighbourhood<'db>(
    db: &'db dyn Db,
    model: Model<'db>,
    of: &Key,
    depth: usize,
) -> Option<Sketch> {
    let structure = Structure::new(db, model);
    let part = structure.around(*structure.places.get(of)?, depth);
    view::read(&part, &Views::default()).pop().map(Sketch::new)
}

impl Sketch {
    pub fn new(view: View) -> Sketch {
        Sketch { view, finished: OnceLock::new(), measured: OnceLock::new() }
    }

    /// The view with all that it lacked. `step` is told the work done and to do, and may end it.
    pub fn finished<E>(&self, step: &dyn Fn(usize, usize) -> Result<(), E>) -> Result<&View, E> {
        match self.finished.get() {
            Some(view) => Ok(view),
            None if self.view.is_complete() => Ok(&self.view),
            None => lay_out(&self.view, step).map(|view| self.finished.get_or_init(|| view)),
        }
    }

    /// The measures of the finished view.
    pub fn measured<E>(&self, step: &dyn Fn(usize, usize) -> Result<(), E>) -> Result<&Layout, E> {
        let finished = self.finished(step)?;
        Ok(self.measured.get_or_init(|| measure(&self.view, finished)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use stockflow_model::{Content, Database, MemoryFiles, project};
    use stockflow_syntax::{TextEdit, TextRange};

    #[test]
    fn a_layout_outlives_new_numbers_but_not_new_links() {
        let text = r#"<xmile><model><variables><aux name="a"><eqn>7</eqn></aux>
            <aux name="b"><eqn>2</eqn></aux></variables></model></xmile>"#;
        let mut db = Database::new(Arc::new(MemoryFiles::default()));
        let path = "m.stmx".as_ref();
        let file = db.private_file(path, Content::from_text(path, text.into()));
        let range = TextRange::at((text.find('7').unwrap() as u32).into(), 1.into());
        let [first, second, third] = ["8", "9", "b"].map(|new| {
            db.edit(file, &[TextEdit { range, text: new.into() }]);
            sketches(&db, project(&db, file).main.unwrap())[0].clone()
        });
        assert!(Arc::ptr_eq(&first, &second));
        assert_eq!([second.view.links.len(), third.view.links.len()], [0, 1]);
    }
}

//! Applies the differences between two listings to the model that the first was printed from.
//!
//! Only the fields that differ are changed, so all that a listing cannot express stays.

mod fields;

use super::Editor;
use super::diagram::shape_kind;
use crate::Result;
use fields::{Merge, Versions, keyed};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use stockflow_items::*;
use stockflow_model::mentions::{Role, Symbol, mentions_where};
use stockflow_model::{Db, File, Model, project};
use stockflow_syntax::Key;

/// Each model with its position. The top one is under an empty key, whatever its name.
fn models(file: &FileItems) -> IndexMap<Key, (u32, &ModelItems)> {
    let top = file.top_model();
    let models = file.models.iter().enumerate().filter(|(_, model)| !model.head.is_macro);
    let key = |position, model: &ModelItems| {
        if Some(position) == top { Key::default() } else { Key::new(&model.head.name) }
    };
    models.map(|(position, model)| (key(position, model), (position as u32, model))).collect()
}

/// The models of the root file, each with its key among [`models`].
fn own_models(db: &dyn Db, root: File) -> impl Iterator<Item = (Key, Model<'_>)> {
    let project = project(db, root);
    let models =
        project.models.iter().filter(move |model| model.file(db) == root && !model.is_macro(db));
    models.map(move |&model| {
        (if Some(model) == project.main { Key::default() } else { Key::new(model.name(db)) }, model)
    })
}

fn conflict<T>(name: &str) -> Result<T> {
    refuse(
        format!(
            "`{}` was changed both here and in the model",
            stockflow_syntax::display_name(name)
        ),
        "Open the equations afresh, and make that change again.",
    )
}

/// Merges the items of one sort in a model, or else outside the models.
fn merge_items<'a, T: Merge + 'a>(
    items: &mut ModelEdit<'_>,
    model: Option<u32>,
    behavior: Behavior,
    lists: [impl Iterator<Item = &'a T>; 3],
) -> Result<()> {
    let [base, edited, current] =
        lists.map(|list| keyed(list.map(|item| (Key::new(item.name()), item))));
    let ids = items.ids::<T>(model).into_iter().rev();
    let targets: FxHashMap<Key, Id<T>> = ids.map(|id| (Key::new(items[id].name()), id)).collect();
    for key in base.keys().filter(|key| !edited.contains_key(*key)).chain(edited.keys()) {
        if base.get(key) == edited.get(key) {
            continue;
        }
        let versions =
            [&base, &edited, &current].map(|version| version.get(key).map(|item| item.plain()));
        match (&versions, targets.get(key)) {
            ([base, edited, current], _) if base == edited || edited == current => {}
            ([Some(base), Some(edited), Some(current)], Some(&id)) => {
                if items[id].merge(Versions { base, edited, current }, behavior).is_none() {
                    return conflict(edited.name());
                }
            }
            ([Some(base), None, Some(current)], Some(id)) if base == current => {
                _ = items.remove(id.0)
            }
            ([None, Some(edited), None], _) => _ = items.add(model, edited.added(behavior)),
            _ => return conflict(versions.iter().flatten().next().map_or("", T::name)),
        }
    }
    Ok(())
}

impl Editor<'_> {
    /// `listings` are the listing as it was printed, as it has been edited, and as it would be printed now.
    pub fn merge_listing(&mut self, listings: [&FileItems; 3]) -> Result<()> {
        self.remove_unlisted(listings[0], listings[1])?;
        let items = self.items(self.root)?;
        let targets = models(items.original);
        let [base, edited, current] = listings.map(models);
        for key in base.keys().filter(|key| !edited.contains_key(*key)).chain(edited.keys()) {
            let versions =
                [&base, &edited, &current].map(|models| models.get(key).map(|&(_, model)| model));
            let target = targets.get(key);
            let position = match (target, versions[1]) {
                (Some(&(position, _)), _) => position,
                (None, Some(new)) if versions[0] != versions[1] => {
                    items.add_model(new.head.clone())
                }
                (None, _) => continue,
            };
            let behavior = target
                .map(|(_, model)| model.head.behavior)
                .unwrap_or_default()
                .or(items.original.header.behavior);
            let variables = versions.map(|model| {
                model
                    .into_iter()
                    .flat_map(|model| model.variables.iter().map(|variable| &**variable))
            });
            merge_items(items, Some(position), behavior, variables)?;
            merge_items(
                items,
                Some(position),
                behavior,
                versions.map(|model| model.into_iter().flat_map(|model| model.modules.iter())),
            )?;
            if versions[1].is_none() {
                if !items.ids::<Definition>(Some(position)).is_empty() {
                    return conflict(key.as_str());
                }
                items.remove(ItemId::in_model(position, Sort::Model, 0));
            }
        }
        merge_items(
            items,
            None,
            Behavior::default(),
            listings.map(|listing| listing.header.dimensions.iter()),
        )?;
        merge_items(
            items,
            None,
            Behavior::default(),
            listings.map(|listing| listing.header.units.iter()),
        )?;
        // Text that says nothing of the run leaves its specs as they are.
        if let [Some(base), Some(edited), Some(current)] =
            listings.map(|listing| listing.header.specs.as_ref())
            && !edited.are_assumed
            && base != edited
            && fields::merge_specs(self.run_specs()?, Versions { base, edited, current }).is_none()
        {
            return conflict("the run specs");
        }
        Ok(())
    }

    /// Removes what points to the variables and modules that an edit has removed, where a listing does not show it.
    fn remove_unlisted(&mut self, base: &FileItems, edited: &FileItems) -> Result<()> {
        let db = self.db;
        let [base, edited] = [base, edited].map(models);
        let mut variables = FxHashSet::default();
        let mut modules = FxHashSet::default();
        for (key, model) in own_models(db, self.root) {
            let [old, new] =
                [&base, &edited].map(|models| models.get(&key).map(|&(_, items)| items));
            if let Some(items) = old {
                variables.extend(items.variables.iter().map(|variable| (model, &variable.key)));
                modules.extend(items.modules.iter().map(|module| (model, &module.key)));
            }
            for variable in new.into_iter().flat_map(|items| items.variables.iter()) {
                variables.remove(&(model, &variable.key));
            }
            for module in new.into_iter().flat_map(|items| items.modules.iter()) {
                modules.remove(&(model, &module.key));
            }
        }
        if variables.is_empty() && modules.is_empty() {
            return Ok(());
        }
        let modules: FxHashSet<&Key> = modules.into_iter().map(|(_, key)| key).collect();
        let mut mentions = mentions_where(db, self.root, |symbol| match symbol {
            Symbol::Variable(model, key) => variables.contains(&(*model, key)),
            Symbol::Module(key) => modules.contains(key),
            _ => false,
        });
        mentions.retain(|mention| {
            mention.role == Role::Reference
                && !matches!(mention.item.sort, Sort::Variable | Sort::Module)
        });
        self.remove_mentions(&mentions).map(drop)
    }

    /// Readies a new model to take in a listing, whose top model may have a name, and whose run specs all count.
    pub fn start_from_listing(&mut self, listing: &FileItems) -> Result<()> {
        if let Some(specs) = &listing.header.specs {
            *self.run_specs()? = RunSpecs {
                method: specs.method.clone().or(Some(Method::Euler.as_str().into())),
                ..specs.clone()
            };
        }
        let main = self.main()?;
        if let Some(top) = listing.top_model() {
            main.items[Id::<ModelHead>::new(main.position, 0)].name =
                listing.models[top].head.name.clone();
        }
        Ok(())
    }

    /// Gives a shape to each variable and module that is not among `old`, where there is a diagram.
    pub fn draw_new(&mut self, old: &FileItems) -> Result<()> {
        let db = self.db;
        let root = self.root;
        if !root.document(db).is_some_and(|document| document.format().has_diagrams()) {
            return Ok(());
        }
        let old = models(old);
        for (key, model) in own_models(db, root) {
            let known = old.get(&key);
            let mut editor = self.model(model)?;
            if known.is_some() && !editor.has_diagram() {
                continue;
            }
            editor.view();
            let mut kinds: FxHashMap<&Key, ShapeKind> = FxHashMap::default();
            if let Some((_, items)) = known {
                kinds.extend(
                    items
                        .variables
                        .iter()
                        .map(|variable| (&variable.key, shape_kind(variable.kind))),
                );
                kinds.extend(items.modules.iter().map(|module| (&module.key, ShapeKind::Module)));
            }
            let variables = model
                .definitions(db)
                .iter()
                .map(|variable| (shape_kind(variable.kind), &variable.name, &variable.key));
            let modules = model
                .modules(db)
                .iter()
                .map(|module| (ShapeKind::Module, &module.name, &module.key));
            for (kind, name, key) in variables.chain(modules) {
                match kinds.get(key) {
                    None => _ = editor.shape(kind, name),
                    Some(&was) if was == kind => {}
                    Some(_) => {
                        if let Some(id) = editor.existing_shape(key) {
                            editor.items[id].kind = kind;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

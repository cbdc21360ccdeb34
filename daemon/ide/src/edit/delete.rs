//! Deleting a variable or a submodel, with all that points to it.

use super::Editor;
use crate::Result;
use schemars::JsonSchema;
use serde::Serialize;
use stockflow_items::*;
use stockflow_model::mentions::{Mention, Role, Symbol, references};
use stockflow_model::{Db, Model, project};
use stockflow_syntax::{Key, display_name};

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Deleted {
    pub name: String,
    pub kind: String,
    pub removed_connectors: usize,
    pub removed_module_memberships: usize,
    pub detached_flows: usize,
}

impl<'db> Editor<'db> {
    /// `force` lets a stock go although it has flows.
    pub fn delete_variable(&mut self, name: &str, force: bool) -> Result<Deleted> {
        let (editor, name) = self.locate(name)?;
        let key = editor.items[editor.variable(name)?].key.clone();
        let model = editor.model;
        self.delete_in(model, &key, force)
    }

    pub fn delete_in(&mut self, model: Model<'db>, key: &Key, force: bool) -> Result<Deleted> {
        let db = self.db;
        let editor = self.model(model)?;
        let variable =
            &editor.items[editor.find(key).map_or_else(|| editor.variable(key.as_str()), Ok)?];
        let name = variable.label().to_string();
        let kind = variable.kind.as_str().into();
        let detached_flows = variable.flows().count();
        let mentions = references(db, self.root, &Symbol::Variable(model, key.clone()));
        let is_elsewhere = |mention: &&Mention<'db>| {
            mention.model != Some(model) || mention.owner(db) != Some(key)
        };
        require_unused(db, &name, mentions.iter().filter(is_elsewhere))?;
        let as_source =
            mentions.iter().filter(|mention| matches!(mention.site.part, Part::LinkSource(_)));
        if let Some(link) =
            as_source.filter_map(|mention| link_of(db, mention)).find(|link| !link.is_restatement)
        {
            return refuse(
                format!("`{name}` is the source of `{}`", link.input),
                "Remove that link first.",
            );
        } else if detached_flows > 0 && !force {
            return refuse(
                format!("the stock `{name}` has flows"),
                "Set `force` to leave them at clouds.",
            );
        }
        Ok(Deleted { name, kind, detached_flows, ..self.remove_mentions(&mentions)? })
    }

    pub fn delete_submodel(&mut self, name: &str) -> Result<Deleted> {
        let db = self.db;
        let (parent, name) = self.split(name)?;
        let key = Key::new(name);
        let Some(module) = parent.modules(db).iter().find(|module| module.key == key) else {
            return refuse(format!("there is no submodel `{name}`"), "`inspect_model` lists them.");
        };
        let inner = parent.submodel(db, std::slice::from_ref(&key));
        let modules =
            || project(db, self.root).models.iter().flat_map(|model| model.modules(db).iter());
        let is_shared = modules().filter(|other| other.model() == module.model()).count() > 1;
        let has_namesake = modules().filter(|other| other.key == key).count() > 1;
        let mut mentions = references(db, self.root, &Symbol::Module(key.clone()));
        // Its model goes whole or stays whole, and so does a namesake elsewhere.
        mentions.retain(|mention| {
            mention.model != inner
                && mention.site.part != Part::ModelName
                && (!has_namesake || mention.model == Some(parent))
        });
        require_unused(db, name, mentions.iter())?;
        if let Some(inner) = inner.filter(|inner| {
            !is_shared && module.resource.is_none() && inner.file(db) == parent.file(db)
        }) {
            self.items(inner.file(db))?.remove(inner.anchor(db).item);
        }
        Ok(Deleted {
            name: display_name(&module.name).into(),
            kind: "submodel".into(),
            ..self.remove_mentions(&mentions)?
        })
    }

    /// Removes whatever is there only for the sake of each mention.
    pub(crate) fn remove_mentions(&mut self, mentions: &[Mention<'db>]) -> Result<Deleted> {
        let mut deleted = Deleted::default();
        for mention in mentions.iter().filter(|mention| !mention.role.is_in_equation()) {
            let items = self.items(mention.file)?;
            let Mention { item, site, .. } = *mention;
            if !items.is_removed(item) && (site.part != Part::Name || item.sort != Sort::Model) {
                deleted.removed_connectors += remove_part(items, item, site.part);
                deleted.removed_module_memberships +=
                    usize::from(item.sort == Sort::Group && mention.role == Role::Reference);
            }
        }
        Ok(deleted)
    }
}

/// Removes an entry of one of an item's lists, or else the item. Returns how many connectors went.
pub(crate) fn remove_part(items: &mut ModelEdit<'_>, item: ItemId, part: Part) -> usize {
    fn remove_entry<T: Item, E: PartialEq>(
        items: &mut ModelEdit<'_>,
        item: ItemId,
        entry: impl Fn(&T) -> &E,
        list: fn(&mut T) -> &mut Vec<E>,
    ) {
        if let Some(original) = T::find(items.original, item) {
            list(&mut items[Id::<T>::new(item.model, item.index)])
                .retain(|other| other != entry(original));
        }
    }
    match part {
        Part::Inflow(nth) => remove_entry(
            items,
            item,
            |stock: &Definition| &stock.inflows[nth as usize],
            |stock| &mut stock.inflows,
        ),
        Part::Outflow(nth) => remove_entry(
            items,
            item,
            |stock: &Definition| &stock.outflows[nth as usize],
            |stock| &mut stock.outflows,
        ),
        Part::Member(nth) => remove_entry(
            items,
            item,
            |group: &Group| &group.members[nth as usize],
            |group| &mut group.members,
        ),
        Part::LinkInput(nth) | Part::LinkSource(nth) => remove_entry(
            items,
            item,
            |module: &Module| &module.links[nth as usize],
            |module| &mut module.links,
        ),
        Part::Name | Part::From | Part::To => {
            items.remove(item);
            return usize::from(item.sort == Sort::Connector)
                + remove_ghost_connectors(items, item);
        }
        _ => {}
    }
    0
}

fn remove_ghost_connectors(items: &mut ModelEdit<'_>, item: ItemId) -> usize {
    let ghost = Shape::find(items.original, item)
        .filter(|shape| item.sort == Sort::Shape && shape.kind == ShapeKind::Ghost);
    let Some((view, end)) = ghost.and_then(|ghost| Some((ghost.view, End::Ghost(ghost.uid?))))
    else {
        return 0;
    };
    let mut attached = items.ids::<Connector>(item.model);
    attached.retain(|&id| items[id].view == view && (items[id].from == end || items[id].to == end));
    attached.iter().for_each(|id| _ = items.remove(id.0));
    attached.len()
}

/// The link that a mention is an end of.
pub(super) fn link_of<'db>(db: &'db dyn Db, mention: &Mention<'db>) -> Option<&'db Link> {
    let (Part::LinkInput(nth) | Part::LinkSource(nth)) = mention.site.part else { return None };
    Some(&mention.model?.modules(db)[mention.item.index].links[nth as usize])
}

fn require_unused<'a, 'db: 'a>(
    db: &'db dyn Db,
    name: &str,
    mentions: impl Iterator<Item = &'a Mention<'db>>,
) -> Result<()> {
    const MOST_NAMED: usize = 10;
    let describe = |mention: &Mention<'db>| match mention.owner(db) {
        Some(reader) => format!("`{reader}`"),
        None if mention.item.sort == Sort::Specs => "the run specs".into(),
        None => "a placeholder".into(),
    };
    let mut readers: Vec<String> =
        mentions.filter(|mention| mention.role.is_in_equation()).map(describe).collect();
    readers.dedup();
    if readers.is_empty() {
        return Ok(());
    } else if readers.len() > MOST_NAMED {
        let more = readers.drain(MOST_NAMED..).count();
        readers.push(format!("{more} more"));
    }
    refuse(format!("`{name}` is read by {}", readers.join(", ")), "Change those equations first.")
}

//! Submodels, and the links that feed their inputs.

use super::delete::{link_of, remove_part};
use super::{Editor, LinkSpec, SubmodelSpec};
use crate::Result;
use stockflow_items::*;
use stockflow_model::mentions::{Symbol, references};
use stockflow_model::{Assembly, InstanceId, Names, VariableId, project};
use stockflow_syntax::{Key, Path, equation_spelling};

impl<'db> Editor<'db> {
    pub fn add_submodel(&mut self, spec: &SubmodelSpec) -> Result<()> {
        let db = self.db;
        let main = self.main_model()?;
        let find = |name: &String| {
            let model = main.submodel(db, Path::new(&format!("{name}.")).qualifiers());
            model.ok_or_else(|| {
                Refusal::new(format!("there is no submodel `{name}`"), "Add it first.")
            })
        };
        let reused = spec.instance_of.as_ref().map(find).transpose()?;
        let (_, name) = self.split(&spec.name)?;
        if reused.is_none()
            && project(db, self.root)
                .models
                .iter()
                .any(|model| Key::new(model.name(db)) == Key::new(name))
        {
            return refuse(format!("there is a submodel `{name}` already"), "Choose another name.");
        }
        let (mut parent, name) = self.locate(&spec.name)?;
        if reused.is_some_and(|model| model.file(db) != parent.model.file(db)) {
            return refuse(
                "the submodel to use again is in another file",
                "Give its `filepath` instead.",
            );
        }
        let name = parent.free_name(name)?;
        let model_name = reused.map(|model| model.name(db).clone());
        let resource = spec.filepath.as_ref().filter(|_| reused.is_none()).map(Into::into);
        if reused.is_none() && resource.is_none() {
            let position =
                parent.items.add_model(ModelHead { name: name.into(), ..ModelHead::default() });
            parent.items.add(Some(position), View { is_diagram: true, ..View::default() });
        }
        parent.items.add(parent.position, Module { model_name, resource, ..Module::new(name) });
        parent.index.added_modules.insert(Key::new(name));
        if parent.has_diagram() {
            parent.shape(ShapeKind::Module, name);
        }
        Ok(())
    }

    pub fn link(&mut self, spec: &LinkSpec) -> Result<()> {
        let names = Names::new(self.db, self.root);
        let assembly = names.assembly;
        let input = find(names, &spec.input)?;
        self.unlink(assembly, input)?;
        if !spec.source.trim().is_empty() {
            return self.add_link(assembly, input, find(names, &spec.source)?);
        }
        let Some(source) = assembly.link(input) else {
            return refuse(format!("`{}` has no link", spec.input), "Name a linked input.");
        };
        let variable = self.definition(assembly, input)?;
        let equation = Path::new(variable.equation(Field::Value).unwrap_or_default());
        if assembly.resolve(assembly.owner(input), &equation) == Some(source) {
            variable.set_equation(Field::Value, None);
        }
        Ok(())
    }

    fn definition(
        &mut self,
        assembly: &Assembly<'db>,
        variable: VariableId,
    ) -> Result<&mut Definition> {
        let anchor = assembly.anchor(variable);
        Ok(&mut self.items(anchor.file)?[Id::new(anchor.item.model, anchor.item.index)])
    }

    /// The link is written in the innermost model that holds both ends.
    fn add_link(
        &mut self,
        assembly: &Assembly<'db>,
        input: VariableId,
        source: VariableId,
    ) -> Result<()> {
        let [to, from] = [input, source].map(|id| {
            let mut chain: Vec<InstanceId> = assembly.ancestors(assembly.owner(id)).collect();
            chain.reverse();
            chain
        });
        let shared = to.iter().zip(&from).take_while(|(a, b)| a == b).count();
        let Some(&inner) = to.get(shared).or(from.get(shared)) else {
            return refuse(
                "both variables are in one model",
                "Use the source in the equation instead.",
            );
        };
        let outer = &assembly.instances[to[shared - 1] as usize];
        let spell = |chain: &[InstanceId], id: VariableId| {
            let modules =
                chain[shared..].iter().map(|&instance| &assembly.instances[instance as usize].name);
            modules
                .chain([&assembly.signature(id).name])
                .map(|name| equation_spelling(name))
                .collect::<Vec<_>>()
                .join(".")
        };
        let source_name = spell(&from, source);
        let outer_prefix =
            if shared == 1 { ".".into() } else { format!("{}.", equation_spelling(&outer.name)) };
        let prefix = |is_in_outer: bool| if is_in_outer { outer_prefix.as_str() } else { "" };
        let link = Link {
            input: format!("{}{}", prefix(to.len() == shared), spell(&to, input)).into(),
            source: format!("{}{source_name}", prefix(from.len() == shared && shared == 1)).into(),
            is_restatement: false,
        };
        let key = Key::new(&assembly.instances[inner as usize].name);
        let Some(index) = outer.model.modules(self.db).iter().position(|module| module.key == key)
        else {
            return refuse("the submodel is gone", "Add it again.");
        };
        let editor = self.model(outer.model)?;
        editor.items[Id::<Module>::new(editor.position, index as u32)].links.push(link);

        if assembly.anchor(source).file == outer.model.file(self.db) {
            let variable = self.definition(assembly, source)?;
            variable.is_output |= !variable.is_input;
        }
        let variable = self.definition(assembly, input)?;
        variable.is_input = true;
        variable.is_output = false;
        // Other tools know only links into a submodel, and read its outputs in equations.
        let has_same_shape =
            assembly.signature(input).dimensions == assembly.signature(source).dimensions;
        if to.len() == shared
            && has_same_shape
            && variable.elements.is_empty()
            && !variable.has_table()
        {
            variable.set_equation(Field::Value, Some(&source_name));
        }
        Ok(())
    }

    fn unlink(&mut self, assembly: &Assembly<'db>, input: VariableId) -> Result<()> {
        let db = self.db;
        let symbol = Symbol::Variable(
            assembly.instance_of(input).model,
            assembly.signature(input).key.clone(),
        );
        for mention in references(db, self.root, &symbol) {
            let parent = mention.model.and_then(|model| assembly.first_of(model));
            let link = parent.zip(link_of(db, &mention));
            let ends = link.and_then(|(parent, link)| {
                assembly.link_ends(db, parent, mention.item.index as usize, link)
            });
            if ends.is_some_and(|[target, _]| target == Some(Some(input))) {
                remove_part(self.items(mention.file)?, mention.item, mention.site.part);
            }
        }
        Ok(())
    }
}

fn find(names: Names<'_>, name: &str) -> Result<VariableId> {
    names.variable(name).ok_or_else(|| {
        let hint = names.suggest(name).map(|meant| format!("Did you mean `{meant}`?"));
        Refusal::new(
            format!("there is no variable `{name}`"),
            hint.unwrap_or("Write `Submodel.name` for one in a submodel.".into()),
        )
    })
}

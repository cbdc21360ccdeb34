//! The files and models that a root file uses, and each model's variables as salsa entities.

use crate::Content;
use crate::db::{Db, File, FileKind, ReadError};
use crate::diagnostic::{Anchor, Code, Finding, Problem, Site};
use crate::items::{self, Behavior, Diagram, Group, Module, preamble};
use crate::resource;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smol_str::SmolStr;
use std::hash::BuildHasher;
use stockflow_syntax::xml::{Element, Subtree};
use stockflow_syntax::{Key, display_name};

/// A `<model>` or a `<macro>`, as one root uses it. The root's dimensions and units hold inside it.
#[salsa::tracked(debug)]
pub struct Model<'db> {
    #[returns(copy)]
    pub root: File,
    #[returns(copy)]
    pub file: File,
    pub name: SmolStr,
    #[returns(copy)]
    pub is_macro: bool,
    /// Among the models of its file.
    #[tracked]
    #[returns(copy)]
    pub position: u32,
    #[tracked]
    pub element: Subtree,
}

/// A run of neighbouring variables. An edit then revisits the runs, and not every variable.
#[salsa::tracked(debug)]
pub struct Chunk<'db> {
    #[returns(copy)]
    pub model: Model<'db>,
    first_tag: u64,
    #[tracked]
    run: Subtree,
}

#[salsa::tracked(debug)]
pub struct Variable<'db> {
    #[returns(copy)]
    pub model: Model<'db>,
    tag: u64,
    #[tracked]
    pub element: Subtree,
}

#[derive(Default, PartialEq, Eq, salsa::SalsaValue)]
pub struct Project<'db> {
    /// The root first.
    pub files: Vec<File>,
    /// The main model, the models of its modules, and all macros.
    pub models: Vec<Model<'db>>,
    pub main: Option<Model<'db>>,
    /// For each model, the model of each of its modules.
    pub(crate) submodels: FxHashMap<Model<'db>, Vec<Option<Model<'db>>>>,
    /// Stella's module names are global, so any equation may use any of these.
    pub(crate) module_names: FxHashMap<String, Model<'db>>,
    pub(crate) findings: Vec<Finding>,
}

#[salsa::tracked]
pub fn project<'db>(db: &'db dyn Db, root: File) -> Project<'db> {
    let mut walk = Walk { db, root, project: Project::default(), in_file: FxHashMap::default() };
    walk.project.main = walk.main_model(root, &Key::default());
    walk.project.models.extend(walk.project.main);
    let mut next = 0;
    while let Some(&model) = walk.project.models.get(next) {
        next += 1;
        let modules = modules(db, model).iter().enumerate();
        let submodels = modules.map(|(nth, module)| walk.submodel(model, nth, module)).collect();
        walk.project.submodels.insert(model, submodels);
    }
    walk.project
}

struct Walk<'db> {
    db: &'db dyn Db,
    root: File,
    project: Project<'db>,
    in_file: FxHashMap<File, FileModels<'db>>,
}

#[derive(Default)]
struct FileModels<'db> {
    first: Option<Model<'db>>,
    /// Each model, and whether it is in the project yet.
    named: FxHashMap<Key, (Model<'db>, bool)>,
}

impl<'db> Walk<'db> {
    /// The model of a name in a file, or else the file's unnamed model, or else its first.
    fn main_model(&mut self, file: File, name: &Key) -> Option<Model<'db>> {
        let is_xmile = self.add_file(file);
        let FileModels { first, named } = &self.in_file[&file];
        let found =
            named.get(name).or(named.get(&Key::default())).map(|&(model, _)| model).or(*first);
        let has_macros = self.project.models.iter().any(|model| model.file(self.db) == file);
        if found.is_none() && is_xmile && !has_macros {
            self.report(
                file,
                Problem::new(Code::NotXmile, Site::name(), "the file has no `<model>`"),
            );
        }
        found
    }

    /// Returns whether the file is XMILE.
    fn add_file(&mut self, file: File) -> bool {
        let (db, root) = (self.db, xmile_root(self.db, file));
        if self.in_file.contains_key(&file) {
            return root.is_ok();
        }
        self.in_file.insert(file, FileModels::default());
        self.project.files.push(file);
        let root = match root {
            Ok(root) => root,
            Err(problem) => {
                self.report(file, *problem);
                return false;
            }
        };
        let mut models = FileModels::default();
        for (element, position) in items::models(root).zip(0..) {
            let (name, is_macro) = (items::name(element), element.name() == "macro");
            let key = Key::new(&name);
            let model =
                Model::new(db, self.root, file, name, is_macro, position, element.subtree());
            if is_macro {
                self.project.models.push(model);
            } else if models.named.entry(key).or_insert((model, false)).0 == model {
                models.first.get_or_insert(model);
            } else {
                let message = format!("a second model is named `{}`", display_name(model.name(db)));
                let problem = Problem::new(Code::DuplicateName, Site::name(), message);
                self.project.findings.push(problem.found_in(model.anchor(db)));
            }
        }
        self.in_file.insert(file, models);
        for (nth, library) in preamble(db, file).includes.iter().enumerate() {
            let site = Site::at("header").below("include", nth).attribute("resource");
            if let Some(library) = self.find(Anchor::file(file), site, library) {
                stockflow_syntax::recurse(|| self.add_file(library));
            }
        }
        true
    }

    fn submodel(&mut self, parent: Model<'db>, nth: usize, module: &Module) -> Option<Model<'db>> {
        let (db, anchor, site) = (self.db, parent.anchor(self.db), module_site(nth));
        let model = if let Some((attribute, resource)) = &module.resource {
            let file = self.find(anchor, site.attribute(attribute), resource)?;
            self.main_model(file, &module.model)?
        } else if let Some(&(local, _)) = self.in_file[&anchor.file].named.get(&module.model) {
            match local.element(db).element().attribute("resource") {
                Some(resource) => {
                    let file =
                        self.find(local.anchor(db), Site::name().attribute("resource"), &resource)?;
                    self.main_model(file, &module.model)?
                }
                None => local,
            }
        } else {
            let message = format!("the module `{}` has no model", display_name(&module.name));
            let hint = "Add a `<model>` of that name, or give the module a `resource`.";
            let problem = Problem::new(Code::BrokenModuleLink, site, message).hint(hint);
            self.project.findings.push(problem.found_in(anchor).about(&module.name));
            return None;
        };
        let models = self.in_file.get_mut(&model.file(db))?;
        let (_, used) = models.named.get_mut(&Key::new(model.name(db)))?;
        if !std::mem::replace(used, true) && Some(model) != self.project.main {
            self.project.models.push(model);
        }
        self.project.module_names.entry(module.key.to_string()).or_insert(model);
        Some(model)
    }

    fn find(&mut self, anchor: Anchor, site: Site, reference: &str) -> Option<File> {
        let found = resource::find(self.db, self.root, anchor.file, reference, FileKind::Model);
        let report = |error| unreadable(&error, site, reference).found_in(anchor);
        found.map_err(|error| self.project.findings.push(report(error))).ok()
    }

    fn report(&mut self, file: File, problem: Problem) {
        self.project.findings.push(problem.found_in(Anchor::file(file)));
    }
}

fn xmile_root(db: &dyn Db, file: File) -> Result<Element<'_>, Box<Problem>> {
    let message = match (file.content(db), file.document(db).and_then(|document| document.root())) {
        (_, Some(root)) if root.name() == "xmile" => return Ok(root),
        (_, Some(root)) => format!("the file starts with `<{}>`, not `<xmile>`", root.name()),
        (Content::Xml(document), _) if document.text().trim().is_empty() => {
            "the file is empty".into()
        }
        (Content::Xml(_) | Content::Listing(_) | Content::Data(_), _) => {
            "the file has no `<xmile>` element".into()
        }
        (Content::Unreadable(error), _) => {
            let name = file.path(db).file_name().unwrap_or_default().to_string_lossy();
            return Err(unreadable(error, Site::name(), &name).hint("Check the path.").into());
        }
    };
    Err(Problem::new(Code::NotXmile, Site::name(), message).into())
}

pub(crate) fn unreadable(error: &ReadError, site: Site, name: &str) -> Problem {
    let code = match error {
        ReadError::OutsideRoot => Code::OutsideRoot,
        ReadError::TooLarge => Code::LimitExceeded,
        ReadError::Missing | ReadError::Other(_) => Code::UnreadableFile,
    };
    Problem::new(code, site, format!("`{}` {error}", name.trim_start_matches("r../")))
}

pub(crate) fn module_site(nth: usize) -> Site {
    Site::at("variables").child("module", nth)
}

impl<'db> Model<'db> {
    pub(crate) fn anchor(self, db: &'db dyn Db) -> Anchor {
        Anchor { file: self.file(db), model: Some(self.position(db)), variable: None }
    }

    pub fn behavior(self, db: &'db dyn Db) -> Behavior {
        contents(db, self).behavior.or(preamble(db, self.file(db)).behavior)
    }

    /// Its element, with its place in the file.
    pub fn in_file(self, db: &'db dyn Db) -> Option<Element<'db>> {
        items::models(self.file(db).document(db)?.root()?).nth(self.position(db) as usize)
    }

    /// The element of the nth variable, with its place in the file.
    pub fn variable_in_file(self, db: &'db dyn Db, nth: u32) -> Option<Element<'db>> {
        let (run, nth) = self.run_of(db, nth as usize);
        let entries = items::runs(self.in_file(db)?).nth(run)?.children();
        entries.filter(|entry| items::is_variable(entry.name(), self.is_macro(db))).nth(nth)
    }

    /// Which run holds the nth variable, and which of that run's variables it is.
    pub(crate) fn run_of(self, db: &'db dyn Db, mut nth: usize) -> (usize, usize) {
        let counts = contents(db, self).chunks.iter().map(|&chunk| variables(db, chunk).len());
        let run = counts
            .take_while(|&count| nth.checked_sub(count).map(|rest| nth = rest).is_some())
            .count();
        (run, nth)
    }

    pub fn modules(self, db: &'db dyn Db) -> &'db [Module] {
        modules(db, self)
    }

    pub fn groups(self, db: &'db dyn Db) -> impl Iterator<Item = Group> {
        contents(db, self).groups.iter().map(|group| Group::read(group.element()))
    }

    pub fn diagram(self, db: &'db dyn Db) -> &'db Diagram {
        diagram(db, self)
    }
}

/// A model's parts. It stays equal while only the insides of variables change.
#[derive(Default, PartialEq, Eq, salsa::SalsaValue)]
pub struct Contents<'db> {
    pub chunks: Vec<Chunk<'db>>,
    pub specs: Option<Subtree>,
    modules: Vec<Subtree>,
    groups: Vec<Subtree>,
    behavior: Behavior,
}

#[salsa::tracked]
pub fn contents<'db>(db: &'db dyn Db, model: Model<'db>) -> Contents<'db> {
    let element = model.element(db).element();
    let specs = element.child("sim_specs").map(Element::subtree);
    let mut contents = Contents { behavior: Behavior::read(element), specs, ..Contents::default() };
    for (at, run) in items::runs(element).enumerate() {
        // The first two runs start wherever the model and its list do.
        let first_tag = run.children().next().filter(|_| at > 1).map_or(0, tag_hash);
        let chunk = Chunk::new(db, model, first_tag, run.subtree());
        let [modules, groups] = modules_and_groups(db, chunk);
        contents.modules.extend_from_slice(modules);
        contents.groups.extend_from_slice(groups);
        contents.chunks.push(chunk);
    }
    contents
}

#[salsa::tracked]
fn modules_and_groups<'db>(db: &'db dyn Db, chunk: Chunk<'db>) -> [Vec<Subtree>; 2] {
    ["module", "group"]
        .map(|tag| chunk.run(db).element().children_named(tag).map(Element::subtree).collect())
}

fn tag_hash(element: Element<'_>) -> u64 {
    FxBuildHasher.hash_one(element.tag())
}

#[salsa::tracked(returns(deref))]
pub fn variables<'db>(db: &'db dyn Db, chunk: Chunk<'db>) -> Vec<Variable<'db>> {
    let model = chunk.model(db);
    let entries = chunk
        .run(db)
        .element()
        .children()
        .filter(|entry| items::is_variable(entry.name(), model.is_macro(db)));
    entries.map(|entry| Variable::new(db, model, tag_hash(entry), entry.subtree())).collect()
}

#[salsa::tracked(returns(deref))]
fn modules<'db>(db: &'db dyn Db, model: Model<'db>) -> Vec<Module> {
    contents(db, model).modules.iter().map(|module| Module::read(module.element())).collect()
}

#[salsa::tracked(returns(deref))]
fn views<'db>(db: &'db dyn Db, model: Model<'db>) -> Vec<Subtree> {
    let is_view =
        |child: &Element<'_>| matches!(child.name(), "views" | "view" | "display" | "interface");
    model.element(db).element().children().filter(is_view).map(Element::subtree).collect()
}

#[salsa::tracked]
fn diagram<'db>(db: &'db dyn Db, model: Model<'db>) -> Diagram {
    Diagram::read(&views(db, model).iter().map(Subtree::element).collect::<Vec<_>>())
}

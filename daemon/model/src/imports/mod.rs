//! Values that replace equations: imported data, and the positions of Stella's controls.

mod columns;
mod reader;
mod sheet;

use crate::db::{Content, Db, File, FileKind};
use crate::diagnostic::{Anchor, Code, Finding, Problem, Site};
use crate::items::{self, preamble};
use crate::specs::{specs, time_units};
use crate::{Flat, Names, Selection, Table, VariableId, hir, project, resource};
pub use columns::{DataColumn, columns};
use reader::Reader;
use rustc_hash::FxHashMap;
use sheet::Sheet;
use std::sync::Arc;
use stockflow_syntax::Number;
use stockflow_syntax::xml::Element;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replacement {
    Constant(Number),
    /// Takes the place of an equation only if that is a plain number, or blank.
    Overwrite(Number),
    /// A function of time.
    Series(Arc<Table>, Reading),
    /// New y values for a graphical function, over the same range of x.
    Points(Vec<Number>),
    Table(Arc<Table>),
}

/// How a series is read at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// As its table is.
    Everywhere,
    /// As its table is within the data, and from the variable's own equation outside it.
    WithinData,
    /// The point at or after the time.
    Forward,
    /// At the data's own times only.
    AtPoints,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Imports {
    replacements: FxHashMap<VariableId, FxHashMap<u32, Replacement>>,
    pub(crate) findings: Vec<Finding>,
    /// What overwriting imports give numbers to, each with its file and the place of its `<import>`.
    overwritten: Vec<(Selection, File, Site)>,
}

impl Imports {
    pub fn get(&self, variable: VariableId, element: u32) -> Option<&Replacement> {
        self.replacements.get(&variable)?.get(&element)
    }

    pub fn touch(&self, variable: VariableId) -> bool {
        self.replacements.contains_key(&variable)
    }

    /// The numbers that give way to an equation. It is apart from the rest so that typing reads no file again.
    pub(crate) fn spared_equations<'a>(
        &'a self,
        flat: &'a Flat<'_>,
    ) -> impl Iterator<Item = Finding> {
        self.overwritten.iter().filter_map(|(Selection { variable, elements }, file, site)| {
            let checked = flat.checked(*variable);
            let is_spared = |&element: &u32| {
                !checked.can_be_overwritten(element) && matches!(self.get(*variable, element), Some(Replacement::Overwrite(_)))
            };
            elements.iter().any(is_spared).then(|| {
                let name = flat.assembly.label(*variable);
                let message = format!("the value for `{name}` is passed over, since its equation is not a plain number");
                let hint = "To replace any equation, set `isee:overwrite=\"false\"`.";
                Problem::new(Code::InvalidData, site.clone(), message).hint(hint).warning().found_in(Anchor::file(*file))
            })
        })
    }

    fn set(&mut self, selection: &Selection, replacements: impl IntoIterator<Item = Replacement>) {
        let elements = selection.elements.iter().copied().zip(replacements);
        self.replacements.entry(selection.variable).or_default().extend(elements);
    }
}

/// Later imports win over earlier ones, and controls over all.
#[salsa::tracked]
pub fn imports(db: &dyn Db, root: File) -> Imports {
    let (preamble, mut imports) = (preamble(db, root), Imports::default());
    for (nth, link) in live_links(db, root) {
        let (names, name) = (Names::new(db, root), link.attribute("resource").unwrap_or_default());
        let site = Site::at("data").child("import", nth).attribute("resource");
        let known = |time: &Option<hir::Expr>| {
            time.as_ref().and_then(hir::Expr::literal).unwrap_or(f64::NAN)
        };
        let mut reader = Reader {
            names,
            imports: &mut imports,
            overwrites: overwrites(link),
            time_units: time_units(db, root),
            run: (known(&specs(db, root).start), known(&specs(db, root).stop)),
            notes: Vec::new(),
            overwritten: Vec::new(),
        };
        let mut problems = match resource::find(db, root, root, &name, FileKind::Data)
            .map(|file| file.content(db))
        {
            Ok(Content::Data(bytes)) => {
                let fault = reader.read(bytes, link, is(link, "timevarying", "true")).err();
                let overwritten =
                    reader.overwritten.into_iter().map(|own| (own, root, site.clone()));
                reader.imports.overwritten.extend(overwritten);
                let problem = |clause| {
                    Problem::new(
                        Code::InvalidData,
                        site.clone(),
                        format!("`{}` {clause}", name.trim_start_matches("r../")),
                    )
                };
                let notes = reader
                    .notes
                    .into_iter()
                    .map(|(clause, hint)| problem(clause).hint(hint).warning());
                notes.chain(fault.map(problem)).collect()
            }
            Ok(_) => Vec::new(),
            Err(error) => vec![crate::structure::unreadable(&error, site, &name)],
        };
        imports
            .findings
            .extend(problems.drain(..).map(|problem| problem.found_in(Anchor::file(root))));
    }
    let controls = preamble.controls.iter().flat_map(|controls| controls.element().children());
    for (nth, control) in controls.enumerate() {
        let name = items::name(control);
        let problem = |clause: String| {
            Problem::new(
                Code::InvalidData,
                Site::at("controls").child("control", nth),
                format!("the control for `{name}` {clause}"),
            )
        };
        let problem = match (Names::new(db, root).find(&name), position(control)) {
            (_, Ok(None)) => continue,
            (Err(fault), _) => problem(format!("is passed over: {fault}"))
                .hint("Remove it, or correct its name.")
                .warning(),
            (_, Err(clause)) => {
                problem(clause).hint("Set the control again in Stella, or remove it.")
            }
            (Ok(selection), Ok(Some(replacement))) => {
                imports.set(&selection, std::iter::repeat(replacement));
                continue;
            }
        };
        imports.findings.push(problem.found_in(Anchor::file(root)));
    }
    for &file in project(db, root).files.iter().filter(|&&file| file != root) {
        imports.findings.extend(unread_in_module(db, file));
    }
    imports
}

/// The value or the table that a control is set to. The error is a clause about the control.
fn position(control: Element<'_>) -> Result<Option<Replacement>, String> {
    if let Some(text) = control.attribute("value").filter(|text| !text.trim().is_empty()) {
        let value = text
            .trim()
            .parse()
            .map_err(|_| format!("is set to `{text}`, which is not a number"))?;
        return Ok(Some(Replacement::Constant(Number(value))));
    }
    let table = |gf| items::table(gf).map_err(|_| "has a faulty graphical function".to_owned());
    Ok(control.child("gf").map(table).transpose()?.map(|table| Replacement::Table(Arc::new(table))))
}

/// A module's file has imports and controls for running it alone. Only the main model's count.
fn unread_in_module(db: &dyn Db, file: File) -> Option<Finding> {
    let has_controls =
        |controls: &stockflow_syntax::xml::Subtree| controls.element().children().next().is_some();
    let (site, what) = match live_links(db, file).next() {
        Some((nth, _)) => (Site::at("data").child("import", nth).attribute("resource"), "imports"),
        None if preamble(db, file).controls.as_ref().is_some_and(has_controls) => {
            (Site::at("controls"), "controls")
        }
        None => return None,
    };
    let name = file.path(db).file_name().unwrap_or_default().to_string_lossy();
    let message =
        format!("the {what} of `{name}` are passed over, since only the main model's count");
    let problem = Problem::new(Code::InvalidData, site, message);
    Some(
        problem
            .hint("Repeat them in the main model, with the module's name before each variable's.")
            .warning()
            .found_in(Anchor::file(file)),
    )
}

/// The imports that a run reads, each with its place among all of them.
fn live_links(db: &dyn Db, file: File) -> impl Iterator<Item = (usize, Element<'_>)> {
    let links =
        preamble(db, file).data.iter().flat_map(|data| data.element().children_named("import"));
    // What Stella imports by hand and overwrites with is in the equations already.
    let is_spent = |link| is(link, "frequency", "on_demand") && overwrites(link);
    links
        .enumerate()
        .filter(move |&(_, link)| link.flag("enabled") != Some(false) && !is_spent(link))
}

fn overwrites(link: Element<'_>) -> bool {
    !is(link, "timevarying", "true") && !is(link, "overwrite", "false")
}

fn is(link: Element<'_>, attribute: &str, value: &str) -> bool {
    link.attribute(attribute).is_some_and(|own| own.eq_ignore_ascii_case(value))
}

fn is_horizontal(link: Element<'_>) -> bool {
    is(link, "orientation", "horizontal")
}

fn sheet(names: Names<'_>, bytes: &[u8], link: Element<'_>) -> Result<Sheet, String> {
    let is_name = |heading: &str| !heading.is_empty() && find(names, heading).is_ok();
    let resource = link.attribute("resource").unwrap_or_default();
    let worksheet = link.attribute("worksheet").filter(|name| !name.is_empty());
    Sheet::read(bytes, &resource, worksheet.as_deref(), is_horizontal(link), &is_name)
}

/// Each heading that names a variable, after its file, in all the data that the model links to.
pub fn headings(db: &dyn Db, root: File) -> Vec<(String, String)> {
    let links =
        preamble(db, root).data.iter().flat_map(|data| data.element().children_named("import"));
    let of_link = |link: Element<'_>| {
        let (names, name) = (Names::new(db, root), link.attribute("resource")?);
        let file = resource::find(db, root, root, &name, FileKind::Data).ok()?;
        let Content::Data(bytes) = file.content(db) else { return None };
        let headings =
            sheet(names, bytes, link).ok()?.columns.into_iter().map(|column| column.heading);
        let name = name.trim_start_matches("r../").to_owned();
        Some(
            headings
                .filter(move |heading| find(names, heading).is_ok())
                .map(move |heading| (name.clone(), heading.to_string())),
        )
    };
    links.filter_map(of_link).flatten().collect()
}

/// A heading may end in a colon and a letter, which says how its series is read.
fn find(names: Names<'_>, heading: &str) -> Result<(Selection, Option<char>), String> {
    names.find(heading).map(|selection| (selection, None)).or_else(|fault| {
        match heading.rsplit_once(':') {
            Some((name, suffix)) if suffix.len() == 1 => {
                Ok((names.find(name)?, suffix.to_lowercase().chars().next()))
            }
            _ => Err(fault),
        }
    })
}

//! Models as equation listings, and listings as changes to models.

use crate::edit::apply_rename;
use crate::model::{empty_model, require_readable};
use crate::{Error, Model, Problem, Transaction};
use std::path::Path;
use std::sync::Arc;
use stockflow_ide::listing::{self, Renaming};
use stockflow_model::{Code, Content, Database, Db, File, MemoryFiles, diagnostics, is_listing};
use stockflow_syntax::Key;
use stockflow_syntax::equation::tokens;

pub fn equations(db: &dyn Db, folder: &Path, file: File) -> Result<String, Error> {
    require_readable(db, folder, file)?;
    Ok(file
        .listing(db)
        .map(|own| own.text().into())
        .or_else(|| file.document(db).map(listing::print))
        .unwrap_or_default())
}

/// Makes in a model the changes that lead from `base`, which is by default its own listing, to `text`.
pub fn merge(
    transaction: &mut Transaction<'_>,
    text: String,
    base: Option<String>,
) -> Result<(), Error> {
    let current = |transaction: &Transaction<'_>| {
        equations(transaction.db(), Path::new(""), transaction.root)
    };
    let mut scratch = Database::new(Arc::new(MemoryFiles::default()));
    let listing = |scratch: &Database, text| {
        scratch.private_file(Path::new("equations.eqn"), Content::listing(text, String::new()))
    };
    let is_whole = base.is_none();
    let mut sides =
        [base.map_or_else(|| current(transaction), Ok)?, text].map(|text| listing(&scratch, text));
    require_sound(&scratch, Path::new(""), sides[1], "applied")?;
    // Text that says nothing of the run leaves its specs as they are.
    let [before, after] =
        sides.map(|file| file.listing(&scratch).map_or(String::new(), |own| own.specs()));
    if after.is_empty() && !before.is_empty() {
        sides[1] =
            listing(&scratch, format!("{}\n{{ TIME SPECS }}\n{before}", sides[1].text(&scratch)));
    }
    // A rename keeps the diagram and the graphs, which a removal and an addition would not.
    for find in [
        listing::renamed_containers as fn(&dyn Db, [File; 2]) -> Vec<Renaming>,
        listing::renamed_variables,
    ] {
        for renaming in find(&scratch, sides) {
            let (Some(in_base), Some(in_model)) = (
                renaming.change(&scratch, sides[0]),
                renaming.change(transaction.db(), transaction.root),
            ) else {
                continue;
            };
            in_base.iter().for_each(|(file, edits)| scratch.edit(*file, edits));
            let warnings = apply_rename(transaction, in_model)?;
            transaction.done.extend(warnings.iter().map(|warning| format!(" Warning: {warning}.")));
        }
    }
    transaction.is_rename = false;
    require_meant(&scratch, sides, is_whole)?;
    let now = listing(&scratch, current(transaction)?);
    let [Some(base), Some(new), Some(now)] =
        [sides[0], sides[1], now].map(|file| file.document(&scratch))
    else {
        return Ok(());
    };
    transaction.edit(|editor| Ok(editor.merge_listing([base, new, now])?))?;
    if transaction.root.listing(transaction.db()).is_none() {
        transaction.edit(|editor| Ok(editor.draw_new(now)?))?;
    }
    Ok(())
}

/// Refuses the removals that are more likely a slip.
fn require_meant(db: &dyn Db, sides: [File; 2], is_whole: bool) -> Result<(), Error> {
    let (removed, text) = (listing::removed_variables(db, sides), sides[1].text(db));
    if is_whole
        && removed.len() > 3
        && 2 * removed.len() > stockflow_model::Names::new(db, sides[0]).variables().count()
    {
        let hint = "To change only a part, give the lines that it replaces as `base`, or \"\" to add to the model.";
        return Err(Error::invalid(
            format!("this would delete {} variables, which is most of the model", removed.len()),
            hint,
        ));
    }
    // A line that has lost its `=`, or is indented too far, reads as more of the documentation above it.
    let (removed, known): (rustc_hash::FxHashSet<Key>, rustc_hash::FxHashSet<&str>) =
        (removed.into_iter().collect(), sides[0].text(db).lines().collect());
    let first_word = |line: &str| tokens(line).next().map(|(_, word)| Key::new(&line[word]));
    match text.lines().zip(1..).find(|(line, _)| {
        !known.contains(line) && first_word(line).is_some_and(|word| removed.contains(&word))
    }) {
        Some((line, number)) => Err(Error::invalid(
            format!("line {number}, `{}`, no longer defines its variable", line.trim()),
            "Write `name = equation` with less indentation, or remove the line.",
        )),
        None => Ok(()),
    }
}

/// A line that cannot be read would be lost.
fn require_sound(db: &dyn Db, folder: &Path, file: File, verb: &str) -> Result<(), Error> {
    let faults = Problem::all(
        db,
        folder,
        diagnostics(db, file).iter().filter(|own| own.code == Code::ListingSyntax),
    );
    if faults.is_empty() { Ok(()) } else { Err(Error::from_problems(verb, faults)) }
}

/// A model's bytes in the syntax that `target` calls for, with notes on what was assumed.
///
/// A listing that would not give the same numbers is refused, unless `lossy` is set.
pub fn convert(model: &Model, target: &Path, lossy: bool) -> Result<(Vec<u8>, Vec<String>), Error> {
    let folder = &model.shown_from;
    let source = model.root;
    let (origin, content, text) = model.read(|db| {
        require_sound(db, folder, source, "converted")?;
        let is_other = source.listing(db).is_some() != is_listing(target);
        Ok::<_, Error>((
            source.path(db).to_owned(),
            source.content(db).clone(),
            is_other.then(|| equations(db, folder, source)).transpose()?,
        ))
    })?;
    let Some(text) = text else { return Ok((content.to_bytes(), Vec::new())) };
    if let Content::Listing(listing) = &content {
        let mut notes: Vec<String> = listing
            .assumed()
            .iter()
            .map(|spec| format!("the listing lacks a run spec, so `{spec}` is assumed"))
            .collect();
        let mut db = Database::new(model.disk.clone());
        let root = db.private_file(
            &origin.with_extension("stmx"),
            empty_model(&target.file_stem().unwrap_or_default().to_string_lossy())?,
        );
        let mut transaction = Transaction::new(&mut db, root);
        let main = listing.document().root().and_then(|own| own.child("model")?.attribute("name"));
        transaction.edit(|editor| Ok(editor.start_from_listing(main.as_deref())?))?;
        merge(&mut transaction, text, None)?;
        transaction.edit(|editor| Ok(editor.sync_connectors()?))?;
        let errors = diagnostics(transaction.db(), root).iter().filter(|own| own.stops_a_run());
        notes.extend(
            errors.take(5).map(|own| format!("the model does not run yet: {}", own.message)),
        );
        transaction.lay_out()?;
        return Ok((root.content(transaction.db()).to_bytes(), notes));
    }
    let copy = model.write(|db| {
        db.private_file(
            &origin.with_extension("eqn"),
            Content::listing(text.clone(), String::new()),
        )
    });
    let lost = model.read(|db| stockflow_ide::diff::differences(db, source, copy));
    model.write(|db| db.discard(copy));
    let name = |own: &stockflow_ide::diff::Difference| {
        format!(
            "the {} `{}`{}",
            own.kind,
            own.name,
            own.field.as_ref().map_or(String::new(), |field| format!(" ({field})"))
        )
    };
    let lost: Vec<String> = lost
        .iter()
        .filter(|own| {
            !lost.iter().any(|other| {
                other.kind == "macro"
                    && own
                        .name
                        .starts_with(&format!("{}.", stockflow_ide::underscored(&other.name)))
            })
        })
        .take(5)
        .map(name)
        .collect();
    if !lost.is_empty() && !lossy {
        return Err(Error::invalid(
            format!("a listing cannot express {}", lost.join(", ")),
            "`equations` shows the rest, and an equations view edits it in place.",
        ));
    }
    Ok((
        text.into_bytes(),
        lost.iter().map(|own| format!("the listing leaves out {own}")).collect(),
    ))
}

impl Model {
    pub fn equations(&self) -> Result<String, Error> {
        self.read(|db| equations(db, &self.shown_from, self.root))
    }

    /// Writes it to a path that a person named, in the syntax that the path calls for. Returns the notes.
    pub fn convert_to(
        &self,
        target: &Path,
        overwrite: bool,
        lossy: bool,
    ) -> Result<Vec<String>, Error> {
        let target = self.disk.admit(target);
        if !overwrite && target.exists() {
            return Err(Error::file_exists(
                format!("`{}` exists", target.display()),
                "Choose another path, or give `--overwrite`.",
            ));
        }
        self.require_readable()?;
        let (bytes, notes) = convert(self, &target, lossy)?;
        self.disk.write_all(&[(target, bytes)])?;
        Ok(notes)
    }
}

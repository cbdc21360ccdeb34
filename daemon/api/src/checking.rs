//! Checks files and folders. A module file is checked as part of the model that uses it.

use crate::{Disk, Problem};
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};
use stockflow_formats::{is_model_file, is_module_file};
use stockflow_model::{Db, Diagnostic, File, FileKind, diagnostics, header, project};

pub struct Checked {
    pub files: usize,
    pub problems: Vec<Problem>,
}

/// `paths` are a person's own. A folder stands for the model files below it that git does not ignore.
pub fn check(db: &dyn Db, disk: &Disk, paths: &[PathBuf]) -> Checked {
    let mut found = Vec::new();
    for path in paths.iter().map(|path| disk.admit(path)) {
        if path.is_dir() {
            found.extend(models_below(&path));
        } else {
            found.push(path);
        }
    }
    let files: Vec<File> = found.iter().map(|path| db.file(path, FileKind::Model)).collect();
    let (files, diagnostics) = diagnose(db, &files);
    Checked { files: files.len(), problems: Problem::all(db, &working_directory(), diagnostics) }
}

/// Where the paths start that a person is shown.
pub fn working_directory() -> PathBuf {
    std::env::current_dir().and_then(dunce::canonicalize).unwrap_or_default()
}

/// The problems in some files and in all that those use, and that whole list of files.
pub fn diagnose<'db>(db: &'db dyn Db, files: &[File]) -> (Vec<File>, Vec<&'db Diagnostic>) {
    let used = |root: File| &project(db, root).files;
    let is_module = |file: &File| is_module_file(file.path(db));
    let mut tops: Vec<File> = files.to_vec();
    // The larger of two models that share a file holds the smaller.
    tops.sort_by_key(|file| std::cmp::Reverse(if is_module(file) { 0 } else { used(*file).len() }));
    let (mut covered, mut order) = (FxHashSet::default(), Vec::new());
    let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
    for file in tops {
        if covered.contains(&file) {
            continue;
        }
        let root = root_of(db, file);
        let own = if root == file { &used(file)[..] } else { &[file] };
        order.extend(own.iter().filter(|&&file| covered.insert(file)));
        let is_new = |d: &&'db Diagnostic| {
            own.contains(&d.file) && seen.insert((d.file, d.range, &d.message))
        };
        found.extend(diagnostics(db, root).iter().filter(is_new));
    }
    found.sort_by_key(|diagnostic| diagnostic.file.path(db));
    (order, found)
}

/// The model files below a folder that git does not ignore.
pub fn models_below(folder: &Path) -> Vec<PathBuf> {
    walk(folder, |_| {})
}

/// The same, showing `enter` each folder on the way.
pub fn walk(folder: &Path, mut enter: impl FnMut(&Path)) -> Vec<PathBuf> {
    let walk =
        ignore::WalkBuilder::new(folder).require_git(false).sort_by_file_name(Ord::cmp).build();
    let entries = walk.flatten().take(crate::limits::FOLDER_ENTRIES);
    let entries = entries.inspect(|entry| {
        entry.file_type().filter(|own| own.is_dir()).into_iter().for_each(|_| enter(entry.path()))
    });
    // Following a link here would show whether its target, which may be outside the root, exists.
    entries
        .filter(|entry| entry.file_type().is_some_and(|own| own.is_file() || own.is_symlink()))
        .map(ignore::DirEntry::into_path)
        .filter(|path| is_model_file(path))
        .collect()
}

/// The model that a file is checked as a part of.
pub fn root_of(db: &dyn Db, file: File) -> File {
    let user = may_be_module(db, file).then(|| user_of(db, file)).flatten();
    user.map_or(file, |user| root_of(db, user))
}

/// Finding a file's user means reading its neighbours, so it is done only for what looks like a module.
fn may_be_module(db: &dyn Db, file: File) -> bool {
    is_module_file(file.path(db))
        || project(db, file).main.is_some_and(|main| {
            // A model's outputs also feed its own modules.
            let serves_others =
                main.modules(db).is_empty() && !header(db, file).outputs_are_results;
            let signatures = &main.scope(db).signatures;
            signatures.iter().any(|own| own.is_input || (own.is_output && serves_others))
        })
}

/// A model in the module file's folder, or in one above it, that uses the file.
fn user_of(db: &dyn Db, module: File) -> Option<File> {
    let folders = module.path(db).ancestors().skip(1);
    let listed =
        folders.map_while(|folder| Some((folder, db.folder(folder).names(db).as_ref().ok()?)));
    let paths = listed.flat_map(|(folder, names)| names.iter().map(move |name| folder.join(name)));
    let mut models = paths
        .filter(|path| is_model_file(path) && !is_module_file(path))
        .map(|path| db.file(&path, FileKind::Model));
    let uses = |user: File, used: File| project(db, user).files.contains(&used);
    models.find(|&model| uses(model, module) && !uses(module, model))
}

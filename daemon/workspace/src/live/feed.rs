//! One client's problems, file by file, given again only when they change.

use crate::Service;
use crate::service::State;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use stockflow_api::{Encoding, Error, Problem, checking, contained};
use stockflow_model::{Diagnostic, File, diagnostics};

/// All of one file's problems. The version is that of an open file.
#[derive(Clone, PartialEq)]
pub struct Report {
    pub path: PathBuf,
    pub version: Option<i32>,
    pub problems: Vec<Problem>,
}

pub struct Feed {
    service: Arc<Service>,
    encoding: Encoding,
    folders: Mutex<Vec<PathBuf>>,
    reported: Mutex<BTreeMap<PathBuf, Report>>,
}

impl Feed {
    pub fn new(service: Arc<Service>, encoding: Encoding) -> Feed {
        service.follow(None);
        Feed { service, encoding, folders: Mutex::default(), reported: Mutex::default() }
    }

    /// Adds the models below a folder to those that it reports on.
    pub fn follow(&self, folder: &Path) {
        self.service.follow(Some(folder));
        self.folders.lock().push(folder.to_owned());
    }

    pub fn unfollow(&self, folder: &Path) {
        self.folders.lock().retain(|own| own != folder);
        self.service.announce(&[]);
    }

    /// `None` until its folders have been walked.
    pub(crate) fn models(&self) -> Option<Vec<PathBuf>> {
        self.service.models_in(&self.folders.lock())
    }

    pub(crate) fn report(&self, state: &State, file: File, version: Option<i32>) -> Report {
        let all = diagnostics(&state.db, checking::root_of(&state.db, file)).iter();
        self.report_of(state, file.path(&state.db), version, all.filter(|own| own.file == file))
    }

    pub(crate) fn report_of<'a>(
        &self,
        state: &State,
        path: &Path,
        version: Option<i32>,
        found: impl IntoIterator<Item = &'a Diagnostic>,
    ) -> Report {
        let folder = self.service.root();
        let problem = |own| Problem::new(&state.db, &folder, own, self.encoding);
        Report { path: path.into(), version, problems: found.into_iter().map(problem).collect() }
    }

    /// Keeps a report, and gives it back unless it has been given before.
    pub(crate) fn if_new(&self, report: Report) -> Option<Report> {
        let mut reported = self.reported.lock();
        let is_new = reported
            .get(&report.path)
            .map_or(report.version.is_some() || !report.problems.is_empty(), |old| *old != report);
        is_new.then(|| reported.entry(report.path.clone()).insert_entry(report).get().clone())
    }

    /// Makes the next report on a file count as new.
    pub(crate) fn doubt(&self, path: &Path) {
        self.reported
            .lock()
            .get_mut(path)
            .into_iter()
            .for_each(|report| report.version = Some(i32::MIN));
    }

    /// Gives the news of the folders' models and of the files that `first` use, but not of `first` themselves.
    ///
    /// It returns false if it stopped for a change, or if the folders have yet to be walked.
    pub fn news(
        &self,
        first: &[(PathBuf, File)],
        mut give: impl FnMut(Report),
    ) -> Result<bool, Error> {
        let (service, revision, models) = (&self.service, self.service.revision(), self.models());
        contained(|| {
            let used = service.read(|state| {
                let files = first
                    .iter()
                    .flat_map(|&(_, file)| &stockflow_model::project(&state.db, file).files);
                files.map(|file| file.path(&state.db).to_owned()).collect::<Vec<_>>()
            });
            let mut paths: BTreeSet<PathBuf> =
                used.into_iter().chain(models.iter().flatten().cloned()).collect();
            for path in paths.iter().filter(|path| first.iter().all(|(own, _)| own != *path)) {
                if service.revision() != revision {
                    return Ok(false);
                }
                let report = service.read(|state| {
                    self.report(
                        state,
                        state.shared(path),
                        state.open.get(path).map(|open| open.version),
                    )
                });
                // A file that has just gone is no problem of its own.
                let is_gone = path.symlink_metadata().is_err() && report.version.is_none();
                self.if_new(Report {
                    problems: if is_gone { Vec::new() } else { report.problems },
                    ..report
                })
                .into_iter()
                .for_each(&mut give);
            }
            paths.extend(first.iter().map(|(path, _)| path.clone()));
            let gone: Vec<_> =
                self.reported.lock().extract_if(.., |path, _| !paths.contains(path)).collect();
            gone.into_iter()
                .for_each(|(path, _)| give(Report { path, version: None, problems: Vec::new() }));
            // What was read may be in folders that are not watched yet.
            service.follow(None);
            Ok(models.is_some())
        })
    }
}

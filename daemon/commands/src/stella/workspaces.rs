//! Workspaces, and the folders that they index.

use crate::{InWorkspace, Output, lines};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use stockflow_api::paging::{Page, Paging};
use stockflow_api::{Error, ErrorCode, checking};
use stockflow_model::{Db, FileKind, ReadError, Severity};
use stockflow_workspace::indexing::{Index, IndexProgress};
use stockflow_workspace::{DEFAULT_WORKSPACE, Session, Workspace};

#[derive(Default, Deserialize, JsonSchema)]
pub struct Lifetime {
    /// Default: as long as the server.
    pub ttl_seconds: Option<f64>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Id {
    pub workspace_id: String,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Folder {
    /// Default: the root folder.
    pub path: Option<String>,
    /// Answer only when indexing is done.
    pub wait: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Created {
    pub workspace_id: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Revoked {
    pub workspace_id: String,
    pub revoked: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Readiness {
    #[serde(flatten)]
    pub progress: IndexProgress,
    /// Those that are indexed so far.
    pub files: Vec<Indexed>,
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Indexed {
    pub filepath: String,
    pub errors: usize,
    pub warnings: usize,
}

fn invalid(message: &str, hint: &str) -> Error {
    Error::new(ErrorCode::InvalidWorkspace, message, hint)
}

pub fn create_workspace(session: &Session, lifetime: Lifetime) -> Result<Created, Error> {
    if lifetime.ttl_seconds.is_some_and(|seconds| seconds <= 0.0) {
        return Err(invalid("`ttl_seconds` is not positive", "Give more, or leave it out."));
    }
    let end = lifetime
        .ttl_seconds
        .and_then(|seconds| Instant::now().checked_add(Duration::try_from_secs_f64(seconds).ok()?));
    Ok(Created {
        workspace_id: session.service.workspaces.create(Workspace::new(&session.service), end),
    })
}

pub fn revoke_workspace(session: &Session, Id { workspace_id }: Id) -> Result<Revoked, Error> {
    if workspace_id == DEFAULT_WORKSPACE {
        return Err(invalid(
            "the default workspace cannot be revoked",
            "Use `delete_model` on its models.",
        ));
    }
    session
        .service
        .workspaces
        .revoke(&workspace_id)
        .map(|()| Revoked { workspace_id, revoked: true })
}

pub fn load_workspace(
    session: &Session,
    place: InWorkspace,
    folder: Folder,
) -> Result<Readiness, Error> {
    let given = Path::new(folder.path.as_deref().unwrap_or("."));
    let path = session.service.disk.confine(given)?;
    if !path.is_dir() {
        return Err(Error {
            hint: "Name a folder. `read_model` reads one file.".into(),
            ..Error::reading(given, &ReadError::Missing)
        });
    }
    session.service.refresh();
    let index = Index::start(session.service.clone(), checking::models_below(&path))
        .map_err(|error| Error::internal(&error.to_string()))?;
    while folder.wait == Some(true) && !index.progress().is_ready() {
        session.control.step(index.progress().indexed, index.progress().total)?;
        std::thread::sleep(Duration::from_millis(2));
    }
    session.in_workspace(place.workspace_id.as_deref(), |workspace| {
        Ok(workspace.index.replace(index))
    })?;
    readiness(session, place, Paging::default())
}

pub fn readiness(
    session: &Session,
    place: InWorkspace,
    paging: Paging,
) -> Result<Readiness, Error> {
    let index = session
        .in_workspace(place.workspace_id.as_deref(), |workspace| Ok(workspace.index.clone()))?;
    let folder = session.service.root();
    let done: Vec<&PathBuf> = index.iter().flat_map(Index::files).collect();
    let progress =
        IndexProgress::new(done.len(), index.as_ref().map_or(0, |index| index.progress().total));
    let mut page = Page::new(paging, done.len());
    session.service.refresh();
    let indexed = |path: &PathBuf| {
        session.service.read(|state| {
            let file = state.db.file(path, FileKind::Model);
            let problems = checking::diagnose(&state.db, &[file]).1;
            let count = |severity| {
                problems
                    .iter()
                    .filter(|problem| problem.file == file && problem.severity == severity)
                    .count()
            };
            Indexed {
                filepath: path.strip_prefix(&folder).unwrap_or(path).display().to_string(),
                errors: count(Severity::Error),
                warnings: count(Severity::Warning),
            }
        })
    };
    Ok(Readiness { progress, files: page.take(done).map(indexed).collect(), page })
}

impl Output for Created {
    fn summary(&self) -> String {
        format!("Created {}.", self.workspace_id)
    }
}

impl Output for Revoked {
    fn summary(&self) -> String {
        format!("Revoked {}.", self.workspace_id)
    }
}

impl Output for Readiness {
    fn summary(&self) -> String {
        let line = |file: &Indexed| {
            format!("{}: {} errors, {} warnings", file.filepath, file.errors, file.warnings)
        };
        format!(
            "Indexed {} of {} files.{}{}",
            self.progress.indexed,
            self.progress.total,
            lines(self.files.iter().map(line)),
            self.page.note()
        )
    }
}

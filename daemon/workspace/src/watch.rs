//! Notices changes on disk.

use crate::Service;
use notify::event::ModifyKind;
use notify::{Config, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use stockflow_api::{Error, ErrorCode};

/// It watches folders, since a save often replaces a file.
pub(crate) struct Watcher {
    watcher: RecommendedWatcher,
    /// With the time of its making, since a folder that is made anew must be watched anew.
    watched: FxHashMap<PathBuf, Option<SystemTime>>,
}

impl Watcher {
    /// `notice` is called on another thread, with whether files may have come or gone. It should lead to [`Service::refresh`].
    pub fn new(notice: impl Fn(bool) + Send + 'static) -> Result<Watcher, Error> {
        // Without the mask, reading a file would itself be a change.
        let config =
            Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        let is_plain = |event: notify::Event| {
            matches!(event.kind, EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Metadata(_)))
                && !event.paths.iter().any(|path| path.ends_with(".gitignore"))
        };
        let watcher = RecommendedWatcher::new(
            move |event: notify::Result<_>| notice(!event.is_ok_and(is_plain)),
            config,
        )
        .map_err(|error| {
            let hint = "Raise the system's limit on file watchers.";
            Error::new(ErrorCode::IoError, format!("files cannot be watched: {error}"), hint)
        })?;
        Ok(Watcher { watcher, watched: FxHashMap::default() })
    }

    /// Watches the folders of all that the service has read. Says whether any is newly watched.
    pub fn follow(&mut self, service: &Service) -> bool {
        let folders = service.write(|state| state.db.scanner()).folders_in_use();
        self.watched.retain(|folder, _| folder.is_dir());
        folders
            .iter()
            .filter(|folder| service.disk.reaches(folder) && self.follow_folder(folder))
            .count()
            > 0
    }

    /// Says whether it is newly watched.
    pub(crate) fn follow_folder(&mut self, folder: &Path) -> bool {
        let made = folder.metadata().and_then(|metadata| metadata.created()).ok();
        self.watched.get(folder) != Some(&made)
            && self
                .watcher
                .watch(folder, RecursiveMode::NonRecursive)
                .inspect_err(|error| tracing::debug!("{error}"))
                .is_ok()
            && self.watched.insert(folder.to_owned(), made) != Some(made)
    }
}

//! Checks the models of a folder in the background.

use crate::Service;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use stockflow_api::{checking, contained};
use stockflow_model::{Db, FileKind};

/// The work stops when this is dropped.
#[derive(Clone)]
pub struct Index(Arc<(Vec<PathBuf>, AtomicUsize)>);

#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct IndexProgress {
    /// `indexing` or `ready`.
    pub state: &'static str,
    pub indexed: usize,
    pub total: usize,
}

impl IndexProgress {
    pub fn new(indexed: usize, total: usize) -> IndexProgress {
        IndexProgress { state: if indexed < total { "indexing" } else { "ready" }, indexed, total }
    }

    pub fn is_ready(&self) -> bool {
        self.indexed == self.total
    }
}

impl Index {
    pub fn start(service: Arc<Service>, files: Vec<PathBuf>) -> std::io::Result<Index> {
        let index = Arc::new((files, AtomicUsize::new(0)));
        let weak = Arc::downgrade(&index);
        std::thread::Builder::new().stack_size(stockflow_api::STACK_SIZE).spawn(move || {
            while let Some((files, done)) = weak.upgrade().as_deref()
                && let Some(path) = files.get(done.load(Ordering::Acquire))
            {
                let check =
                    |db: &dyn Db| drop(checking::diagnose(db, &[db.file(path, FileKind::Model)]));
                let checked = contained(|| {
                    service.read(|state| check(&state.db));
                    Ok(())
                });
                checked.unwrap_or_else(|error| tracing::error!("{error}"));
                done.fetch_add(1, Ordering::Release);
            }
        })?;
        Ok(Index(index))
    }

    /// Those that are done.
    pub fn files(&self) -> &[PathBuf] {
        &self.0.0[..self.0.1.load(Ordering::Acquire)]
    }

    pub fn progress(&self) -> IndexProgress {
        IndexProgress::new(self.files().len(), self.0.0.len())
    }
}

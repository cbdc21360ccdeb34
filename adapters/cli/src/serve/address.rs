//! Where a root's daemon is found.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// Marks the end of a connection that the daemon closes on purpose. An error's text may follow.
/// No protocol's own messages hold this byte.
pub const FAREWELL: u8 = 0;

/// Names in the working directory, since a socket's whole path must be short.
pub struct Address {
    pub socket: PathBuf,
    pub lock: PathBuf,
}

impl Address {
    /// Makes the user's private folder the working directory.
    pub fn enter(root: &Path) -> io::Result<Address> {
        // Editors and agents give their servers different environments, so TMPDIR comes second.
        let folder =
            private_folder(Path::new("/tmp")).or_else(|_| private_folder(&std::env::temp_dir()))?;
        let program = std::env::current_exe()?.metadata()?;
        let mut hasher = DefaultHasher::new();
        // Another build gets another daemon, and so does a folder that has been made anew.
        let metadata = root.metadata()?;
        (root, metadata.ino(), metadata.created().ok(), env!("CARGO_PKG_VERSION"), program.len())
            .hash(&mut hasher);
        std::env::set_current_dir(folder)?;
        let name = PathBuf::from(format!("{:016x}", hasher.finish()));
        Ok(Address { socket: name.with_extension("socket"), lock: name.with_extension("lock") })
    }
}

fn private_folder(parent: &Path) -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = parent.join(format!("stockflow-{user}"));
    let made = std::fs::DirBuilder::new().mode(0o700).create(&folder);
    let metadata = folder.symlink_metadata().map_err(|error| made.err().unwrap_or(error))?;
    match metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o077 == 0 {
        true => Ok(folder),
        false => Err(io::Error::other(format!(
            "`{}` is not a folder that only you can enter",
            folder.display()
        ))),
    }
}

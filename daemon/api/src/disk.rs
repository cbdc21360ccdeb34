//! Files, confined to root folders. No path and no link leads out of them.

use crate::Error;
use cap_std::fs::Dir;
use cap_tempfile::TempFile;
use parking_lot::RwLock;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use stockflow_model::{FileSystem, ReadError, Stamp};
use stockflow_syntax::limits;

#[derive(Default)]
pub struct Disk {
    /// Each is canonical. Commands reach only the first; a person may have opened files in the others.
    roots: RwLock<Vec<(PathBuf, Arc<Dir>)>>,
}

impl Disk {
    /// Its commands reach only the files under `root`.
    pub fn new(root: &Path) -> Result<Disk, Error> {
        let disk = Disk::default();
        disk.add_root(root)
            .map_err(|error| Error::reading(root, &ReadError::Other(error.to_string())))?;
        if disk.root().parent().is_none() {
            let hint = "Start stockflow in the folder that holds your models, or give `--root`.";
            return Err(Error::invalid(
                "the root folder cannot be the top of the file system",
                hint,
            ));
        }
        Ok(disk)
    }

    /// The canonical form of a path that a person chose. Its folder comes within reach of models.
    pub fn admit(&self, path: &Path) -> PathBuf {
        let absolute = std::path::absolute(path).unwrap_or(path.to_owned());
        let in_real_folder =
            || Some(dunce::canonicalize(absolute.parent()?).ok()?.join(absolute.file_name()?));
        let path = dunce::canonicalize(&absolute).ok().or_else(in_real_folder).unwrap_or(absolute);
        let folder = if path.is_dir() { Some(&*path) } else { path.parent() };
        // A folder that cannot be opened shows up as a file that cannot be read.
        let _ = folder.map(|folder| self.add_root(folder));
        path
    }

    /// Writes to a path that a person chose: a file whole or not at all, and a pipe or a device as it is.
    pub fn write_file<T>(
        &self,
        given: &Path,
        fill: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let failed = |error| Error::writing(given, &error);
        if given.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return fill(&mut std::fs::File::create(given).map_err(failed)?);
        }
        let path = self.admit(given);
        match self.reaches(&path) {
            true => self.write(&path, fill),
            false => Err(failed(std::io::ErrorKind::NotFound.into())),
        }
    }

    pub fn add_root(&self, folder: &Path) -> io::Result<()> {
        let folder = dunce::canonicalize(folder)?;
        if !self.reaches(&folder) {
            let dir = Dir::open_ambient_dir(&folder, cap_std::ambient_authority())?;
            self.roots.write().push((folder, Arc::new(dir)));
        }
        Ok(())
    }

    pub fn reaches(&self, path: &Path) -> bool {
        self.locate(path).is_ok()
    }

    pub fn root(&self) -> PathBuf {
        self.roots.read().first().map(|(root, _)| root.clone()).unwrap_or_default()
    }

    /// The absolute form of a command's path, which must be inside the first root.
    pub fn confine(&self, given: &Path) -> Result<PathBuf, Error> {
        let root = self.root();
        let mut path = PathBuf::new();
        for part in root.join(given).components() {
            match part {
                Component::ParentDir => drop(path.pop()),
                part => path.push(part),
            }
        }
        // The root itself may be known to the caller through a link.
        let real = |folder: &Path| {
            Some(dunce::canonicalize(folder).ok()?.join(path.strip_prefix(folder).ok()?))
        };
        let path = path.ancestors().find_map(real).unwrap_or(path.clone());
        // A link that leads out gets the same answer whether or not anything is there.
        let fault = self
            .locate(&path)
            .and_then(|(dir, relative)| dir.metadata(relative).map_err(read_error));
        let is_foreign = |part: &std::ffi::OsStr| {
            part.to_str().is_some_and(|name| name.contains('\\') || name.ends_with(':'))
        };
        match (path.strip_prefix(&root), fault) {
            (Err(_), _) | (_, Err(ReadError::OutsideRoot)) => {
                Err(Error::reading(given, &ReadError::OutsideRoot))
            }
            // `C:\models\a.stmx` is a file's name here, but nobody means to make that file.
            (Ok(inner), Err(ReadError::Missing)) if inner.iter().any(is_foreign) => Err(Error {
                hint: "Give a path from the root folder, with `/` between its parts.".into(),
                ..Error::reading(given, &ReadError::Missing)
            }),
            _ => Ok(path),
        }
    }

    fn locate(&self, path: &Path) -> Result<(Arc<Dir>, PathBuf), ReadError> {
        let roots = self.roots.read();
        let inside = |(root, dir): &(PathBuf, Arc<Dir>)| {
            Some((dir.clone(), Path::new(".").join(path.strip_prefix(root).ok()?)))
        };
        roots.iter().find_map(inside).ok_or(ReadError::OutsideRoot)
    }

    /// As messages show it.
    pub fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(self.root()).unwrap_or(path)
    }

    pub fn make_folder(&self, path: &Path) -> Result<(), Error> {
        let (dir, folder) =
            self.locate(path).map_err(|error| Error::reading(self.shown(path), &error))?;
        dir.create_dir_all(folder).map_err(|error| Error::writing(self.shown(path), &error))
    }

    pub fn folder_of(&self, path: &Path) -> Result<Dir, Error> {
        let located = self.locate(path.parent().unwrap_or(path));
        let (dir, folder) = located.map_err(|error| Error::reading(self.shown(path), &error))?;
        dir.open_dir(folder).map_err(|error| Error::writing(self.shown(path), &error))
    }

    /// A synced file with the mode of the one that it is to replace.
    fn prepare<'d, T>(
        &self,
        dir: &'d Dir,
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
    ) -> Result<(TempFile<'d>, T), Error> {
        let failed = |error: io::Error| Error::writing(self.shown(path), &error);
        let mut file = TempFile::new(dir).map_err(failed)?;
        if let Ok(existing) = dir.symlink_metadata(path.file_name().unwrap_or_default()) {
            if !existing.is_file() {
                return Err(failed(io::Error::other("it is not a file")));
            } else if existing.permissions().readonly() {
                return Err(failed(io::Error::other("it is read-only")));
            }
            file.as_file().set_permissions(existing.permissions()).map_err(failed)?;
        }
        let mut writer = BufWriter::with_capacity(1 << 16, file.as_file_mut());
        let result = fill(&mut writer)?;
        writer.into_inner().map_err(|error| failed(error.into_error()))?;
        file.as_file().sync_all().map_err(failed)?;
        Ok((file, result))
    }

    fn commit(&self, dir: &Dir, file: TempFile<'_>, path: &Path) -> Result<(), Error> {
        file.replace(path.file_name().unwrap_or_default())
            .map_err(|error| Error::writing(self.shown(path), &error))?;
        // This makes the new name last, where the system allows it.
        let _ = dir.open(".").and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// Writes a file whole or not at all.
    pub fn write<T>(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let dir = self.folder_of(path)?;
        let (file, result) = self.prepare(&dir, path, fill)?;
        self.commit(&dir, file, path).map(|()| result)
    }

    /// No file is replaced until all have been written, so a full disk leaves them in step.
    pub fn write_all(&self, files: &[(PathBuf, Vec<u8>)]) -> Result<(), Error> {
        let dirs =
            files.iter().map(|(path, _)| self.folder_of(path)).collect::<Result<Vec<_>, _>>()?;
        let mut prepared = Vec::new();
        for (dir, (path, bytes)) in dirs.iter().zip(files) {
            let fill = |writer: &mut dyn Write| {
                writer.write_all(bytes).map_err(|error| Error::writing(self.shown(path), &error))
            };
            prepared.push((dir, self.prepare(dir, path, fill)?.0, path));
        }
        prepared.into_iter().try_for_each(|(dir, file, path)| self.commit(dir, file, path))
    }
}

/// `seen` is how the file was when the caller last read or wrote it, if it has.
pub fn require_replaceable(
    disk: &Disk,
    path: &Path,
    seen: Option<&Option<Stamp>>,
) -> Result<(), Error> {
    let name = disk.shown(path).display();
    let stamp = disk.stamp(path);
    match seen {
        _ if stamp.is_none() || seen == Some(&stamp) => Ok(()),
        Some(_) => Err(Error::file_exists(
            format!("`{name}` has changed since it was read or written here"),
            "`diff_models` shows how. Choose another path, or set `overwrite`.",
        )),
        None => Err(Error::file_exists(
            format!("`{name}` exists, and was not written here"),
            "Choose another path, or set `overwrite`.",
        )),
    }
}

fn read_error(error: io::Error) -> ReadError {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ReadError::Missing,
        // This is how cap-std reports a link that leads out.
        io::ErrorKind::PermissionDenied if error.raw_os_error().is_none() => ReadError::OutsideRoot,
        _ => ReadError::Other(error.to_string()),
    }
}

impl FileSystem for Disk {
    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        let (dir, path) = self.locate(path)?;
        // Opening a named pipe would wait for ever.
        let metadata = dir.metadata(&path).map_err(read_error)?;
        if !metadata.is_file() {
            return Err(ReadError::Other("it is not a file".into()));
        } else if metadata.len() > limits::FILE_BYTES as u64 {
            return Err(ReadError::TooLarge);
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        let file = dir.open(&path).map_err(read_error)?;
        file.take(limits::FILE_BYTES as u64).read_to_end(&mut bytes).map_err(read_error)?;
        Ok(bytes)
    }

    fn list(&self, folder: &Path) -> Result<Vec<String>, ReadError> {
        let (dir, folder) = self.locate(folder)?;
        let entries = dir.read_dir(folder).map_err(read_error)?;
        let mut names: Vec<String> =
            entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        names.sort_unstable();
        Ok(names)
    }

    /// What an editor has opened elsewhere is no business of the models under the first root.
    fn allows(&self, model: &Path, file: &Path) -> bool {
        let roots = self.roots.read();
        roots.first().is_none_or(|(root, _)| file.starts_with(root) || !model.starts_with(root))
    }

    fn stamp(&self, path: &Path) -> Option<Stamp> {
        let (dir, path) = self.locate(path).ok()?;
        let metadata = dir.metadata(path).ok()?;
        // A file that is moved into another's place may have the same time and length.
        #[cfg(unix)]
        let identity = cap_std::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let identity = 0u64;
        Some((metadata.modified().ok()?.into_std(), metadata.len() ^ identity.rotate_left(32)))
    }
}

/// A path with a suffix added if it has none.
pub fn with_suffix(path: &str, suffix: &str) -> Result<String, Error> {
    if Path::new(path).file_name().is_none() || path.ends_with(['/', '\\']) {
        return Err(Error::invalid(format!("`{path}` names no file"), "Give a file's name."));
    }
    Ok(if Path::new(path).extension().is_some() { path.into() } else { format!("{path}.{suffix}") })
}

//! What every part of sprof does alike with users' files.

mod lines;

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{self, Path};

pub use lines::{LineError, meaningful_lines, strip_byte_order_mark};

/// Writes a file so that a reader sees its old contents or the new ones, never a part.
///
/// The file keeps its mode, and a symbolic link keeps pointing to it. A device or a pipe, such as
/// `/dev/stdout`, cannot be replaced, and is written to directly.
pub fn write_atomically(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let fill = |file: &File| {
        let mut writer = BufWriter::new(file);
        contents(&mut writer).and_then(|()| writer.flush())
    };
    if path.exists() && !path.is_file() {
        return fill(&File::create(path)?);
    }
    let target = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
    let as_umask_allows = Permissions::from_mode(0o666);
    let draft = tempfile::Builder::new()
        .permissions(as_umask_allows)
        .tempfile_in(target.parent().unwrap_or(&target))?;
    if let Ok(old) = fs::metadata(&target) {
        // Only root may give a file away. For anyone else, it becomes their own.
        let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
        draft.as_file().set_permissions(Permissions::from_mode(old.mode() & 0o777))?;
    }
    fill(draft.as_file())?;
    draft.persist(target)?;
    Ok(())
}

/// For removing a file that may not be there.
pub fn ignore_absence(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old").unwrap();
        let outcome =
            write_atomically(&path, |out| out.write_all(b"new").and(Err(io::Error::other("full"))));
        assert_eq!(outcome.unwrap_err().to_string(), "full");
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_private_file_stays_private() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
        write_atomically(&path, |out| out.write_all(b"new")).unwrap();
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_link_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        write_atomically(&link, |out| out.write_all(b"new")).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
    }
}
